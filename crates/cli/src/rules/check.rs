//! `tamis check`: every mistake in the rules, in one run.

use std::path::PathBuf;

use serde::Serialize;
use tamis::{Diagnostic, analysis::lint};

use super::{load::RuleArguments, report::Report};
use crate::{
    Status,
    terminal::{counted, json_line, note},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Rule files, checked together as one rule set [default: standard input]
    #[arg(value_name = "RULES")]
    files: Vec<PathBuf>,

    /// Print a JSON line for each error and warning
    #[arg(long)]
    json: bool,

    /// Exit with status 1 if there is a warning
    #[arg(long)]
    deny_warnings: bool,

    #[command(flatten)]
    rules: RuleArguments,
}

#[derive(Serialize)]
struct Line<'a> {
    level: &'static str,
    file: &'a str,
    line: usize,
    column: usize,
    rule: Option<&'a str>,
    message: &'a str,
    help: Option<&'a str>,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<Status> {
        let sources = self.rules.sources(&self.files)?;
        let (rules, diagnostics) = match sources.compiler.compile(&sources.files) {
            Ok(rules) => {
                (Some(rules.rule_ids().count()), [rules.warnings(), &lint(&rules)].concat())
            }
            Err(error) if error.diagnostics().is_empty() => return Err(error.into()),
            Err(error) => (None, error.diagnostics().to_vec()),
        };
        for diagnostic in &diagnostics {
            if self.json {
                json_line(&mut Report, &Line::new(diagnostic))?;
            } else {
                note(format_args!("{diagnostic}\n"));
            }
        }

        let errors = diagnostics.iter().filter(|it| it.is_error()).count();
        let warnings = counted(diagnostics.len() - errors, "warning", "warnings");
        let Some(rules) = rules else {
            note(format_args!("{}, {warnings}", counted(errors, "error", "errors")));
            return Ok(Status::BadInput);
        };
        note(format_args!("{} loaded, {warnings}", counted(rules, "rule", "rules")));
        let is_denied = self.deny_warnings && !diagnostics.is_empty();
        Ok(if is_denied { Status::CheckFailed } else { Status::Done })
    }
}

impl<'a> Line<'a> {
    fn new(diagnostic: &'a Diagnostic) -> Self {
        Self {
            level: if diagnostic.is_error() { "error" } else { "warning" },
            file: diagnostic.file(),
            line: diagnostic.line(),
            column: diagnostic.column(),
            rule: diagnostic.rule(),
            message: diagnostic.message(),
            help: diagnostic.help(),
        }
    }
}
