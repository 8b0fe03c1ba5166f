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
    pub cause: Cause,
    /// In the body, or for XML in its conversion to UTF-8. `None` for a fault in the header.
    pub offset: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::From)]
pub enum Cause {
    /// The body breaks its format's rules, in the way that the text says.
    #[from]
    Malformed(&'static str),
    // Each of the rest stands for a limit of the caller's.
    TooLarge,
    TooDeep,
    TooManyValues,
    NamesTooLong,
    EntitiesTooLong,
    TooManyHeaders,
}

impl Cause {
    pub fn text(self) -> &'static str {
        match self {
            Self::Malformed(text) => text,
            Self::TooLarge => "the body, without its files, is over the limit",
            Self::TooDeep => "the JSON is nested too deeply",
            Self::TooManyValues => "the JSON has too many values",
            Self::NamesTooLong => "the names of the JSON's values are too long",
            Self::EntitiesTooLong => "the XML's entities expand too far",
            Self::TooManyHeaders => "a part has too many headers",
        }
    }
}

impl Error {
    fn at(offset: usize, cause: impl Into<Cause>) -> Self {
        Self { cause: cause.into(), offset: Some(offset) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.cause.text())?;
        self.offset.map_or(Ok(()), |offset| write!(f, " (at byte {offset})"))
    }
}

impl std::error::Error for Error {}
