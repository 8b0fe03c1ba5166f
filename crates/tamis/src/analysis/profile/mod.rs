//! What each rule costs on some traffic.

mod advice;
mod evaluator;
mod html;
mod latency;
mod tables;
mod text;
mod totals;

use std::{fmt, time::Duration};

use serde::Serialize;
use tamis_scan::probe::Recorder;

use crate::{RuleSet, traffic::Record};
use advice::Advice;
use evaluator::Evaluator;
use latency::{Histogram, Latency};
use totals::Totals;

/// Times rules on the records that it is given, in constant memory.
///
/// It runs the same code as [`RuleSet::evaluate`], but keeps counters of its own for stateful rules.
///
/// ```
/// use tamis::{Request, RuleSet, analysis::Profiler, traffic::Record};
///
/// let rules = RuleSet::parse(r#"http.request.uri.path matches "^/admin""#)?;
/// let mut profiler = Profiler::new(&rules);
/// profiler.add(&Record::new(Request::new("GET", "/admin"), None));
/// assert!(profiler.profile().to_string().contains("starts_with"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(derive_more::Debug)]
#[debug("Profiler of {rules:?}")]
pub struct Profiler {
    rules: RuleSet,
    /// Each record is timed twice and the faster run counts, so that an interruption is not blamed
    /// on a rule. Two more runs use a probe, which records where the time goes.
    plain: [Evaluator; 2],
    probed: [(Evaluator, Recorder); 2],
    histogram: Histogram,
    totals: Totals,
}

impl Profiler {
    /// Creates a profiler that has seen no traffic.
    pub fn new(rules: &RuleSet) -> Self {
        Self {
            rules: rules.clone(),
            plain: [(); 2].map(|()| Evaluator::new(rules)),
            probed: [(); 2].map(|()| (Evaluator::new(rules), Recorder::default())),
            histogram: Histogram::default(),
            totals: Totals::new(rules),
        }
    }

    /// Judges a record, and adds up what that took.
    pub fn add(&mut self, record: &Record) {
        let rules = &self.rules;
        let [first, second] = self.plain.each_mut().map(|evaluator| evaluator.run(record, ()).0);
        self.histogram.add(first.min(second));
        let [first, second] = self.probed.each_mut().map(|(evaluator, recorder)| {
            recorder.clear();
            (evaluator.run(record, &*recorder), &*recorder)
        });
        let ((_, verdict), recorder) = std::cmp::min_by_key(first, second, |((time, _), _)| *time);
        self.totals.add(rules, recorder, &verdict);
    }

    /// Returns the profile of the records so far.
    pub fn profile(&self) -> Profile {
        Profile {
            latency: self.histogram.summary(),
            advice: advice::of(&self.rules),
            ..self.totals.to_profile()
        }
    }
}

/// What a [`Profiler`] found. It serialises as `tamis profile --json` prints it.
///
/// It displays as a report that is safe to print on a terminal. A precision, as in `{:.30}`, is the
/// most rows of each table.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Profile {
    requests: u64,
    latency: Latency,
    /// The time of all the work in the probed runs.
    total_ns: u64,
    /// Each of these three lists has the most costly first.
    rules: Vec<RuleCost>,
    operators: Vec<Cost>,
    fields: Vec<Cost>,
    memo: Memo,
    advice: Vec<Advice>,
}

#[derive(Clone, Debug, Default, Serialize)]
struct RuleCost {
    id: String,
    total_ns: u64,
    /// The mean over the requests that it took any time on.
    ns_per_run: u64,
    /// The requests on which its prefilter let it run.
    runs: u64,
    matches: u64,
}

#[derive(Clone, Debug, Serialize)]
struct Cost {
    name: String,
    total_ns: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
struct Memo {
    lookups: u64,
    hits: u64,
    hit_ratio: f64,
    /// Those with the most hits first.
    entries: Vec<MemoEntry>,
}

#[derive(Clone, Debug, Serialize)]
struct MemoEntry {
    name: String,
    lookups: u64,
    hits: u64,
}

impl Profile {
    /// How many requests it covers.
    pub fn requests(&self) -> u64 {
        self.requests
    }

    /// The time within which 99% of requests were judged.
    pub fn p99(&self) -> Duration {
        Duration::from_nanos(self.latency.p99_ns)
    }

    /// The rules that take longer than `budget` on an average request that they run on, each with
    /// that time.
    pub fn rules_over(&self, budget: Duration) -> Vec<(&str, Duration)> {
        let times = self.rules.iter().map(|it| (&*it.id, Duration::from_nanos(it.ns_per_run)));
        times.filter(|&(_, time)| time > budget).collect()
    }

    /// The report as one page with charts, which loads nothing and runs no script.
    pub fn to_html(&self) -> String {
        fmt::from_fn(|f| html::write(self, f)).to_string()
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::write(self, f.precision().unwrap_or(15), f)
    }
}
