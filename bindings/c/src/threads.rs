//! Threads that outlive no call.

use crate::status::{Failure, Result, Status};

/// Runs parallel work on threads that end with it; 0 means one for each core. A lasting pool would
/// lose its threads when the host forks, and the child would wait on them for ever.
pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let mut spawned = Vec::new();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).spawn_handler(|worker| {
        spawned.push(std::thread::Builder::new().spawn(|| worker.run())?);
        Ok(())
    });
    let result = pool.build().map(|pool| pool.install(work));
    spawned.into_iter().for_each(|thread| _ = thread.join());
    result
        .map_err(|error| Failure::new(Status::IoError, format!("cannot start threads: {error}")))?
}
