//! Tests that are algorithms rather than patterns, shared by both rule languages.

mod checksum;
mod encoding;
mod sqli;
#[cfg(test)]
mod tests;
mod xss;

use crate::ByteSet;
pub use checksum::Checksum;
pub use sqli::{Fingerprint, sqli_fingerprint};

/// A yes-or-no test of a whole value. No detector matches the empty value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Detector {
    /// libinjection's test for SQL injection.
    Sqli,
    /// libinjection's test for cross-site scripting.
    Xss,
    /// A `%` without two hex digits after it.
    InvalidUrlEncoding,
    /// Malformed UTF-8: a stray, cut-off or overlong sequence, a surrogate, or a byte from 0xF5 up.
    InvalidUtf8,
}

impl Detector {
    pub const ALL: [Self; 4] = [Self::Sqli, Self::Xss, Self::InvalidUrlEncoding, Self::InvalidUtf8];

    pub fn is_match(self, text: &[u8]) -> bool {
        match self {
            Self::Sqli => sqli_fingerprint(text).is_some(),
            Self::Xss => xss::is_match(text),
            Self::InvalidUrlEncoding => encoding::has_bad_percent_escape(text),
            Self::InvalidUtf8 => encoding::has_bad_utf8(text),
        }
    }

    /// Every matching text contains one of these bytes. `None` if there is no such set.
    pub const fn required_bytes(self) -> Option<ByteSet> {
        Some(match self {
            Self::Sqli => sqli::REQUIRED_BYTES,
            Self::Xss => xss::REQUIRED_BYTES,
            Self::InvalidUrlEncoding => ByteSet::of(b"%"),
            Self::InvalidUtf8 => ByteSet::range(0x80, 0xff),
        })
    }
}
