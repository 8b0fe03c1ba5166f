//! `tamis explain`: why one request got its verdict.

use std::{
    io::{self, IsTerminal, Write},
    ops::ControlFlow,
    path::PathBuf,
};

use anyhow::{bail, ensure};
use serde::Serialize;
use tamis::{
    analysis::{Explanation, explain},
    traffic::Record,
};

use super::{load::RuleArguments, print, traffic::TrafficArguments};
use crate::{
    Status,
    terminal::{json_line, note},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The rules, then a file of requests [default: standard input]
    #[arg(value_name = "RULES|TRAFFIC")]
    files: Vec<PathBuf>,

    /// The request that `eval` gives this number [default: the first]
    #[arg(long, value_name = "N")]
    line: Option<u64>,

    /// Explain this rule even if it does not match; repeatable
    #[arg(long = "rule", value_name = "ID")]
    ids: Vec<String>,

    /// Print only the exclusion that lets the request through, and exit 1 if there is none
    #[arg(long, conflicts_with_all = ["json", "ids"])]
    exclusion: bool,

    /// Print the explanation as one line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    traffic: TrafficArguments,

    #[command(flatten)]
    rules: RuleArguments,
}

#[derive(Serialize)]
struct Line<'a> {
    line: u64,
    #[serde(flatten)]
    explanation: &'a Explanation,
}

impl Arguments {
    pub fn run(mut self) -> anyhow::Result<Status> {
        let rules = self.rules.take_sources(&mut self.files)?.compile()?;
        ensure!(self.files.len() <= 1, "give one file of requests");
        let (mut chosen, mut before, mut after) = (None::<Record>, None, None);
        self.traffic.open(self.files, rules.scheme())?.for_rules(&rules).for_each(|record| {
            match self.line.unwrap_or(record.line()) {
                wanted if record.line() == wanted => chosen = Some(record),
                wanted if record.line() > wanted => after = Some(record.line()),
                _ => {
                    // Rate limits must stand where `eval` would find them.
                    if rules.is_stateful() {
                        rules.evaluate_record(&record);
                    }
                    before = Some(record.line());
                    return ControlFlow::Continue(());
                }
            }
            ControlFlow::Break(())
        })?;
        let record = match (chosen, self.line, after.or(before)) {
            (Some(record), ..) => record,
            (None, Some(line), Some(near)) => {
                let which = if after.is_some() { "next" } else { "last" };
                bail!("no request is numbered {line}; the {which} is {near}")
            }
            _ => bail!("there is no request to explain"),
        };

        let ids: Vec<&str> = self.ids.iter().map(String::as_str).collect();
        let explanation = explain(&rules, &record, &ids)?;
        let mut out = io::stdout().lock();
        if self.exclusion {
            return print_exclusion(&explanation, &mut out);
        }
        if self.json {
            json_line(&mut out, &Line { line: record.line(), explanation: &explanation })?;
            return Ok(Status::Done);
        }
        let request = print::request_line(record.request().method(), record.request().uri());
        writeln!(out, "request {}: {request}", record.line())?;
        match out.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty()) {
            true => write!(out, "{}", explanation.styled())?,
            false => write!(out, "{explanation}")?,
        }
        Ok(Status::Done)
    }
}

fn print_exclusion(explanation: &Explanation, out: &mut impl Write) -> anyhow::Result<Status> {
    let Some(exclusion) = explanation.exclusion() else {
        note(match explanation.verdict().action() {
            tamis::Action::Allow => "no exclusion: the request is let through as it is",
            _ => "no exclusion: exempting the request from SecLang rules does not let it through",
        });
        return Ok(Status::CheckFailed);
    };
    out.write_all(exclusion.as_bytes())?;
    Ok(Status::Done)
}
