//! The counters of a rule set, which a replay can set aside without compiling the rules again.

use std::{cell::RefCell, sync::Arc, time::Duration};

use tamis::{MemoryStore, Store};

thread_local! {
    /// The counters of the replay that this thread is working for, if any.
    pub static REPLAY: RefCell<Option<Arc<MemoryStore>>> = const { RefCell::new(None) };
}

/// A store that uses the rule set's own counters, unless this thread has a replay's.
pub struct Counters(pub MemoryStore);

impl Store for Counters {
    fn update(&self, key: &[u8], now: Duration, change: &mut dyn FnMut(&mut Vec<u8>) -> Duration) {
        REPLAY.with_borrow(|replay| replay.as_deref().unwrap_or(&self.0).update(key, now, change));
    }
}
