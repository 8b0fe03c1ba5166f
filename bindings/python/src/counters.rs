//! The counters of a rule set, which a replay can set aside without compiling the rules again.

use std::{cell::RefCell, sync::Arc, time::Duration};

use tamis::{MemoryStore, Store};

thread_local! {
    static CURRENT: RefCell<Option<ReplayCounters>> = const { RefCell::new(None) };
}

/// A store that uses the rule set's own counters, unless this thread has entered a replay's.
pub struct Counters(MemoryStore);

impl Counters {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(MemoryStore::with_capacity(bytes))
    }
}

impl Store for Counters {
    fn update(&self, key: &[u8], now: Duration, change: &mut dyn FnMut(&mut Vec<u8>) -> Duration) {
        CURRENT.with_borrow(|replay| {
            replay.as_ref().map_or(&self.0, |it| &*it.0).update(key, now, change);
        });
    }
}

/// The counters of one replay, which start from nothing.
#[derive(Clone)]
pub struct ReplayCounters(Arc<MemoryStore>);

/// While it lives, this thread uses the counters of a replay.
pub struct Entered;

impl ReplayCounters {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Arc::new(MemoryStore::with_capacity(bytes)))
    }

    pub fn enter(&self) -> Entered {
        CURRENT.set(Some(self.clone()));
        Entered
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.set(None);
    }
}
