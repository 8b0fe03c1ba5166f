//! Files of ids, one a line.

use std::io::Read;

use crate::{
    ListError, ListOptions,
    error::{Fault, Place, fatal},
    limits::HOW_TO_RAISE,
    text::Text,
};

/// Reads ids in any encoding, and with any line ends, that a list may have.
pub fn read_ids(name: &str, source: impl Read + Send) -> Result<Vec<String>, ListError> {
    let mut text = Text::decoded(source, ListOptions::DEFAULT_MAX_RECORD_BYTES);
    ids_in(&mut text)
        .map_err(|fault| ListError::new(name, Some(Place::Line(text.lines_read().max(1))), fault))
}

fn ids_in(text: &mut Text) -> Result<Vec<String>, Fault> {
    let mut ids = Vec::new();
    while let Some(line) = text.line().map_err(without_advice)? {
        if line.contains(['\0', char::REPLACEMENT_CHARACTER]) {
            return fatal("ids must be UTF-8, or UTF-16 with a byte-order mark");
        }
        let id = line.trim();
        if id.starts_with(['“', '„']) {
            return fatal("replace the curly quotes by plain ones: \"");
        }
        // As a spreadsheet saves one column.
        let quoted = id.strip_prefix('"').and_then(|id| id.strip_suffix('"'));
        let id = quoted.map_or_else(|| id.into(), |id| id.replace("\"\"", "\""));
        ids.extend((!id.is_empty()).then_some(id));
    }
    Ok(ids)
}

/// No option raises the limit on an id.
fn without_advice(fault: Fault) -> Fault {
    match fault {
        Fault::Fatal(cause) => Fault::Fatal(cause.replace(HOW_TO_RAISE, "")),
        other => other,
    }
}
