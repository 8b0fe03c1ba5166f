//! Functions that test or cut a text.

use tamis_http::Type::{Bool, Bytes, Int};
use tamis_scan::{ByteSet, Matcher};

use super::{Bound, Call, joined};
use crate::{
    expr::{ArenaVec, Function, ValueRef},
    syntax::SliceRange,
    term::Operation,
};

pub(super) fn starts_with(call: Call<'_>) -> Bound {
    affix(call, |prefix| Matcher::StartsWith(prefix.into()), <[u8]>::starts_with)
}

pub(super) fn ends_with(call: Call<'_>) -> Bound {
    affix(call, |suffix| Matcher::EndsWith(suffix.into()), <[u8]>::ends_with)
}

fn affix(call: Call<'_>, matcher: fn(&[u8]) -> Matcher, has: fn(&[u8], &[u8]) -> bool) -> Bound {
    call.takes(&[Bytes, Bytes], 0)?;
    match call.literal_text(1).map(matcher) {
        Ok(matcher) => call.performs(Operation::Match(matcher), Bool),
        Err(_) => call.returns(Bool, move |arguments, _| {
            Some(ValueRef::Bool(has(arguments[0]?.bytes()?, arguments[1]?.bytes()?)))
        }),
    }
}

/// A negative offset counts from the end.
fn position(offset: i64, text: &[u8]) -> i64 {
    if offset < 0 { offset + text.len() as i64 } else { offset }
}

pub(super) fn substring(call: Call<'_>) -> Bound {
    call.takes(&[Bytes, Int, Int], 1)?;
    call.returns(Bytes, |arguments, _| {
        let text = arguments[0]?.bytes()?;
        let clamped = |offset| position(offset, text).clamp(0, text.len() as i64) as usize;
        let end = arguments.get(2).map_or(Some(i64::MAX), |end| (*end)?.int())?;
        let range = clamped(arguments[1]?.int()?)..clamped(end);
        Some(ValueRef::Bytes(text.get(range).unwrap_or_default()))
    })
}

/// `text[...]`
pub(crate) fn slice(ranges: Vec<SliceRange>) -> Operation {
    fn part(range: SliceRange, text: &[u8]) -> Option<&[u8]> {
        let at = |offset| usize::try_from(position(offset, text)).ok();
        match range {
            SliceRange::Length { start, length: None } => text.get(at(start)?..),
            SliceRange::Length { start, length: Some(length) } => {
                text.get(at(start)?..)?.get(..length.try_into().ok()?)
            }
            SliceRange::Through { first, last } => {
                text.get(at(first)?..=at(last)?).filter(|it| !it.is_empty())
            }
        }
    }
    Operation::Function(Function::new(format!("{ranges:?}"), move |arguments, arena| {
        let text = arguments[0]?.bytes()?;
        let mut parts = ranges.iter().map(|&range| part(range, text));
        match ranges.len() {
            1 => parts.next()?.map(ValueRef::Bytes),
            _ if parts.clone().any(|part| part.is_none()) => None,
            _ => joined(arena, parts.flatten()),
        }
    }))
}

pub(super) fn remove_bytes(call: Call<'_>) -> Bound {
    call.takes(&[Bytes, Bytes], 0)?;
    call.returns(Bytes, |arguments, arena| {
        let (text, unwanted) = (arguments[0]?.bytes()?, ByteSet::of(arguments[1]?.bytes()?));
        if !text.iter().any(|&byte| unwanted.contains(byte)) {
            return arguments[0];
        }
        let mut kept = ArenaVec::with_capacity_in(text.len(), arena);
        kept.extend(text.iter().filter(|&&byte| !unwanted.contains(byte)));
        Some(ValueRef::Bytes(kept.into_bump_slice()))
    })
}

pub(super) fn remove_query_args(call: Call<'_>) -> Bound {
    call.count(2..)?;
    (0..call.len()).try_for_each(|at| call.is(at, &Bytes))?;
    call.returns(Bytes, |arguments, arena| {
        let (query, names) = (arguments[0]?.bytes()?, &arguments[1..]);
        if names.contains(&None) {
            return None;
        }
        let is_kept = |pair: &&[u8]| {
            !names.contains(&pair.split(|&byte| byte == b'=').next().map(ValueRef::Bytes))
        };
        let kept = query.split(|&byte| byte == b'&').filter(is_kept);
        Some(ValueRef::joined(arena, kept.flat_map(|pair| [b"&", pair]).skip(1)))
    })
}
