//! Works on batches in a thread pool, and hands back the results in the order of the batches.

use std::{
    collections::VecDeque,
    ops::ControlFlow,
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    time::Duration,
};

use rayon::{ScopeFifo, ThreadPool, Yield};

use super::source::Source;

/// How far reading may run ahead of delivery. It bounds the memory in use.
const BATCHES_PER_THREAD: usize = 4;
const INTERRUPT_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// Runs `work` on each batch in `pool`, and passes the results to `consume` in order on this
/// thread. `work` is given a flag that is set once its result is no longer wanted.
pub fn run<S: Source, T: Send, E: From<S::Error>>(
    pool: Option<&ThreadPool>,
    source: &mut S,
    work: impl Fn(&mut S::Batch, &AtomicBool) -> T + Sync,
    mut consume: impl FnMut(T) -> Result<ControlFlow<()>, E>,
) -> Result<(), E> {
    let (work, is_cancelled) = (&work, &AtomicBool::new(false));
    let most_pending = BATCHES_PER_THREAD * thread_count(pool);
    in_scope(pool, |scope| {
        let _cancel = SetOnDrop(is_cancelled);
        let (mut pending, mut is_at_end) = (VecDeque::new(), false);
        loop {
            while !is_at_end
                && pending.len() < most_pending
                && (pending.is_empty() || source.is_ready())
            {
                let Some(mut batch) = source.next_batch()? else {
                    is_at_end = true;
                    break;
                };
                let (sender, receiver) = mpsc::sync_channel(1);
                // The batch comes back too, so that this thread frees what it allocated.
                scope.spawn_fifo(move |_| _ = sender.send((work(&mut batch, is_cancelled), batch)));
                pending.push_back(receiver);
            }
            let Some(oldest) = pending.pop_front() else { return Ok(()) };
            // There is no result only if `work` panicked, and the scope passes that panic on.
            let Some((result, _batch)) = wait(&oldest, source)? else { return Ok(()) };
            if consume(result)?.is_break() {
                return Ok(());
            }
        }
    })
}

/// The number of threads in `pool`, or in rayon's current pool.
pub fn thread_count(pool: Option<&ThreadPool>) -> usize {
    pool.map_or_else(rayon::current_num_threads, ThreadPool::current_num_threads)
}

fn in_scope<'a, T>(pool: Option<&ThreadPool>, body: impl FnOnce(&ScopeFifo<'a>) -> T) -> T {
    match pool {
        Some(pool) => pool.in_place_scope_fifo(body),
        None => rayon::in_place_scope_fifo(body),
    }
}

fn wait<T, S: Source>(receiver: &Receiver<T>, source: &mut S) -> Result<Option<T>, S::Error> {
    let mut timeout = Duration::ZERO;
    loop {
        source.check_interrupt()?;
        match receiver.recv_timeout(timeout) {
            Err(RecvTimeoutError::Timeout) => {}
            received => return Ok(received.ok()),
        }
        // If this thread belongs to a pool, it must help: all the others may be waiting too.
        let has_helped = rayon::yield_now() == Some(Yield::Executed);
        timeout = if has_helped { Duration::ZERO } else { INTERRUPT_CHECK_INTERVAL };
    }
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
