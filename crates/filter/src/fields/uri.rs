//! The fields that come from the request target.

use std::sync::LazyLock;

use tamis_http::{
    Exchange, Field, Framing, Type, Value,
    multipart::cut,
    target::{Reading, split_origin},
};

use super::{
    View, headers,
    text::{lower_cased, with_normal_escapes},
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
    /// Whether it depends on the path.
    pub fn has_path(self) -> bool {
        !matches!(self, Self::Query | Self::Arguments(_))
    }

    #[inline]
    pub fn of<'a>(
        self,
        exchange: &Exchange<'a>,
        normalize: bool,
        arena: &'a Arena,
    ) -> ValueRef<'a> {
        let request = exchange.request;
        let uri = match split_origin(request.uri()) {
            ([_, ..], rest) if !rest.starts_with(b"/") => concatenate(&[b"/", rest], arena),
            (_, rest) => rest,
        };
        let path = || match exchange.path.filter(|_| normalize) {
            Some(path @ [_, ..]) => path,
            _ if !normalize || Framing::from(request).has_plain_path() => cut(uri, b'?').0,
            _ => arena.alloc_slice_copy(&Reading::NORMAL.of(cut(uri, b'?').0)),
        };
        let normal = |text| if normalize { with_normal_escapes(text, arena) } else { text };
        let path_and_query = || match normalize && !Framing::from(request).has_plain_path() {
            true => concatenate(&[path(), normal(&uri[cut(uri, b'?').0.len()..])], arena),
            false => normal(uri),
        };
        ValueRef::Bytes(match self {
            Self::Full => {
                let is_https =
                    request.field(&SSL).map_or(request.is_https(), |it| *it == Value::Bool(true));
                let host = request.field(&HOST).and_then(|it| ValueRef::of_scalar(it)?.bytes());
                let derive = if normalize { headers::normal_host } else { headers::host };
                let host = host.unwrap_or_else(|| derive(request, arena));
                let scheme: &[u8] = if is_https { b"https://" } else { b"http://" };
                concatenate(&[scheme, host, cut(path_and_query(), b'#').0], arena)
            }
            Self::PathAndQuery => path_and_query(),
            Self::Path => path(),
            Self::Extension => {
                let name = path().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
                let dot = memchr::memrchr(b'.', name).filter(|&dot| dot > 0);
                dot.map_or(&[], |dot| lower_cased(&name[dot + 1..], arena))
            }
            Self::Query => normal(cut(uri, b'?').1),
            Self::Arguments(view) => return view.of_query(normal(cut(uri, b'?').1), arena),
        })
    }
}

fn concatenate<'a>(parts: &[&[u8]], arena: &'a Arena) -> &'a [u8] {
    let mut text = ArenaVec::new_in(arena);
    text.extend_from_slices_copy(parts);
    text.into_bump_slice()
}
