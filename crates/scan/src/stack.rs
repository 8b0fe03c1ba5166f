//! Keeps recursion safe on a small stack.

/// Runs `work`, on a new stack if this one is nearly used up. The limit on nesting bounds how often.
pub fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 1 << 20, work)
}

/// The same, for `work` that goes this many levels down the tree of a regex and never asks again.
pub fn with_room_for<T>(levels: usize, work: impl FnOnce() -> T) -> T {
    // A level takes some 10 KiB in a debug build.
    let bytes = (128 + 16 * levels) << 10;
    stacker::maybe_grow(bytes, bytes, work)
}
