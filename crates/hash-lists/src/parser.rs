//! What the parsers of all formats have in common.

use tamis_hash::{Change, Entry};

use crate::{
    Format,
    error::{ParseError, Place},
    spelling::HashReader,
};

/// How deep JSON and XML may nest. Providers' files go six deep.
pub(crate) const MAX_DEPTH: usize = 128;

pub(crate) fn too_deep(what: &str) -> String {
    format!("the {what} is nested over the limit of {MAX_DEPTH} deep")
}

/// What one record of a list says.
pub(crate) enum Record {
    /// An entry, with its PDQ quality if the list gives one.
    Entry(Entry, Option<u8>),
    Change(Change),
    /// The entry with this id no longer has a hash of the kind being read.
    LostHash(String),
    /// The record's field for the hash is empty. It has this id, if any.
    EmptyHash(Option<String>),
    /// The record is about something else, such as a video or a hash of the other kind.
    Other,
}

/// The next record of a list, or `None` at its end.
pub(crate) type Next = Result<Option<Record>, ParseError>;

pub(crate) trait Parser {
    /// The next record. It may be called again after an error that spoils only one record.
    fn next(&mut self, reader: &mut HashReader) -> Next;

    /// The fast path for long lists: appends the hashes that come next, as long as they are
    /// buffered, valid, and have no id or labels. [`next`](Self::next) reads whatever it leaves.
    fn take_bare(&mut self, _: &HashReader, _hashes: &mut Vec<u8>) {}

    /// How many comments had a hash in them. Only formats whose lines may start with an id count them.
    fn commented_out(&self) -> u64 {
        0
    }

    /// Where the last record or error was.
    fn place(&self) -> Place;
}

pub(crate) type BoxedParser<'a> = Box<dyn Parser + Send + 'a>;

/// A list whose format is known, ready to be read from its first record.
pub(crate) struct Opened<'a> {
    pub parser: BoxedParser<'a>,
    pub format: Format,
    /// How many lines of a title were passed over.
    pub titles: usize,
}
