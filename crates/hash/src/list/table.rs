//! Tables: CSV and its kin.

use csv_core::{ReadRecordResult, ReaderBuilder};

use super::{
    Item, Parser,
    error::{Fault, Place, fatal, invalid},
    fields::{Fields, Role},
    layout::{Layout, RUN},
    spelling::{HashReader, holds_hash},
    text::Text,
};

/// The cells of one row, which is fed a line at a time.
pub(super) struct Cells {
    csv: csv_core::Reader,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    length: usize,
    count: usize,
}

impl Cells {
    fn new(delimiter: u8) -> Self {
        let csv = ReaderBuilder::new().delimiter(delimiter).build();
        Self { csv, bytes: Vec::new(), ends: Vec::new(), length: 0, count: 0 }
    }

    /// The cells of one line.
    pub fn of(line: &str, delimiter: u8) -> Vec<String> {
        if !line.contains('"') {
            return line.split(char::from(delimiter)).map(|cell| cell.trim().into()).collect();
        }
        let mut cells = Self::new(delimiter);
        if !cells.feed(line) {
            cells.feed("\"");
        }
        cells.iter().map(String::from).collect()
    }

    fn clear(&mut self) {
        (self.length, self.count) = (0, 0);
    }

    /// Takes a line, and says whether it ended the row.
    fn feed(&mut self, line: &str) -> bool {
        self.bytes.resize(self.bytes.len().max(self.length + line.len() + 2), 0);
        self.ends.resize(self.ends.len().max(self.count + line.len() + 2), 0);
        // Empty input would mean the end of the file.
        [line, "\n"].into_iter().filter(|part| !part.is_empty()).any(|part| {
            let (bytes, ends) = (&mut self.bytes[self.length..], &mut self.ends[self.count..]);
            let (result, _, length, count) = self.csv.read_record(part.as_bytes(), bytes, ends);
            (self.length, self.count) = (self.length + length, self.count + count);
            result == ReadRecordResult::Record
        })
    }

    fn iter(&self) -> impl Iterator<Item = &str> {
        let ends = &self.ends[..self.count];
        let starts = std::iter::once(&0).chain(ends);
        // Text that is cut only at ASCII bytes is still UTF-8.
        starts
            .zip(ends)
            .map(|(&from, &to)| str::from_utf8(&self.bytes[from..to]).unwrap_or_default().trim())
    }
}

pub(super) struct Table<'a> {
    text: Text<'a>,
    layout: Layout,
    cells: Cells,
    line: u64,
}

impl<'a> Table<'a> {
    pub fn new(text: Text<'a>, layout: Layout) -> Self {
        Self { text, cells: Cells::new(layout.delimiter), layout, line: 0 }
    }

    fn read_row(&mut self) -> Result<bool, Fault> {
        self.cells.clear();
        let mut is_whole = loop {
            let Some(line) = self.text.content_line()? else { return Ok(false) };
            // Files joined end to end repeat their header.
            if self.layout.header.as_deref() != Some(line.trim_matches([' ', '\u{feff}'])) {
                break self.cells.feed(&line);
            }
        };
        self.line = self.text.lines_read();
        while !is_whole {
            // A stray quote must not swallow the rows after it.
            match self.text.line()? {
                Some(line) if !hides_a_hash(&line) => is_whole = self.cells.feed(&line),
                _ => return fatal("a quote is not closed"),
            }
        }
        Ok(true)
    }
}

/// Whether `line`, met inside quotes, has a hash before they close.
fn hides_a_hash(line: &str) -> bool {
    line.split('"').next().is_some_and(holds_hash)
}

impl Parser for Table<'_> {
    fn next(&mut self, reader: &mut HashReader) -> Result<Option<Item>, Fault> {
        if !self.read_row()? {
            return Ok(None);
        }
        let Layout { columns, has_run, .. } = &self.layout;
        let (hash_column, found) = (self.layout.hash_column(), self.cells.count);
        let has_run = *has_run || found + 1 >= columns.len() + RUN;
        let expected = columns.len() + if has_run { RUN - 1 } else { 0 };
        let miscounted = || invalid(format!("{found} fields, expected {expected}"));
        if found <= hash_column || has_run && found < expected {
            return miscounted();
        }
        let (mut fields, mut cells) = (Fields::default(), self.cells.iter());
        for (at, (role, name)) in columns.iter().enumerate() {
            match role {
                Role::Hash(kind) if has_run && at == hash_column => {
                    let values: Vec<_> = cells.by_ref().take(RUN).collect();
                    if values.iter().any(|value| !value.is_empty()) {
                        fields.set_decimals(*kind, values.join(","));
                    } else {
                        fields.set(*role, name, "");
                    }
                }
                _ => fields.set(*role, name, cells.next().unwrap_or_default()),
            }
        }
        for extra in cells.filter(|cell| !cell.is_empty()) {
            if self.layout.has_header() || has_run || holds_hash(extra) {
                return miscounted();
            }
            fields.set(Role::Tags, "", extra);
        }
        fields.into_item(reader).map(Some)
    }

    fn place(&self) -> Place {
        Place::Line(self.line.max(1))
    }
}
