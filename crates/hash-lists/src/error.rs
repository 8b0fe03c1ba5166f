//! What can be wrong with a list. No message quotes a hash, or text that might be one.

use std::{io, sync::Arc};

use crate::Format;

pub(crate) type Result<T, E = ListError> = std::result::Result<T, E>;

/// A list that cannot be read: its name, the place and the cause. It never holds a hash.
#[derive(Clone, Debug, Default, thiserror::Error)]
#[error("{name}{} {}", if place.is_some() { ',' } else { ':' }, self.detail())]
pub struct ListError {
    name: String,
    place: Option<Place>,
    pub(crate) cause: String,
    pub(crate) setting: Option<ListSetting>,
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

/// A place in a list. Lines and records count from 1.
#[derive(Clone, Copy, Debug, strum::Display)]
pub(crate) enum Place {
    #[strum(to_string = "line {0}")]
    Line(u64),
    #[strum(to_string = "record {0}")]
    Record(u64),
}

impl ListError {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), ..Self::default() }
    }

    /// The list cannot be read unless the caller changes `setting`.
    pub(crate) fn needs(setting: ListSetting, cause: impl ToString) -> Self {
        Self { setting: Some(setting), ..Self::new(cause) }
    }

    pub(crate) fn too_long(what: &str, limit: usize) -> Self {
        let cause = format!("{what} is over the limit of {limit} bytes");
        Self::needs(ListSetting::MaxRecordBytes, cause)
    }

    /// Recovers a `ListError` that had to pass through another crate's parser as an I/O error.
    pub(crate) fn unreadable(error: &io::Error) -> Self {
        let own = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>());
        own.cloned().unwrap_or_else(|| Self::new(format!("cannot read: {error}")))
    }

    pub(crate) fn unopened(error: io::Error) -> Self {
        let unreadable = Self::unreadable(&error);
        Self { io_error: Some(Arc::new(error)), ..unreadable }
    }

    pub(crate) fn in_list(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Gives the error a place, unless it has one.
    pub(crate) fn at(self, place: Place) -> Self {
        Self { place: self.place.or(Some(place)), ..self }
    }

    /// The setting that may get past this error. The message leaves it out, so that each program
    /// can name it as its own users write it.
    pub fn setting(&self) -> Option<ListSetting> {
        self.setting
    }

    /// Why the file could not be opened, if that is what failed.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.io_error.as_deref()
    }

    /// The message without the list's name, such as `line 4: 72 bytes, expected 144`.
    pub fn detail(&self) -> String {
        self.place.map_or_else(|| self.cause.clone(), |place| format!("{place}: {}", self.cause))
    }
}

impl From<io::Error> for ListError {
    fn from(error: io::Error) -> Self {
        Self::unreadable(&error)
    }
}

pub(crate) fn invalid<T>(cause: impl ToString) -> Result<T> {
    Err(ListError::new(cause))
}
