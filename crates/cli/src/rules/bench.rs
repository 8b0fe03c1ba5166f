//! `tamis bench`: what loading rules and judging requests cost.

use std::{
    io::{self, Write},
    num::NonZeroUsize,
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use anyhow::ensure;
use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;
use tamis::analysis::{Bench, Comparison, Measurement};
use tamis_diagnostic::table;

use super::{
    load::{RuleArguments, read},
    report::Report,
    traffic::TrafficArguments,
};
use crate::{
    Status,
    terminal::{Plain, counted, json_line, note},
};

#[derive(clap::Args)]
#[command(override_usage = "tamis bench [OPTIONS] RULES [TRAFFIC...]")]
pub struct Arguments {
    /// The rules, unless --rules or -e gives them; then traffic [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Print a JSON line for each stage
    #[arg(long)]
    json: bool,

    /// Rounds to measure in each stage [default: up to 7, until three seconds have passed]
    #[arg(long, value_name = "N", value_parser = crate::numbers::positive)]
    rounds: Option<NonZeroUsize>,

    /// Rounds to run first, unmeasured
    #[arg(long, value_name = "N", default_value_t = 1)]
    warm_up: usize,

    /// Use only the first N requests; they are all held in memory
    #[arg(long, value_name = "N", default_value = "100000", value_parser = crate::numbers::positive)]
    max_requests: NonZeroUsize,

    /// Drop each rule whose condition repeats an earlier one
    #[arg(long)]
    dedupe: bool,

    /// Keep only N of the rules, chosen by --seed
    #[arg(long, value_name = "N")]
    sample: Option<usize>,

    /// Chooses the sample
    #[arg(long, value_name = "N", default_value_t = 0, requires = "sample")]
    seed: u64,

    /// Measure the rules that use each operator apart
    #[arg(long)]
    by_operator: bool,

    /// Compare with the --json output of an earlier run, and exit with status 1 on a regression
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// How much a figure may grow over the baseline
    #[arg(long, value_name = "PERCENT", default_value_t = 10, requires = "baseline")]
    tolerance: u32,

    #[command(flatten)]
    rules: RuleArguments,

    #[command(flatten)]
    traffic: TrafficArguments,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    measurement: &'a Measurement,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    baseline: &'a [Comparison],
}

impl Arguments {
    pub fn run(mut self) -> anyhow::Result<Status> {
        let baseline = self.baseline.as_deref().map(read_baseline).transpose()?;
        let sources = self.rules.take_sources(&mut self.files)?;
        let mut bench = Bench::new(&sources.compiler);
        (bench.warm_up, bench.rounds) = (self.warm_up, self.rounds);
        (bench.dedupe, bench.by_operator) = (self.dedupe, self.by_operator);
        bench.sample = self.sample.map(|size| (size, self.seed));
        // Before the traffic is read, so that the peak memory of these stages is that of the rules.
        let loaded = bench.load(&sources.files)?;

        let mut records = Vec::new();
        let replay = self.traffic.open(self.files, loaded.rules().scheme())?;
        replay.for_rules(loaded.rules()).for_each(|record| {
            if records.len() == self.max_requests.get() {
                let requests = counted(records.len(), "request", "requests");
                note(format_args!("note: using the first {requests}; --max-requests changes that"));
                return ControlFlow::Break(());
            }
            // A copy has no spare capacity, and lies next to the one before.
            records.push(record.clone());
            ControlFlow::Continue(())
        })?;

        // Reading left gaps between the records. Fresh copies lie one after another.
        let measurements = loaded.execute(records.clone());
        let tolerance = f64::from(self.tolerance) / 100.0;
        let compare = |it: &Measurement| it.compare(baseline.as_deref().unwrap_or(&[]), tolerance);
        let comparisons: Vec<Vec<Comparison>> = measurements.iter().map(compare).collect();
        let lines = measurements.iter().zip(&comparisons);
        let lines: Vec<Line> =
            lines.map(|(measurement, baseline)| Line { measurement, baseline }).collect();
        let mut out = Report;
        if self.json {
            lines.iter().try_for_each(|line| json_line(&mut out, line))?;
        } else {
            print_table(&mut out, &measurements)?;
            print_comparisons(&mut out, &lines)?;
        }
        baseline.map_or(Ok(Status::Done), |_| conclude(&comparisons.concat()))
    }
}

fn conclude(comparisons: &[Comparison]) -> anyhow::Result<Status> {
    ensure!(!comparisons.is_empty(), "the baseline has no stage in common with this run");
    let regressions = comparisons.iter().filter(|it| it.regressed).count();
    note(counted(regressions, "regression", "regressions"));
    Ok(if regressions > 0 { Status::CheckFailed } else { Status::Done })
}

fn read_baseline(path: &Path) -> anyhow::Result<Vec<Measurement>> {
    let (name, bytes) = read(path)?;
    Ok(Measurement::parse_all(&name, bytes)?)
}

fn title(measurement: &Measurement) -> String {
    match &measurement.group {
        Some(group) => format!("{} {}", measurement.stage, Plain(group)),
        None => measurement.stage.clone(),
    }
}

/// With three or four digits.
fn time(nanoseconds: f64) -> String {
    let units = [("s", 1e9), ("ms", 1e6), ("µs", 1e3)];
    let (unit, size) = units.into_iter().find(|it| nanoseconds >= it.1).unwrap_or(("ns", 1.0));
    let digits = if nanoseconds / size < 10.0 { 2 } else { 1 };
    format!("{:.digits$} {unit}", nanoseconds / size)
}

fn print_table(out: &mut impl Write, measurements: &[Measurement]) -> io::Result<()> {
    let count = |count: u64| HumanCount(count).to_string();
    let heading = ["stage", "rules", "items", "each", "total", "spread", "rounds", "peak memory"]
        .into_iter()
        .chain(["instructions", "cycles", "matches"]);
    let mut rows: Vec<Vec<String>> = vec![heading.map(String::from).collect()];
    rows.extend(measurements.iter().map(|it| {
        let known = [
            title(it),
            count(it.rules as u64),
            count(it.items),
            time(it.ns_per_item),
            time(it.ns_per_item * it.items as f64),
            format!("{:.1}%", it.spread() * 100.0),
            it.rounds.to_string(),
        ];
        let optional = [
            it.max_rss_bytes.map(|bytes| HumanBytes(bytes).to_string()),
            it.instructions_per_item.map(|each| count(each as u64)),
            it.cycles_per_item.map(|each| count(each as u64)),
            it.matches.map(count),
        ];
        known.into_iter().chain(optional.map(Option::unwrap_or_default)).collect()
    }));
    write!(out, "{}", table(&rows))
}

fn print_comparisons(out: &mut impl Write, lines: &[Line]) -> io::Result<()> {
    let mut rows =
        vec![["stage", "figure", "baseline", "now", "change", ""].map(String::from).to_vec()];
    for line in lines {
        rows.extend(line.baseline.iter().map(|it| {
            let (figure, show): (&str, fn(f64) -> String) = match it.figure {
                "ns_per_item" => ("time", time),
                "max_rss_bytes" => ("memory", |bytes| HumanBytes(bytes as u64).to_string()),
                _ => ("instructions", |count| HumanCount(count as u64).to_string()),
            };
            let change = format!("{:+.1}%", (it.after / it.before - 1.0) * 100.0);
            let flag = if it.regressed { "REGRESSION" } else { "" };
            let stage = title(line.measurement);
            vec![stage, figure.into(), show(it.before), show(it.after), change, flag.into()]
        }));
    }
    if rows.len() > 1 {
        writeln!(out)?;
        write!(out, "{}", table(&rows))?;
    }
    Ok(())
}
