//! What can go wrong with an index file.

use std::{io, path::Path};

use crate::{BadFile, Error};

/// An [`Error`] that has not been given its path yet.
pub(crate) enum FileError {
    Io(io::Error),
    Bad(BadFile),
    Conflict,
}

impl FileError {
    pub fn at(self, path: &Path) -> Error {
        let path = path.to_owned();
        match self {
            FileError::Io(cause) => Error::Io { path, cause },
            FileError::Bad(bad) => Error::BadFile { path, cause: bad.to_string() },
            FileError::Conflict => Error::Conflict { path },
        }
    }
}

impl From<io::Error> for FileError {
    fn from(cause: io::Error) -> FileError {
        FileError::Io(cause)
    }
}

impl From<BadFile> for FileError {
    fn from(bad: BadFile) -> FileError {
        FileError::Bad(bad)
    }
}
