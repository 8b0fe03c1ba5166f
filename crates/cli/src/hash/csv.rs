//! Rows of CSV.

use std::io::{self, Write};

/// Writes cells that stay text in a spreadsheet, even one that splits at semicolons.
pub fn write_csv_row<'a>(
    out: &mut impl Write,
    cells: impl IntoIterator<Item = &'a str>,
) -> io::Result<()> {
    let starts_formula = |text: &str| {
        text.starts_with(['\t', '\r', '\n'])
            || text.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@'])
    };
    for (at, cell) in cells.into_iter().enumerate() {
        let pieces = cell.split_inclusive([';', '\t', '\r', '\n']);
        let defused: String = pieces
            .flat_map(|piece| [if starts_formula(piece) { "'" } else { "" }, piece])
            .collect();
        let comma = if at == 0 { "" } else { "," };
        if defused.contains([',', ';', '"', '\t', '\r', '\n']) {
            write!(out, "{comma}\"{}\"", defused.replace('"', "\"\""))?;
        } else {
            write!(out, "{comma}{defused}")?;
        }
    }
    out.write_all(b"\n")
}
