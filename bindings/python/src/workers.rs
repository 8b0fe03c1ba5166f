//! Long work: on other threads, without the interpreter lock, and until Ctrl-C.

use std::{
    collections::BTreeMap,
    mem,
    num::NonZeroUsize,
    panic::{self, AssertUnwindSafe},
    process,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use pyo3::{
    exceptions::{PyException, PyRuntimeError},
    prelude::*,
};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// `None` is one for each core.
pub type Threads = Option<NonZeroUsize>;

const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(50);

/// Tells work that its caller has been interrupted.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// If so, unwinds out of the work. Unlike a panic, this prints nothing.
    #[inline]
    pub fn check(&self) {
        if self.0.load(Ordering::Relaxed) {
            panic::resume_unwind(Box::new(()));
        }
    }
}

/// Whether it asks the program to stop, as `KeyboardInterrupt` and `SystemExit` do.
pub fn is_interruption(py: Python<'_>, error: &PyErr) -> bool {
    !error.is_instance_of::<PyException>(py)
}

/// Runs `work` in a rayon pool, while this thread lets Python handle signals.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: Threads,
    work: impl FnOnce(&Interrupt) -> T + Send,
) -> PyResult<T> {
    run_beside(py, threads, work, || Ok(()))
}

/// [`run`], and this thread first does `meanwhile`, whose error interrupts the work. Since that
/// has the interpreter lock, `work` must never need it.
pub fn run_beside<T: Send>(
    py: Python<'_>,
    threads: Threads,
    work: impl FnOnce(&Interrupt) -> T + Send,
    meanwhile: impl FnOnce() -> PyResult<()>,
) -> PyResult<T> {
    let (interrupt, (sender, receiver)) = (&Interrupt::default(), mpsc::channel());
    pool(py, Jobs::Long, threads)?.in_place_scope(|scope| {
        scope.spawn(move |_| {
            let _ = sender.send(panic::catch_unwind(AssertUnwindSafe(|| work(interrupt))));
        });
        let begun = meanwhile();
        py.detach(move || match begun.and_then(|()| wait(&receiver)) {
            Ok(result) => Ok(result.unwrap_or_else(|it| panic::resume_unwind(it))),
            Err(error) => {
                interrupt.raise();
                let _ = receiver.recv();
                Err(error)
            }
        })
    })
}

fn wait<T>(receiver: &Receiver<T>) -> PyResult<T> {
    loop {
        match receiver.recv_timeout(BETWEEN_SIGNAL_CHECKS) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Disconnected) => unreachable!("the work always reports"),
            Err(RecvTimeoutError::Timeout) => check_signals()?,
        }
    }
}

fn check_signals() -> PyResult<()> {
    Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()))
}

/// Takes short steps on this thread, without the interpreter lock and until Ctrl-C.
pub fn run_here<T: Send>(
    py: Python<'_>,
    steps: impl Iterator<Item = T> + Send,
) -> PyResult<Vec<T>> {
    let mut checked = Instant::now();
    let check = |step| {
        if checked.elapsed() > BETWEEN_SIGNAL_CHECKS {
            check_signals()?;
            checked = Instant::now();
        }
        Ok(step)
    };
    py.detach(|| steps.map(check).collect())
}

/// How many threads [`run`] uses.
pub fn count(py: Python<'_>, threads: Threads) -> PyResult<usize> {
    let cores = || Ok(pool(py, Jobs::Long, None)?.current_num_threads());
    threads.map_or_else(cores, |it| Ok(it.get()))
}

/// A pool of `count` threads for short jobs only, where none waits for another caller's [`run`].
pub fn helpers(py: Python<'_>, count: usize) -> PyResult<Arc<ThreadPool>> {
    pool(py, Jobs::Short, NonZeroUsize::new(count))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Jobs {
    Short,
    Long,
}

/// Pools belong to a process, since a fork keeps none of their threads; rayon's global pool would
/// hang there. Holding the interpreter lock means that no fork finds the mutex taken.
fn pool(_: Python<'_>, jobs: Jobs, threads: Threads) -> PyResult<Arc<ThreadPool>> {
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
