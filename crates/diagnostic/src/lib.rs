//! Internal to tamis: errors that point into a file, and escaping for terminals.

#![forbid(unsafe_code)]

mod diagnostic;
mod encoding;
mod json;
mod pasted;
mod plain;
mod source;
mod suggest;
mod table;
mod whole;

pub use diagnostic::Diagnostic;
pub use encoding::{other_file_type, to_utf8, why_not_text};
pub use json::write_json_line;
pub use pasted::{Pasted, pasted};
pub use plain::{Plain, is_terminal_control, quoted};
pub use source::Source;
pub use suggest::nearest;
pub use table::table;
pub use whole::{LARGEST_FILE, read_file, read_whole};
