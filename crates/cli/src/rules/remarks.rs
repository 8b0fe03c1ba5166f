//! What a replay says on standard error, each thing once.

use std::collections::HashSet;

use anyhow::bail;
use indicatif::ProgressBar;
use tamis::{Field, RuleSet, analysis::ReplayClock, traffic::Format};

use super::replay::Findings;
use crate::terminal::{Plain, counted, note};

/// Hostile traffic could otherwise fill the terminal, and memory.
const MOST_OF_A_KIND: usize = 20;

#[derive(Default)]
pub struct Remarks {
    formats: HashSet<Format>,
    warnings: HashSet<String>,
    records: u64,
    skipped: usize,
    /// The fields that no record has set yet, with a rule that reads each.
    unset: Vec<(Field, String)>,
}

impl Remarks {
    pub fn watch(&mut self, rules: &RuleSet) {
        for (field, rule) in rules.host_fields_and_readers() {
            if !self.unset.iter().any(|(known, _)| known == field) {
                self.unset.push((field.clone(), rule.into()));
            }
        }
    }

    pub fn watched(&self) -> Vec<Field> {
        self.unset.iter().map(|(field, _)| field.clone()).collect()
    }

    /// Says what is new in a batch, delivers its results, and fails if it holds an error.
    pub fn around<T>(
        &mut self,
        file: &str,
        bar: &ProgressBar,
        findings: Findings,
        skips_invalid: bool,
        deliver: impl FnOnce() -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let say = |remark: String| bar.suspend(|| note(Plain(&remark)));
        self.records += findings.records;
        self.unset.retain(|(field, _)| !findings.supplied.contains(field));
        if let Some(format) = findings.format
            && let Some(lacks) = format.lacks()
            && self.formats.insert(format)
        {
            say(format!("note: {file} is {format}, which cannot supply {lacks}"));
        }
        let mut warnings: Vec<(u64, String)> = Vec::new();
        for (line, warning) in findings.warnings {
            if self.warnings.len() < MOST_OF_A_KIND && !self.warnings.contains(&warning) {
                warnings.push((line, format!("{file}, line {line}: {warning}")));
                self.warnings.insert(warning);
            }
        }
        let (skipped, stopping): (Vec<_>, Vec<_>) =
            findings.errors.into_iter().partition(|error| skips_invalid && !error.is_fatal());
        let named = skipped.iter().take(MOST_OF_A_KIND.saturating_sub(self.skipped));
        warnings.extend(named.map(|error| (error.line().unwrap_or(0), error.to_string())));
        self.skipped += skipped.len();
        warnings.sort();
        warnings.into_iter().for_each(|(_, warning)| say(format!("warning: {warning}")));

        let delivered = deliver()?;
        match stopping.into_iter().next() {
            None => Ok(delivered),
            Some(error) if error.is_fatal() => bail!(error),
            Some(error) => bail!("{error} (--skip-invalid goes on)"),
        }
    }

    pub fn finish(self, clock: &ReplayClock) {
        for (field, rule) in self.unset.iter().filter(|_| self.records > 0) {
            let (field, rule) = (field.name(), Plain(rule));
            note(format_args!("warning: rule {rule} reads {field}, which the traffic never sets"));
        }
        if clock.stamped() > 0 {
            let requests = counted(clock.stamped(), "request", "requests");
            note(format_args!("note: no time passed for {requests} without a `time`"));
        }
        self.note_skipped();
    }

    pub fn note_skipped(&self) {
        if self.skipped > 0 {
            let records = counted(self.skipped, "invalid record", "invalid records");
            note(format_args!("skipped {records}"));
        }
    }
}
