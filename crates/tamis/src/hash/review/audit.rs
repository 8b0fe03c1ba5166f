//! A record of loads, changes and decisions, as JSON Lines. It never holds a hash.

use std::{
    fs::{File, OpenOptions},
    io::{self, Write},
    path::Path,
};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value, json};
use tamis_diagnostic::write_json_line;
use tamis_hash::{HashIndex, Kind, Summary};
use tamis_hash_lists::ListReport;

use super::{Decision, Outcome, Watchlist};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A file that gains a line for each load, change and decision.
///
/// Each call appends whole lines in one write, so several processes can share a log.
#[derive(Debug)]
pub struct AuditLog {
    file: File,
}

impl AuditLog {
    /// Opens a log for appending. A new one can be read only by its owner.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        Ok(Self { file: options.append(true).create(true).open(path)? })
    }

    /// Records that a list is now searched, and the files, if any, that it was read from.
    pub fn record_load(&self, list: &Watchlist, sources: &[ListReport]) -> io::Result<()> {
        let (kind, entries) = (list.index().kind().name(), list.index().len());
        let sources: Vec<_> = sources.iter().map(describe_source).collect();
        self.event(
            "load",
            json!({"list": describe_list(list), "kind": kind, "entries": entries, "sources": sources}),
        )
    }

    /// Records a change to the index called `name`, and the `ids` that it named, if any.
    pub fn record_change(
        &self,
        name: &str,
        index: &HashIndex,
        summary: &Summary,
        sources: &[ListReport],
        ids: &[String],
    ) -> io::Result<()> {
        let mut members = json!({
            "list": {"name": name, "digest": index.digest()},
            "kind": index.kind().name(),
            "entries": index.len(),
            "skipped": sources.iter().map(|source| source.skipped).sum::<u64>(),
            "sources": sources.iter().map(describe_source).collect::<Vec<_>>(),
            "ids": ids,
        });
        summary.counts().into_iter().for_each(|(name, count)| members[name] = count.into());
        self.event("change", members)
    }

    /// Records that the list called `name` could not be loaded or changed.
    pub fn record_failure(&self, name: &str, cause: &str) -> io::Result<()> {
        self.event("failure", json!({"list": {"name": name}, "error": cause}))
    }

    /// Records one batch of decisions on queries that came from `source`.
    pub fn record_decisions(&self, source: &str, decisions: &[Decision]) -> io::Result<()> {
        let Some(Decision { reviewer, .. }) = decisions.first() else { return Ok(()) };
        let allow_lists = reviewer.allow_lists.iter().map(|allow| &allow.list);
        let mut settings = Map::from_iter([
            ("lists".into(), reviewer.lists.iter().map(describe_list).collect()),
            ("allow_lists".into(), allow_lists.map(describe_list).collect()),
            ("labels".into(), json!(reviewer.labels)),
            ("exclude_labels".into(), json!(reviewer.excluded_labels)),
        ]);
        settings.retain(|_, values| !values[0].is_null());
        let (time, event, mut lines) = (&now(), "decision", Vec::new());
        for mut decision in decisions.iter().cloned() {
            decision.names_lists = true;
            let action = action(decision.outcome());
            let members = DecisionMembers { source, decision, action, settings: &settings };
            write_json_line(&mut lines, &Line { time, event, members, version: VERSION })?;
        }
        (&self.file).write_all(&lines)
    }

    fn event(&self, event: &str, members: Value) -> io::Result<()> {
        let mut line = Vec::new();
        write_json_line(&mut line, &Line { time: &now(), event, members, version: VERSION })?;
        (&self.file).write_all(&line)
    }
}

#[derive(Serialize)]
struct Line<'a, T> {
    time: &'a str,
    event: &'a str,
    #[serde(flatten)]
    members: T,
    version: &'a str,
}

#[derive(Serialize)]
struct DecisionMembers<'a> {
    source: &'a str,
    #[serde(flatten)]
    decision: Decision<'a>,
    action: &'a str,
    #[serde(flatten)]
    settings: &'a Map<String, Value>,
}

fn now() -> String {
    format!("{:.3}", Timestamp::now())
}

/// What the host should do with an upload that has this outcome.
fn action(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Match => "review",
        Outcome::NoMatch | Outcome::Suppressed => "pass",
        Outcome::LowQuality | Outcome::Undecodable => "unchecked",
    }
}

fn describe_list(list: &Watchlist) -> Value {
    let kind = list.index().kind();
    json!({
        "name": list.name(),
        "digest": list.index().digest(),
        "threshold": list.threshold().limit(kind).ok(),
        "unit": if kind == Kind::Pdq { "bits" } else { "distance_squared" },
    })
}

fn describe_source(report: &ListReport) -> Value {
    json!({
        "name": report.name,
        "format": report.format.map_or("images", |format| format.name()),
        "hashes": report.hashes,
        "removals": report.removals,
        "without_hash": report.without_hash,
        "low_quality": report.low_quality,
        "constant": report.constant,
        "skipped": report.skipped,
    })
}
