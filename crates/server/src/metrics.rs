//! Counters, and their Prometheus text.

use std::{
    collections::BTreeMap,
    fmt::{Display, Write},
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use tamis::{Outcome, Report};

use crate::sync::lock;

const OUTCOMES: [Outcome; 4] =
    [Outcome::Passed, Outcome::Stopped, Outcome::Refused, Outcome::Abandoned];

/// The upper bounds of the histogram of response times, in seconds.
const BOUNDS: [f64; 8] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, f64::INFINITY];

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Default)]
pub struct Metrics {
    outcomes: [Counter; OUTCOMES.len()],
    /// By the first digit of the status.
    classes: [Counter; 10],
    times: [Counter; BOUNDS.len()],
    total_microseconds: AtomicU64,
    actions: Mutex<BTreeMap<&'static str, u64>>,
    matches: Mutex<BTreeMap<String, u64>>,
    with_notices: Counter,
    pub upstream_failures: Counter,
    pub evicted_connections: Counter,
    pub reloads: Counter,
    pub failed_reloads: Counter,
    pub lost_log_lines: Counter,
}

/// The values that are read when the metrics are asked for, rather than counted.
pub struct Gauges {
    pub connections: usize,
    pub buffered_bytes: usize,
    pub rules: usize,
}

impl Metrics {
    pub fn judged(&self, report: &Report) {
        let verdict = report.verdict();
        if let Some(at) = OUTCOMES.iter().position(|&outcome| outcome == report.outcome()) {
            self.outcomes[at].add();
        }
        if verdict.reply().is_some() {
            *lock(&self.actions).entry(verdict.action().name()).or_default() += 1;
        }
        for found in verdict.matches() {
            *lock(&self.matches).entry(found.id().into()).or_default() += 1;
        }
        if report.notices().next().is_some() {
            self.with_notices.add();
        }
    }

    pub fn answered(&self, status: u16, took: Duration) {
        self.classes[usize::from(status / 100)].add();
        self.times[BOUNDS.partition_point(|&bound| bound < took.as_secs_f64())].add();
        self.total_microseconds.fetch_add(took.as_micros() as u64, Relaxed);
    }

    pub fn text(&self, gauges: Gauges) -> String {
        let mut page = Page::default();
        page.family("requests_total", "counter", "Requests, by what was done with them.");
        for (outcome, count) in OUTCOMES.iter().zip(&self.outcomes) {
            page.labelled("", "outcome", outcome.name(), count.get());
        }
        page.family("verdicts_total", "counter", "Verdicts other than allow, applied or not.");
        for (action, count) in lock(&self.actions).iter() {
            page.labelled("", "action", action, count);
        }
        page.family("rule_matches_total", "counter", "Matches, by rule.");
        for (rule, count) in lock(&self.matches).iter() {
            page.labelled("", "rule", rule, count);
        }
        page.family("responses_total", "counter", "Responses, by the class of their status.");
        for class in 1..=5 {
            page.labelled("", "class", &format!("{class}xx"), self.classes[class].get());
        }
        page.family("reloads_total", "counter", "Reloads of the rules.");
        page.labelled("", "result", "ok", self.reloads.get());
        page.labelled("", "result", "failed", self.failed_reloads.get());

        page.family(
            "response_seconds",
            "histogram",
            "Time from a request's head to its response's.",
        );
        let mut count = 0;
        for (bound, within) in BOUNDS.iter().zip(&self.times) {
            count += within.get();
            page.labelled("_bucket", "le", &bound.to_string().replace("inf", "+Inf"), count);
        }
        page.sample("_sum", self.total_microseconds.load(Relaxed) as f64 / 1e6);
        page.sample("_count", count);

        for (name, help, counter) in [
            (
                "notices_total",
                "Requests with a notice, such as a truncated body.",
                &self.with_notices,
            ),
            (
                "upstream_failures_total",
                "Requests that the upstream did not answer.",
                &self.upstream_failures,
            ),
            (
                "connections_evicted_total",
                "Connections closed to make room for the long heads of others.",
                &self.evicted_connections,
            ),
            (
                "log_lines_lost_total",
                "Lines that could not be written to the log.",
                &self.lost_log_lines,
            ),
        ] {
            page.family(name, "counter", help).sample("", counter.get());
        }
        for (name, help, value) in [
            ("connections", "Open connections from clients.", gauges.connections),
            ("buffered_bytes", "Memory held for bodies under inspection.", gauges.buffered_bytes),
            ("rules", "Rules in force.", gauges.rules),
        ] {
            page.family(name, "gauge", help).sample("", value);
        }
        page.text
    }
}

#[derive(Default)]
struct Page {
    text: String,
    family: &'static str,
}

impl Page {
    fn family(&mut self, name: &'static str, kind: &str, help: &str) -> &mut Self {
        self.family = name;
        let _ = writeln!(self.text, "# HELP tamis_{name} {help}\n# TYPE tamis_{name} {kind}");
        self
    }

    fn sample(&mut self, suffix: &str, value: impl Display) {
        let _ = writeln!(self.text, "tamis_{}{suffix} {value}", self.family);
    }

    fn labelled(&mut self, suffix: &str, label: &str, text: &str, value: impl Display) {
        let text = text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        self.sample(&format!("{suffix}{{{label}=\"{text}\"}}"), value);
    }
}
