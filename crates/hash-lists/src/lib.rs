//! Internal to tamis: readers of providers' lists of hashes.
//!
//! `open` unpacks a stream, and `detect` chooses a parser for it from its first lines. Each parser
//! is a function that puts `Record`s in a `Sink`. [`ListReader`] hands them on as changes or queries.

#![forbid(unsafe_code)]

mod binary;
mod cells;
mod detect;
mod error;
mod fields;
mod format;
mod gzip;
mod ids;
mod import;
mod json;
mod layout;
mod lines;
mod ncmec;
mod open;
mod options;
mod query;
mod reader;
mod record;
mod spelling;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod tools;
mod wrapped;

pub use self::{
    error::{ListError, ListSetting},
    format::Format,
    ids::read_ids,
    import::Import,
    open::ListReader,
    options::ListOptions,
    query::Query,
    record::ListReport,
};
