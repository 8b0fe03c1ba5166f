//! Internal to tamis: Wireshark-syntax rules, their files, and the driver for their actions.

#![forbid(unsafe_code)]

pub mod canonical;
mod check;
pub mod document;
mod environment;
pub mod expr;
mod fault;
mod fields;
pub mod functions;
mod interpret;
mod lint;
mod lists;
mod lower;
mod planned;
mod precheck;
mod program;
pub mod rules;
mod scheme;
mod scheme_file;
pub mod syntax;
pub mod term;

pub use environment::Environment;
pub use expr::Scratch;
pub use fault::{Fault, Span};
pub use fields::{Derivation, FieldOptions, FieldSource};
pub use functions::HostFunction;
pub use interpret::Interpreter;
pub use lists::{NamedList, is_list_name, members_of, read_list, read_lists};
pub use planned::Planned;
pub use program::{Entry, EntryId, Linked, NodeReaders, Program, Side, State};
pub use scheme::{Scheme, SchemeError};
pub use scheme_file::read_scheme;
