//! A profile, for a terminal.

use std::fmt::{self, Formatter};

use tamis_diagnostic::Plain;

use super::{Profile, tables::Table};

pub(super) fn write(profile: &Profile, most_rows: usize, f: &mut Formatter<'_>) -> fmt::Result {
    let percentiles = profile.percentiles().map(|(name, time)| format!("{name} {time}"));
    writeln!(f, "requests  {}\nlatency   {}", profile.requests, percentiles.join(", "))?;
    writeln!(f, "memo      {} hits in {} lookups", profile.hit_ratio(), profile.memo.lookups)?;
    for table in profile.tables().iter().filter(|table| !table.rows.is_empty()) {
        write_table(table, most_rows, f)?;
    }
    if !profile.advice.is_empty() {
        writeln!(f, "\nadvice")?;
    }
    for advice in profile.advice.iter().take(most_rows) {
        writeln!(f, "{}: {}", advice.subject(), Plain(&advice.message))?;
    }
    write_rest(profile.advice.len(), most_rows, f)
}

fn write_table(table: &Table, most_rows: usize, f: &mut Formatter<'_>) -> fmt::Result {
    let headings = table.headings.iter().map(|heading| heading.to_string()).collect();
    let rows = table.rows.iter().take(most_rows).map(|row| row.cells.clone());
    let lines = Vec::from_iter(std::iter::once(headings).chain(rows));
    write!(f, "\n{}", tamis_diagnostic::table(&lines))?;
    write_rest(table.rows.len(), most_rows, f)
}

fn write_rest(rows: usize, most_rows: usize, f: &mut Formatter<'_>) -> fmt::Result {
    match rows.saturating_sub(most_rows) {
        0 => Ok(()),
        more => writeln!(f, "and {more} more"),
    }
}
