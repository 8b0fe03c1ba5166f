//! What can be wrong with a list. No message quotes a hash, or text that might be one.

use std::{fmt, io, sync::Arc};

use crate::Format;

/// A list that cannot be read: its name, the place and the cause. It never holds a hash.
#[derive(Clone, Debug)]
pub struct ListError {
    name: String,
    place: Option<Place>,
    cause: String,
    formats: &'static [Format],
    io_error: Option<Arc<io::Error>>,
}

impl ListError {
    pub(crate) fn new(name: &str, place: Option<Place>, fault: Fault) -> Self {
        let (cause, formats) = match fault {
            Fault::Invalid(cause) | Fault::Fatal(cause) => (cause, &[][..]),
            Fault::Unsure(cause, formats) => (cause, formats),
        };
        Self { name: name.into(), place, cause, formats, io_error: None }
    }

    pub(crate) fn unopened(name: &str, error: io::Error) -> Self {
        let cause = format!("cannot read: {error}");
        Self { io_error: Some(Arc::new(error)), ..Self::about(name, cause) }
    }

    pub(crate) fn about(name: &str, cause: String) -> Self {
        Self::new(name, None, Fault::Fatal(cause))
    }

    /// The formats to choose from, if the list was refused because its format is in doubt.
    pub fn possible_formats(&self) -> &[Format] {
        self.formats
    }

    /// Why the file could not be opened, if that is what failed.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.io_error.as_deref()
    }

    /// The line at fault, from 1, if the list is text and the fault is in one place.
    pub fn line(&self) -> Option<u64> {
        match self.place {
            Some(Place::Line(line)) => Some(line),
            _ => None,
        }
    }
}

impl fmt::Display for ListError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, cause, .. } = self;
        match self.place {
            Some(Place::Line(line)) => write!(f, "{name}, line {line}: {cause}"),
            Some(Place::Record(record)) => write!(f, "{name}, record {record}: {cause}"),
            None => write!(f, "{name}: {cause}"),
        }
    }
}

impl std::error::Error for ListError {}

/// Both count from 1.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Line(u64),
    Record(u64),
}

#[derive(Debug)]
pub(crate) enum Fault {
    /// One record is bad, and the next can still be read.
    Invalid(String),
    /// Nothing further can be trusted.
    Fatal(String),
    /// The caller must say whether the list has one of these formats.
    Unsure(String, &'static [Format]),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Fatal(format!("cannot read: {error}"))
    }
}

pub(crate) fn invalid<T>(cause: impl Into<String>) -> Result<T, Fault> {
    Err(Fault::Invalid(cause.into()))
}

pub(crate) fn fatal<T>(cause: impl Into<String>) -> Result<T, Fault> {
    Err(Fault::Fatal(cause.into()))
}
