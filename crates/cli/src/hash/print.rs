//! Decisions as a table, JSON Lines or CSV.

use std::{
    borrow::Cow,
    io::{self, BufWriter, StdoutLock, Write},
};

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

const CSV_HEADER: [&str; 12] = [
    "query",
    "outcome",
    "list",
    "id",
    "distance",
    "distance_squared",
    "labels",
    "orientation",
    "quality",
    "allowed_by",
    "note",
    "source",
];

/// The `source` that is reported for pictures, which are named by their own paths.
pub const IMAGES: &str = "images";

/// A column grows to fit its widest cell so far, up to this.
const MAX_WIDTH: usize = 60;

pub struct Printer {
    out: BufWriter<StdoutLock<'static>>,
    style: Style,
    pub verdict_only: bool,
    pub names_lists: bool,
    pub names_sources: bool,
    has_header: bool,
    widths: [usize; 4],
}

#[derive(Serialize)]
struct Verdict<'a> {
    query: &'a str,
    outcome: &'a str,
}

#[derive(Serialize)]
struct Sourced<'a, T> {
    #[serde(flatten)]
    line: T,
    source: &'a str,
}

/// A line of the table or of CSV: one hit, or a query that has none.
struct Row<'a> {
    decision: &'a Decision<'a>,
    outcome: Outcome,
    hit: Option<&'a ListHit<'a>>,
}

impl Printer {
    pub fn new(style: Style) -> Self {
        Self {
            out: BufWriter::with_capacity(64 << 10, io::stdout().lock()),
            style,
            verdict_only: false,
            names_lists: false,
            names_sources: false,
            has_header: false,
            widths: [0; 4],
        }
    }

    /// Prints and flushes one batch.
    pub fn print(&mut self, source: &str, decisions: &[Decision]) -> anyhow::Result<()> {
        if self.style.json {
            decisions.iter().try_for_each(|decision| self.print_json(source, decision))?;
        } else if self.style.csv {
            self.print_csv(source, decisions)?;
        } else if !decisions.is_empty() {
            self.print_table(source, decisions)?;
        }
        Ok(self.out.flush()?)
    }

    fn print_json(&mut self, source: &str, decision: &Decision) -> io::Result<()> {
        if self.verdict_only {
            self.write_json(source, verdict(decision))
        } else {
            self.write_json(source, decision)
        }
    }

    fn write_json(&mut self, source: &str, line: impl Serialize) -> io::Result<()> {
        if self.names_sources {
            json_line(&mut self.out, &Sourced { line, source })
        } else {
            json_line(&mut self.out, &line)
        }
    }

    fn print_csv(&mut self, source: &str, decisions: &[Decision]) -> io::Result<()> {
        if !std::mem::replace(&mut self.has_header, true) {
            write_csv_row(
                &mut self.out,
                CSV_HEADER.into_iter().take(if self.verdict_only { 2 } else { usize::MAX }),
            )?;
        }
        if self.verdict_only {
            let mut verdicts = decisions.iter().map(verdict);
            return verdicts.try_for_each(|Verdict { query, outcome }| {
                write_csv_row(&mut self.out, [query, outcome])
            });
        }
        for row in decisions.iter().flat_map(rows) {
            let query = row.decision.query();
            let is_euclidean = |hit: &&ListHit| hit.list().kind() == Some(Kind::L2);
            let squared = row.hit.filter(is_euclidean).map(|hit| hit.hit().measure().to_string());
            let cells = [
                query.name(),
                row.outcome.name(),
                row.hit.map_or("", |hit| hit.list().name()),
                &row.id(),
                &row.distance(),
                &squared.unwrap_or_default(),
                &row.labels().join("; "),
                row.orientation().unwrap_or_default(),
                &query.quality().map(|quality| quality.to_string()).unwrap_or_default(),
                &row.allowed_by().unwrap_or_default(),
                &row.remark().unwrap_or_default(),
                source,
            ];
            write_csv_row(&mut self.out, cells)?;
        }
        Ok(())
    }

    fn print_table(&mut self, source: &str, decisions: &[Decision]) -> io::Result<()> {
        let header = ["QUERY", "OUTCOME", "DISTANCE", "ID", "DETAILS"].map(String::from);
        let mut lines =
            Vec::from_iter((!std::mem::replace(&mut self.has_header, true)).then_some(header));
        if self.verdict_only {
            lines.iter_mut().for_each(|header| header[2..].fill(String::new()));
            let cells = |Verdict { query, outcome }| [query, outcome, "", "", ""].map(String::from);
            lines.extend(decisions.iter().map(verdict).map(cells));
        } else {
            lines.extend(decisions.iter().flat_map(rows).map(|row| self.table_cells(source, &row)));
        }
        for (column, width) in self.widths.iter_mut().enumerate() {
            *width = lines
                .iter()
                .map(|line| line[column].chars().count().min(MAX_WIDTH))
                .fold(*width, usize::max);
        }
        let [a, b, c, d] = self.widths;
        for line in &lines {
            let [query, outcome, distance, id, details] = line.each_ref().map(|cell| Plain(cell));
            let line = format!("{query:a$}  {outcome:b$}  {distance:>c$}  {id:d$}  {details}");
            writeln!(self.out, "{}", line.trim_end())?;
        }
        Ok(())
    }

    fn table_cells(&self, source: &str, row: &Row) -> [String; 5] {
        let query = row.decision.query();
        let is_listed = self.names_sources && source != IMAGES;
        let name =
            if is_listed { format!("{source}:{}", query.name()) } else { query.name().into() };
        let mut details = Vec::from_iter(
            row.hit.filter(|_| self.names_lists).map(|hit| format!("in {}", hit.list().name())),
        );
        details.extend(row.labels().into_iter().map(String::from));
        details.extend(row.orientation().map(String::from));
        details.extend(row.allowed_by().map(|entry| format!("allowed by {entry}")));
        details.extend(
            query
                .quality()
                .filter(|_| row.outcome == Outcome::LowQuality)
                .map(|quality| format!("quality {quality}")),
        );
        details.extend(row.remark());
        [name, row.outcome.name().into(), row.distance(), row.id().into(), details.join(", ")]
    }
}

/// What an uploader may be told. It does not reveal that a hit was suppressed.
fn verdict<'a>(decision: &'a Decision) -> Verdict<'a> {
    let outcome = match decision.outcome() {
        Outcome::Suppressed => Outcome::NoMatch,
        outcome => outcome,
    };
    Verdict { query: decision.query().name(), outcome: outcome.name() }
}

fn rows<'a>(decision: &'a Decision<'a>) -> impl Iterator<Item = Row<'a>> {
    let of = move |outcome| move |hit| Row { decision, outcome, hit: Some(hit) };
    let (matches, suppressed) = (decision.matches(), decision.suppressed());
    let alone = (matches.is_empty() && suppressed.is_empty()).then(|| Row {
        decision,
        outcome: decision.outcome(),
        hit: None,
    });
    matches
        .iter()
        .map(of(Outcome::Match))
        .chain(suppressed.iter().map(of(Outcome::Suppressed)))
        .chain(alone)
}

impl<'a> Row<'a> {
    fn id(&self) -> Cow<'a, str> {
        self.hit.map(|hit| hit.hit().id()).unwrap_or_default()
    }

    fn distance(&self) -> String {
        let decimals = |hit: &ListHit| if hit.list().kind() == Some(Kind::Pdq) { 0 } else { 3 };
        self.hit
            .map(|hit| format!("{:.*}", decimals(hit), hit.hit().distance()))
            .unwrap_or_default()
    }

    fn labels(&self) -> Vec<&'a str> {
        self.hit.iter().flat_map(|hit| hit.hit().entry().labels()).collect()
    }

    fn orientation(&self) -> Option<&'static str> {
        Some(self.hit?.orientation()?.name())
    }

    fn allowed_by(&self) -> Option<String> {
        let entries = self
            .decision
            .allowed_by()
            .iter()
            .map(|hit| format!("{} in {}", hit.hit().id(), hit.list().name()));
        (self.outcome == Outcome::Suppressed).then(|| entries.collect::<Vec<_>>().join("; "))
    }

    fn remark(&self) -> Option<String> {
        let query = self.decision.query();
        query
            .error()
            .map(ToString::to_string)
            .or_else(|| query.is_constant().then(|| "constant hash".into()))
    }
}
