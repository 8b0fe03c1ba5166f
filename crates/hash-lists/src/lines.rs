//! Lists with one record on each line.

use crate::{
    error::{ParseError, Place, bad_record},
    fields::{Fields, Role},
    parser::{Parser, Record},
    spelling::{DECIMAL_SEPARATORS, HashReader, Spelling, kind_of, unquote},
    text::Text,
};

/// A list whose lines are each read by `parse`.
pub(crate) struct Lines<'a> {
    pub text: Text<'a>,
    pub parse: fn(&str, &mut HashReader) -> Result<Record, ParseError>,
}

impl Parser for Lines<'_> {
    fn next(&mut self, reader: &mut HashReader) -> Result<Option<Record>, ParseError> {
        self.text.content_line()?.map(|line| (self.parse)(line.trim(), reader)).transpose()
    }

    fn commented_out(&self) -> u64 {
        self.text.commented_out()
    }

    fn place(&self) -> Place {
        Place::Line(self.text.lines_read())
    }
}

/// A list with nothing but a hash on each line.
pub(crate) struct BareLines<'a>(pub Text<'a>);

impl Parser for BareLines<'_> {
    fn next(&mut self, reader: &mut HashReader) -> Result<Option<Record>, ParseError> {
        let Some(line) = self.0.content_line()? else { return Ok(None) };
        Ok(Some(Record::Entry(reader.read(&line)?.into(), None)))
    }

    fn take_bare(&mut self, reader: &HashReader, hashes: &mut Vec<u8>) {
        let (Some(Spelling::Hex), Some(kind)) = (reader.spelling, reader.kind) else { return };
        self.0.take_lines_of(2 * kind.width(), |digits| {
            let start = hashes.len();
            hashes.resize(start + kind.width(), 0);
            const_hex::decode_to_slice(digits, &mut hashes[start..])
                .inspect_err(|_| hashes.truncate(start))
                .is_ok()
        });
    }

    fn place(&self) -> Place {
        Place::Line(self.0.lines_read())
    }
}

pub(crate) fn named_decimals(line: &str, reader: &mut HashReader) -> Result<Record, ParseError> {
    let Some((name, values)) = split_name(line) else {
        return bad_record("expected a name and 144 values");
    };
    let mut fields = Fields::new(reader);
    fields.set(Role::Name, "", name);
    fields.set_decimals(None, values.into());
    fields.into_record(reader)
}

pub(crate) fn is_named_decimals(line: &str) -> bool {
    split_name(line).is_some_and(|(_, values)| kind_of(values).is_some())
}

/// Splits before the run of numbers that ends the line. A name that is itself a number is the
/// first of the run.
fn split_name(line: &str) -> Option<(&str, &str)> {
    let is_in_values = |c: char| c.is_ascii_digit() || ",; \t[]()\"".contains(c);
    let last_of_name = line.trim_end_matches(is_in_values).len();
    let is_gap = |c: char| DECIMAL_SEPARATORS.contains(&c) || "|:=".contains(c);
    let from = line[..last_of_name].trim_end_matches(is_gap).len();
    let (name, values) = line.split_at(from + line[from..].find(is_gap)?);
    let name = unquote(name);
    (!name.is_empty()).then(|| (name, values.trim_start_matches(is_gap)))
}
