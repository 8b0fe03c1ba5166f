//! The fields that come from the request target.

use std::sync::LazyLock;

use tamis_http::{Field, Request, Type, Value};
use tamis_scan::percent;

use super::{
    View, headers,
    text::{cut, lower_cased, percent_decoded, split_origin},
};
use crate::expr::{Arena, ArenaVec, ValueRef};

// A host that supplies these fields changes the full URI too.
static SSL: LazyLock<Field> = LazyLock::new(|| Field::new("ssl", Type::Bool));
static HOST: LazyLock<Field> = LazyLock::new(|| Field::new("http.host", Type::Bytes));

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
                    request.field(&SSL).map_or(request.is_https(), |it| *it == Value::Bool(true));
                let host = request.field(&HOST).and_then(|it| ValueRef::of_scalar(it)?.bytes());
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

fn concatenate<'a>(parts: &[&[u8]], arena: &'a Arena) -> &'a [u8] {
    let mut text = ArenaVec::new_in(arena);
    text.extend_from_slices_copy(parts);
    text.into_bump_slice()
}

/// Decodes unreserved characters and upper-cases other escapes, then removes dot segments and
/// repeated slashes from the path.
fn normalized<'a>(uri: &'a [u8], arena: &'a Arena) -> &'a [u8] {
    let is_slash = |byte: &u8| matches!(byte, b'/' | b'\\');
    let is_unreserved = |byte: &u8| byte.is_ascii_alphanumeric() || b"-._~".contains(byte);
    let uri = percent_decoded(uri, arena, |escape, out| {
        percent::leading_escape(escape).filter(|byte| !is_unreserved(byte))?;
        out.extend(escape[..3].iter().map(u8::to_ascii_uppercase));
        Some(3)
    });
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
