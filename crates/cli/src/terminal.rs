//! Writing to what may be a terminal.

use std::{
    fmt::Display,
    io::{self, Write as _},
};

pub use tamis_diagnostic::{Plain, write_json_line as json_line};

/// Writes a line to standard error. Unlike `eprintln!`, it survives a closed pipe.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// `1 hash`, `2 hashes`.
pub fn counted(count: impl TryInto<u64>, one: &str, many: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {}", indicatif::HumanCount(count), if count == 1 { one } else { many })
}
