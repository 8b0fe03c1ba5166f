//! The entries of a list in CSV.

use super::entries::{Entry, lines};
use crate::Fault;

const DELIMITERS: [char; 3] = [',', ';', '\t'];

/// Headings that mark the column of entries, without spaces, in order of preference.
const HEADINGS: [&str; 14] = [
    "ip",
    "ipaddress",
    "cidr",
    "address",
    "network",
    "asn",
    "hostname",
    "host",
    "domain",
    "domainname",
    "fqdn",
    "value",
    "item",
    "name",
];

/// Reads the column whose heading is known, or else the first. Other columns are ignored.
pub(super) fn entries(text: &str) -> Result<Vec<Entry<'_>>, Fault> {
    let (top, delimiter) = layout(text);
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).comment(Some(b'#')).delimiter(delimiter);
    let (mut reader, mut row) =
        (builder.from_reader(&text.as_bytes()[top..]), csv::StringRecord::new());
    let (mut entries, mut column) = (Vec::new(), None);
    while reader.read_record(&mut row).map_err(|error| Fault::new(&(0..0), error.to_string()))? {
        // The position is that of the blank lines and comments before the row, if it has any.
        let from = top + row.position().map_or(0, |position| position.byte() as usize);
        let start = from + lines(&text[from..]).next().map_or(0, |(_, start)| start);
        if column.is_none()
            && entries.is_empty()
            && let Some(found) = self::column(row.iter())
        {
            column = Some(found);
            continue;
        }
        let [entry, next] = [column.unwrap_or(0), 1].map(|at| {
            let cell = row.get(at).unwrap_or_default().trim();
            let span = start..start + cell.len();
            Entry { text: cell.to_owned().into(), is_quoted: false, span }
        });
        if column.is_none() && next.looks_like_address() && entry.looks_like_address() {
            let fault = Fault::new(&entry.span, "this row has two addresses");
            return Err(fault.help("write a range in one cell, as `first..last`"));
        }
        entries.extend((!entry.text.is_empty()).then_some(entry));
    }
    // An unknown heading is recognised as a word above a column of addresses or numbers.
    if let (None, [first, rest @ ..]) = (column, &entries[..])
        && !first.text.contains(|c: char| c.is_ascii_digit() || c == ':')
        && 2 * rest.iter().take(100).filter(|it| is_typed(&it.text)).count() > rest.len().min(100)
    {
        entries.remove(0);
    }
    Ok(entries)
}

/// Returns the first delimiter that occurs in `row`.
fn delimiter(row: &str) -> u8 {
    row.bytes().find(|byte| DELIMITERS.contains(&char::from(*byte))).unwrap_or(b',')
}

/// Where the table starts, and its delimiter. Spreadsheets put `sep=;` or a caption above it.
fn layout(text: &str) -> (usize, u8) {
    const MAX_CAPTIONS: usize = 5;
    let (first, start) = lines(text).next().unwrap_or_default();
    if let [b's', b'e', b'p', b'=', stated] = first.trim_matches('"').as_bytes() {
        return (start + first.len(), *stated);
    }
    let is_caption = |row: &str| match row.trim_end_matches(DELIMITERS) {
        cell if cell.starts_with('"') => cell.ends_with('"') && cell.matches('"').count() == 2,
        cell => !cell.contains(DELIMITERS) && !is_typed(cell),
    };
    let has_headings = |row: &str| column(row.split(DELIMITERS).map(|it| it.trim_matches('"')));
    match lines(text).take(MAX_CAPTIONS + 1).find(|(row, _)| !is_caption(row)) {
        // A caption has several words. A single word above the headings may be an entry.
        Some((row, start)) if first.contains(' ') && has_headings(row).is_some() => {
            (start, delimiter(row))
        }
        _ => (0, delimiter(first)),
    }
}

/// Returns the column of the entries, if `cells` are headings.
fn column<'c>(cells: impl Iterator<Item = &'c str> + Clone) -> Option<usize> {
    let joined = |cell: &str| cell.trim().replace([' ', '_', '-'], "");
    let titled = |title: &&str| cells.clone().position(|it| joined(it).eq_ignore_ascii_case(title));
    let has_address =
        || cells.clone().any(|cell| Entry::unplaced(cell.trim()).looks_like_address());
    HEADINGS.iter().find_map(titled).filter(|_| !has_address())
}

fn is_typed(cell: &str) -> bool {
    let entry = Entry::unplaced(cell);
    entry.looks_like_address() || entry.int().is_some()
}
