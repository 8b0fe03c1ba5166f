//! The numbers that options take.

use std::num::NonZeroUsize;

pub fn positive(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "expected a whole number from 1 up")
}

/// A number of bytes, perhaps with a unit. As in nginx, `k` is 1,024.
pub fn size<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text);
    let bytes = bytes.ok().and_then(|bytes| T::try_from(bytes).ok());
    bytes.ok_or("expected a size, such as 4096, 64k or 2MiB")
}
