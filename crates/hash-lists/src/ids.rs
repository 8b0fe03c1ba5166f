//! Files of ids, one a line.

use std::io::Read;

use crate::{
    ListError, ListOptions,
    error::{Place, Result, invalid},
    text::Text,
};

/// Reads entries' ids, one a line and perhaps in double quotes. Errors cite `name`.
///
/// The text may have any encoding and line ends that a list may have. Blank lines are passed over,
/// but `#` starts no comment.
pub fn read_ids(name: &str, source: impl Read + Send) -> Result<Vec<String>> {
    let mut text = Text::decoded(source, ListOptions::DEFAULT_MAX_RECORD_BYTES);
    ids_in(&mut text).map_err(|error| {
        // No option applies to a file of ids, so only the cause is kept.
        ListError::new(error.cause).in_list(name).at(Place::Line(text.lines_read.max(1)))
    })
}

fn ids_in(text: &mut Text) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    while let Some(line) = text.line()? {
        if line.contains(['\0', char::REPLACEMENT_CHARACTER]) {
            return invalid("ids must be UTF-8, or UTF-16 with a byte-order mark");
        }
        let id = line.trim();
        if id.starts_with(['“', '„']) {
            return invalid("replace the curly quotes by plain ones: \"");
        }
        // A spreadsheet may quote the id, and then doubles each quote inside it.
        let quoted = id.strip_prefix('"').and_then(|id| id.strip_suffix('"'));
        let id = quoted.map_or_else(|| id.into(), |id| id.replace("\"\"", "\""));
        ids.extend((!id.is_empty()).then_some(id));
    }
    Ok(ids)
}
