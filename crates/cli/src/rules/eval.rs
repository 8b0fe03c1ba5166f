//! `tamis eval`: a verdict for each request.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    ops::ControlFlow,
    path::PathBuf,
};

use indicatif::HumanCount;
use serde::Serialize;
use tamis::{Action, Verdict, traffic::Record};

use super::{load::RuleArguments, print, traffic::TrafficArguments};
use crate::{
    Status,
    terminal::{counted, json_line, note},
};

#[derive(clap::Args)]
#[command(override_usage = "tamis eval [OPTIONS] RULES [TRAFFIC...]
       tamis eval [OPTIONS] -e EXPR [TRAFFIC...]
       tamis eval [OPTIONS] RULES --url URL [-X METHOD] [-H HEADER] [-d BODY]")]
pub struct Arguments {
    /// The rules, unless --rules or -e gives them; then traffic [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Print JSON Lines
    #[arg(long)]
    json: bool,

    /// Leave out the allowed requests that no rule matched
    #[arg(long)]
    only_matches: bool,

    /// Put each request beside its verdict, so that the output is traffic and test cases too
    #[arg(long, requires = "json")]
    with_request: bool,

    #[command(flatten)]
    rules: RuleArguments,

    #[command(flatten)]
    traffic: TrafficArguments,
}

#[derive(Default)]
struct Tally {
    actions: BTreeMap<Action, u64>,
    with_matches: u64,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    line: u64,
    #[serde(flatten)]
    verdict: &'a Verdict,
    #[serde(flatten)]
    record: Option<&'a Record>,
}

impl Arguments {
    pub fn run(mut self) -> anyhow::Result<Status> {
        let rules = self.rules.take_sources(&mut self.files)?.compile()?;
        let replay = self.traffic.open(self.files, rules.scheme())?;
        let names_files = replay.has_several_files();
        let replay = replay.for_rules(&rules).beside_results();

        let judge = move |file: &str, record: &Record, (out, tally): &mut (Vec<u8>, Tally)| {
            let verdict = rules.evaluate_record(record);
            let is_notable = tally.add(&verdict);
            let (file, line) = (names_files.then_some(file), record.line());
            let written = if self.only_matches && !is_notable {
                Ok(())
            } else if self.json {
                let record = self.with_request.then_some(record);
                json_line(out, &Line { file, line, verdict: &verdict, record })
            } else {
                print::verdict(out, &print::place(file, line), record.request(), &verdict)
            };
            written.expect("a record that was read can be written to memory");
        };
        let mut total = Tally::default();
        replay.run(judge, |(out, tally)| {
            total.append(tally);
            io::stdout().write_all(&out)?;
            Ok(ControlFlow::Continue(()))
        })?;
        note(total.summary());
        Ok(Status::Done)
    }
}

impl Tally {
    /// Returns whether there is anything to say of the verdict.
    fn add(&mut self, verdict: &Verdict) -> bool {
        let has_matches = verdict.matches().next().is_some();
        *self.actions.entry(verdict.action()).or_default() += 1;
        self.with_matches += u64::from(has_matches);
        has_matches || verdict.action() != Action::Allow || verdict.notices().next().is_some()
    }

    fn append(&mut self, other: Self) {
        self.with_matches += other.with_matches;
        for (action, count) in other.actions {
            *self.actions.entry(action).or_default() += count;
        }
    }

    fn summary(&self) -> String {
        let requests = counted(self.actions.values().sum::<u64>(), "request", "requests");
        if self.actions.is_empty() {
            return requests;
        }
        let each = self.actions.iter().map(|(action, &n)| format!("{} {action}", HumanCount(n)));
        let each = each.collect::<Vec<String>>().join(", ");
        format!("{requests}: {each}; {} matched a rule", HumanCount(self.with_matches))
    }
}
