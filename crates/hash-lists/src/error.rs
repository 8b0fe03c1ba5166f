//! What can be wrong with a list. No message quotes a hash, or text that might be one.

use std::{fmt, io, sync::Arc};

use crate::Format;

/// A list that cannot be read: its name, the place and the cause. It never holds a hash.
#[derive(Clone, Debug)]
pub struct ListError {
    name: String,
    place: Option<Place>,
    error: ParseError,
    io_error: Option<Arc<io::Error>>,
}

/// One of the [`ListOptions`](crate::ListOptions), which may get a list past a [`ListError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListSetting {
    /// Name one of these formats, each of which fits the list.
    Format(&'static [Format]),
    /// Name the kind of hash.
    Kind,
    /// Raise the limit on a record.
    MaxRecordBytes,
}

impl ListError {
    pub(crate) fn new(name: &str, place: Option<Place>, error: ParseError) -> Self {
        Self { name: name.into(), place, error, io_error: None }
    }

    pub(crate) fn unopened(name: &str, error: io::Error) -> Self {
        let unreadable = Self::new(name, None, ParseError::unreadable(&error));
        Self { io_error: Some(Arc::new(error)), ..unreadable }
    }

    pub(crate) fn about(name: &str, cause: impl ToString) -> Self {
        Self::new(name, None, ParseError::new(Spoils::List, cause.to_string()))
    }

    /// The setting that may get past this error. The message leaves it out, so that each program
    /// can name it as its own users write it.
    pub fn setting(&self) -> Option<ListSetting> {
        self.error.setting
    }

    /// The formats to choose from, if the list was refused because its format is in doubt.
    pub fn possible_formats(&self) -> &[Format] {
        if let Some(ListSetting::Format(formats)) = self.setting() { formats } else { &[] }
    }

    /// Why the file could not be opened, if that is what failed.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.io_error.as_deref()
    }

    /// The line at fault, from 1, if the list is text and the fault is in one place.
    pub fn line(&self) -> Option<u64> {
        if let Some(Place::Line(line)) = self.place { Some(line) } else { None }
    }

    /// The message without the list's name, such as `line 4: 72 bytes, expected 144`.
    pub fn detail(&self) -> String {
        match self.place {
            Some(Place::Line(line)) => format!("line {line}: {}", self.error.cause),
            Some(Place::Record(record)) => format!("record {record}: {}", self.error.cause),
            None => self.error.cause.clone(),
        }
    }
}

impl fmt::Display for ListError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.place.is_some() { ',' } else { ':' };
        write!(f, "{}{separator} {}", self.name, self.detail())
    }
}

impl std::error::Error for ListError {}

/// A place in a list. Lines and records count from 1.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Line(u64),
    Record(u64),
}

/// A [`ListError`] before the list's name and the place are added.
#[derive(Clone, Debug)]
pub(crate) struct ParseError {
    cause: String,
    pub spoils: Spoils,
    pub setting: Option<ListSetting>,
}

/// How much of a list an error makes unreadable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spoils {
    /// One record. The next can still be read.
    Record,
    /// The rest of a JSON document, which in JSON Lines is only one line.
    Document,
    /// The rest of the list.
    List,
}

impl ParseError {
    pub fn new(spoils: Spoils, cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), spoils, setting: None }
    }

    /// The list cannot be read unless the caller changes `setting`.
    pub fn needs(setting: ListSetting, cause: impl Into<String>) -> Self {
        Self { setting: Some(setting), ..Self::new(Spoils::List, cause) }
    }

    pub fn too_long(spoils: Spoils, what: &str, limit: usize) -> Self {
        let cause = format!("{what} is over the limit of {limit} bytes");
        Self { spoils, ..Self::needs(ListSetting::MaxRecordBytes, cause) }
    }

    /// Recovers a `ParseError` that had to pass through another crate's parser as an I/O error.
    pub fn unreadable(error: &io::Error) -> Self {
        let own = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>());
        own.cloned().unwrap_or_else(|| Self::new(Spoils::List, format!("cannot read: {error}")))
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for ParseError {}

impl From<io::Error> for ParseError {
    fn from(error: io::Error) -> Self {
        Self::unreadable(&error)
    }
}

pub(crate) fn bad_record<T>(cause: impl Into<String>) -> Result<T, ParseError> {
    Err(ParseError::new(Spoils::Record, cause))
}

pub(crate) fn bad_list<T>(cause: impl Into<String>) -> Result<T, ParseError> {
    Err(ParseError::new(Spoils::List, cause))
}
