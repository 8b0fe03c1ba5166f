//! The fields that come from a request's body.

use tamis_http::Request;

use super::{
    View, headers,
    parts::{Part, parts},
};
use crate::expr::{Arena, ValueRef};

/// How much of a body is looked at to tell its type.
const SNIFF_LEN: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PartView {
    Map,
    Values,
    Names,
    Filenames,
    Header(&'static str),
}

/// The first `Content-Type` that names `media_type`.
fn content_type<'a>(request: &'a Request, media_type: &str) -> Option<&'a [u8]> {
    let mut values = headers::named(request.headers(), "content-type");
    values.find(|value| headers::media_type(value).eq_ignore_ascii_case(media_type.as_bytes()))
}

pub(super) fn form<'a>(
    request: &Request,
    body: &'a [u8],
    view: View,
    arena: &'a Arena,
) -> ValueRef<'a> {
    let is_form = content_type(request, "application/x-www-form-urlencoded").is_some();
    view.of_query(if is_form { body } else { &[] }, arena)
}

impl PartView {
    pub fn of<'a>(self, request: &Request, body: &'a [u8], arena: &'a Arena) -> ValueRef<'a> {
        let content_type = content_type(request, "multipart/form-data").unwrap_or_default();
        let parts = parts(content_type, body, arena).iter().copied();
        let by_part = |text: &dyn Fn(Part<'a>) -> Option<&'a [u8]>| {
            let inner = |part| ValueRef::array(arena, text(part).map(ValueRef::Bytes));
            ValueRef::array(arena, parts.clone().map(inner))
        };
        let pairs = parts.clone().map(|part| (part.name(arena).unwrap_or_default(), part.content));
        match self {
            Self::Map => View::Map.of(pairs, arena),
            Self::Values => View::Values.of(pairs, arena),
            Self::Names => by_part(&|part| part.name(arena)),
            Self::Filenames => by_part(&|part| part.filename(arena)),
            Self::Header(name) => by_part(&|part| part.header(name)),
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
