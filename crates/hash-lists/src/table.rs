//! Tables: CSV, and the same with other delimiters.

use crate::{
    cells::Cells,
    error::{ParseError, Spoils, bad_list, bad_record},
    fields::{Fields, Role},
    layout::{Layout, RUN},
    parser::Next,
    spelling::{HashReader, holds_hash},
    text::Text,
};

/// Reads the next row into `row`, and makes a record of it.
pub(crate) fn read_row(
    text: &mut Text,
    reader: &mut HashReader,
    layout: &Layout,
    row: &mut Cells,
) -> Next {
    row.clear();
    let mut is_whole = loop {
        let Some(line) = text.content_line()? else { return Ok(None) };
        // Files joined end to end repeat their header.
        if layout.header.as_deref() != Some(line.trim_matches(' ')) {
            break row.feed(&line);
        }
    };
    while !is_whole {
        // A hash inside a quoted cell means that a stray quote is swallowing the rows after it.
        match text.line()?.filter(|line| !line.split('"').next().is_some_and(holds_hash)) {
            Some(line) => is_whole = row.feed(&line),
            None => return bad_list("a quote is not closed"),
        }
        if row.size() > reader.max_record_bytes {
            return Err(ParseError::too_long(Spoils::List, "the row", reader.max_record_bytes));
        }
    }
    let Layout { columns, has_run, .. } = layout;
    let (hash_column, found) = (layout.hash_column(), row.count);
    let has_run = *has_run || found + 1 >= columns.len() + RUN;
    let expected = columns.len() + if has_run { RUN - 1 } else { 0 };
    let miscounted = || bad_record(format!("{found} fields, expected {expected}"));
    if found <= hash_column || has_run && found < expected {
        return miscounted();
    }
    let (mut fields, mut cells) = (Fields::new(reader), row.iter());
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
        if layout.header.is_some() || has_run || holds_hash(extra) {
            return miscounted();
        }
        fields.set(Role::Tags, "", extra);
    }
    fields.into_record(reader).map(Some)
}
