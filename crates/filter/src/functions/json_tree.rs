//! Reads JSON into a tree of values in the arena.

use tamis_http::json::{Dialect, Lexer, Scalar};

use crate::expr::{Arena, ArenaVec, Mishap, ValueRef};

/// Containers nested deeper are checked, but not kept.
pub(super) const MAX_DEPTH: usize = 128;
/// Stands for what no look-up returns: null, a boolean, a fraction or too deep a container.
const OTHER: ValueRef<'static> = ValueRef::Bool(false);

/// A key (empty in an array), its position in the text's order, and its value.
type Entry<'a> = (&'a [u8], usize, ValueRef<'a>);

struct Open<'a> {
    closer: u8,
    /// Where its entries start on the stack.
    first: usize,
    /// The key that it is the value of.
    key: &'a [u8],
}

/// `None` if the text is not JSON. Go's decoder ignores what follows an object, and so does this.
///
/// Unlike other maps, an object keeps every value of a repeated key, in order.
pub(super) fn parse<'a>(text: &'a [u8], arena: &'a Arena) -> Option<ValueRef<'a>> {
    let lexer = &mut Lexer::new(text, Dialect::Lenient);
    let is_object = lexer.starts_object();
    let value = read_value(lexer, arena);
    if is_object && value.is_none() {
        arena.report(Mishap::UnreadableJson);
    }
    value.filter(|value| is_object || matches!(value, ValueRef::Array(_)) || lexer.peek().is_none())
}

/// The last value of a member of an object. Some parsers take the first, so a difference is reported.
pub(super) fn member<'a>(object: ValueRef<'a>, key: &[u8], arena: &Arena) -> Option<ValueRef<'a>> {
    let ValueRef::Map(members) = object else { return None };
    let up_to_key = &members[..members.partition_point(|member| member.0 <= key)];
    let mut values = up_to_key.iter().rev().take_while(|member| member.0 == key).map(|it| it.1);
    let last = values.next()?;
    if values.any(|other| other != last) {
        arena.report(Mishap::RepeatedJsonKey);
    }
    Some(last)
}

fn read_value<'a>(lexer: &mut Lexer<'a>, arena: &'a Arena) -> Option<ValueRef<'a>> {
    let mut open: ArenaVec<'_, Open<'_>> = ArenaVec::new_in(arena);
    let mut entries: ArenaVec<'_, Entry<'_>> = ArenaVec::new_in(arena);
    loop {
        let is_in_object = open.last().is_some_and(|it| it.closer == b'}');
        let mut key = if is_in_object { read_key(lexer, arena)? } else { &[] };
        let opener = [(b'{', b'}'), (b'[', b']')].into_iter().find(|it| lexer.eat(it.0));
        let mut value = match opener {
            Some((_, closer)) if lexer.eat(closer) => OTHER,
            Some((_, closer)) => {
                open.push(Open { closer, first: entries.len(), key });
                continue;
            }
            None => read_scalar(lexer, arena)?,
        };
        loop {
            let Some(container) = open.last() else { return Some(value) };
            entries.push((key, entries.len(), value));
            if lexer.eat(b',') {
                break;
            }
            lexer.eat(container.closer).then_some(())?;
            let own = &mut entries[container.first..];
            value =
                if open.len() > MAX_DEPTH { OTHER } else { build(container.closer, own, arena) };
            key = container.key;
            entries.truncate(container.first);
            open.pop();
        }
    }
}

fn build<'a>(closer: u8, entries: &mut [Entry<'a>], arena: &'a Arena) -> ValueRef<'a> {
    if closer == b']' {
        return ValueRef::Array(arena.alloc_slice_fill_iter(entries.iter().map(|entry| entry.2)));
    }
    entries.sort_unstable_by_key(|&(key, position, _)| (key, position));
    ValueRef::Map(arena.alloc_slice_fill_iter(entries.iter().map(|&(key, _, value)| (key, value))))
}

fn read_key<'a>(lexer: &mut Lexer<'a>, arena: &'a Arena) -> Option<&'a [u8]> {
    let mut decoded = ArenaVec::new_in(arena);
    let key = lexer.key(|part| decoded.extend_from_slice_copy(part)).ok()?;
    Some(key.unwrap_or_else(|| decoded.into_bump_slice()))
}

fn read_scalar<'a>(lexer: &mut Lexer<'a>, arena: &'a Arena) -> Option<ValueRef<'a>> {
    let mut decoded = ArenaVec::new_in(arena);
    Some(match lexer.scalar(|part| decoded.extend_from_slice_copy(part)).ok()? {
        Scalar::String(text) => ValueRef::Bytes(text.unwrap_or_else(|| decoded.into_bump_slice())),
        Scalar::Bare(text) => str::from_utf8(text).ok()?.parse().map_or(OTHER, ValueRef::Int),
        Scalar::Null => OTHER,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::Value as Json;
    use tamis_http::Value;

    use super::*;

    fn expected(json: &Json) -> Value {
        match json {
            Json::String(text) => text.as_str().into(),
            Json::Number(number) if number.is_i64() => number.as_i64().unwrap().into(),
            Json::Array(items) if !items.is_empty() => {
                Value::Array(items.iter().map(expected).collect())
            }
            Json::Object(members) if !members.is_empty() => Value::Map(
                members.iter().map(|(key, it)| (key.clone().into(), expected(it))).collect(),
            ),
            _ => OTHER.to_value(),
        }
    }

    #[test]
    fn agrees_with_serde_json_on_damaged_documents() {
        let sample =
            r#"{"a":[1,-21,3.5,{"b":"x\n\u00e9y"},[]],"c":null,"a2":{"d":true,"d":7}, "":"z"}"#;
        let (mut random, mut valid) = (fastrand::Rng::with_seed(9), 0);
        for _ in 0..20_000 {
            let mut text = sample.as_bytes().to_vec();
            for _ in 0..random.usize(..3) {
                let at = random.usize(..text.len());
                text.splice(
                    at..at + random.usize(..2),
                    random.choice(*b"{}[],:\"\\ 1.x").filter(|_| random.bool()),
                );
            }
            let mut documents = serde_json::Deserializer::from_slice(&text).into_iter::<Json>();
            let first = documents.next().and_then(Result::ok).filter(Json::is_object);
            let json = first.or_else(|| serde_json::from_slice(&text).ok());
            valid += usize::from(json.is_some());
            let found = parse(&text, &Arena::new()).map(ValueRef::to_value);
            assert_eq!(found, json.as_ref().map(expected), "{}", text.escape_ascii());
        }
        assert!((5000..18_000).contains(&valid), "{valid}");
    }
}
