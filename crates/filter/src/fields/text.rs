//! Operations on text that several fields share. Each copies only if it changes something.

use tamis_http::target::keep_reserved_escape;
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

/// Decodes `%HH`, but not `+`. See [`percent::decode_with`] for `special`.
pub(super) fn percent_decoded<'a>(
    text: &'a [u8],
    arena: &'a Arena,
    special: impl FnMut(&[u8], &mut ArenaVec<'a, u8>) -> Option<usize>,
) -> &'a [u8] {
    if memchr::memchr(b'%', text).is_none() {
        return text;
    }
    let mut out = ArenaVec::with_capacity_in(text.len(), arena);
    percent::decode_with(text, Plus::Literal, &mut out, special);
    out.into_bump_slice()
}

/// Decodes the escapes of letters, digits and `-._~`, and upper-cases the others.
#[inline]
pub(super) fn with_normal_escapes<'a>(text: &'a [u8], arena: &'a Arena) -> &'a [u8] {
    let is_normal = |at: usize| {
        let escape = &text[at..];
        percent::leading_escape(escape).is_none_or(|byte| {
            !tamis_http::target::is_unreserved(byte)
                && !escape[..3].iter().any(u8::is_ascii_lowercase)
        })
    };
    if memchr::memchr_iter(b'%', text).all(is_normal) {
        return text;
    }
    percent_decoded(text, arena, |escape, out| keep_reserved_escape(escape, out, |_| false))
}
