//! The formats that have a hash on each line, alone or after a name.

use crate::{
    error::{Result, invalid},
    fields::{Fields, Role},
    record::{Record, Sink},
    spelling::{DECIMAL_SEPARATORS, HashReader, Spelling, kind_of, unquote},
    text::Text,
};

/// Makes a record of each line with `read`.
pub(crate) fn each_line(
    text: &mut Text,
    sink: &mut Sink,
    read: impl Fn(&str, &mut HashReader) -> Result<Record>,
) -> Result<()> {
    while let Some(line) = text.content_line()? {
        let record = read(&line, &mut sink.hashes);
        sink.take(text.place(), record)?;
    }
    Ok(())
}

pub(crate) fn read_bare_hashes(text: &mut Text, sink: &mut Sink) -> Result<()> {
    while let Some(line) = text.content_line()? {
        let record = sink.hashes.read(&line).map(|hash| Record::Entry(hash.into(), None));
        sink.take(text.place(), record)?;
        // The fast path: it takes the buffered lines that are nothing but hex digits.
        if let (Some(Spelling::Hex), Some(kind)) = (sink.hashes.spelling, sink.hashes.kind) {
            let hashes = text.take_hex_lines(kind.width());
            sink.take(text.place(), Ok(Record::Hashes(kind, hashes)))?;
        }
    }
    Ok(())
}

pub(crate) fn named_decimals(line: &str, reader: &mut HashReader) -> Result<Record> {
    let Some((name, values)) = split_name(line.trim()) else {
        return invalid("expected a name and 144 values");
    };
    let mut fields = Fields::new(reader);
    fields.set(Role::Name, "", name);
    fields.set(Role::Hash(None), "", values);
    fields.into_record(reader)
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
