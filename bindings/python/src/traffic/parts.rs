//! The parts of a request that dicts and rows fill in directly, without serde.
//!
//! Each function gives `None` for whatever is unusual or wrong. The whole record is then read by
//! [`Record::from_object`](tamis::traffic::Record), which gives the error message.

use tamis::{Field, Request, Value};

/// A member of a request that is one text.
#[derive(Clone, Copy)]
pub enum Part {
    Method,
    Uri,
    Version,
    Scheme,
    Ip,
    Body,
}

impl Part {
    #[inline]
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "method" => Self::Method,
            "uri" => Self::Uri,
            "version" => Self::Version,
            "scheme" => Self::Scheme,
            "ip" => Self::Ip,
            "body" => Self::Body,
            _ => return None,
        })
    }

    #[inline]
    pub fn set(self, request: &mut Request, text: &[u8]) -> Option<()> {
        match (self, text) {
            (Self::Method, _) => request.set_method(text),
            (Self::Uri, _) => request.set_uri(text),
            (Self::Version, _) => _ = request.set_version(text),
            (Self::Scheme, b"http" | b"https") => _ = request.set_https(text == b"https"),
            (Self::Scheme, _) => return None,
            (Self::Ip, _) => _ = request.set_ip(str::from_utf8(text).ok()?.parse().ok()?),
            (Self::Body, _) => request.body_mut().extend_from_slice(text),
        }
        Some(())
    }
}

/// The value of a field.
pub enum Scalar<'a> {
    Text(&'a [u8]),
    Int(i64),
    Bool(bool),
}

impl Scalar<'_> {
    #[inline]
    pub fn set(self, request: &mut Request, field: &Field) -> Option<()> {
        let value: Value = match self {
            Self::Text(text) => text.into(),
            Self::Int(number) => number.into(),
            Self::Bool(truth) => truth.into(),
        };
        request.set_field(field, value).ok().map(drop)
    }
}
