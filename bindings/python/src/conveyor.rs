//! Work on items that only the thread with the interpreter lock can make. That thread makes them in
//! rounds, helpers take them as they come, and between rounds it does what they have no time for.

use std::{
    collections::{BTreeMap, VecDeque},
    iter,
    panic::{self, AssertUnwindSafe},
    sync::{Mutex, MutexGuard, PoisonError, mpsc},
    thread,
};

use pyo3::prelude::*;

use crate::workers::{self, Interrupt};

/// Taking the interpreter lock back can cost milliseconds, so a round is long.
const ITEMS_FOR_A_THREAD: usize = 32;
const MOST_ITEMS_IN_A_ROUND: usize = 256;
/// Enough to keep it busy until the next round has begun.
const ITEMS_LEFT_FOR_A_HELPER: usize = 4;

/// Gives `collect` what `work` makes of each item, in order. `make` is offered a spent item to
/// reuse, and its error waits for the items before it, unless it is one like Ctrl-C's. With no
/// helpers, `work` goes in order too.
pub fn run<Item: Send, Done: Send>(
    py: Python<'_>,
    helpers: usize,
    make: impl FnMut(Option<Item>) -> PyResult<Option<Item>>,
    work: impl Fn(&mut Item, &Interrupt) -> Done + Sync,
    collect: impl FnMut(Done) -> PyResult<()>,
) -> PyResult<()> {
    let queue = Mutex::new(Queue { waiting: VecDeque::new(), calls: 0 });
    let conveyor = &Conveyor { queue, helpers, work: &work, interrupt: Interrupt::default() };
    let (sender, mut receiver) = mpsc::channel();
    if helpers == 0 {
        drop(sender);
        return conveyor.drive(py, make, collect, || (), &mut receiver);
    }
    workers::helpers(py, helpers)?.in_place_scope(|scope| {
        // A call is for one item, so that other users of the pool get their turns.
        let call_helper = move || {
            let sender = sender.clone();
            scope.spawn(move |_| _ = conveyor.answer_call().map(|it| sender.send(it)));
        };
        let outcome = conveyor.drive(py, make, collect, call_helper, &mut receiver);
        if outcome.is_err() {
            conveyor.interrupt.raise();
            py.detach(move || receiver.iter().for_each(drop));
        }
        outcome
    })
}

struct Conveyor<'a, Item, Done> {
    queue: Mutex<Queue<Item>>,
    helpers: usize,
    work: &'a (dyn Fn(&mut Item, &Interrupt) -> Done + Sync),
    interrupt: Interrupt,
}

struct Queue<Item> {
    /// Each with its place in the order.
    waiting: VecDeque<(usize, Item)>,
    /// Calls for a helper that have no answer yet.
    calls: usize,
}

struct Finished<Item, Done> {
    place: usize,
    item: Item,
    done: thread::Result<Done>,
}

impl<Item: Send, Done: Send> Conveyor<'_, Item, Done> {
    /// `helped` ends once `call_helper` is dropped and every call has been answered.
    fn drive(
        &self,
        py: Python<'_>,
        mut make: impl FnMut(Option<Item>) -> PyResult<Option<Item>>,
        mut collect: impl FnMut(Done) -> PyResult<()>,
        call_helper: impl Fn(),
        helped: &mut mpsc::Receiver<Finished<Item, Done>>,
    ) -> PyResult<()> {
        let round = (self.helpers + 1).saturating_mul(ITEMS_FOR_A_THREAD);
        let round = round.min(MOST_ITEMS_IN_A_ROUND);
        let left = self.helpers.saturating_mul(ITEMS_LEFT_FOR_A_HELPER).min(round / 2);
        let (mut spent, mut in_order) = (Vec::new(), InOrder::default());
        let mut place = 0;
        let end = loop {
            match make(spent.pop()) {
                Ok(Some(item)) => self.offer(place, item, &call_helper),
                Err(stop) if workers::is_interruption(py, &stop) => return Err(stop),
                end => break end.map(drop),
            }
            place += 1;
            if place % round == 0 {
                let own = workers::run_here(py, self.all_but(left))?;
                for Finished { place, item, done } in own.into_iter().chain(helped.try_iter()) {
                    spent.push(item);
                    in_order.pass(place, done, &mut collect)?;
                }
                py.check_signals()?;
            }
        };
        drop(call_helper);
        // `Receiver::iter` is not `Send`.
        let helped = iter::repeat(()).scan(helped, |helped, ()| helped.recv().ok());
        for Finished { place, done, .. } in workers::run_here(py, self.all_but(0).chain(helped))? {
            in_order.pass(place, done, &mut collect)?;
        }
        end
    }

    fn offer(&self, place: usize, item: Item, call_helper: impl Fn()) {
        let mut queue = self.queue();
        queue.waiting.push_back((place, item));
        if queue.calls < queue.waiting.len() {
            queue.calls += 1;
            drop(queue);
            call_helper();
        }
    }

    fn answer_call(&self) -> Option<Finished<Item, Done>> {
        self.queue().calls -= 1;
        self.all_but(0).next()
    }

    /// Finishes items until only this many wait.
    fn all_but(&self, left: usize) -> impl Iterator<Item = Finished<Item, Done>> + Send {
        iter::from_fn(move || {
            let mut queue = Some(self.queue()).filter(|it| it.waiting.len() > left)?;
            let (place, mut item) = queue.waiting.pop_front()?;
            drop(queue);
            let work = AssertUnwindSafe(|| (self.work)(&mut item, &self.interrupt));
            let done = panic::catch_unwind(work);
            Some(Finished { place, item, done })
        })
    }

    fn queue(&self) -> MutexGuard<'_, Queue<Item>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Holds results back until those before them have come.
struct InOrder<Done> {
    next: usize,
    early: BTreeMap<usize, thread::Result<Done>>,
}

impl<Done> Default for InOrder<Done> {
    fn default() -> Self {
        Self { next: 0, early: BTreeMap::new() }
    }
}

impl<Done> InOrder<Done> {
    fn pass(
        &mut self,
        place: usize,
        done: thread::Result<Done>,
        mut collect: impl FnMut(Done) -> PyResult<()>,
    ) -> PyResult<()> {
        self.early.insert(place, done);
        while let Some(done) = self.early.remove(&self.next) {
            self.next += 1;
            collect(done.unwrap_or_else(|it| panic::resume_unwind(it)))?;
        }
        Ok(())
    }
}
