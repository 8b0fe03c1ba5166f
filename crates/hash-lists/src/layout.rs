//! Which column of a table holds what.

use std::collections::HashSet;

use tamis_hash::Kind;

use crate::{
    cells::Cells,
    error::{Result, invalid},
    fields::Role,
    spelling::{is_number, kind_of},
    tools::is_pdq_tool_line,
};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// How many cells a hash takes up when each of its values has its own.
pub(crate) const RUN: usize = Kind::L2.width();

pub(crate) struct Layout {
    pub delimiter: u8,
    /// A run of values counts as one column.
    pub columns: Vec<(Role, String)>,
    pub header: Option<String>,
    /// Whether the first hash column is always a run of values.
    pub has_run: bool,
}

/// The delimiter that parts a hash from the rest of `line`.
pub(crate) fn row_delimiter(line: &str) -> Option<u8> {
    let parts_a_hash = |&delimiter: &u8| {
        let cells = Cells::of(line, delimiter);
        let has_run = delimiter != b' ' && run_start(&cells).is_some();
        cells.len() > 1 && (has_run || cells.iter().any(|cell| kind_of(cell).is_some()))
    };
    let used = DELIMITERS.into_iter().chain([b' ']).filter(|byte| line.as_bytes().contains(byte));
    used.into_iter().find(parts_a_hash)
}

/// Where 144 numbers in a row start. One more before them is an id.
fn run_start(cells: &[String]) -> Option<usize> {
    let mut start = 0;
    for run in cells.split(|cell| !is_number(cell)) {
        match (start, run.len()) {
            (_, RUN) => return Some(start),
            (0, length) if length == RUN + 1 => return Some(1),
            (_, length) => start += length + 1,
        }
    }
    None
}

/// Where the names of 144 columns of values start, such as `h0` to `h143`.
fn numbered_names(names: &[String]) -> Option<usize> {
    let is_numbered =
        |name: &String| name.ends_with(|c: char| c.is_ascii_digit()) && !is_number(name);
    let runs = names.windows(RUN).enumerate().filter(|(_, run)| run.iter().all(is_numbered));
    runs.map(|(start, _)| start).next_back()
}

impl Layout {
    /// The first column that holds hashes.
    pub fn hash_column(&self) -> usize {
        self.columns.iter().position(|(role, _)| matches!(role, Role::Hash(_))).unwrap_or(0)
    }

    /// Finds the line that names a hash column, and says how many lines come before it.
    pub fn from_known_header(lines: &[&str]) -> Option<(usize, Self)> {
        let readings = lines.iter().take(32).enumerate().flat_map(|(at, line)| {
            DELIMITERS.into_iter().rev().map(move |delimiter| (at, Self::named(line, delimiter)))
        });
        // A title can mention PDQ too, so the line with the most known names is the header.
        readings
            .filter(|(_, layout)| {
                layout.columns.iter().any(|(role, _)| matches!(role, Role::Hash(_)))
            })
            .max_by_key(|(_, Self { columns, .. })| {
                let known = columns.iter().filter(|(role, _)| *role != Role::Label).count();
                (known, columns.iter().filter(|(_, name)| !name.is_empty()).count())
            })
    }

    fn named(header: &str, delimiter: u8) -> Self {
        let mut names = Cells::of(header, delimiter);
        let run = numbered_names(&names);
        if let Some(start) = run {
            names.splice(start..start + RUN, ["l2-144".into()]);
        }
        let columns = names.into_iter().map(|name| (Role::of(&name), name)).collect();
        Self { delimiter, columns, header: Some(header.into()), has_run: run.is_some() }
    }

    /// Fails if the columns of values do not count up, as when a program sorted `h10` before `h2`.
    pub fn refuse_unordered_values(&self) -> Result<()> {
        let names = Cells::of(self.header.as_deref().unwrap_or_default(), self.delimiter);
        let run = numbered_names(&names).map_or(&[][..], |start| &names[start..start + RUN]);
        let number =
            |name: &String| name.rsplit(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok();
        let cause = "the 144 columns of values are out of order";
        if run.is_sorted_by_key(number) { Ok(()) } else { invalid(cause) }
    }

    /// Finds the columns from what the rows hold. The line `above` them is their header if it has
    /// as many cells.
    pub fn from_rows(above: Option<&str>, rows: &[&str], delimiter: u8) -> Result<Self> {
        let mut rows: Vec<_> = rows.iter().take(256).map(|row| Cells::of(row, delimiter)).collect();
        let run = run_start(&rows[0]);
        if let Some(start) = run {
            for row in rows.iter_mut().filter(|row| row.len() >= start + RUN) {
                row.drain(start + 1..start + RUN);
            }
        }
        let kind_in = |(at, cell): (usize, &String)| {
            if run == Some(at) { Some(Kind::L2) } else { kind_of(cell) }
        };
        let kinds: Vec<_> = rows[0].iter().enumerate().map(kind_in).collect();
        let names_hashes = |layout: &Self| {
            let mut columns = layout.columns.iter().zip(&kinds);
            layout.columns.len() == kinds.len()
                && columns.all(|((_, name), kind)| kind.is_none() || (1..40).contains(&name.len()))
                && layout.columns.iter().filter(|(_, name)| !name.is_empty()).count() > 1
        };
        let mut layout = above
            .map(|line| Self::named(line, delimiter))
            .filter(names_hashes)
            .unwrap_or_else(|| {
                let mut columns = vec![(Role::Tags, String::new()); kinds.len()];
                if kinds == [Some(Kind::Pdq), None, None]
                    && is_pdq_tool_line(&rows[0].join(","))
                    && is_number(&rows[0][1])
                {
                    // A PDQ tool's lines, saved again by a spreadsheet.
                    (columns[1].0, columns[2].0) = (Role::Quality, Role::Name);
                } else if let Some(at) = id_column(&rows, &kinds) {
                    columns[at].0 = Role::Id;
                }
                Self { delimiter, columns, header: None, has_run: false }
            });
        layout.has_run = run.is_some();
        let mut found = Vec::new();
        for ((role, _), kind) in layout.columns.iter_mut().zip(kinds) {
            if kind.is_some() && *role != Role::Digest {
                *role = Role::Hash(kind);
                found.push(kind);
            }
        }
        match found[..] {
            [] => only_digests(),
            [_] => {
                // A lone column is not marked with a kind, so a hash of another is an error.
                let at = layout.hash_column();
                layout.columns[at].0 = Role::Hash(None);
                Ok(layout)
            }
            [first, second] if first != second => Ok(layout),
            _ => invalid(
                "several columns could be the hash; add a header that names one pdq or photodna",
            ),
        }
    }
}

pub(crate) fn only_digests<T>() -> Result<T> {
    invalid("the header names cryptographic digests, and no column of perceptual hashes")
}

/// The first column whose cells all differ. A label must not be taken for the id, since entries
/// with the same id replace each other.
fn id_column(rows: &[Vec<String>], kinds: &[Option<Kind>]) -> Option<usize> {
    let cells =
        |at: usize| rows.iter().filter_map(move |row| row.get(at)).filter(|cell| !cell.is_empty());
    let distinct = |at| cells(at).collect::<HashSet<_>>().len();
    let is_word = |cell: &String| !cell.contains(|c: char| c.is_ascii_digit() || c == '.');
    // Past the first column, plain words are labels even if they all differ.
    let mut candidates = (0..kinds.len()).filter(|&at| {
        kinds[at].is_none() && 2 * distinct(at) > rows.len() && (at == 0 || !cells(at).all(is_word))
    });
    // Failing that, the first column is an id even if a few are repeated.
    (candidates.clone().find(|&at| distinct(at) == cells(at).count()))
        .or(candidates.next().filter(|&at| at == 0))
}
