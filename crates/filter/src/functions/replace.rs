//! Functions that rewrite a text by a pattern.

use std::ops::Range;

use tamis_http::Type::Bytes;
use tamis_scan::Wildcard;

use super::{Bound, Call, joined};
use crate::{Fault, expr::ArenaVec};

const MAX_REFERENCES: usize = 8;

/// A parsed replacement: literal texts, each optionally followed by a reference to a group.
struct Template(Vec<(Vec<u8>, Option<usize>)>);

impl Template {
    /// Reads the third argument, which can refer to groups up to `last_group`.
    fn of(call: &Call<'_>, last_group: usize) -> Result<Self, Fault> {
        let (mut rest, mut parts) = (call.literal_text(2)?, Vec::new());
        while let Some(dollar) = memchr::memchr(b'$', rest) {
            let (before, after) = (&rest[..dollar], &rest[dollar + 1..]);
            if let Some(after) = after.strip_prefix(b"$") {
                parts.push(([before, b"$"].concat(), None));
                rest = after;
                continue;
            }
            let inside =
                after.strip_prefix(b"{").and_then(|it| Some(&it[..memchr::memchr(b'}', it)?]));
            let digits =
                inside.filter(|digits| digits.iter().all(u8::is_ascii_digit)).unwrap_or_default();
            match String::from_utf8_lossy(digits).parse() {
                Ok(group) if group <= last_group => parts.push((before.into(), Some(group))),
                Ok(group) => return Err(call.fault(2, format!("the pattern has no group {group}"))),
                Err(_) => {
                    return Err(call.fault(2, "write a group as `${1}`, and a dollar sign as `$$`"));
                }
            }
            rest = &after[digits.len() + 2..];
        }
        if parts.iter().filter(|(_, group)| group.is_some()).count() > MAX_REFERENCES {
            return Err(call
                .fault(2, format!("a replacement can refer to at most {MAX_REFERENCES} groups")));
        }
        parts.push((rest.into(), None));
        Ok(Self(parts))
    }

    fn pieces<'t>(
        &'t self,
        text: &'t [u8],
        groups: &'t [Option<Range<usize>>],
    ) -> impl Iterator<Item = &'t [u8]> + Clone {
        self.0.iter().flat_map(move |(literal, group)| {
            let span = group.and_then(|group| groups[group].clone());
            [&literal[..], &text[span.unwrap_or_default()]]
        })
    }
}

pub(super) fn regex_replace(call: Call<'_>) -> Bound {
    call.takes(&[Bytes, Bytes, Bytes], 0)?;
    let regex = call.literal_regex(1)?;
    let template = Template::of(&call, regex.group_count() - 1)?;
    call.returns(Bytes, move |arguments, arena| {
        let (text, mut groups) = (arguments[0]?.bytes()?, ArenaVec::new_in(arena));
        if !regex.captures(text, 0, &mut groups) {
            return arguments[0];
        }
        let whole = groups[0].clone()?;
        let (before, after) = (&text[..whole.start], &text[whole.end..]);
        joined(arena, [before].into_iter().chain(template.pieces(text, &groups)).chain([after]))
    })
}

pub(super) fn wildcard_replace(call: Call<'_>) -> Bound {
    call.takes(&[Bytes, Bytes, Bytes, Bytes], 1)?;
    let [is_strict] = call.flags(3, b"s")?;
    let pattern = Wildcard::new(call.literal_text(1)?, is_strict);
    let pattern = pattern.map_err(|cause| call.fault(1, cause.to_string()))?;
    let template = Template::of(&call, pattern.stars())?;
    call.returns(Bytes, move |arguments, arena| {
        let (text, mut groups) = (arguments[0]?.bytes()?, ArenaVec::new_in(arena));
        groups.push(Some(0..text.len()));
        if !pattern.captures(text, |star| groups.push(Some(star))) {
            return arguments[0];
        }
        joined(arena, template.pieces(text, &groups))
    })
}
