//! The counters of a rule set, which a replay can set aside without compiling the rules again.

use std::{cell::RefCell, sync::Arc, time::Duration};

use tamis::{MemoryStore, Store};

thread_local! {
    static REPLAY: RefCell<Option<Replay>> = const { RefCell::new(None) };
}

/// A rule set's own store, unless this thread has entered a [`Replay`].
pub struct Counters(MemoryStore);

impl Counters {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(MemoryStore::with_capacity(bytes))
    }
}

impl Store for Counters {
    fn update(&self, key: &[u8], now: Duration, change: &mut dyn FnMut(&mut Vec<u8>) -> Duration) {
        REPLAY.with_borrow(|replay| {
            replay.as_ref().map_or(&self.0, |it| &*it.0).update(key, now, change);
        });
    }
}

/// Counters that start from nothing.
#[derive(Clone)]
pub struct Replay(Arc<MemoryStore>);

/// Ends a replay's turn when dropped.
pub struct Entered;

impl Replay {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Arc::new(MemoryStore::with_capacity(bytes)))
    }

    pub fn enter(&self) -> Entered {
        REPLAY.set(Some(self.clone()));
        Entered
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        REPLAY.set(None);
    }
}
