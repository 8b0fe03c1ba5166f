//! The parser for every format that is made of lines, and the two simplest such formats.

use crate::{
    error::{Place, bad_record},
    fields::{Fields, Role},
    parser::{BoxedParser, Next, Parser, Record},
    spelling::{DECIMAL_SEPARATORS, HashReader, Spelling, kind_of, unquote},
    text::Text,
};

/// What the lines of a format start with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LineStart {
    /// A hash, and nothing follows it. Such lists have a fast path.
    BareHash,
    /// Any text, such as an id. If that starts with `#`, the record looks like a comment.
    AnyText,
    /// Something that never starts with `#`.
    Other,
}

struct Lines<'a, F> {
    text: Text<'a>,
    start: LineStart,
    read_record: F,
}

/// A parser that calls `read_record` to take each record's lines from `text`.
pub(crate) fn parser<'a>(
    text: Text<'a>,
    start: LineStart,
    read_record: impl FnMut(&mut Text, &mut HashReader) -> Next + Send + 'a,
) -> BoxedParser<'a> {
    Box::new(Lines { text, start, read_record })
}

impl<F: FnMut(&mut Text, &mut HashReader) -> Next> Parser for Lines<'_, F> {
    fn next(&mut self, reader: &mut HashReader) -> Next {
        (self.read_record)(&mut self.text, reader)
    }

    fn take_bare(&mut self, reader: &HashReader, hashes: &mut Vec<u8>) {
        let is_bare_hex =
            self.start == LineStart::BareHash && reader.spelling == Some(Spelling::Hex);
        let Some(kind) = reader.kind.filter(|_| is_bare_hex) else { return };
        self.text.take_lines_of(2 * kind.width(), |digits| {
            let start = hashes.len();
            hashes.resize(start + kind.width(), 0);
            const_hex::decode_to_slice(digits, &mut hashes[start..])
                .inspect_err(|_| hashes.truncate(start))
                .is_ok()
        });
    }

    fn commented_out(&self) -> u64 {
        if self.start == LineStart::AnyText { self.text.commented_out } else { 0 }
    }

    fn place(&self) -> Place {
        Place::Line(self.text.record_line)
    }
}

pub(crate) fn bare_hash(text: &mut Text, reader: &mut HashReader) -> Next {
    let Some(line) = text.content_line()? else { return Ok(None) };
    Ok(Some(Record::Entry(reader.read(&line)?.into(), None)))
}

pub(crate) fn named_decimals(text: &mut Text, reader: &mut HashReader) -> Next {
    let Some(line) = text.content_line()? else { return Ok(None) };
    let Some((name, values)) = split_name(line.trim()) else {
        return bad_record("expected a name and 144 values");
    };
    let mut fields = Fields::new(reader);
    fields.set(Role::Name, "", name);
    fields.set_decimals(None, values.into());
    fields.into_record(reader).map(Some)
}

pub(crate) fn is_named_decimals(line: &str) -> bool {
    split_name(line).is_some_and(|(_, values)| kind_of(values).is_some())
}

/// Splits before the run of numbers that ends the line. A name that is itself a number is the
/// first of the run.
fn split_name(line: &str) -> Option<(&str, &str)> {
    let is_in_values = |c: char| c.is_ascii_digit() || ".,; \t[]()\"".contains(c);
    let last_of_name = line.trim_end_matches(is_in_values).len();
    let is_gap = |c: char| DECIMAL_SEPARATORS.contains(&c) || "|:=".contains(c);
    let from = line[..last_of_name].trim_end_matches(is_gap).len();
    let (name, values) = line.split_at(from + line[from..].find(is_gap)?);
    let name = unquote(name);
    (!name.is_empty()).then(|| (name, values.trim_start_matches(is_gap)))
}
