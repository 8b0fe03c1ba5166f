//! Judges traffic round by round, and reads the next round meanwhile.

use std::mem;

use pyo3::{exceptions::PyException, prelude::*};
use rayon::prelude::*;
use tamis::{analysis::ReplayClock, traffic::Record};

use super::{Traffic, remarks::walk, source::Piece};
use crate::workers::{self, Interrupt};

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
        let (source, count) =
            (self.source.get_mut().expect("it is never locked"), workers::count(py, threads)?);
        let mut read = |spent| {
            let pieces = source.next_pieces(py, scheme, Some(count), spent)?;
            source.check(py).map(|()| pieces)
        };
        let fold = |piece: &mut Piece, mut clock: Option<&mut ReplayClock>, stop: &Interrupt| {
            let mut part = start();
            let remarks = walk(piece, scheme, skip_invalid, |mut record| {
                stop.check();
                if let (Some(clock), Some(record)) = (&mut clock, &mut record) {
                    clock.stamp(record.request_mut());
                }
                add(&mut part, record.as_deref());
            });
            remarks.map(|remarks| (part, remarks))
        };

        let mut clock = (order == Order::Replayed).then(ReplayClock::default);
        let (mut pieces, mut spent, never) = (read(Vec::new())?, Vec::new(), Interrupt::default());
        while !pieces.is_empty() {
            let mut ahead = None;
            let parts = match &mut pieces[..] {
                [piece] if piece.is_short() => vec![fold(piece, clock.as_mut(), &never)],
                // The records are in this core's cache.
                pieces @ [Piece::Records(_), ..] if count == 1 => {
                    let steps = pieces.iter_mut().map(|it| fold(it, clock.as_mut(), &never));
                    workers::run_here(py, steps)?
                }
                pieces => {
                    let work = |stop: &Interrupt| match order {
                        Order::Any => {
                            let pieces = pieces.par_iter_mut().with_max_len(1);
                            pieces.map(|it| fold(it, None, stop)).collect()
                        }
                        _ => pieces.iter_mut().map(|it| fold(it, clock.as_mut(), stop)).collect(),
                    };
                    workers::run_beside(py, threads, work, || {
                        // An error waits for the faults before it, but Ctrl-C does not.
                        match (count > 1).then(|| read(mem::take(&mut spent))) {
                            Some(Err(stop)) if !stop.is_instance_of::<PyException>(py) => Err(stop),
                            next => {
                                ahead = next;
                                Ok(())
                            }
                        }
                    })?
                }
            };
            for folded in parts {
                let (part, remarks) = folded?;
                self.remarks.append(remarks);
                collect(part)?;
            }
            py.check_signals()?;
            match ahead {
                Some(next) => spent = mem::replace(&mut pieces, next?),
                None => pieces = read(pieces)?,
            }
        }
        Ok(())
    }
}
