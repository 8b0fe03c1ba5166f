//! Reads JSON into a tree of values in the arena.
//!
//! serde_json gives up on a huge exponent, a lone surrogate or deep nesting, which many servers
//! accept. One such member would then hide all the others from the rules.

use crate::expr::{Arena, ArenaVec, ValueRef};

/// Containers nested deeper are checked, but not kept.
pub(super) const DEEPEST: usize = 128;
/// Stands for whatever no look-up returns: null, a truth, a fraction, a container too deep.
const OTHER: ValueRef<'static> = ValueRef::Bool(false);

/// A member or item, with its position among all those read.
type Entry<'a> = (&'a [u8], usize, ValueRef<'a>);

struct Open<'a> {
    closer: u8,
    /// Where its entries start on the stack.
    first: usize,
    /// The key that it is the value of.
    key: &'a [u8],
}

/// `None` if the text is not JSON.
pub(super) fn parse<'a>(text: &'a [u8], arena: &'a Arena) -> Option<ValueRef<'a>> {
    let mut reader = Reader { rest: text, arena };
    let mut open: ArenaVec<'_, Open<'_>> = ArenaVec::new_in(arena);
    let mut entries: ArenaVec<'_, Entry<'_>> = ArenaVec::new_in(arena);
    loop {
        let mut key =
            if open.last().is_some_and(|it| it.closer == b'}') { reader.key()? } else { &[] };
        let opener = [(b'{', b'}'), (b'[', b']')].into_iter().find(|it| reader.eat(it.0));
        let mut value = match opener {
            Some((_, closer)) if reader.eat(closer) => OTHER,
            Some((_, closer)) => {
                open.push(Open { closer, first: entries.len(), key });
                continue;
            }
            None => reader.scalar()?,
        };
        loop {
            let Some(container) = open.last() else {
                reader.skip_space();
                return reader.rest.is_empty().then_some(value);
            };
            entries.push((key, entries.len(), value));
            if reader.eat(b',') {
                break;
            }
            reader.eat(container.closer).then_some(())?;
            let own = &mut entries[container.first..];
            value = if open.len() > DEEPEST { OTHER } else { build(container.closer, own, arena) };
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
    let mut members = ArenaVec::with_capacity_in(entries.len(), arena);
    let last_of_each = entries.chunk_by(|a, b| a.0 == b.0).filter_map(<[_]>::last);
    members.extend(last_of_each.map(|&(key, _, value)| (key, value)));
    ValueRef::Map(members.into_bump_slice())
}

struct Reader<'a> {
    rest: &'a [u8],
    arena: &'a Arena,
}

impl<'a> Reader<'a> {
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.iter().take_while(|&&byte| wanted(byte)).count());
        taken
    }

    fn skip_space(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
    }

    fn strip(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.skip_space();
        self.strip(&[byte])
    }

    fn key(&mut self) -> Option<&'a [u8]> {
        let key = self.eat(b'"').then(|| self.string())??;
        self.eat(b':').then_some(key)
    }

    fn scalar(&mut self) -> Option<ValueRef<'a>> {
        if self.eat(b'"') {
            return self.string().map(ValueRef::Bytes);
        }
        if self.strip(b"true") || self.strip(b"false") || self.strip(b"null") {
            return Some(OTHER);
        }
        let start = self.rest;
        self.strip(b"-");
        self.digits().filter(|digits| !matches!(digits, [b'0', _, ..]))?;
        if self.strip(b".") {
            self.digits()?;
        }
        if self.strip(b"e") || self.strip(b"E") {
            let _ = self.strip(b"+") || self.strip(b"-");
            self.digits()?;
        }
        let number = str::from_utf8(&start[..start.len() - self.rest.len()]).ok()?;
        Some(number.parse().map_or(OTHER, ValueRef::Int))
    }

    fn digits(&mut self) -> Option<&'a [u8]> {
        Some(self.take_while(|byte| byte.is_ascii_digit())).filter(|digits| !digits.is_empty())
    }

    /// After the opening quote.
    fn string(&mut self) -> Option<&'a [u8]> {
        let mut decoded = ArenaVec::new_in(self.arena);
        loop {
            let run = self.take_while(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
            match self.rest.split_off_first()? {
                b'"' if decoded.is_empty() => return Some(run),
                b'"' => {
                    decoded.extend_from_slice_copy(run);
                    return Some(decoded.into_bump_slice());
                }
                b'\\' => decoded.extend_from_slices_copy(&[
                    run,
                    self.escape()?.encode_utf8(&mut [0; 4]).as_bytes(),
                ]),
                _ => return None,
            }
        }
    }

    /// After the backslash.
    fn escape(&mut self) -> Option<char> {
        Some(match *self.rest.split_off_first()? {
            itself @ (b'"' | b'\\' | b'/') => itself.into(),
            b'b' => '\x08',
            b'f' => '\x0c',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => {
                let first = code_unit(self.rest.split_off(..4)?)?;
                let second =
                    self.rest.strip_prefix(b"\\u").and_then(|rest| code_unit(rest.get(..4)?));
                let c = char::decode_utf16([first].into_iter().chain(second)).next()?;
                let c = c.unwrap_or(char::REPLACEMENT_CHARACTER);
                self.rest = &self.rest[6 * (c.len_utf16() - 1)..];
                c
            }
            _ => return None,
        })
    }
}

fn code_unit(digits: &[u8]) -> Option<u16> {
    digits
        .iter()
        .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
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
            let json = serde_json::from_slice(&text).ok();
            valid += usize::from(json.is_some());
            let found = parse(&text, &Arena::new()).map(ValueRef::to_value);
            assert_eq!(found, json.as_ref().map(expected), "{}", text.escape_ascii());
        }
        assert!((5000..18_000).contains(&valid), "{valid}");
    }
}
