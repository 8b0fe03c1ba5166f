//! Operations on text that several fields share. Each copies only if it changes something.

use tamis_scan::percent::{self, Plus};

use crate::expr::{Arena, ArenaVec};

pub(super) fn lower_cased<'a>(text: &'a [u8], arena: &'a Arena) -> &'a [u8] {
    if !text.iter().any(u8::is_ascii_uppercase) {
        return text;
    }
    let copy = arena.alloc_slice_copy(text);
    copy.make_ascii_lowercase();
    copy
}

/// Splits `text` at its first `separator`. If it has none, the second part is empty.
#[inline]
pub(super) fn cut(text: &[u8], separator: u8) -> (&[u8], &[u8]) {
    memchr::memchr(separator, text).map_or((text, &[]), |at| (&text[..at], &text[at + 1..]))
}

/// Splits an absolute target into its host and the rest. Any other target has an empty host.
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

/// Decodes `%HH`, but not `+`. See [`percent::decode_with`] for `special`.
pub(super) fn percent_decoded<'a>(
    text: &'a [u8],
    arena: &'a Arena,
    special: impl FnMut(&[u8], &mut ArenaVec<'a, u8>) -> Option<usize>,
) -> &'a [u8] {
    if !text.contains(&b'%') {
        return text;
    }
    let mut out = ArenaVec::with_capacity_in(text.len(), arena);
    percent::decode_with(text, Plus::Literal, &mut out, special);
    out.into_bump_slice()
}
