//! Internal to tamis: compares its SecLang verdicts with libmodsecurity's.
//!
//! `scripts/test-differential` builds both and runs this.

#![forbid(unsafe_code)]

mod compare;
mod engines;
mod generate;
mod known;
mod request;
mod rules;
mod suites;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use fastrand::Rng;
use rayon::prelude::*;

use engines::Engines;
use request::Request;
use rules::Rule;

const LEAST_TRIGGERED_PERCENT: f64 = 90.0;
const MOST_DIFFERING_PERCENT: f64 = 0.5;

#[derive(Parser)]
enum Command {
    /// Compare the engines, and fail on any difference that is not a known one
    Compare(Compare),
    /// Write requests made to trigger the request rules in a folder, as JSON Lines
    Requests { rules: PathBuf, count: usize },
}

#[derive(clap::Args)]
struct Compare {
    #[command(flatten)]
    engines: Engines,
    /// The folder with the Core Rule Set's rules/ and entry files; without it, those suites are skipped
    #[arg(long)]
    crs: Option<PathBuf>,
    /// A file of ordinary traffic
    #[arg(long)]
    ordinary: PathBuf,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The number of requests, in percent of the usual
    #[arg(long, default_value_t = 100)]
    scale: usize,
    /// Run only these, and leave out the checks of the totals
    suites: Vec<String>,
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Compare(compare) => compare.run(),
        Command::Requests { rules, count } => {
            let rules = rules::read_folder(&rules)?;
            let requests = generate::aimed(
                rules.iter().filter(|rule| rule.phase <= 2),
                count,
                &mut Rng::with_seed(1),
            );
            engines::write_requests(&requests, std::io::stdout().lock())
        }
    }
}

impl Compare {
    fn run(&self) -> Result<()> {
        let mut suites = Vec::new();
        for suite in suites::PROBES {
            suites.push(suite(self.scale, &mut Rng::with_seed(self.seed))?);
        }
        if let Some(crs) = &self.crs {
            let ordinary = fs::read_to_string(&self.ordinary)?;
            let ordinary =
                ordinary.lines().map(serde_json::from_str).collect::<Result<Vec<Request>, _>>()?;
            suites.extend(suites::core_rule_set(
                &crs.canonicalize()?,
                &ordinary,
                self.scale,
                &mut Rng::with_seed(self.seed),
            )?);
        } else {
            println!("skipped the Core Rule Set, since no folder was given");
        }
        let is_whole = self.suites.is_empty();
        suites.retain(|suite| is_whole || self.suites.iter().any(|name| name == suite.name));
        ensure!(is_whole || suites.len() == self.suites.len(), "no suite has one of those names");

        known::witnesses::check(&self.engines)?;
        let (mut unexplained, mut requests, mut counted, mut triggered) =
            (0, 0, 0, BTreeSet::new());
        let verdicts: Vec<_> = suites
            .par_iter()
            .map(|suite| self.engines.run(suite.name, &suite.config, &suite.requests))
            .collect();
        for (suite, verdicts) in suites.iter().zip(verdicts) {
            let tally = compare::compare(suite, &verdicts?);
            println!(
                "{}: {} requests, {} unexplained, known {:?}",
                suite.name, tally.requests, tally.unexplained, tally.known
            );
            unexplained += tally.unexplained;
            if !suite.is_probe {
                (requests, counted) = (requests + tally.requests, counted + tally.counted);
                triggered.extend(tally.triggered);
            }
        }
        if let Some(suite) = suites.iter().find(|suite| is_whole && !suite.is_probe) {
            check_triggered(
                "request",
                suite.rules.iter().filter(|rule| rule.phase <= 2),
                &triggered,
            )?;
            check_triggered(
                "response",
                suite.rules.iter().filter(|rule| matches!(rule.phase, 3 | 4)),
                &triggered,
            )?;
            let percent = 100.0 * counted as f64 / requests as f64;
            println!(
                "known differences, {:?} aside: {counted} of {requests} requests ({percent:.2}%)",
                known::UNCOUNTED
            );
            ensure!(percent < MOST_DIFFERING_PERCENT, "too many requests show a known difference");
        }
        ensure!(unexplained == 0, "{unexplained} requests differ for no known reason");
        Ok(())
    }
}

fn check_triggered<'r>(
    kind: &str,
    rules: impl Iterator<Item = &'r Rule>,
    triggered: &BTreeSet<String>,
) -> Result<()> {
    let (hit, missed): (Vec<_>, Vec<_>) =
        rules.filter(|rule| rule.logs).map(|rule| &rule.id).partition(|&id| triggered.contains(id));
    let total = hit.len() + missed.len();
    let percent = 100.0 * hit.len() as f64 / total as f64;
    println!(
        "{kind} rules triggered: {} of {total} ({percent:.1}%), all but {missed:?}",
        hit.len()
    );
    ensure!(percent >= LEAST_TRIGGERED_PERCENT, "too few {kind} rules were triggered");
    Ok(())
}
