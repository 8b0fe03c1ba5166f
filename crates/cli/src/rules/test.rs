//! `tamis test`: holds rules to the verdicts that a file of cases expects.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::bail;
use flate2::bufread::MultiGzDecoder;
use serde::Serialize;
use tamis::analysis::{Case, CaseResult, TestRun};
use tamis_diagnostic::read_whole;

use super::{load::RuleArguments, print, report::Report};
use crate::{
    Status,
    input::{Input, or_standard_input},
    terminal::{Plain, counted, json_line, note},
};

/// A large rule set, such as the Core Rule Set, would bury the failures.
const MOST_RULES_LISTED: usize = 20;
/// Cases are held in memory.
const DEFAULT_MAX_CASES_BYTES: u64 = 128 << 20;

#[derive(clap::Args)]
#[command(override_usage = "tamis test [OPTIONS] RULES [CASES...]")]
pub struct Arguments {
    /// The rules, unless --rules or -e gives them; then cases in YAML or JSON [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Print a JSON line for each case, then one with the rules that no case triggers
    #[arg(long)]
    json: bool,

    /// Fail too if some rule is triggered by no case
    #[arg(long)]
    require_coverage: bool,

    /// The size of the largest file of cases that is read, unpacked [default: 128 MiB]
    #[arg(long, value_name = "BYTES", value_parser = crate::numbers::size::<u64>)]
    max_cases_bytes: Option<u64>,

    #[command(flatten)]
    rules: RuleArguments,
}

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    line: usize,
    name: Option<&'a str>,
    passed: bool,
    failures: &'a [String],
    #[serde(flatten)]
    verdict: &'a tamis::Verdict,
}

impl Arguments {
    pub fn run(mut self) -> anyhow::Result<Status> {
        let rules = self.rules.take_sources(&mut self.files)?.compile()?;
        let mut cases = Vec::new();
        for path in or_standard_input(self.files) {
            let (name, bytes) =
                read(&path, self.max_cases_bytes.unwrap_or(DEFAULT_MAX_CASES_BYTES))?;
            cases.extend(Case::parse_all(&name, &bytes, rules.scheme())?);
        }

        let (mut run, mut out) = (TestRun::new(&rules), Report);
        let mut failed = 0;
        for case in &cases {
            let result = run.check(case);
            failed += usize::from(!result.passed());
            if self.json {
                json_line(&mut out, &Line::new(case, &result))?;
            } else {
                print_result(&mut out, case, &result)?;
            }
        }
        let untriggered = run.untriggered();
        if self.json {
            json_line(&mut out, &serde_json::json!({ "untriggered": untriggered }))?;
        } else if !untriggered.is_empty() {
            let most = if self.require_coverage { usize::MAX } else { MOST_RULES_LISTED };
            let listed = untriggered[..untriggered.len().min(most)].join(", ");
            let more = if untriggered.len() > most { ", … (--json lists all)" } else { "" };
            let rules = counted(untriggered.len(), "rule", "rules");
            writeln!(out, "\nno case triggers {rules}: {}{more}", Plain(&listed))?;
        }
        let (total, passed) = (counted(cases.len(), "case", "cases"), cases.len() - failed);
        note(format_args!("{total}: {passed} passed, {failed} failed"));
        let lacks_coverage = self.require_coverage && !untriggered.is_empty();
        Ok(if failed > 0 || lacks_coverage { Status::CheckFailed } else { Status::Done })
    }
}

impl<'a> Line<'a> {
    fn new(case: &'a Case, result: &'a CaseResult) -> Self {
        Self {
            file: case.file(),
            line: case.line(),
            name: case.name(),
            passed: result.passed(),
            failures: result.failures(),
            verdict: result.verdict(),
        }
    }
}

/// The name and the content of a file of cases. Like the traffic that it is made from, it may be gzipped.
fn read(path: &Path, limit: u64) -> anyhow::Result<(String, Vec<u8>)> {
    let Input { name, reader, .. } = Input::open(path)?;
    let mut input = BufReader::new(reader);
    let unpacked: Box<dyn Read> = match input.fill_buf() {
        Ok([0x1f, ..]) => Box::new(MultiGzDecoder::new(input)),
        _ => Box::new(input),
    };
    match read_whole(unpacked, 0, limit) {
        Ok(bytes) => Ok((name, bytes)),
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
            bail!("cannot read {name}: {error}; raise --max-cases-bytes")
        }
        Err(error) => bail!("cannot read {name}: {error}"),
    }
}

fn print_result(out: &mut impl Write, case: &Case, result: &CaseResult) -> io::Result<()> {
    let request = case.record().request();
    let title = match case.name() {
        Some(name) => Plain(name).to_string(),
        None => print::request_line(request.method(), request.uri()).to_string(),
    };
    if result.passed() {
        return writeln!(out, "ok    {title}");
    }
    writeln!(out, "FAIL  {title} ({}:{})", Plain(case.file()), case.line())?;
    result.failures().iter().try_for_each(|failure| writeln!(out, "      {}", Plain(failure)))
}
