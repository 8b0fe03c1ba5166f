//! What can go wrong with an index, and the checks on a kind of hash that report it. No message
//! holds a hash.

use std::{io, path::PathBuf, str::FromStr};

use crate::Kind;

/// Slots are 32 bits wide. This limit leaves room for removed entries and padding.
pub(crate) const MAX_ENTRIES: usize = 2_000_000_000;

/// A failure to build, store, change or search an index.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A name that is not that of a [`Kind`].
    #[error("unknown kind of hash, expected l2-144 or pdq")]
    UnknownKind,

    /// A hash whose length fits no [`Kind`].
    #[error("a hash of {bytes} bytes, expected 144 (l2-144) or 32 (pdq)")]
    #[non_exhaustive]
    HashLength {
        /// The length given.
        bytes: usize,
    },

    /// Hashes laid end to end, of which the last is cut short.
    #[error("{bytes} bytes is not a whole number of {kind} hashes, which have {} bytes each", kind.width())]
    #[non_exhaustive]
    PartialHash {
        /// The kind they were said to be.
        kind: Kind,
        /// Their total length.
        bytes: usize,
    },

    /// A hash of one kind given to an index of another.
    #[error("the index holds {expected} hashes, not {found}")]
    #[non_exhaustive]
    WrongKind {
        /// The kind of the index.
        expected: Kind,
        /// The kind given.
        found: Kind,
    },

    /// A threshold that is negative or not a number.
    #[error("a threshold must be a number, zero or more")]
    InvalidThreshold,

    /// A squared threshold used on PDQ hashes.
    #[error("pdq distances are bits and have no squared form; give the threshold in bits")]
    SquaredBits,

    /// More entries than one index can hold.
    #[error("an index holds at most {MAX_ENTRIES} entries")]
    Full,

    /// The operating system refused to read or write an index file.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The index file.
        path: PathBuf,
        /// The operating system's error.
        cause: io::Error,
    },

    /// A file that is not an index, is damaged, or needs a newer version of tamis.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    BadFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },

    /// Saving would undo what another writer did to the file.
    #[error("{}: another writer changed the index after it was opened; reload it and try again", path.display())]
    #[non_exhaustive]
    Conflict {
        /// The index file.
        path: PathBuf,
    },
}

impl Kind {
    /// Fails with [`Error::WrongKind`] unless `found` is this kind.
    pub fn require(self, found: Kind) -> Result<(), Error> {
        if self == found { Ok(()) } else { Err(Error::WrongKind { expected: self, found }) }
    }

    /// How many hashes lie end to end in `bytes`.
    pub(crate) fn count(self, bytes: &[u8]) -> Result<usize, Error> {
        if bytes.len().is_multiple_of(self.width()) {
            Ok(bytes.len() / self.width())
        } else {
            Err(Error::PartialHash { kind: self, bytes: bytes.len() })
        }
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Kind, Error> {
        Kind::ALL
            .into_iter()
            .find(|kind| kind.name().eq_ignore_ascii_case(name))
            .ok_or(Error::UnknownKind)
    }
}
