//! Tables: CSV, and the same with other delimiters.

use crate::{
    ListError,
    cells::Cells,
    error::{Result, invalid},
    fields::{Fields, Role},
    layout::{Layout, RUN},
    record::{Record, Sink},
    spelling::{HashReader, holds_hash},
    text::Text,
};

pub(crate) fn read_table(text: &mut Text, layout: &Layout, sink: &mut Sink) -> Result<()> {
    let (mut row, limit) = (Cells::new(layout.delimiter), sink.hashes.max_record_bytes);
    while let Some(line) = text.content_line()? {
        // Files joined end to end repeat their header.
        if layout.header.as_deref() == Some(line.trim_matches(' ')) {
            continue;
        }
        row.clear();
        let mut is_whole = row.feed(&line);
        while !is_whole {
            // A hash inside a quoted cell means that a stray quote is swallowing the rows after it.
            match text.line()?.filter(|line| !line.split('"').next().is_some_and(holds_hash)) {
                Some(line) => is_whole = row.feed(&line),
                None => return invalid("a quote is not closed"),
            }
            if row.size() > limit {
                return Err(ListError::too_long("the row", limit));
            }
        }
        let record = record_of(&row, layout, &mut sink.hashes);
        sink.take(text.place(), record)?;
    }
    Ok(())
}

fn record_of(row: &Cells, layout: &Layout, reader: &mut HashReader) -> Result<Record> {
    let Layout { columns, has_run, .. } = layout;
    let (hash_column, found) = (layout.hash_column(), row.count);
    let has_run = *has_run || found + 1 >= columns.len() + RUN;
    let expected = columns.len() + if has_run { RUN - 1 } else { 0 };
    let miscounted = || invalid(format!("{found} fields, expected {expected}"));
    if found <= hash_column || has_run && found < expected {
        return miscounted();
    }
    let (mut fields, mut cells) = (Fields::new(reader), row.iter());
    for (at, (role, name)) in columns.iter().enumerate() {
        if has_run && at == hash_column {
            let values = Vec::from_iter(cells.by_ref().take(RUN)).join(",");
            fields.set(*role, "", values.trim_end_matches(','));
        } else {
            fields.set(*role, name, cells.next().unwrap_or_default());
        }
    }
    for extra in cells.filter(|cell| !cell.is_empty()) {
        if layout.header.is_some() || has_run || holds_hash(extra) {
            return miscounted();
        }
        fields.set(Role::Tags, "", extra);
    }
    fields.into_record(reader)
}
