//! Internal to tamis: readers of providers' lists of hashes.
//!
//! `open` unpacks a stream and `detect` chooses its `Parser`, once for each file. Parsers
//! turn records into `Item`s, and [`ListReader`] counts those and hands them on.

#![forbid(unsafe_code)]

mod binary;
mod cells;
mod detect;
mod error;
mod fields;
mod format;
mod ids;
mod import;
mod json;
mod layout;
mod limits;
mod lines;
mod ncmec;
mod open;
mod query;
mod reader;
mod spelling;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod tools;
mod wrapped;

pub use self::{
    error::ListError,
    format::Format,
    ids::read_ids,
    import::Import,
    open::ListOptions,
    query::Query,
    reader::{ListReader, ListReport},
};
use self::{
    error::{Fault, Place},
    spelling::HashReader,
};
use tamis_hash::{Change, Entry};

/// What one record of a list says.
enum Item {
    /// An entry, with its PDQ quality if the list gives one.
    Entry(Entry, Option<u8>),
    Change(Change),
    /// The entry with this id no longer has a hash of the kind being read.
    Emptied(String),
    /// The record leaves its hash empty. It has this id, if any.
    Blank(Option<String>),
    /// The record has no hash of the kind being read.
    Nothing,
}

trait Parser {
    /// The next record. After [`Fault::Invalid`] it may be called again.
    fn next(&mut self, reader: &mut HashReader) -> Result<Option<Item>, Fault>;

    /// A shortcut for long lists: appends the bare hashes that come next, as far as they are
    /// buffered and plainly valid. Whatever it leaves is for [`next`](Self::next).
    fn take_bare(&mut self, _: &HashReader, _hashes: &mut Vec<u8>) {}

    /// How many comments had a hash in them, in a format whose records may start with any name.
    fn commented_out(&self) -> u64 {
        0
    }

    /// Where the last record or fault was.
    fn place(&self) -> Place;
}

type BoxedParser<'a> = Box<dyn Parser + Send + 'a>;
