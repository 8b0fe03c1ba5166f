//! Parses JSON. serde_json's raw values are slices of the text, so each node's span is known.

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Kind, MAX_DEPTH, Node, too_deep};
use crate::Fault;

/// Parses JSON, which may have `//` and `/* */` comments.
pub fn parse_json(text: &str) -> Result<Node, Fault> {
    if text.trim().is_empty() {
        return Err(Fault::new(&(0..0), "the file is empty"));
    }
    match serde_json::from_str(text) {
        Ok(root) => node(text, root, 0),
        Err(_) => {
            let text = without_comments(text);
            node(&text, parse(&text, &text)?, 0)
        }
    }
}

/// Where `part` starts in `whole`.
fn offset(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

fn parse<'t, T: Deserialize<'t>>(whole: &str, part: &'t str) -> Result<T, Fault> {
    serde_json::from_str(part).map_err(|error| {
        let fault = syntax_fault(part, &error, "this is not valid JSON");
        let start = offset(whole, part);
        Fault { span: start + fault.span.start..start + fault.span.end, ..fault }
    })
}

/// Converts an error from parsing `text` into a fault at its position, prefixed with `what`.
pub(crate) fn syntax_fault(text: &str, error: &serde_json::Error, what: &str) -> Fault {
    let lines_before = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let at = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let (at, cause) = (text.floor_char_boundary(at), error.to_string());
    let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
    let span = at..text.ceil_char_boundary(at + 1);
    let fault = Fault::new(&span, format!("{what}: {cause}"));
    match cause {
        "invalid escape" => fault.help(r"in JSON a backslash is written `\\`"),
        _ => fault.hint_pasted(&text[span]),
    }
}

fn node(whole: &str, raw: &RawValue, depth: usize) -> Result<Node, Fault> {
    let text = raw.get();
    let span = offset(whole, text)..offset(whole, text) + text.len();
    let child = |raw| node(whole, raw, depth + 1);
    let kind = match text.as_bytes() {
        [b'[' | b'{', ..] if depth >= MAX_DEPTH => return Err(too_deep(&span)),
        [b'[', ..] => {
            let items = parse::<Vec<_>>(whole, text)?.into_iter().map(child);
            Kind::List(items.collect::<Result<_, _>>()?)
        }
        [b'{', ..] => {
            let members = parse::<Members<'_>>(whole, text)?.0.into_iter();
            let members = members.map(|(key, value)| Ok((child(key)?, child(value)?)));
            Kind::Map(members.collect::<Result<_, _>>()?)
        }
        [b'"', ..] if !text.contains('\\') => Kind::Quoted(text[1..text.len() - 1].into()),
        [b'"', ..] => Kind::Quoted(parse::<String>(whole, text)?.into()),
        b"null" => Kind::Null,
        _ => Kind::Plain(text.into()),
    };
    Ok(Node { kind, span })
}

/// Replaces `//` and `/* */` comments with spaces, so that no offset changes.
fn without_comments(text: &str) -> String {
    let (mut kept, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find(['"', '/']) {
        let (before, from) = rest.split_at(at);
        kept.push_str(before);
        let (len, is_comment) = match from.as_bytes() {
            [b'/', b'/', ..] => (from.find(['\n', '\r']).unwrap_or(from.len()), true),
            [b'/', b'*', ..] => {
                from[2..].find("*/").map_or((from.len(), false), |end| (end + 4, true))
            }
            [b'"', string @ ..] => {
                let mut is_escaped = false;
                let closes = |&byte: &u8| {
                    let was_escaped = is_escaped;
                    is_escaped = byte == b'\\' && !was_escaped;
                    byte == b'"' && !was_escaped
                };
                (string.iter().position(closes).map_or(from.len(), |end| end + 2), false)
            }
            _ => (1, false),
        };
        match is_comment {
            true => kept.extend(std::iter::repeat_n(' ', len)),
            false => kept.push_str(&from[..len]),
        }
        rest = &from[len..];
    }
    kept + rest
}

/// An object's members in order, repeats included.
#[derive(Default)]
struct Members<'t>(Vec<(&'t RawValue, &'t RawValue)>);

impl<'t> Deserialize<'t> for Members<'t> {
    fn deserialize<D: Deserializer<'t>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'t> Visitor<'t> for Members<'t> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
