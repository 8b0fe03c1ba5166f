//! Streams queries through the reviewer, a batch at a time.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::ensure;
use indicatif::HumanCount;
use tamis::hash::{
    Kind,
    list::ListError,
    pdq::ImageFiles,
    review::{Outcome, Query, Reviewer},
};

use super::{Arguments, only_kind};
use crate::{
    Status,
    hash::{
        audit::Audit,
        counted,
        lists::warn_if_empty,
        print::{IMAGES, Printer},
        progress,
        read::{advise, describe, note_passed_over, open},
    },
    input::Input,
    terminal::{Plain, note},
};

const MAX_BATCH: usize = 8192;

/// Pictures come slowly, and their results should not wait long.
const IMAGE_BATCH: usize = 64;

/// Batches shrink so as to hold about this many hits.
const HITS_PER_BATCH: usize = 1 << 19;

const OUTCOMES: [(Outcome, &str); 5] = [
    (Outcome::Match, "matched"),
    (Outcome::NoMatch, "without a match"),
    (Outcome::Suppressed, "suppressed"),
    (Outcome::LowQuality, "of low quality"),
    (Outcome::Undecodable, "undecodable"),
];

pub struct Run<'a> {
    arguments: &'a Arguments,
    reviewer: Reviewer,
    printer: Printer,
    audit: Audit,
    batch: Vec<Query>,
    batch_size: usize,
    counts: HashMap<Outcome, u64>,
    /// Why each list last failed to reload, so as to say it once.
    reload_failures: HashMap<String, String>,
}

impl<'a> Run<'a> {
    pub fn new(
        arguments: &'a Arguments,
        reviewer: Reviewer,
        printer: Printer,
        audit: Audit,
    ) -> Self {
        let may_hit_many = arguments.all || arguments.nearest.is_some();
        let entries: usize = reviewer.lists().iter().map(|list| list.index().len()).sum();
        let small_batch = (HITS_PER_BATCH / entries.max(1))
            .clamp(rayon::current_num_threads().min(MAX_BATCH), MAX_BATCH);
        let batch_size =
            arguments.batch.map_or(if may_hit_many { small_batch } else { MAX_BATCH }, usize::from);
        let (batch, counts, reload_failures) = Default::default();
        Self { arguments, reviewer, printer, audit, batch, batch_size, counts, reload_failures }
    }

    pub fn answer(mut self, paths: &[PathBuf]) -> anyhow::Result<Status> {
        let paths: Vec<_> =
            paths.iter().map(|path| (path, ImageFiles::is_folder_or_picture(path))).collect();
        let answered =
            paths.chunk_by(|one, next| one.1 && next.1).try_for_each(|group| match group {
                [(path, false)] => self.answer_list(path),
                _ => self.answer_images(&Vec::from_iter(group.iter().map(|(path, _)| path))),
            });
        let count = |outcome| self.counts.get(&outcome).copied().unwrap_or(0);
        let status = if count(Outcome::Undecodable) > 0 {
            Status::BadInput
        } else if self.arguments.fail_on_match && count(Outcome::Match) > 0 {
            Status::CheckFailed
        } else {
            Status::Done
        };
        match answered {
            // `| head` must not turn a match, or queries left unanswered, into a success.
            Err(error) if crate::is_closed_pipe(&error) && self.arguments.fail_on_match => {
                ensure!(
                    status != Status::Done,
                    "the output was closed before every query was answered"
                );
                return Ok(status);
            }
            answered => answered?,
        }
        let shown = OUTCOMES
            .iter()
            .filter(|(outcome, _)| *outcome == Outcome::Match || count(*outcome) > 0);
        let parts: Vec<_> = shown
            .map(|&(outcome, what)| format!("{} {what}", HumanCount(count(outcome))))
            .collect();
        let queries = counted(self.counts.values().sum::<u64>(), "query", "queries");
        note(format_args!("{queries}: {}", parts.join(", ")));
        Ok(status)
    }

    fn answer_list(&mut self, path: &Path) -> anyhow::Result<()> {
        let Arguments { reading, query_format, batch, rotations, .. } = self.arguments;
        let Input { name, reader, size } = open(path)?;
        let takes_format = self.arguments.has_only_indexes();
        let advise =
            |error| advise(&error, if takes_format { "--format" } else { "--query-format" });
        let options = reading
            .options()
            .format(query_format.or(reading.format.filter(|_| takes_format)))
            .format_if_ambiguous(reading.format)
            .expected_kind(only_kind(&self.reviewer))
            .interactive(batch.is_some() && size.is_none());
        let bar = progress::beside_results(progress::of_bytes(&name, size));
        let queries = options.read(&name, bar.wrap_read(reader), size).map_err(advise)?;
        let mut reloaded_at = 0;
        let mut answer = |run: &mut Self| {
            // Reload only if more input has come since the last reload. Queries that were already
            // read by then were sent before any later change.
            if size.is_none() && bar.position() > reloaded_at {
                reloaded_at = bar.position();
                bar.suspend(|| run.reload())?;
            }
            run.answer_batch(&name)
        };
        let read = queries.for_each_query(|query| {
            self.batch.push(query);
            if self.batch.len() >= self.batch_size { answer(self) } else { Ok(()) }
        });
        // The queries before a bad record are still answered.
        let read = read.map(Ok).or_else(|error| error.downcast::<ListError>().map(Err))?;
        answer(self)?;
        bar.finish_and_clear();
        describe(&read.map_err(advise)?);
        if *rotations {
            note(format_args!(
                "warning: {} holds hashes, and --rotations needs the pictures",
                Plain(&name)
            ));
        }
        Ok(())
    }

    fn answer_images(&mut self, paths: &[&&PathBuf]) -> anyhow::Result<()> {
        let name = paths[0].display().to_string();
        ensure!(
            self.reviewer.accepts(Kind::Pdq),
            "{name}: pictures give pdq hashes, and the list holds l2-144 hashes, which tamis cannot compute"
        );
        let (decoder, mut pictures) =
            (self.arguments.reading.pixels.decoder(), ImageFiles::under(paths));
        let bar = progress::beside_results(progress::of_images("matching"));
        for (path, hashed) in bar.wrap_iter(decoder.hash_files(&mut pictures)) {
            self.batch.push(Query::image(path.display().to_string(), hashed));
            if self.batch.len() >= self.batch_size.min(IMAGE_BATCH) {
                self.answer_batch(IMAGES)?;
            }
        }
        self.answer_batch(IMAGES)?;
        note_passed_over(pictures.passed_over());
        Ok(())
    }

    fn answer_batch(&mut self, source: &str) -> anyhow::Result<()> {
        self.reviewer.all_lists_mut().for_each(|list| list.expect_queries(self.batch.len()));
        let decisions = self.reviewer.review(&self.batch)?;
        let mut hits = 0;
        for decision in &decisions {
            *self.counts.entry(decision.outcome()).or_default() += 1;
            hits += decision.matches().len() + decision.suppressed().len();
        }
        // A decision is logged before it is printed.
        self.audit.record(|log| log.record_decisions(source, &decisions))?;
        self.printer.print(source, &decisions)?;
        if self.arguments.batch.is_none() && !decisions.is_empty() {
            let fitting = HITS_PER_BATCH.saturating_mul(decisions.len()) / hits.max(1);
            self.batch_size = fitting.min(8 * self.batch_size).clamp(1, MAX_BATCH);
        }
        self.batch.clear();
        Ok(())
    }

    fn reload(&mut self) -> anyhow::Result<()> {
        for list in self.reviewer.all_lists_mut() {
            match list.reload() {
                Ok(false) => {}
                Ok(true) => {
                    self.reload_failures.remove(list.name());
                    let entries = counted(list.index().len(), "entry", "entries");
                    note(format_args!("{}: reloaded, {entries}", Plain(list.name())));
                    warn_if_empty(list);
                    self.audit.record(|log| log.record_load(list, &[]))?;
                }
                Err(error) => {
                    let cause = error.to_string();
                    let last = self.reload_failures.insert(list.name().into(), cause.clone());
                    if last.as_ref() != Some(&cause) {
                        note(Plain(&format!("warning: {cause}; still using the last version")));
                        self.audit.record(|log| log.record_failure(list.name(), &cause))?;
                    }
                }
            }
        }
        Ok(())
    }
}
