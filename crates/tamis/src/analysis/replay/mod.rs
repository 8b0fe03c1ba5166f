//! Runs a job over recorded traffic on every core, in bounded memory, with the results in order.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use tamis::{Action, RuleSet, analysis::replay::Replay, traffic};
//!
//! let rules = RuleSet::parse("SecRuleEngine On\nSecRule ARGS evil id:1,phase:1,deny")?;
//! let log = "{\"uri\": \"/?q=good\"}\n{\"uri\": \"/?q=evil\"}\n";
//! let mut reader = traffic::Reader::new("log", log.as_bytes(), rules.scheme());
//!
//! let mut actions = Vec::new();
//! Replay::new().for_rules(&rules).run(
//!     &mut reader,
//!     |_batch| Vec::new(),
//!     |output, record| output.extend(record.map(|it| rules.evaluate_record(it).action())),
//!     |outcome| {
//!         actions.extend(outcome.output);
//!         Ok::<_, traffic::Error>(ControlFlow::Continue(()))
//!     },
//! )?;
//! assert_eq!(actions, [Action::Allow, Action::Block]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod pipeline;
mod source;

use std::{
    collections::HashSet,
    mem,
    ops::ControlFlow,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use rayon::ThreadPool;
pub use source::{Batch, Source};

use super::clock::ReplayClock;
use crate::{Request, RuleSet, traffic::Record};

/// Hostile traffic could otherwise fill memory with warnings that all differ.
const MAX_WARNINGS: usize = 20;
const RECORDS_PER_INTERRUPT_CHECK: u64 = 16;

/// The settings of a replay, and its totals so far.
#[derive(Debug, Default)]
pub struct Replay {
    pool: Option<Arc<ThreadPool>>,
    skips_invalid: bool,
    /// It is there if the rules keep state, and then the job takes one record at a time.
    clock: Option<ReplayClock>,
    warnings: HashSet<String>,
    records: u64,
    skipped: u64,
}

/// The result of one batch.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome<T, E> {
    /// What the job made of the records.
    pub output: T,
    /// The [warnings](Record::warnings) that no earlier record had, each with its record's line.
    /// A replay reports at most 20.
    pub warnings: Vec<(u64, String)>,
    /// The error of each record that was skipped.
    pub skipped: Vec<E>,
}

type RecordError<S> = <<S as Source>::Batch as Batch>::Error;

impl Replay {
    /// A replay that works in rayon's current pool, and stops at the first invalid record.
    pub fn new() -> Self {
        Self::default()
    }

    /// Prepares for a job that evaluates `rules`. If they keep state, as a rate limit does, the
    /// job gets the records in order on the calling thread, with times from a [`ReplayClock`].
    pub fn for_rules(&mut self, rules: &RuleSet) -> &mut Self {
        if rules.is_stateful() {
            self.clock.get_or_insert_default();
        }
        self
    }

    /// Works in this pool. With a pool of one thread, the calling thread does all the work.
    pub fn pool(&mut self, pool: Arc<ThreadPool>) -> &mut Self {
        self.pool = Some(pool);
        self
    }

    /// Whether to go on after a record that cannot be read, unless its error is fatal.
    pub fn skip_invalid(&mut self, yes: bool) -> &mut Self {
        self.skips_invalid = yes;
        self
    }

    /// How many valid records the batches delivered so far held.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// How many invalid records they held that were skipped.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    /// How many records were given a time because they had none.
    pub fn stamped(&self) -> u64 {
        self.clock.as_ref().map_or(0, ReplayClock::stamped)
    }

    /// Runs a job over each record of `source`.
    ///
    /// On any thread, `start` makes an empty output for a batch, and `add` adds each of its
    /// records to that; `None` stands for one that is skipped. On the calling thread, `deliver`
    /// gets each batch's outcome in order, until it breaks. An invalid record that is not skipped
    /// ends the replay with its error, once the records before it have been delivered.
    pub fn run<S: Source, T: Send, E: From<S::Error> + From<RecordError<S>>>(
        &mut self,
        source: &mut S,
        start: impl Fn(&S::Batch) -> T + Sync,
        add: impl Fn(&mut T, Option<&Record>) + Sync,
        mut deliver: impl FnMut(Outcome<T, RecordError<S>>) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        let (pool, skips_invalid) = (self.pool.clone(), self.skips_invalid);
        if pipeline::thread_count(pool.as_deref()) == 1 {
            let mut count = 0;
            while let Some(mut batch) = source.next_batch()? {
                let (mut output, mut interrupt) = (start(&batch), Ok(()));
                let log = BatchLog::read(&mut batch, skips_invalid, |record| {
                    add(&mut output, self.stamp(record));
                    count += 1;
                    if count % RECORDS_PER_INTERRUPT_CHECK == 0 {
                        interrupt = source.check_interrupt();
                    }
                    interrupt.is_ok()
                });
                interrupt?;
                if self.finish_batch(output, log, &mut deliver)?.is_break() {
                    break;
                }
            }
            return Ok(());
        }

        // For rules that keep state, the pool only parses, and the records wait for this thread.
        let is_sequential = self.clock.is_some();
        let work = |batch: &mut S::Batch, is_cancelled: &AtomicBool| {
            let (mut output, mut waiting) = (start(batch), Vec::new());
            let log = BatchLog::read(batch, skips_invalid, |record| {
                if is_sequential {
                    let empty = || Record::new(Request::default(), None);
                    waiting.push(record.map(|it| mem::replace(it, empty())));
                } else {
                    add(&mut output, record.as_deref());
                }
                !is_cancelled.load(Ordering::Relaxed)
            });
            (output, waiting, log)
        };
        pipeline::run(pool.as_deref(), source, work, |(mut output, waiting, log)| {
            for mut record in waiting {
                add(&mut output, self.stamp(record.as_mut()));
            }
            self.finish_batch(output, log, &mut deliver)
        })
    }

    #[inline]
    fn stamp<'a>(&mut self, record: Option<&'a mut Record>) -> Option<&'a Record> {
        let record = record?;
        if let Some(clock) = &mut self.clock {
            clock.stamp(record.request_mut());
        }
        Some(record)
    }

    fn finish_batch<T, R, E: From<R>>(
        &mut self,
        output: T,
        log: BatchLog<R>,
        deliver: impl FnOnce(Outcome<T, R>) -> Result<ControlFlow<()>, E>,
    ) -> Result<ControlFlow<()>, E> {
        let BatchLog { records, mut warnings, skipped, error } = log;
        self.records += records;
        self.skipped += skipped.len() as u64;
        let seen = &mut self.warnings;
        warnings.retain(|(_, it)| seen.len() < MAX_WARNINGS && seen.insert(it.clone()));
        let flow = deliver(Outcome { output, warnings, skipped })?;
        error.map_or(Ok(flow), |error| Err(error.into()))
    }
}

/// What happened in reading one batch.
struct BatchLog<E> {
    records: u64,
    warnings: Vec<(u64, String)>,
    skipped: Vec<E>,
    /// The error at which reading stopped.
    error: Option<E>,
}

impl<E> BatchLog<E> {
    /// Passes each record to `visit`, or `None` for one that is skipped, while it returns true.
    #[inline]
    fn read<B: Batch<Error = E>>(
        batch: &mut B,
        skips_invalid: bool,
        mut visit: impl FnMut(Option<&mut Record>) -> bool,
    ) -> Self {
        let mut log = Self { records: 0, warnings: Vec::new(), skipped: Vec::new(), error: None };
        let _ = batch.read(|record| {
            let goes_on = match record {
                Ok(record) => {
                    log.records += 1;
                    for warning in record.warnings() {
                        let is_new = || log.warnings.iter().all(|(_, it)| it != warning);
                        if log.warnings.len() < MAX_WARNINGS && is_new() {
                            log.warnings.push((record.line(), warning.clone()));
                        }
                    }
                    visit(Some(record))
                }
                Err(error) if (skips_invalid && !B::is_fatal(&error)) || B::is_torn(&error) => {
                    log.skipped.push(error);
                    visit(None)
                }
                Err(error) => {
                    log.error = Some(error);
                    false
                }
            };
            if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        log
    }
}
