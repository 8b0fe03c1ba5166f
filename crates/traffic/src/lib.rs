//! Internal to tamis: readers of logs and captures of HTTP traffic.
//!
//! A [`Reader`] cuts a file into [`Batch`]es, which any thread can parse.

#![forbid(unsafe_code)]

mod access_log;
mod any_case;
mod batch;
mod detect;
mod error;
mod fields;
mod format;
mod har;
mod json;
mod logpush;
pub mod members;
mod omitted;
mod raw;
mod reader;
mod record;
mod split;
#[cfg(test)]
mod tests;
mod text;
mod time;
mod url;
mod write;

pub use batch::Batch;
pub use error::Error;
pub use format::Format;
pub use omitted::Omitted;
pub use reader::Reader;
pub use record::Record;
