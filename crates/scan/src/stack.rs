//! Keeps recursion safe on a small stack.

/// Runs `work`, on a new stack if this one is nearly full. Call it at each level of a recursion.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 1 << 20, work)
}

/// Like [`with_stack`], for `work` that recurses through `levels` of a regex with no such call.
pub fn with_stack_for<T>(levels: usize, work: impl FnOnce() -> T) -> T {
    // A level takes some 10 KiB in a debug build.
    let bytes = (128 + 16 * levels) << 10;
    stacker::maybe_grow(bytes, bytes, work)
}
