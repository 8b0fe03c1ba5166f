//! The entries of a list in CSV.

use super::entries::{Entry, lines};
use crate::Fault;

const DELIMITERS: [char; 3] = [',', ';', '\t'];

/// What a row of titles may call the column of entries, surest first and without spaces.
const TITLES: [&str; 14] = [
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

/// The column that a title marks as the entries, or else the first. The others are comments.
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
            Entry {
                text: cell.to_owned().into(),
                is_quoted: false,
                span: start..start + cell.len(),
            }
        });
        if column.is_none() && next.looks_like_address() && entry.looks_like_address() {
            let fault = Fault::new(&entry.span, "this row has two addresses");
            return Err(fault.help("write a range in one cell, as `first..last`"));
        }
        entries.extend((!entry.text.is_empty()).then_some(entry));
    }
    // Any other title shows by being the one word above addresses or numbers.
    if let (None, [first, rest @ ..]) = (column, &entries[..])
        && !first.text.contains(|c: char| c.is_ascii_digit() || c == ':')
        && 2 * rest.iter().take(100).filter(|it| is_typed(&it.text)).count() > rest.len().min(100)
    {
        entries.remove(0);
    }
    Ok(entries)
}

/// The delimiter of a row, which is the first that it has.
fn delimiter(row: &str) -> u8 {
    row.bytes().find(|byte| DELIMITERS.contains(&char::from(*byte))).unwrap_or(b',')
}

/// Where the table starts, and its delimiter. Spreadsheets put `sep=;` or a caption above it.
fn layout(text: &str) -> (usize, u8) {
    const MOST_CAPTIONS: usize = 5;
    let (first, start) = lines(text).next().unwrap_or_default();
    if let [b's', b'e', b'p', b'=', stated] = first.trim_matches('"').as_bytes() {
        return (start + first.len(), *stated);
    }
    let is_caption = |row: &str| match row.trim_end_matches(DELIMITERS) {
        cell if cell.starts_with('"') => cell.ends_with('"') && cell.matches('"').count() == 2,
        cell => !cell.contains(DELIMITERS) && !is_typed(cell),
    };
    let has_titles = |row: &str| column(row.split(DELIMITERS).map(|it| it.trim_matches('"')));
    match lines(text).take(MOST_CAPTIONS + 1).find(|(row, _)| !is_caption(row)) {
        // A lone word above it may be an entry.
        Some((row, start)) if first.contains(' ') && has_titles(row).is_some() => {
            (start, delimiter(row))
        }
        _ => (0, delimiter(first)),
    }
}

/// The column of the entries, if `cells` are titles.
fn column<'c>(cells: impl Iterator<Item = &'c str> + Clone) -> Option<usize> {
    let joined = |cell: &str| cell.trim().replace([' ', '_', '-'], "");
    let titled = |title: &&str| cells.clone().position(|it| joined(it).eq_ignore_ascii_case(title));
    let has_address =
        || cells.clone().any(|cell| Entry::unplaced(cell.trim()).looks_like_address());
    TITLES.iter().find_map(titled).filter(|_| !has_address())
}

fn is_typed(cell: &str) -> bool {
    let entry = Entry::unplaced(cell);
    entry.looks_like_address() || entry.int().is_some()
}
