//! Internal to tamis: users' text on its way in and out, and errors that point into it.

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
pub use encoding::{to_utf8, why_not_text};
pub use json::{to_json, write_json_line};
pub use pasted::{Pasted, pasted};
pub use plain::{Plain, quoted, steers};
pub use source::Source;
pub use suggest::nearest;
pub use table::table;
pub use whole::{LARGEST_FILE, read_file, read_whole};
