//! The cap on the memory that all bodies under inspection take together.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

/// A number of bytes that its clones share.
#[derive(Clone, Debug)]
pub(crate) struct Budget {
    used: Arc<AtomicUsize>,
    cap: usize,
}

/// A share of a budget, given back when dropped. The default belongs to none, and has no cap.
#[derive(Debug, Default)]
pub(crate) struct Lease {
    budget: Option<Budget>,
    bytes: usize,
}

impl Budget {
    pub fn new(cap: usize) -> Self {
        Self { used: Arc::default(), cap }
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }
}

impl Lease {
    pub fn new(budget: Option<&Budget>) -> Self {
        Self { budget: budget.cloned(), bytes: 0 }
    }

    /// False, with nothing taken, if there is no room.
    pub fn grow(&mut self, bytes: usize) -> bool {
        let Some(Budget { used, cap }) = &self.budget else { return true };
        let more = |used: usize| used.checked_add(bytes).filter(|total| total <= cap);
        let has_room = used.fetch_update(Relaxed, Relaxed, more).is_ok();
        self.bytes += if has_room { bytes } else { 0 };
        has_room
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(budget) = &self.budget {
            budget.used.fetch_sub(self.bytes, Relaxed);
        }
    }
}
