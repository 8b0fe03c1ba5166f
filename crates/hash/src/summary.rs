//! The counts that a change gives back.

/// What a set of [`Changes`](crate::Changes) did to an index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub(crate) added: usize,
    pub(crate) replaced: usize,
    pub(crate) unchanged: usize,
    pub(crate) superseded: usize,
    pub(crate) kept_disabled: usize,
    pub(crate) removed: usize,
    pub(crate) disabled: usize,
    pub(crate) enabled: usize,
    pub(crate) unknown: usize,
}

impl Summary {
    /// Entries that are new.
    pub fn added(&self) -> usize {
        self.added
    }

    /// Entries that took the place of a different one with the same id.
    pub fn replaced(&self) -> usize {
        self.replaced
    }

    /// Entries that the index already held, with the same id, hash and labels.
    pub fn unchanged(&self) -> usize {
        self.unchanged
    }

    /// Entries that a later change of the same set replaced or retracted.
    pub fn superseded(&self) -> usize {
        self.superseded
    }

    /// Entries, of those added, replaced or unchanged, whose id was disabled before and still is.
    pub fn kept_disabled(&self) -> usize {
        self.kept_disabled
    }

    /// Entries retracted.
    pub fn removed(&self) -> usize {
        self.removed
    }

    /// Ids newly disabled.
    pub fn disabled(&self) -> usize {
        self.disabled
    }

    /// Ids no longer disabled.
    pub fn enabled(&self) -> usize {
        self.enabled
    }

    /// Ids and hashes to retract, disable or enable that named no entry.
    pub fn unknown(&self) -> usize {
        self.unknown
    }

    /// Every count, with the name that `--json` and the audit log give it, such as `added`.
    pub fn counts(&self) -> [(&'static str, usize); 9] {
        [
            ("added", self.added),
            ("replaced", self.replaced),
            ("unchanged", self.unchanged),
            ("removed", self.removed),
            ("superseded", self.superseded),
            ("disabled", self.disabled),
            ("enabled", self.enabled),
            ("kept_disabled", self.kept_disabled),
            ("unknown", self.unknown),
        ]
    }

    /// Whether the index is any different.
    pub fn changed(&self) -> bool {
        self.added + self.replaced + self.removed + self.disabled + self.enabled > 0
    }
}
