//! Runs a job over traffic: on every core, in constant memory, with its results in input order.

use std::{
    ops::ControlFlow,
    sync::{Arc, mpsc},
    thread,
};

use indicatif::ProgressBar;
use tamis::{
    Field, RuleSet, Scheme,
    analysis::ReplayClock,
    traffic::{Batch, Error, Format, Reader, Record},
};

use super::{
    remarks::Remarks,
    traffic::{Additions, Source},
};
use crate::progress;

/// Traffic that is about to be read.
pub struct Replay {
    sources: Vec<Source>,
    scheme: Scheme,
    additions: Additions,
    max_record_bytes: usize,
    skips_invalid: bool,
    is_ordered: bool,
    prints_results: bool,
    remarks: Remarks,
}

/// An open file.
struct Origin {
    name: String,
    bar: ProgressBar,
}

/// What a batch of records came to.
#[derive(Default)]
pub struct Findings {
    pub format: Option<Format>,
    pub records: u64,
    pub errors: Vec<Error>,
    /// With the line of each.
    pub warnings: Vec<(u64, String)>,
    /// Those of the watched fields that some record set.
    pub supplied: Vec<Field>,
}

/// The part of the work that any thread can do.
struct Worker<J> {
    job: J,
    additions: Additions,
    watched: Vec<Field>,
    skips_invalid: bool,
    is_ordered: bool,
}

struct Outcome<T> {
    origin: Arc<Origin>,
    findings: Findings,
    output: T,
    /// The records that must wait their turn for the job.
    waiting: Vec<Record>,
}

impl Replay {
    pub fn new(
        sources: Vec<Source>,
        scheme: &Scheme,
        additions: Additions,
        max_record_bytes: usize,
        skips_invalid: bool,
    ) -> Self {
        Self {
            sources,
            scheme: scheme.clone(),
            additions,
            max_record_bytes,
            skips_invalid,
            is_ordered: false,
            prints_results: false,
            remarks: Remarks::default(),
        }
    }

    /// Prepares for `rules`: if they keep state, the job gets each record in order and with a
    /// time, and the fields that they need from the traffic are watched for.
    pub fn for_rules(mut self, rules: &RuleSet) -> Self {
        self.is_ordered |= rules.is_stateful();
        self.remarks.watch(rules);
        self
    }

    /// Says that results are printed as they come, so that a progress bar keeps out of their way.
    pub fn beside_results(mut self) -> Self {
        self.prints_results = true;
        self
    }

    pub fn has_several_files(&self) -> bool {
        self.sources.len() > 1
    }

    /// Shows `visit` each record in order, with the name of its file, until it breaks.
    pub fn for_each(
        mut self,
        mut visit: impl FnMut(&str, Record) -> anyhow::Result<ControlFlow<()>>,
    ) -> anyhow::Result<()> {
        let mut clock = std::mem::take(&mut self.is_ordered).then(ReplayClock::default);
        let keep = |file: &str, record: Record, kept: &mut (String, Vec<Record>)| {
            file.clone_into(&mut kept.0);
            kept.1.push(record);
        };
        self.run(keep, |(file, records)| {
            for mut record in records {
                if let Some(clock) = &mut clock {
                    clock.stamp(record.request_mut());
                }
                if visit(&file, record)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    /// `job` adds each record of a batch, with the name of its file, to that batch's `T`.
    /// `deliver` gets each `T` in order, as soon as it is ready.
    pub fn run<T, J>(
        self,
        job: J,
        mut deliver: impl FnMut(T) -> anyhow::Result<ControlFlow<()>>,
    ) -> anyhow::Result<()>
    where
        T: Default + Send + 'static,
        J: Fn(&str, Record, &mut T) + Send + Sync + 'static,
    {
        let Self { sources, scheme, additions, skips_invalid, is_ordered, mut remarks, .. } = self;
        let watched = remarks.watched();
        let worker = Arc::new(Worker { job, additions, watched, skips_invalid, is_ordered });
        let batches = batches(sources, scheme, self.max_record_bytes, self.prints_results);
        let mut clock = ReplayClock::default();
        for outcome in outcomes(batches, worker.clone()) {
            let Outcome { origin, findings, mut output, waiting } = outcome?;
            for mut record in waiting {
                clock.stamp(record.request_mut());
                (worker.job)(&origin.name, record, &mut output);
            }
            let flow = remarks
                .around(&origin.name, &origin.bar, findings, skips_invalid, || deliver(output));
            if !matches!(flow, Ok(ControlFlow::Continue(()))) {
                origin.bar.finish_and_clear();
                return flow.map(|_| remarks.note_skipped());
            }
        }
        remarks.finish(&clock);
        Ok(())
    }
}

type Work = anyhow::Result<(Arc<Origin>, Batch)>;

fn batches(
    sources: Vec<Source>,
    scheme: Scheme,
    max_record_bytes: usize,
    prints_results: bool,
) -> impl Iterator<Item = Work> + Send {
    sources.into_iter().flat_map(move |source| -> Box<dyn Iterator<Item = Work> + Send> {
        let input = match source.open() {
            Ok(input) => input,
            Err(error) => return Box::new(std::iter::once(Err(error))),
        };
        let bar = progress::of_bytes(&input.name, input.size);
        let bar = if prints_results { progress::beside_results(bar) } else { bar };
        let mut reader = Reader::new(&input.name, bar.wrap_read(input.reader), &scheme)
            .max_record_bytes(max_record_bytes);
        let origin = Arc::new(Origin { name: input.name, bar });
        Box::new(std::iter::from_fn(move || Some(Ok((origin.clone(), reader.next_batch()?)))))
    })
}

/// Works on a bounded number of batches ahead of the one that is asked for.
fn outcomes<T, J>(
    batches: impl Iterator<Item = Work> + Send + 'static,
    worker: Arc<Worker<J>>,
) -> Box<dyn Iterator<Item = anyhow::Result<Outcome<T>>>>
where
    T: Default + Send + 'static,
    J: Fn(&str, Record, &mut T) + Send + Sync + 'static,
{
    let threads = rayon::current_num_threads();
    if threads == 1 {
        return Box::new(batches.map(move |work| worker.work(work)));
    }
    let (queue, queued) = mpsc::sync_channel(4 * threads);
    // Joined only if the traffic ends: after an error it may be waiting on a pipe that stays open.
    let reading = thread::spawn(move || {
        for work in batches {
            let (done, outcome) = mpsc::sync_channel(1);
            if queue.send(outcome).is_err() {
                break;
            }
            let worker = worker.clone();
            rayon::spawn(move || drop(done.send(worker.work(work))));
        }
    });
    let failure = std::iter::once_with(|| reading.join().err()).flatten();
    let failure = failure.map(|panic| std::panic::resume_unwind(panic));
    Box::new(queued.into_iter().map(|outcome| outcome.recv()?).chain(failure))
}

impl<J> Worker<J> {
    fn work<T: Default>(&self, work: Work) -> anyhow::Result<Outcome<T>>
    where
        J: Fn(&str, Record, &mut T),
    {
        let (origin, batch) = work?;
        let mut findings = Findings { format: batch.format(), ..Findings::default() };
        let (mut output, mut waiting) = (T::default(), Vec::new());
        let mut unseen = self.watched.clone();
        for record in batch.records() {
            let mut record = match record {
                Ok(record) => record,
                Err(error) => {
                    findings.errors.push(error);
                    if self.skips_invalid { continue } else { break }
                }
            };
            self.additions.apply(record.request_mut());
            findings.records += 1;
            findings
                .warnings
                .extend(record.warnings().iter().map(|it| (record.line(), it.clone())));
            let is_set = |field: &mut Field| record.request().field(field).is_some();
            findings.supplied.extend(unseen.extract_if(.., is_set));
            if self.is_ordered {
                waiting.push(record);
            } else {
                (self.job)(&origin.name, record, &mut output);
            }
        }
        Ok(Outcome { origin, findings, output, waiting })
    }
}
