//! Tables: CSV, and the same with other delimiters.

use crate::{
    cells::Cells,
    error::{ParseError, Place, Spoils, bad_list, bad_record},
    fields::{Fields, Role},
    layout::{Layout, RUN},
    parser::{Parser, Record},
    spelling::{HashReader, holds_hash},
    text::Text,
};

pub(crate) struct Table<'a> {
    text: Text<'a>,
    layout: Layout,
    cells: Cells,
    /// The line on which the current row starts.
    first_line: Option<u64>,
}

impl<'a> Table<'a> {
    pub fn new(text: Text<'a>, layout: Layout) -> Self {
        Self { text, cells: Cells::new(layout.delimiter), layout, first_line: None }
    }

    fn read_row(&mut self, limit: usize) -> Result<bool, ParseError> {
        self.cells.clear();
        self.first_line = None;
        let mut is_whole = loop {
            let Some(line) = self.text.content_line()? else { return Ok(false) };
            // Files joined end to end repeat their header.
            if self.layout.header.as_deref() != Some(line.trim_matches(' ')) {
                break self.cells.feed(&line);
            }
        };
        self.first_line = Some(self.text.lines_read());
        while !is_whole {
            // A stray quote must not swallow the rows after it.
            match self.text.line()? {
                Some(line) if !hides_a_hash(&line) => is_whole = self.cells.feed(&line),
                _ => return bad_list("a quote is not closed"),
            }
            if self.cells.size() > limit {
                return Err(ParseError::too_long(Spoils::List, "the row", limit));
            }
        }
        Ok(true)
    }
}

/// Whether `line`, which starts inside a quoted cell, has a hash before the closing quote.
fn hides_a_hash(line: &str) -> bool {
    line.split('"').next().is_some_and(holds_hash)
}

impl Parser for Table<'_> {
    fn next(&mut self, reader: &mut HashReader) -> Result<Option<Record>, ParseError> {
        if !self.read_row(reader.max_record_bytes)? {
            return Ok(None);
        }
        let Layout { columns, has_run, .. } = &self.layout;
        let (hash_column, found) = (self.layout.hash_column(), self.cells.count);
        let has_run = *has_run || found + 1 >= columns.len() + RUN;
        let expected = columns.len() + if has_run { RUN - 1 } else { 0 };
        let miscounted = || bad_record(format!("{found} fields, expected {expected}"));
        if found <= hash_column || has_run && found < expected {
            return miscounted();
        }
        let (mut fields, mut cells) = (Fields::new(reader), self.cells.iter());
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
        fields.into_record(reader).map(Some)
    }

    fn commented_out(&self) -> u64 {
        self.text.commented_out()
    }

    fn place(&self) -> Place {
        Place::Line(self.first_line.unwrap_or(self.text.lines_read()).max(1))
    }
}
