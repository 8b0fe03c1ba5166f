//! Parsers for request bodies, which read them as ModSecurity does.
//!
//! Each takes linear time, keeps what it read before a fault, and owns buffers that it reuses from
//! one body to the next.

mod cursor;
mod form;
mod json;
mod multipart;
#[cfg(test)]
mod tests;
mod xml;

use std::fmt;

pub use form::{Form, FormReport};
pub use json::{Json, JsonLimits};
pub use multipart::{Multipart, MultipartLimits, MultipartReport, Part};
pub use xml::Xml;

/// Why a body could not be read in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    pub cause: &'static str,
    /// In the body, or for XML in its conversion to UTF-8. `None` for a fault in the header.
    pub offset: Option<usize>,
}

impl Error {
    // The causes that stand for a limit of the caller's.
    pub const TOO_LARGE: &str = "the body, without its files, is over the limit";
    pub const TOO_DEEP: &str = "the JSON is nested too deeply";
    pub const TOO_MANY_VALUES: &str = "the JSON has too many values";
    pub const NAMES_TOO_LONG: &str = "the names of the JSON's values are too long";
    pub const ENTITIES_TOO_LONG: &str = "the XML's entities expand too far";
    pub const TOO_MANY_HEADERS: &str = "a part has too many headers";

    fn at(offset: usize, cause: &'static str) -> Self {
        Self { cause, offset: Some(offset) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.cause)?;
        self.offset.map_or(Ok(()), |offset| write!(f, " (at byte {offset})"))
    }
}

impl std::error::Error for Error {}
