//! Why an index file could not be read or written.

use std::{io, path::Path};

use crate::Error;

/// An [`Error`] that has not been given its path yet.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BadFile {
    #[error(transparent)]
    Io(#[from] io::Error),

    #[error("not a tamis hash index")]
    NotAnIndex,

    #[error("the file is not an index, so it is left as it is; choose another name or delete it")]
    Occupied,

    #[error("the index has format {0}, which needs a newer version of tamis")]
    Newer(u32),

    #[error("the index is damaged: it was transferred or saved as text; copy it again as binary")]
    TextMode,

    #[error("the index is truncated: {found} bytes, expected {expected}")]
    Truncated { expected: u64, found: u64 },

    #[error("the index is damaged: it is {0} bytes too long, as after a transfer in text mode")]
    Trailing(u64),

    /// The part named here has changed since it was written.
    #[error("the index is damaged: the checksum of its {0} does not match")]
    Checksum(&'static str),

    /// The checksums match, but the part named here makes no sense.
    #[error("the index is damaged: malformed {0}")]
    Malformed(&'static str),
}

impl BadFile {
    pub fn at(self, path: &Path) -> Error {
        match self {
            BadFile::Io(cause) => Error::Io { path: path.into(), cause },
            bad => Error::BadFile { path: path.into(), cause: bad.to_string() },
        }
    }
}
