//! The bump allocator for the values that are computed for one request.

use std::cell::Cell;

use bumpalo::Bump;

/// Memory that is freed all at once, and the limit on a function's result in it.
#[derive(Debug, derive_more::Deref)]
pub struct Arena {
    #[deref]
    memory: Bump,
    result_limit: Cell<usize>,
    hit_limit: Cell<bool>,
}

impl Arena {
    /// Makes an arena with no limit on results.
    pub fn new() -> Self {
        Self { memory: Bump::new(), result_limit: usize::MAX.into(), hit_limit: false.into() }
    }

    #[inline]
    pub fn limit_results(&self, bytes: usize) {
        self.result_limit.set(bytes);
    }

    /// Whether a function may return this many bytes. The limit stops nested calls from exploding.
    #[inline]
    pub fn allows(&self, size: usize) -> bool {
        let fits = size <= self.result_limit.get();
        if !fits {
            self.hit_limit.set(true);
        }
        fits
    }

    /// Whether some result is missing only because of its size.
    #[inline]
    pub fn hit_limit(&self) -> bool {
        self.hit_limit.get()
    }

    #[inline]
    pub(super) fn reset(&mut self) {
        self.memory.reset();
        self.hit_limit.set(false);
    }
}

impl Default for Arena {
    fn default() -> Self {
        Self::new()
    }
}
