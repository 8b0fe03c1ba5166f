//! Requests with the verdicts that they should get.

mod read;
mod request;

use std::collections::HashSet;

use super::{ReplayClock, outline::outline};
use crate::{Action, Match, RuleSet, Verdict, traffic::Record};

/// A request, and what its verdict should be.
#[derive(Clone, Debug)]
pub struct Case {
    name: Option<String>,
    file: String,
    line: usize,
    record: Record,
    expected: Expectation,
}

/// Only what is given is checked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Expectation {
    action: Option<Action>,
    /// `Some(None)` says that no rule ends evaluation.
    rule: Option<Option<String>>,
    matched: Option<Vec<String>>,
    must_match: Vec<String>,
    must_not_match: Vec<String>,
}

impl Case {
    /// What its author calls it.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The name of its file.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line that it starts on, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The request and its response.
    pub fn record(&self) -> &Record {
        &self.record
    }
}

impl Expectation {
    fn failures(&self, verdict: &Verdict) -> Vec<String> {
        let mut failures = Vec::new();
        let mut matched: Vec<&str> = verdict.matches().map(Match::id).collect();
        let (action, rule) = (verdict.action(), verdict.rule());
        if let Some(expected) = self.action.filter(|&expected| expected != action) {
            let by = rule.map(|rule| format!(" by {rule}")).unwrap_or_default();
            failures.push(format!("expected {expected}, got {action}{by}"));
        }
        if let Some(expected) = self.rule.as_ref().map(Option::as_deref).filter(|&it| it != rule) {
            let [expected, rule] = [expected, rule].map(|it| it.unwrap_or("no rule"));
            failures.push(format!("expected {expected} to decide, but {rule} did"));
        }
        let exact = self.matched.as_deref();
        for id in self.must_match.iter().chain(exact.unwrap_or_default()) {
            if !matched.contains(&id.as_str()) {
                failures.push(format!("expected rule {id} to match"));
            }
        }
        let is_among = |ids: &[String], id: &str| ids.iter().any(|it| it == id);
        matched.retain(|id| {
            is_among(&self.must_not_match, id) || exact.is_some_and(|ids| !is_among(ids, id))
        });
        failures.extend(matched.iter().map(|id| format!("expected rule {id} not to match")));
        failures
    }
}

/// Checks cases in turn. They share the rule set's counters, so several can trip a rate limit.
///
/// ```
/// use tamis::{RuleSet, analysis::{Case, TestRun}};
///
/// let rules = RuleSet::parse(r#"http.request.uri.path eq "/admin""#)?;
/// let yaml = "- {request: {uri: /Admin}, expect: {matched: [1]}}";
/// let cases = Case::parse_all("cases.yaml", yaml, rules.scheme())?;
/// let mut run = TestRun::new(&rules);
/// assert_eq!(run.check(&cases[0]).failures(), ["expected rule 1 to match"]);
/// assert_eq!(run.untriggered(), ["1"]);
/// # Ok::<(), tamis::LoadError>(())
/// ```
#[derive(Debug)]
pub struct TestRun<'r> {
    rules: &'r RuleSet,
    clock: ReplayClock,
    triggered: HashSet<String>,
}

/// How a case fared.
#[derive(Clone, Debug)]
pub struct CaseResult {
    verdict: Verdict,
    failures: Vec<String>,
}

impl<'r> TestRun<'r> {
    /// A run in which no case has been checked.
    pub fn new(rules: &'r RuleSet) -> Self {
        Self { rules, clock: ReplayClock::default(), triggered: HashSet::new() }
    }

    /// Judges the case's request, and compares.
    pub fn check(&mut self, case: &Case) -> CaseResult {
        let mut record = case.record.clone();
        if self.rules.is_stateful() {
            self.clock.stamp(record.request_mut());
        }
        let verdict = self.rules.evaluate_record(&record);
        self.triggered
            .extend(verdict.matches().map(Match::id).chain(verdict.rule()).map(String::from));
        CaseResult { failures: case.expected.failures(&verdict), verdict }
    }

    /// The ids of the rules that a verdict can name, and that none has named so far.
    pub fn untriggered(&self) -> Vec<&'r str> {
        let named = outline(self.rules).into_iter().filter(|rule| rule.is_reported);
        named.map(|rule| rule.id).filter(|&id| !self.triggered.contains(id)).collect()
    }
}

impl CaseResult {
    /// Whether the verdict is as expected.
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }

    /// In words, each way in which it is not.
    pub fn failures(&self) -> &[String] {
        &self.failures
    }

    /// The verdict that the request got.
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }
}
