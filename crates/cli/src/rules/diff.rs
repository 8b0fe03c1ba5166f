//! `tamis diff`: what a change of rules does to recorded traffic.

use std::{
    io::{self, Write},
    ops::ControlFlow,
    path::PathBuf,
};

use indicatif::HumanCount;
use serde::Serialize;
use tamis::{
    analysis::{Change, Diff},
    traffic::Record,
};

use super::{
    load::{CompileArguments, Sources},
    print,
    report::Report,
    traffic::TrafficArguments,
};
use crate::{
    Status,
    terminal::{Plain, counted, json_line, note},
};

#[derive(clap::Args)]
#[command(override_usage = "tamis diff [OPTIONS] OLD NEW [TRAFFIC...]
       tamis diff [OPTIONS] [--rules FILE]... [--old FILE]... [--new FILE]... [TRAFFIC...]")]
pub struct Arguments {
    /// The old and new rules, unless --old or --new gives them; then traffic [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// A rule file that both sides load, before their own; repeatable
    #[arg(long = "rules", value_name = "FILE")]
    shared: Vec<PathBuf>,

    /// A rule file of the old side only; repeatable
    #[arg(long, value_name = "FILE")]
    old: Vec<PathBuf>,

    /// A rule file of the new side only; repeatable
    #[arg(long, value_name = "FILE")]
    new: Vec<PathBuf>,

    /// Print a JSON line for each request whose verdict changes
    #[arg(long)]
    json: bool,

    /// Requests to show for each change
    #[arg(long, value_name = "N", default_value_t = 3)]
    examples: usize,

    /// Exit with status 1 if any verdict changes
    #[arg(long)]
    check: bool,

    #[command(flatten)]
    options: CompileArguments,

    #[command(flatten)]
    traffic: TrafficArguments,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    line: u64,
    old: &'a tamis::Verdict,
    new: &'a tamis::Verdict,
}

impl Arguments {
    pub fn run(mut self) -> anyhow::Result<Status> {
        if self.old.is_empty() && self.new.is_empty() {
            anyhow::ensure!(
                self.files.len() >= 2,
                "give the old and the new rules: OLD NEW [TRAFFIC...]"
            );
            (self.old, self.new) = (vec![self.files.remove(0)], vec![self.files.remove(0)]);
        }
        // Each side has a compiler of its own, and so its own counters.
        let compile = |own: &[PathBuf]| {
            Sources::files(&[&self.shared, own].concat(), &self.options)?.compile()
        };
        let (old, new) = (compile(&self.old)?, compile(&self.new)?);
        let replay = self.traffic.open(self.files, new.scheme())?.for_rules(&new).for_rules(&old);
        let names_files = replay.has_several_files();
        let replay = if self.json { replay.beside_results() } else { replay };

        let compare =
            move |file: &str, record: &Record, (out, diff): &mut (Vec<u8>, Option<Diff>)| {
                let (old, new) = (old.evaluate_record(record), new.evaluate_record(record));
                let diff = diff.get_or_insert_with(|| Diff::with_examples(self.examples));
                if diff.add(file, record, &old, &new) && self.json {
                    let (old, new) = (&old, &new);
                    let line =
                        Line { file: names_files.then_some(file), line: record.line(), old, new };
                    json_line(out, &line).expect("a verdict can be written to memory");
                }
            };
        let mut total = Diff::with_examples(self.examples);
        replay.run(compare, |(out, diff)| {
            total.append(diff.unwrap_or_default());
            if self.check { Report.write_all(&out) } else { io::stdout().write_all(&out) }?;
            Ok(ControlFlow::Continue(()))
        })?;

        if !self.json {
            print_groups(&mut Report, &total, names_files)?;
        }
        let decided = total.decided_differently();
        note(format_args!(
            "{}: {} decided differently, {} more with other matches, {} unchanged",
            counted(total.requests(), "request", "requests"),
            HumanCount(decided),
            HumanCount(total.changed() - decided),
            HumanCount(total.requests() - total.changed()),
        ));
        Ok(if self.check && total.changed() > 0 { Status::CheckFailed } else { Status::Done })
    }
}

fn print_groups(out: &mut impl Write, diff: &Diff, names_files: bool) -> io::Result<()> {
    for (change, group) in diff.groups() {
        let heading = match change {
            Change::Decision(old, new) => {
                let [old, new] =
                    [old, new].map(|it| print::decision(it.action, it.rule.as_deref()));
                format!("{old} -> {new}")
            }
            Change::Gained(rule) => format!("rule {} now matches", Plain(rule)),
            Change::Lost(rule) => format!("rule {} no longer matches", Plain(rule)),
            _ => "another change".into(),
        };
        writeln!(out, "{heading}: {}", counted(group.count(), "request", "requests"))?;
        for example in group.examples() {
            let place = print::place(names_files.then_some(&example.file), example.line);
            writeln!(out, "{place:>7}  {}", print::request_line(&example.method, &example.uri))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
