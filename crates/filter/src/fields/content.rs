//! The fields that come from a request's body.

use std::borrow::Cow;

use tamis_http::{
    Request,
    multipart::{Part, Parts, is_of_type, parameters},
};

use super::{View, text::percent_decoded};
use crate::expr::{Arena, ArenaVec, ValueRef};

/// How much of a body is looked at to tell its type.
const SNIFF_LEN: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PartView {
    Map,
    Values,
    /// The contents of the parts that are not files.
    Fields,
    Names,
    Filenames,
    Header(&'static str),
}

/// The first `Content-Type` that names `media_type`.
fn content_type<'a>(request: &'a Request, media_type: &str) -> Option<&'a [u8]> {
    request.header_values("content-type").find(|value| is_of_type(value, media_type))
}

pub(super) fn is_form(request: &Request) -> bool {
    content_type(request, "application/x-www-form-urlencoded").is_some()
}

/// The first parameter of a header that has this name, unquoted.
fn parameter<'a>(header: &'a [u8], name: &str, arena: &'a Arena) -> Option<&'a [u8]> {
    Some(match parameters(header).find(|it| it.is_named(name))?.unescaped() {
        Cow::Borrowed(value) => value,
        Cow::Owned(value) => arena.alloc_slice_copy(&value),
    })
}

/// A parameter of a part's `Content-Disposition`, or else its decoded `name*=charset'language'escaped`.
fn disposition<'a>(
    part: Part<'a>,
    [name, starred]: [&str; 2],
    arena: &'a Arena,
) -> Option<&'a [u8]> {
    let header = part.headers("content-disposition").next()?;
    parameter(header, name, arena).or_else(|| {
        let escaped = parameter(header, starred, arena)?.splitn(3, |&it| it == b'\'').last()?;
        Some(percent_decoded(escaped, arena, |_, _| None))
    })
}

impl PartView {
    pub fn of<'a>(self, request: &'a Request, body: &'a [u8], arena: &'a Arena) -> ValueRef<'a> {
        let content_type = content_type(request, "multipart/form-data").unwrap_or_default();
        let boundary = parameter(content_type, "boundary", arena).filter(|it| !it.is_empty());
        let parts = boundary.into_iter().flat_map(|boundary| Parts::new(boundary, body));
        let parts = ArenaVec::from_iter_in(parts, arena).into_bump_slice().iter().copied();
        let name = |part| disposition(part, ["name", "name*"], arena);
        let filename = |part| disposition(part, ["filename", "filename*"], arena);
        let by_part = |text: &dyn Fn(Part<'a>) -> Option<&'a [u8]>| {
            let inner = |part| ValueRef::array(arena, text(part).map(ValueRef::Bytes));
            ValueRef::array(arena, parts.clone().map(inner))
        };
        let pairs = parts.clone().map(|part| (name(part).unwrap_or_default(), part.content));
        match self {
            Self::Map => View::Map.of(pairs, arena),
            Self::Values => View::Values.of(pairs, arena),
            Self::Fields => {
                let fields =
                    parts.clone().filter(|&part| filename(part).is_none_or(<[u8]>::is_empty));
                ValueRef::array(arena, fields.map(|part| ValueRef::Bytes(part.content)))
            }
            Self::Names => by_part(&name),
            Self::Filenames => by_part(&filename),
            Self::Header(name) => by_part(&|part| part.headers(name).next()),
        }
    }
}

/// Guesses the media type of a body from its content.
pub(super) fn sniff(body: &[u8]) -> &'static str {
    let start = &body[..body.len().min(SNIFF_LEN)];
    if let Some(kind) = infer::get(start) {
        return kind.mime_type();
    }
    // A character may be cut in two at the end.
    let is_utf8 = str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none());
    let is_text =
        is_utf8 && start.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace());
    match (start.trim_ascii_start(), body.trim_ascii_end()) {
        _ if body.is_empty() => "",
        _ if !is_text => "application/octet-stream",
        ([b'{', ..], [.., b'}']) | ([b'[', ..], [.., b']']) => "application/json",
        _ => "text/plain",
    }
}

#[cfg(test)]
mod tests {
    use super::sniff;

    #[test]
    fn sniffs_cut_and_random_bodies() {
        fastrand::seed(8);
        let starts: [&[u8]; 6] = [
            b"PK\x03\x04",
            b"\0\0\0\x18ftyp",
            b"\x1a\x45\xdf\xa3",
            b"RIFF",
            b"<!--",
            b"\x50\x2a\x4d\x18",
        ];
        for round in 0..3000 {
            let mut body = starts[round % starts.len()].to_vec();
            body.extend(
                (0..round % 300).map(|_| [0, 0, 1, 0xff, fastrand::u8(..)][fastrand::usize(..5)]),
            );
            assert!(sniff(&body).contains('/'));
        }
    }
}
