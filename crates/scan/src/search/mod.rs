//! Searchers for literal text.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod grams;
mod literals;
mod needle;
mod phrases;
mod simd;
mod wildcard;

pub(crate) use literals::{LiteralId, LiteralScanner, LowercaseText};
pub use needle::Needle;
pub use phrases::Phrases;
pub use wildcard::{Wildcard, WildcardError};
