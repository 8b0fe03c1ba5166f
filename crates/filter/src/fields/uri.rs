//! The fields that come from the request target.

use tamis_http::Request;

use super::{View, cut, headers, lower_cased, supplied};
use crate::expr::{Arena, ArenaVec, ValueRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum UriPart {
    Full,
    PathAndQuery,
    Path,
    Extension,
    Query,
    Arguments(View),
}

impl UriPart {
    #[inline]
    pub fn of<'a>(self, request: &'a Request, normalize: bool, arena: &'a Arena) -> ValueRef<'a> {
        let uri = match split_origin(request.uri()) {
            ([_, ..], rest) if !rest.starts_with(b"/") => concatenate(&[b"/", rest], arena),
            (_, rest) => rest,
        };
        let uri = if normalize { normalized(uri, arena) } else { uri };
        ValueRef::Bytes(match self {
            Self::Full => {
                let is_https =
                    supplied(request, "ssl", arena).map_or(request.is_https(), ValueRef::is_true);
                let host = supplied(request, "http.host", arena).and_then(ValueRef::bytes);
                let host = host.unwrap_or_else(|| headers::host(request, arena));
                concatenate(
                    &[if is_https { b"https://" } else { b"http://" }, host, cut(uri, b'#').0],
                    arena,
                )
            }
            Self::PathAndQuery => uri,
            Self::Path => cut(uri, b'?').0,
            Self::Extension => {
                let name = cut(uri, b'?').0.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
                let dot = memchr::memrchr(b'.', name).filter(|&dot| dot > 0);
                dot.map_or(&[], |dot| lower_cased(&name[dot + 1..], arena))
            }
            Self::Query => cut(uri, b'?').1,
            Self::Arguments(view) => return view.of_query(cut(uri, b'?').1, arena),
        })
    }
}

/// The host of an absolute target, or nothing, and what follows it.
#[inline]
pub(super) fn split_origin(target: &[u8]) -> (&[u8], &[u8]) {
    let scheme = target.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let Some(rest) = target[scheme..].strip_prefix(b"://").filter(|_| scheme > 0) else {
        return (&[], target);
    };
    let (authority, rest) =
        rest.split_at(memchr::memchr3(b'/', b'?', b'#', rest).unwrap_or(rest.len()));
    (authority.rsplit(|&byte| byte == b'@').next().unwrap_or_default(), rest)
}

fn concatenate<'a>(parts: &[&[u8]], arena: &'a Arena) -> &'a [u8] {
    let mut text = ArenaVec::new_in(arena);
    text.extend_from_slices_copy(parts);
    text.into_bump_slice()
}

/// Decodes each `%HH` whose byte is `wanted`, and writes the others in upper case.
pub(super) fn decode<'a>(
    text: &'a [u8],
    wanted: impl Fn(u8) -> bool,
    arena: &'a Arena,
) -> &'a [u8] {
    if !text.contains(&b'%') {
        return text;
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let (mut out, mut rest) = (ArenaVec::with_capacity_in(text.len(), arena), text);
    while let [first, after @ ..] = rest {
        rest = after;
        if let (b'%', [high, low, after @ ..]) = (first, after)
            && let Some(byte) =
                digit(*high).zip(digit(*low)).map(|(high, low)| (high * 16 + low) as u8)
        {
            rest = after;
            if wanted(byte) {
                out.push(byte);
            } else {
                out.extend([b'%', high.to_ascii_uppercase(), low.to_ascii_uppercase()]);
            }
        } else {
            out.push(*first);
        }
    }
    out.into_bump_slice()
}

/// Settles the escapes of the whole target, and the slashes and dot segments of its path.
fn normalized<'a>(uri: &'a [u8], arena: &'a Arena) -> &'a [u8] {
    let is_slash = |byte: &u8| matches!(byte, b'/' | b'\\');
    let uri = decode(uri, |byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte), arena);
    let (path, query) = uri.split_at(cut(uri, b'?').0.len());
    let mut out = ArenaVec::with_capacity_in(uri.len() + 1, arena);
    if path.first().is_some_and(is_slash) {
        out.push(b'/');
    }
    let root = out.len();
    let mut segments = path.split(is_slash).peekable();
    while let Some(segment) = segments.next() {
        match segment {
            b"" | b"." => {}
            b".." => {
                let parent = memchr::memrchr(b'/', &out[..out.len().saturating_sub(1)]);
                out.truncate(parent.map_or(root, |slash| slash + 1));
            }
            _ => {
                out.extend_from_slice_copy(segment);
                out.extend(segments.peek().map(|_| b'/'));
            }
        }
    }
    out.extend_from_slice_copy(query);
    out.into_bump_slice()
}
