//! Decisions as a table, JSON Lines or CSV.

use std::io::{self, BufWriter, StdoutLock, Write};

use serde::Serialize;
use tamis::hash::{
    Kind,
    review::{Decision, ListHit, Outcome},
};

use super::csv::write_csv_row;
use crate::terminal::{Plain, json_line};

#[derive(clap::Args, Clone, Copy)]
pub struct Style {
    /// Print JSON Lines
    #[arg(long)]
    pub json: bool,

    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
}

const CSV_HEADER: &str = "query,outcome,list,id,distance,distance_squared,labels,orientation,quality,allowed_by,note,source";

/// The `source` that is reported for pictures, which are named by their own paths.
pub const IMAGES: &str = "images";

/// A column grows to fit its widest cell so far, up to this.
const MAX_WIDTH: usize = 60;

pub struct Printer {
    out: BufWriter<StdoutLock<'static>>,
    style: Style,
    verdict_only: bool,
    pub names_lists: bool,
    pub names_sources: bool,
    has_header: bool,
    widths: [usize; 4],
}

/// All that an uploader may be told.
#[derive(Serialize)]
struct Verdict<'a> {
    query: &'a str,
    outcome: &'a str,
}

#[derive(Serialize)]
struct Sourced<'a, T> {
    #[serde(flatten)]
    line: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a str>,
}

/// A line of the table or of CSV: one hit, or a query that has none. What does not apply is empty.
#[derive(Clone, Default)]
struct Row<'a> {
    query: &'a str,
    outcome: &'a str,
    list: &'a str,
    id: String,
    distance: String,
    squared: String,
    labels: Vec<&'a str>,
    orientation: &'a str,
    quality: String,
    allowed_by: String,
    note: &'a str,
}

impl Printer {
    pub fn new(style: Style, verdict_only: bool) -> Self {
        let out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
        let (names_lists, names_sources, has_header, widths) = Default::default();
        Self { out, style, verdict_only, names_lists, names_sources, has_header, widths }
    }

    /// Prints and flushes one batch.
    pub fn print(&mut self, source: &str, decisions: &[Decision]) -> io::Result<()> {
        let verdict_only = self.verdict_only;
        let rows = decisions.iter().flat_map(|decision| rows(decision, verdict_only));
        if self.style.json {
            let source = self.names_sources.then_some(source);
            for decision in decisions {
                match verdict_only {
                    true => json_line(&mut self.out, &Sourced { line: verdict(decision), source })?,
                    false => json_line(&mut self.out, &Sourced { line: decision, source })?,
                }
            }
        } else if self.style.csv {
            self.print_csv(source, rows)?;
        } else if !decisions.is_empty() {
            self.print_table(rows.map(|row| self.table_cells(source, row)).collect())?;
        }
        self.out.flush()
    }

    fn print_csv<'a>(
        &mut self,
        source: &str,
        rows: impl Iterator<Item = Row<'a>>,
    ) -> io::Result<()> {
        let columns = if self.verdict_only { 2 } else { usize::MAX };
        if !std::mem::replace(&mut self.has_header, true) {
            write_csv_row(&mut self.out, CSV_HEADER.split(',').take(columns))?;
        }
        for row in rows {
            let cells = [
                row.query,
                row.outcome,
                row.list,
                &row.id,
                &row.distance,
                &row.squared,
                &row.labels.join("; "),
                row.orientation,
                &row.quality,
                &row.allowed_by,
                row.note,
                source,
            ];
            write_csv_row(&mut self.out, cells.into_iter().take(columns))?;
        }
        Ok(())
    }

    fn print_table(&mut self, mut lines: Vec<[String; 5]>) -> io::Result<()> {
        if !std::mem::replace(&mut self.has_header, true) {
            lines.insert(0, ["QUERY", "OUTCOME", "DISTANCE", "ID", "DETAILS"].map(String::from));
            lines[0][if self.verdict_only { 2 } else { 5 }..].fill(String::new());
        }
        for (column, width) in self.widths.iter_mut().enumerate() {
            let cells = lines.iter().map(|line| line[column].chars().count().min(MAX_WIDTH));
            *width = cells.fold(*width, usize::max);
        }
        let [a, b, c, d] = self.widths;
        for line in &lines {
            let [query, outcome, distance, id, details] = line.each_ref().map(|cell| Plain(cell));
            let line = format!("{query:a$}  {outcome:b$}  {distance:>c$}  {id:d$}  {details}");
            writeln!(self.out, "{}", line.trim_end())?;
        }
        Ok(())
    }

    fn table_cells(&self, source: &str, row: Row) -> [String; 5] {
        let is_listed = self.names_sources && source != IMAGES && !self.verdict_only;
        let name = if is_listed { format!("{source}:{}", row.query) } else { row.query.into() };
        let list = if self.names_lists { row.list } else { "" };
        let quality = if row.outcome == Outcome::LowQuality.name() { &*row.quality } else { "" };
        let details = [("in ", list)]
            .into_iter()
            .chain(row.labels.iter().chain([&row.orientation]).map(|&text| ("", text)))
            .chain([("allowed by ", &*row.allowed_by), ("quality ", quality), ("", row.note)])
            .filter(|(_, text)| !text.is_empty())
            .map(|(before, text)| format!("{before}{text}"));
        let details = Vec::from_iter(details).join(", ");
        [name, row.outcome.into(), row.distance, row.id, details]
    }
}

/// It does not reveal that a hit was suppressed.
fn verdict<'a>(decision: &'a Decision) -> Verdict<'a> {
    let outcome = match decision.outcome() {
        Outcome::Suppressed => Outcome::NoMatch,
        outcome => outcome,
    };
    Verdict { query: decision.query().name(), outcome: outcome.name() }
}

fn rows<'a>(decision: &'a Decision, verdict_only: bool) -> Vec<Row<'a>> {
    if verdict_only {
        let Verdict { query, outcome } = verdict(decision);
        return vec![Row { query, outcome, ..Row::default() }];
    }
    let query = decision.query();
    let alone = Row {
        query: query.name(),
        outcome: decision.outcome().name(),
        quality: query.quality().map(|quality| quality.to_string()).unwrap_or_default(),
        note: query.error().unwrap_or(if query.is_constant() { "constant hash" } else { "" }),
        ..Row::default()
    };
    let row = |found: &ListHit<'a>| {
        let (hit, is_pdq) = (found.hit, found.list.kind() == Some(Kind::Pdq));
        Row {
            list: found.list.name(),
            id: hit.id().into(),
            distance: format!("{:.*}", if is_pdq { 0 } else { 3 }, hit.distance()),
            squared: if is_pdq { String::new() } else { hit.measure().to_string() },
            labels: hit.entry().labels().collect(),
            orientation: found.orientation.map_or("", |turn| turn.name()),
            ..alone.clone()
        }
    };
    let mut rows = Vec::from_iter(decision.matches().iter().map(row));
    let entries =
        decision.allowed_by().iter().map(row).map(|it| format!("{} in {}", it.id, it.list));
    let (outcome, allowed_by) = (Outcome::Suppressed.name(), Vec::from_iter(entries).join("; "));
    for hit in decision.suppressed() {
        rows.push(Row { outcome, allowed_by: allowed_by.clone(), ..row(hit) });
    }
    if rows.is_empty() { vec![alone] } else { rows }
}
