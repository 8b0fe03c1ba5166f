//! The settings for reading a list.

use tamis_hash::Kind;
use tamis_picture::Pdq;

use crate::Format;

/// How to read a list. By default its format and kind are detected, and a bad record is an error.
#[derive(Clone, Debug)]
pub struct ListOptions {
    pub(crate) format: Option<Format>,
    pub(crate) format_if_ambiguous: Option<Format>,
    pub(crate) kind: Option<Kind>,
    pub(crate) expected_kind: Option<Kind>,
    pub(crate) interactive: bool,
    pub(crate) max_record_bytes: usize,
    pub(crate) skip_invalid: bool,
    pub(crate) min_quality: u8,
}

impl Default for ListOptions {
    fn default() -> Self {
        Self {
            format: None,
            format_if_ambiguous: None,
            kind: None,
            expected_kind: None,
            interactive: false,
            max_record_bytes: Self::DEFAULT_MAX_RECORD_BYTES,
            skip_invalid: false,
            min_quality: Pdq::MIN_QUALITY,
        }
    }
}

impl ListOptions {
    /// The limit unless [`max_record_bytes`](Self::max_record_bytes) sets another: 1 MiB.
    pub const DEFAULT_MAX_RECORD_BYTES: usize = 1 << 20;

    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the list in this format instead of detecting one.
    #[must_use]
    pub fn format(self, format: impl Into<Option<Format>>) -> Self {
        Self { format: format.into(), ..self }
    }

    /// Detects the format as usual, but if several fit and this is one of them, takes it instead
    /// of failing.
    #[must_use]
    pub fn format_if_ambiguous(self, format: impl Into<Option<Format>>) -> Self {
        Self { format_if_ambiguous: format.into(), ..self }
    }

    /// Says what kind raw bytes are, and which hashes to take from a list that has both kinds.
    #[must_use]
    pub fn kind(self, kind: impl Into<Option<Kind>>) -> Self {
        Self { kind: kind.into(), ..self }
    }

    /// Names the kind of the index that the hashes are for. It chooses from a list that has both
    /// kinds, but unlike [`kind`](Self::kind) leaves a `.bin` file `l2-144`.
    #[must_use]
    pub fn expected_kind(self, kind: impl Into<Option<Kind>>) -> Self {
        Self { expected_kind: kind.into(), ..self }
    }

    /// Detects the format from the first record instead of the first 64 KiB. Set it for a pipe
    /// whose writer waits for each answer before it sends more.
    #[must_use]
    pub fn interactive(self, interactive: bool) -> Self {
        Self { interactive, ..self }
    }

    /// Counts malformed records and goes on. Damage that hides where records end is still an error.
    #[must_use]
    pub fn skip_invalid(self, skip_invalid: bool) -> Self {
        Self { skip_invalid, ..self }
    }

    /// Leaves out entries whose PDQ quality is known and below this. The default is 50.
    #[must_use]
    pub fn min_quality(self, min_quality: u8) -> Self {
        Self { min_quality, ..self }
    }

    /// Refuses a longer line or row, or a record whose id, hash and labels are longer together. JSON
    /// and XML may take 64 times as many bytes to reach the end of a record.
    #[must_use]
    pub fn max_record_bytes(self, max_record_bytes: usize) -> Self {
        Self { max_record_bytes, ..self }
    }

    pub(crate) fn named_kind(&self) -> Option<Kind> {
        self.kind.or(self.expected_kind)
    }
}
