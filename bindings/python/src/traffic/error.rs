//! A request that could not be read, and where it was.

use std::fmt;

use pyo3::PyErr;
use tamis::traffic;

use crate::errors::TrafficError;

#[derive(Clone)]
pub enum RecordError {
    File(traffic::Error),
    /// A dict or a row: its position, if it is one of many, and the cause.
    Item(Option<u64>, String),
}

impl fmt::Display for RecordError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(error) => error.fmt(f),
            Self::Item(Some(position), cause) => write!(f, "row {position}: {cause}"),
            Self::Item(None, cause) => cause.fmt(f),
        }
    }
}

impl From<RecordError> for PyErr {
    fn from(error: RecordError) -> Self {
        let (file, line, row) = match &error {
            RecordError::File(it) => (it.file().map(String::from), it.line(), None),
            RecordError::Item(position, _) => (None, None, *position),
        };
        TrafficError::new_err((error.to_string(), file, line, row))
    }
}
