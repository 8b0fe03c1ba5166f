//! Judges traffic on every core, and gathers the results in order.

use std::{
    mem,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use pyo3::prelude::*;
use rayon::prelude::*;
use tamis::{Scheme, analysis::ReplayClock, traffic::Record};

use super::{
    Fault, Traffic,
    feed::Feed,
    remarks::{Remarks, walk},
    source::{Piece, Source},
};
use crate::{
    conveyor,
    workers::{self, Interrupt, Threads},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// No record bears on another.
    Any,
    /// One after another; a record with no time has that of the one before.
    Replayed,
    /// One after another; a record with no time is judged by the system's clock.
    Live,
}

impl Traffic {
    /// Folds runs of records into parts with `add`, and gives the parts to `collect` in order.
    pub fn replay<Part: Send>(
        &mut self,
        py: Python<'_>,
        order: Order,
        start: impl Fn() -> Part + Sync,
        add: impl Fn(&mut Part, Option<&Record>) + Sync,
        mut collect: impl FnMut(Part) -> PyResult<()>,
    ) -> PyResult<()> {
        let (scheme, skip_invalid, threads) = (&self.scheme, self.skip_invalid, self.threads);
        let clock = (order == Order::Replayed).then(Mutex::<ReplayClock>::default);
        let halted = AtomicBool::new(false);
        let fold = |piece: &mut Piece, stop: &Interrupt| {
            let mut part = start();
            // No rate limit counts a record that comes after a fault or an unwinding.
            if order != Order::Any && halted.swap(true, Relaxed) {
                return Ok((part, Remarks::default()));
            }
            let mut clock = clock.as_ref().map(|it| it.lock().expect("an unwinding halts"));
            let remarks = walk(piece, scheme, skip_invalid, |mut record| {
                stop.check();
                if let (Some(clock), Some(record)) = (&mut clock, &mut record) {
                    clock.stamp(record.request_mut());
                }
                add(&mut part, record.as_deref());
            })?;
            if order != Order::Any {
                halted.store(false, Relaxed);
            }
            Ok((part, remarks))
        };
        let gather = |folded: Result<_, Fault>| {
            let (part, remarks) = folded?;
            self.remarks.append(remarks);
            collect(part)
        };
        match self.source.get_mut().expect("it is never locked") {
            Source::Dicts(feed) => {
                let helpers = match order {
                    Order::Any => workers::count(py, threads)? - 1,
                    _ => 0,
                };
                // An exception left in `self` would keep the caller's frames from the collector.
                piece_by_piece(py, helpers, mem::take(feed), scheme, fold, gather)
            }
            source => round_by_round(py, threads, order, source, scheme, fold, gather),
        }
    }
}

/// Reading dicts is much of the work, and only this thread can, so it is one of those that judge.
fn piece_by_piece<Folded: Send>(
    py: Python<'_>,
    helpers: usize,
    mut feed: Feed,
    scheme: &Scheme,
    fold: impl Fn(&mut Piece, &Interrupt) -> Folded + Sync,
    mut gather: impl FnMut(Folded) -> PyResult<()>,
) -> PyResult<()> {
    let mut first = feed.next_piece(py, scheme, None)?;
    if feed.has_stopped() && first.as_ref().is_none_or(Piece::is_light) {
        first.map_or(Ok(()), |mut only| gather(fold(&mut only, &Interrupt::default())))?;
        return feed.next_piece(py, scheme, None).map(drop);
    }
    let next = |spent| match first.take() {
        None => feed.next_piece(py, scheme, spent),
        first => Ok(first),
    };
    conveyor::run(py, helpers, next, fold, gather)
}

/// The pool judges each round, and this thread reads the next meanwhile.
fn round_by_round<Folded: Send>(
    py: Python<'_>,
    threads: Threads,
    order: Order,
    source: &mut Source,
    scheme: &Scheme,
    fold: impl Fn(&mut Piece, &Interrupt) -> Folded + Sync,
    mut gather: impl FnMut(Folded) -> PyResult<()>,
) -> PyResult<()> {
    let count = workers::count(py, threads)?;
    let reads_ahead = count > 1;
    let mut read = |spent| {
        let pieces = source.next_pieces(py, scheme, Some(count), spent)?;
        source.check(py).map(|()| pieces)
    };
    let (mut pieces, mut spent) = (read(Vec::new())?, Vec::new());
    while !pieces.is_empty() {
        let mut ahead = None;
        let work = |stop: &Interrupt| -> Vec<_> {
            match order {
                Order::Any => {
                    pieces.par_iter_mut().with_max_len(1).map(|it| fold(it, stop)).collect()
                }
                _ => pieces.iter_mut().map(|it| fold(it, stop)).collect(),
            }
        };
        let parts = workers::run_beside(py, threads, work, || {
            // An error waits for the faults before it, but Ctrl-C does not.
            match reads_ahead.then(|| read(mem::take(&mut spent))) {
                Some(Err(stop)) if workers::is_interruption(py, &stop) => Err(stop),
                next => {
                    ahead = next;
                    Ok(())
                }
            }
        })?;
        parts.into_iter().try_for_each(&mut gather)?;
        py.check_signals()?;
        match ahead {
            Some(next) => spent = mem::replace(&mut pieces, next?),
            None => pieces = read(pieces)?,
        }
    }
    Ok(())
}
