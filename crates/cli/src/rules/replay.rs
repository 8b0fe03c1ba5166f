//! Replays traffic for a command, and says on standard error what was skipped or missing.

use std::{collections::HashSet, ops::ControlFlow, sync::Arc};

use anyhow::anyhow;
use indicatif::ProgressBar;
use tamis::{
    Field, RuleSet,
    analysis::replay::{self, Outcome},
    traffic::{self, Format, Record},
};

use super::batches::{Batches, FileBatch, OpenFile, Traffic};
use crate::terminal::{Plain, counted, note};

/// The skipped records after these are only counted.
const MAX_SKIPPED_TO_NAME: usize = 20;

/// Traffic that is about to be read.
pub struct Replay {
    traffic: Traffic,
    replay: replay::Replay,
    prints_results: bool,
    /// The fields that only the traffic can set, each with a rule that reads it.
    host_fields: Vec<(Field, String)>,
}

/// A command's output for one batch, with what the notes need to know of the batch.
struct BatchOutput<T> {
    output: T,
    file: Arc<OpenFile>,
    format: Option<Format>,
    /// The host fields that none of its records set.
    unset: Vec<Field>,
}

impl Replay {
    pub fn new(traffic: Traffic, skip_invalid: bool) -> Self {
        let mut replay = replay::Replay::new();
        replay.skip_invalid(skip_invalid);
        Self { traffic, replay, prints_results: false, host_fields: Vec::new() }
    }

    /// Prepares for a job that evaluates `rules`, and watches for the fields that they need.
    pub fn for_rules(mut self, rules: &RuleSet) -> Self {
        self.replay.for_rules(rules);
        for (field, rule) in rules.host_fields_and_readers() {
            if self.host_fields.iter().all(|(known, _)| known != field) {
                self.host_fields.push((field.clone(), rule.into()));
            }
        }
        self
    }

    /// Says that results are printed as they come, so that a progress bar keeps out of their way.
    pub fn beside_results(mut self) -> Self {
        self.prints_results = true;
        self
    }

    pub fn has_several_files(&self) -> bool {
        self.traffic.inputs.len() > 1
    }

    /// Passes each record to `visit` in order, on this thread, until it breaks.
    pub fn for_each(self, mut visit: impl FnMut(Record) -> ControlFlow<()>) -> anyhow::Result<()> {
        let keep = |_: &str, record: &Record, kept: &mut Vec<Record>| kept.push(record.clone());
        self.run(keep, |records| Ok(records.into_iter().try_for_each(&mut visit)))
    }

    /// `job` adds each record of a batch, with the name of its file, to that batch's `T`.
    /// `deliver` gets each `T` in order, as soon as it is ready.
    pub fn run<T: Default + Send>(
        self,
        job: impl Fn(&str, &Record, &mut T) + Sync,
        mut deliver: impl FnMut(T) -> anyhow::Result<ControlFlow<()>>,
    ) -> anyhow::Result<()> {
        let Self { traffic, mut replay, prints_results, mut host_fields } = self;
        let watched: Vec<Field> = host_fields.iter().map(|(field, _)| field.clone()).collect();
        let start = |batch: &FileBatch| {
            let (file, format) = (batch.file.clone(), batch.records.format());
            BatchOutput { output: T::default(), file, format, unset: watched.clone() }
        };
        let add = |batch: &mut BatchOutput<T>, record: Option<&Record>| {
            let Some(record) = record else { return };
            batch.unset.retain(|field| record.request().field(field).is_none());
            job(&batch.file.name, record, &mut batch.output);
        };

        let (mut notes, mut bar) = (Notes::default(), ProgressBar::hidden());
        let mut flow = ControlFlow::Continue(());
        let batches = &mut Batches::new(traffic, prints_results);
        let result = replay.run(batches, start, add, |outcome| {
            bar = outcome.output.file.bar.clone();
            notes.new_in(&outcome).for_each(|it| bar.suspend(|| note(Plain(&it))));
            host_fields.retain(|(field, _)| outcome.output.unset.contains(field));
            flow = deliver(outcome.output.output)?;
            anyhow::Ok(flow)
        });
        bar.finish_and_clear();
        result.map_err(|error| match error.downcast_ref::<traffic::Error>() {
            Some(invalid) if !invalid.is_fatal() => anyhow!("{invalid} (--skip-invalid goes on)"),
            _ => error,
        })?;

        if flow.is_continue() {
            note_what_was_missing(&replay, &host_fields);
        }
        if replay.skipped() > 0 {
            let records = counted(replay.skipped(), "invalid record", "invalid records");
            note(format_args!("skipped {records}"));
        }
        Ok(())
    }
}

fn note_what_was_missing(replay: &replay::Replay, unset: &[(Field, String)]) {
    for (field, rule) in unset.iter().filter(|_| replay.records() > 0) {
        let (field, rule) = (field.name(), Plain(rule));
        note(format_args!("warning: rule {rule} reads {field}, which the traffic never sets"));
    }
    if replay.stamped() > 0 {
        let requests = counted(replay.stamped(), "request", "requests");
        note(format_args!("note: no time passed for {requests} without a `time`"));
    }
}

/// What has been said about the batches so far.
#[derive(Default)]
struct Notes {
    formats: HashSet<Format>,
    skipped: usize,
}

impl Notes {
    /// The lines to print about a batch: what its format lacks, then its warnings by line.
    fn new_in<T>(
        &mut self,
        outcome: &Outcome<BatchOutput<T>, traffic::Error>,
    ) -> impl Iterator<Item = String> {
        let file = &outcome.output.file.name;
        let lack = outcome.output.format.filter(|&it| self.formats.insert(it)).and_then(|format| {
            Some(format!("note: {file} is {format}, which cannot supply {}", format.lacks()?))
        });
        let named = outcome.skipped.iter().take(MAX_SKIPPED_TO_NAME.saturating_sub(self.skipped));
        self.skipped += outcome.skipped.len();
        let mut warnings: Vec<(u64, String)> = (outcome.warnings.iter())
            .map(|(line, warning)| (*line, format!("{file}, line {line}: {warning}")))
            .chain(named.map(|error| (error.line().unwrap_or(0), error.to_string())))
            .collect();
        warnings.sort();
        lack.into_iter().chain(warnings.into_iter().map(|(_, it)| format!("warning: {it}")))
    }
}
