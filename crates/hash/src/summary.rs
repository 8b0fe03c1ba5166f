//! The counts that a change gives back.

/// What a set of [`Changes`](crate::Changes) did to an index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Entries that are new.
    pub added: usize,
    /// Entries that took the place of a different one with the same id.
    pub replaced: usize,
    /// Entries that the index already held, with the same id, hash and labels.
    pub unchanged: usize,
    /// Entries that a later change of the same set replaced or retracted.
    pub superseded: usize,
    /// Entries, of those added, replaced or unchanged, whose id was disabled before and still is.
    pub kept_disabled: usize,
    /// Entries retracted.
    pub removed: usize,
    /// Ids newly disabled.
    pub disabled: usize,
    /// Ids no longer disabled.
    pub enabled: usize,
    /// Ids and hashes to retract, disable or enable that named no entry.
    pub unknown: usize,
}

impl Summary {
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
