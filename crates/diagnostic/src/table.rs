//! Tables for a terminal.

/// Aligns the first column left and the others right, and leaves out those with only a heading.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        let lengths = || rows.iter().map(|row| row[column].chars().count());
        lengths().skip(1).any(|length| length > 0).then(|| lengths().max()).flatten()
    };
    let widths: Vec<Option<usize>> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).filter_map(|(cell, width)| Some((cell, (*width)?)));
        let cells = cells.enumerate().map(|(column, (cell, width))| match column {
            0 => format!("{cell:<width$}"),
            _ => format!("  {cell:>width$}"),
        });
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}
