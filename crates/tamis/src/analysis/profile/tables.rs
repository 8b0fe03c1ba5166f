//! The figures of a profile, laid out for the terminal and the page alike.

use super::{Cost, Profile};
use crate::analysis::shown::{clipped, percent, time};

pub(super) struct Table {
    pub title: &'static str,
    pub headings: &'static [&'static str],
    pub rows: Vec<Row>,
}

pub(super) struct Row {
    pub cells: Vec<String>,
    /// The length of the row's bar in a chart. Rows are sorted by it, the largest first.
    pub amount: u64,
}

const LONGEST_NAME: usize = 72;

impl Profile {
    pub(super) fn percentiles(&self) -> [(&'static str, String); 5] {
        let it = &self.latency;
        [
            ("mean", it.mean_ns),
            ("p50", it.p50_ns),
            ("p90", it.p90_ns),
            ("p99", it.p99_ns),
            ("max", it.max_ns),
        ]
        .map(|(name, nanos)| (name, time(nanos as f64)))
    }

    pub(super) fn hit_ratio(&self) -> String {
        percent(self.memo.hits as f64, self.memo.lookups as f64)
    }

    pub(super) fn tables(&self) -> [Table; 4] {
        let requests = self.requests.max(1) as f64;
        let timed = |name: &str, nanos: u64, more: &[String]| {
            let share = percent(nanos as f64, self.total_ns as f64);
            let cells = [clipped(name, LONGEST_NAME), time(nanos as f64 / requests), share];
            Row { cells: [&cells, more].concat(), amount: nanos }
        };
        let costs =
            |costs: &[Cost]| costs.iter().map(|it| timed(&it.name, it.total_ns, &[])).collect();
        let rules = self.rules.iter().map(|rule| {
            let (run, ran) = (time(rule.ns_per_run as f64), percent(rule.runs as f64, requests));
            timed(
                &rule.id,
                rule.total_ns,
                &[run, rule.runs.to_string(), ran, rule.matches.to_string()],
            )
        });
        let memo = self.memo.entries.iter().filter(|entry| entry.hits > 0).map(|entry| {
            let (name, hits) = (clipped(&entry.name, LONGEST_NAME), entry.hits.to_string());
            let ratio = percent(entry.hits as f64, entry.lookups as f64);
            Row { cells: vec![name, hits, ratio], amount: entry.hits }
        });
        [
            Table {
                title: "Time by rule",
                headings: &["rule", "a request", "share", "a run", "runs", "ran on", "matches"],
                rows: rules.collect(),
            },
            Table {
                title: "Time by operator",
                headings: &["operator", "a request", "share"],
                rows: costs(&self.operators),
            },
            Table {
                title: "Time by field",
                headings: &["field", "a request", "share"],
                rows: costs(&self.fields),
            },
            Table {
                title: "Hottest memo entries",
                headings: &["memo entry", "hits", "ratio"],
                rows: memo.collect(),
            },
        ]
    }
}
