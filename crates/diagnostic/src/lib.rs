//! Internal to tamis: errors that point into a rule file.

#![forbid(unsafe_code)]

mod diagnostic;
mod plain;
mod source;
mod suggest;

pub use diagnostic::Diagnostic;
pub use plain::Plain;
pub use source::Source;
pub use suggest::nearest;
