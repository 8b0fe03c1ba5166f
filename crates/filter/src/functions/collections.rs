//! Functions of arrays and maps, and those that make one value of several.

use memchr::memmem::Finder;
use tamis_http::Type::{self, Bool, Bytes, Int};

use super::{Bound, Call, encodings::written, joined};
use crate::{
    expr::ValueRef,
    term::{element, is_scalar},
};

pub(super) fn len(call: Call<'_>) -> Bound {
    call.count(1..=1)?;
    call.require(0, "Bytes or an Array", |ty| matches!(ty, Bytes | Type::Array(_)))?;
    call.returns(Int, |arguments, _| {
        let value = arguments[0]?;
        Some(ValueRef::Int(value.bytes().map_or(value.items().len(), <[u8]>::len) as i64))
    })
}

pub(super) fn count(call: Call<'_>) -> Bound {
    call.count(1..=1)?;
    call.require(0, "an Array", |ty| matches!(ty, Type::Array(_)))?;
    len(call)
}

/// Checks that there are two or more arguments of one type, and returns it.
fn one_type(call: &Call<'_>) -> Result<Type, crate::Fault> {
    call.count(2..)?;
    (1..call.len()).try_for_each(|at| call.is(at, call.ty(0)))?;
    Ok(call.ty(0).clone())
}

pub(super) fn coalesce(call: Call<'_>) -> Bound {
    let ty = one_type(&call)?;
    call.returns(ty, |arguments, _| arguments.iter().find_map(|&argument| argument))
}

pub(super) fn concat(call: Call<'_>) -> Bound {
    call.count(2..)?;
    if let Type::Array(_) = call.ty(0) {
        let ty = one_type(&call)?;
        return call.returns(ty, |arguments, arena| {
            let arrays = arguments.iter().flatten();
            let size = arrays.clone().map(|array| array.size()).reduce(usize::saturating_add)?;
            arena
                .allows(size)
                .then(|| ValueRef::array(arena, arrays.flat_map(|array| array.elements())))
        });
    }
    let has_text = (0..call.len()).any(|at| *call.ty(at) == Bytes);
    (0..call.len()).try_for_each(|at| {
        call.require(at, "Bytes", |ty| *ty == Bytes || (has_text && *ty == Int))
    })?;
    call.returns(Bytes, |arguments, arena| {
        arguments.iter().flatten().next()?;
        let parts = arena.alloc_slice_fill_iter(
            arguments.iter().map(|it| it.map_or(&[][..], |it| written(it, arena))),
        );
        joined(arena, parts.iter().copied())
    })
}

pub(super) fn split(call: Call<'_>) -> Bound {
    call.takes(&[Bytes, Bytes, Int], 0)?;
    let (separator, limit) = (call.literal_text(1)?, call.literal_int(2, 1..=128)? as usize);
    if separator.is_empty() {
        return Err(call.fault(1, "the separator cannot be empty"));
    }
    let separator = Finder::new(separator).into_owned();
    call.returns(Type::array(Bytes), move |arguments, arena| {
        let (text, mut start) = (arguments[0]?.bytes()?, 0);
        let pieces = separator.find_iter(text).take(limit - 1).chain([text.len()]).map(|end| {
            ValueRef::Bytes(
                &text[std::mem::replace(&mut start, end + separator.needle().len())..end],
            )
        });
        Some(ValueRef::array(arena, pieces))
    })
}

pub(super) fn join(call: Call<'_>) -> Bound {
    call.takes(&[Type::array(Bytes), Bytes], 0)?;
    call.returns(Bytes, |arguments, arena| {
        let (items, separator) = (arguments[0]?.items(), arguments[1]?.bytes()?);
        let parts = items.iter().flat_map(|item| [separator, item.bytes().unwrap_or_default()]);
        joined(arena, parts.skip(1))
    })
}

pub(super) fn has_key(call: Call<'_>) -> Bound {
    call.count(2..=2)?;
    call.require(0, "a Map", |ty| matches!(ty, Type::Map(_)))?;
    call.is(1, &Bytes)?;
    call.returns(Bool, |arguments, _| {
        Some(ValueRef::Bool(arguments[0]?.get(arguments[1]?.bytes()?).is_some()))
    })
}

pub(super) fn has_value(call: Call<'_>) -> Bound {
    call.count(2..=2)?;
    call.require(0, "an Array or Map of scalars", |ty| !is_scalar(ty) && is_scalar(element(ty)))?;
    call.is(1, element(call.ty(0)))?;
    call.returns(Bool, |arguments, _| {
        let wanted = arguments[1]?;
        Some(ValueRef::Bool(arguments[0]?.elements().any(|element| element == wanted)))
    })
}
