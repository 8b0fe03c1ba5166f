//! Thread pools for long work, which runs without the interpreter lock and stops on Ctrl-C.

use std::{
    collections::BTreeMap,
    mem,
    num::NonZeroUsize,
    panic::{self, AssertUnwindSafe},
    process,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use pyo3::{exceptions::PyRuntimeError, prelude::*};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A number of threads. `None` means one for each core.
pub type Threads = Option<NonZeroUsize>;

pub const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// Tells work that its caller has been interrupted.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Unwinds out of the work if the caller was interrupted. Unlike a panic, this prints nothing.
    #[inline]
    pub fn check(&self) {
        if self.0.load(Ordering::Relaxed) {
            panic::resume_unwind(Box::new(()));
        }
    }
}

/// Runs `work` in a rayon pool, while this thread lets Python handle signals.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: Threads,
    work: impl FnOnce(&Interrupt) -> T + Send,
) -> PyResult<T> {
    let (interrupt, (sender, receiver)) = (&Interrupt::default(), mpsc::channel());
    pool(py, Jobs::Long, threads)?.in_place_scope(|scope| {
        scope.spawn(move |_| {
            let _ = sender.send(panic::catch_unwind(AssertUnwindSafe(|| work(interrupt))));
        });
        py.detach(move || {
            loop {
                match receiver.recv_timeout(SIGNAL_CHECK_INTERVAL) {
                    Ok(result) => return Ok(result.unwrap_or_else(|it| panic::resume_unwind(it))),
                    Err(RecvTimeoutError::Disconnected) => unreachable!("the work always reports"),
                    Err(RecvTimeoutError::Timeout) => check_signals().inspect_err(|_| {
                        interrupt.0.store(true, Ordering::Relaxed);
                        let _ = receiver.recv();
                    })?,
                }
            }
        })
    })
}

/// Runs Python's signal handlers, and returns what they raise.
pub fn check_signals() -> PyResult<()> {
    Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()))
}

/// Short jobs have their own pools, so that they never wait behind another caller's long ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Jobs {
    Short,
    Long,
}

/// Returns this process's pool for these jobs and this many threads.
///
/// A forked child inherits no threads, so it would hang on its parent's pools or on rayon's global
/// one. The caller holds the interpreter lock, so no fork can happen while the mutex is taken.
pub fn pool(_: Python<'_>, jobs: Jobs, threads: Threads) -> PyResult<Arc<ThreadPool>> {
    type Pools = BTreeMap<(Jobs, Threads), Arc<ThreadPool>>;
    static POOLS: Mutex<(u32, Pools)> = Mutex::new((0, BTreeMap::new()));
    let (owner, pools) = &mut *POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if mem::replace(owner, process::id()) != *owner {
        mem::forget(mem::take(pools));
    }
    if let Some(pool) = pools.get(&(jobs, threads)) {
        return Ok(pool.clone());
    }
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads.map_or(0, NonZeroUsize::get))
        .stack_size(8 << 20)
        .thread_name(|number| format!("tamis-{number}"))
        .build()
        .map_err(|cause| PyRuntimeError::new_err(format!("cannot start threads: {cause}")))?;
    Ok(pools.entry((jobs, threads)).or_insert(Arc::new(pool)).clone())
}
