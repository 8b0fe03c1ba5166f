//! The fields that come from headers.

use tamis_http::{Request, cookie, multipart::cut, target::split_origin};

use super::{
    View,
    text::{lower_cased, percent_decoded},
};
use crate::expr::{Arena, ArenaVec, ValueRef};

/// The values of the headers called `name`.
#[inline]
pub(crate) fn named<'a>(
    headers: impl Iterator<Item = (&'a [u8], &'a [u8])>,
    name: &str,
) -> impl Iterator<Item = &'a [u8]> {
    headers.filter(|(own, _)| own.eq_ignore_ascii_case(name.as_bytes())).map(|(_, value)| value)
}

#[inline]
pub(super) fn join<'a>(
    mut values: impl Iterator<Item = &'a [u8]>,
    separator: &str,
    arena: &'a Arena,
) -> &'a [u8] {
    let first = values.next().unwrap_or_default();
    let Some(second) = values.next() else { return first };
    let mut joined = ArenaVec::new_in(arena);
    joined.extend_from_slice_copy(first);
    for value in std::iter::once(second).chain(values) {
        joined.extend_from_slices_copy(&[separator.as_bytes(), value]);
    }
    joined.into_bump_slice()
}

pub(super) fn host<'a>(request: &'a Request, arena: &'a Arena) -> &'a [u8] {
    match join(named(request.headers(), "host").map(without_port), ", ", arena) {
        [] => without_port(split_origin(request.uri()).0),
        host => host,
    }
}

fn without_port(host: &[u8]) -> &[u8] {
    let digits = host.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    match &host[..host.len() - digits] {
        // Any other colon belongs to an IPv6 address, which takes a port only in brackets.
        [name @ .., b':'] if name.ends_with(b"]") || !name.contains(&b':') => name,
        _ => host,
    }
}

pub(super) fn view<'a>(
    headers: impl Iterator<Item = (&'a [u8], &'a [u8])>,
    view: View,
    arena: &'a Arena,
) -> ValueRef<'a> {
    match view {
        View::Map => view.of(headers.map(|(name, value)| (lower_cased(name, arena), value)), arena),
        View::Names | View::Values => view.of(headers, arena),
    }
}

/// Splits the headers called `name` at `separator`, and returns the trimmed, non-empty items.
fn items<'a>(request: &'a Request, name: &str, separator: u8) -> impl Iterator<Item = &'a [u8]> {
    let items =
        named(request.headers(), name).flat_map(move |it| it.split(move |&byte| byte == separator));
    items.map(<[u8]>::trim_ascii).filter(|item| !item.is_empty())
}

/// A cookie in quotes has two values, as it was sent and as most applications read it.
pub(super) fn cookies<'a>(request: &'a Request, arena: &'a Arena) -> ValueRef<'a> {
    let pairs = items(request, "cookie", b';').flat_map(|cookie| {
        let (name, value) = cut(cookie, b'=');
        let (name, value) =
            (percent_decoded(name.trim_ascii(), arena, |_, _| None), value.trim_ascii());
        let unquoted =
            value.starts_with(b"\"").then(|| cookie::unquoted(value)).filter(|it| **it != *value);
        let unquoted = unquoted.map(|it| &*arena.alloc_slice_copy(&it));
        [Some(value), unquoted].into_iter().flatten().map(move |value| (name, value))
    });
    View::Map.of(pairs, arena)
}

pub(super) fn normal_host<'a>(request: &'a Request, arena: &'a Arena) -> &'a [u8] {
    let host = lower_cased(host(request, arena), arena);
    host.strip_suffix(b".").unwrap_or(host)
}

pub(super) fn languages<'a>(request: &'a Request, arena: &'a Arena) -> ValueRef<'a> {
    let weighed = items(request, "accept-language", b',').enumerate().map(|(position, item)| {
        let (tag, parameters) = cut(item, b';');
        let weight = parameters.split(|&byte| byte == b';').find_map(|parameter| {
            let (name, value) = cut(parameter, b'=');
            let value = str::from_utf8(value.trim_ascii()).ok()?;
            let weight = value.parse::<f32>().ok().filter(|weight| weight.is_finite());
            weight.filter(|_| name.trim_ascii().eq_ignore_ascii_case(b"q"))
        });
        (weight.unwrap_or(1.0), position, tag.trim_ascii())
    });
    let mut tags =
        ArenaVec::from_iter_in(weighed.filter(|(.., tag)| !matches!(tag, [] | [b'*'])), arena);
    tags.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    ValueRef::array(arena, tags.iter().map(|&(.., tag)| ValueRef::Bytes(tag)))
}
