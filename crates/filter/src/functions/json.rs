//! Functions that look up a value in JSON. Parsing is a separate step, which all look-ups share.

use tamis_http::Type::{self, Bytes, Int};

use super::{Bound, Call, json_tree};
use crate::{
    expr::{Function, ValueRef},
    term::Operation,
};

pub(super) fn lookup_string(call: Call<'_>) -> Bound {
    lookup(call, Bytes)
}

pub(super) fn lookup_integer(call: Call<'_>) -> Bound {
    lookup(call, Int)
}

fn lookup(mut call: Call<'_>, wanted: Type) -> Bound {
    call.count(2..=1 + json_tree::MAX_DEPTH)?;
    call.is(0, &Bytes)?;
    (1..call.len())
        .try_for_each(|at| call.require(at, "Bytes or an Int", |ty| matches!(ty, Bytes | Int)))?;
    let parse =
        Function::new("JSON", |arguments, arena| json_tree::parse(arguments[0]?.bytes()?, arena));
    // The tree fits no type of the language, and only the body below sees it.
    call.prepare(Operation::Function(parse), Type::map(Bytes));
    let wants_text = wanted == Bytes;
    call.returns(wanted, move |arguments, arena| {
        let found = arguments[1..].iter().try_fold(arguments[0]?, |value, key| match (*key)? {
            ValueRef::Int(index) => value.items().get(usize::try_from(index).ok()?).copied(),
            key => json_tree::member(value, key.bytes()?, arena),
        })?;
        if wants_text { found.bytes().map(ValueRef::Bytes) } else { found.int().map(ValueRef::Int) }
    })
}
