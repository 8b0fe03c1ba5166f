//! `tamis profile`: what each rule costs.

use std::{io::Write, ops::ControlFlow, path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use tamis::analysis::{Profile, Profiler};

use super::{load::RuleArguments, report::Report, traffic::TrafficArguments};
use crate::{
    Status,
    terminal::{Plain, json_line, note},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The rules, then files of requests [default: standard input]
    #[arg(value_name = "RULES|TRAFFIC")]
    files: Vec<PathBuf>,

    /// Also write the report as one page with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Exit with status 1 if the p99 or a rule takes longer than this, such as 200us or 1.5ms
    #[arg(long, value_name = "TIME", value_parser = time)]
    budget: Option<Duration>,

    /// The budget for one run of one rule [default: that of --budget]
    #[arg(long, value_name = "TIME", value_parser = time)]
    rule_budget: Option<Duration>,

    /// How many rows of each table to print
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: u16,

    /// Print the whole profile as one line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    traffic: TrafficArguments,

    #[command(flatten)]
    rules: RuleArguments,
}

impl Arguments {
    pub fn run(mut self) -> anyhow::Result<Status> {
        let rules = self.rules.take_sources(&mut self.files)?.compile()?;
        let mut profiler = Profiler::new(&rules);
        self.traffic.open(self.files, rules.scheme())?.for_rules(&rules).for_each(|record| {
            profiler.add(&record);
            ControlFlow::Continue(())
        })?;
        let profile = profiler.profile();
        let rule_budget = self.rule_budget.or(self.budget);
        ensure!(
            profile.requests() > 0 || rule_budget.is_none(),
            "there is no request to hold to the budget"
        );

        match self.json {
            true => json_line(&mut Report, &profile)?,
            false => write!(Report, "{profile:.0$}", usize::from(self.top))?,
        }
        if let Some(path) = &self.html {
            std::fs::write(path, profile.to_html())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let excesses = excesses(&profile, self.budget, rule_budget);
        excesses.iter().for_each(|excess| note(format_args!("over budget: {excess}")));
        Ok(if excesses.is_empty() { Status::Done } else { Status::CheckFailed })
    }
}

fn excesses(
    profile: &Profile,
    budget: Option<Duration>,
    rule_budget: Option<Duration>,
) -> Vec<String> {
    let p99 = budget.filter(|&budget| profile.p99() > budget);
    let p99 = p99.map(|budget| format!("the p99 is {:.1?}, against {budget:?}", profile.p99()));
    let rules = rule_budget.into_iter().flat_map(|budget| {
        let over = profile.rules_over(budget).into_iter();
        over.map(move |(id, time)| {
            format!("rule {} takes {time:.1?} a run, against {budget:?}", Plain(id))
        })
    });
    p99.into_iter().chain(rules).collect()
}

fn time(text: &str) -> Result<Duration, &'static str> {
    const UNITS: [(&str, f64); 6] =
        [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("μs", 1e-6), ("ms", 1e-3), ("s", 1.0)];
    let seconds = UNITS
        .iter()
        .find_map(|(unit, size)| Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * size));
    let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or("expected a number and a unit, such as 800ns, 200us, 1.5ms or 1s")
}
