//! The bump allocator for the values that are computed for one request.

use std::cell::Cell;

use bumpalo::Bump;

/// Something that kept a rule from seeing what an application would.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// A result is missing only because of its size.
    LargeResult,
    /// A text starts as a JSON object does, but is not one.
    UnreadableJson,
    /// A JSON key that was looked up has two values.
    RepeatedJsonKey,
}

/// Memory that is freed all at once, and the limit on a function's result in it.
#[derive(Debug, derive_more::Deref)]
pub struct Arena {
    #[deref]
    memory: Bump,
    result_limit: Cell<usize>,
    mishap: Cell<Option<Mishap>>,
}

impl Arena {
    /// Makes an arena with no limit on results.
    pub fn new() -> Self {
        Self { memory: Bump::new(), result_limit: usize::MAX.into(), mishap: None.into() }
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
            self.report(Mishap::LargeResult);
        }
        fits
    }

    pub fn report(&self, mishap: Mishap) {
        self.mishap.set(Some(mishap));
    }

    /// The latest mishap.
    #[inline]
    pub fn mishap(&self) -> Option<Mishap> {
        self.mishap.get()
    }

    #[inline]
    pub(super) fn reset(&mut self) {
        self.memory.reset();
        self.mishap.set(None);
    }
}

impl Default for Arena {
    fn default() -> Self {
        Self::new()
    }
}
