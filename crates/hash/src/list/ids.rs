//! Files of ids, one a line.

use std::io::Read;

use super::{
    ListError, ListOptions,
    error::{Fault, Place, fatal},
    text::Text,
};

/// Reads ids in any encoding, and with any line ends, that a list may have.
#[doc(hidden)]
pub fn read_ids(name: &str, source: impl Read + Send) -> Result<Vec<String>, ListError> {
    let mut text = Text::decoded(source, ListOptions::DEFAULT_MAX_RECORD_BYTES);
    ids_in(&mut text)
        .map_err(|fault| ListError::new(name, Some(Place::Line(text.lines_read().max(1))), fault))
}

fn ids_in(text: &mut Text) -> Result<Vec<String>, Fault> {
    let mut ids = Vec::new();
    while let Some(line) = text.line()? {
        if line.contains(['\0', char::REPLACEMENT_CHARACTER]) {
            return fatal("ids must be UTF-8, or UTF-16 with a byte-order mark");
        }
        ids.extend(Some(line.trim()).filter(|id| !id.is_empty()).map(String::from));
    }
    Ok(ids)
}
