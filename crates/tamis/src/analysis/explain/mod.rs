//! Why a request got its verdict.

mod exclusion;
mod expression;
mod part;
mod seclang;
mod text;

use std::{fmt, sync::Arc};

use serde::Serialize;
use tamis_diagnostic::Plain;
use tamis_http::Services;
use tamis_seclang::Trace;

use super::turns::{Turn, take_turns};
use crate::{RuleSet, Verdict, traffic::Record};
use exclusion::{Exclusion, Recorder};
use part::Part;

/// If nothing matches and there are no more rules than this, all of them are explained.
const FEW_RULES: usize = 5;

/// Judges a record as [`RuleSet::evaluate_record`] does, and tells how each matching rule came to match.
///
/// `also` are the ids of rules to explain even if they do not. Stateful rules count the request once.
///
/// ```
/// use tamis::{Request, RuleSet, analysis::explain, traffic::Record};
///
/// let rules = RuleSet::parse(r#"lower(http.request.uri.path) contains "admin""#)?;
/// let record = Record::new(Request::new("GET", "/Admin/"), None);
/// assert!(explain(&rules, &record, &[])?.to_string().contains("/«admin»/"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn explain(
    rules: &RuleSet,
    record: &Record,
    also: &[&str],
) -> Result<Explanation, UnknownRuleError> {
    let programs = &*rules.0;
    let listed = || programs.filter.lists().iter().flat_map(|list| &list.rules);
    let is_known =
        |id: &str| rules.rule_ids().any(|it| it == id) || listed().any(|it| it.is_called(id));
    if let Some(unknown) = also.iter().find(|id| !is_known(id)) {
        return Err(UnknownRuleError(unknown.to_string()));
    }
    let few: Vec<&str> = rules.rule_ids().take(FEW_RULES + 1).collect();
    let followed = if also.is_empty() && few.len() <= FEW_RULES { &few } else { also };

    let recorder = Arc::new(Recorder::new(programs.services.store.clone()));
    let services = Services { store: recorder.clone(), ..programs.services.clone() };
    let outcome = Outcome::of(rules, programs.seclang.as_ref(), (record, &services), followed);
    let (verdict, trace) = (&outcome.verdict, outcome.trace.as_ref());

    let mut explained = expression::explain(rules, record, &outcome, followed);
    let traced = trace.iter().flat_map(|trace| &trace.rules);
    explained.extend(traced.map(|rule| seclang::explain(rule, record, verdict)));
    if also.is_empty() && !verdict.matches.is_empty() {
        explained.retain(|rule| rule.matched);
    }
    let place = |id: &str| verdict.matches.iter().position(|found| *found.id == *id);
    explained.sort_by_cached_key(|rule| (!rule.matched, place(&rule.id).unwrap_or(usize::MAX)));

    let verdict = Verdict(verdict.clone());
    Ok(Explanation {
        action: verdict.action().name(),
        rule: verdict.rule().map(String::from),
        matched: verdict.matches().map(|found| found.id().into()).collect(),
        notices: verdict.notices().map(String::from).collect(),
        rules: explained,
        scores: trace.map(|trace| seclang::scores(trace, &verdict.0)).unwrap_or_default(),
        exclusion: trace.and_then(|trace| exclusion::find(rules, record, trace, &recorder)),
        verdict,
    })
}

/// What [`explain`] found. It displays as a report that is safe to print on a terminal, and
/// serialises as `tamis explain --json` prints it.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    #[serde(skip)]
    verdict: Verdict,
    action: &'static str,
    rule: Option<String>,
    matched: Vec<String>,
    notices: Vec<String>,
    rules: Vec<ExplainedRule>,
    #[serde(rename = "anomaly_scores")]
    scores: Vec<seclang::Score>,
    exclusion: Option<Exclusion>,
}

#[derive(Clone, Debug, Serialize)]
struct ExplainedRule {
    id: String,
    #[serde(rename = "result")]
    matched: bool,
    /// Why it did not match, if its parts do not tell.
    reason: Option<String>,
    message: Option<String>,
    file: String,
    line: usize,
    parts: Vec<Part>,
}

impl Explanation {
    /// The verdict that it explains.
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    /// If SecLang rules stop the request, the narrowest SecLang that lets it through when it is
    /// loaded before them. It has been loaded and run to make sure.
    pub fn exclusion(&self) -> Option<&str> {
        self.exclusion.as_ref().map(|exclusion| &*exclusion.text)
    }

    /// The report, with a terminal's colours.
    #[doc(hidden)]
    pub fn styled(&self) -> impl fmt::Display {
        fmt::from_fn(|f| text::Report { explanation: self, has_colour: true }.write(f))
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::Report { explanation: self, has_colour: false }.write(f)
    }
}

/// [`explain`] was asked about a rule that is not there.
#[derive(Debug)]
pub struct UnknownRuleError(String);

impl fmt::Display for UnknownRuleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "no rule has the id `{}`, unless a `SecRuleRemove` directive took it away",
            Plain(&self.0)
        )
    }
}

impl std::error::Error for UnknownRuleError {}

/// One run of a record through the plain interpreters.
struct Outcome<'p> {
    verdict: tamis_http::Verdict,
    /// The entries of the Wireshark-syntax rules whose expressions were tried.
    reached: Vec<usize>,
    trace: Option<Trace<'p>>,
}

impl<'p> Outcome<'p> {
    /// `seclang` stands in for the SecLang rules of `rules`.
    fn of(
        rules: &RuleSet,
        seclang: Option<&'p tamis_seclang::Program>,
        (record, services): (&Record, &Services),
        followed: &[&str],
    ) -> Self {
        let mut trace = seclang.map(|program| Trace::new(program, followed));
        let (mut state, mut reached) = (tamis_filter::State::default(), Vec::new());
        let verdict =
            take_turns(rules, record, |turn, exchange, verdict| match (turn, &mut trace) {
                (Turn::Filter(stage), _) => {
                    rules.0.filter.run_traced(
                        stage,
                        (exchange, services),
                        &mut state,
                        verdict,
                        &mut reached,
                    );
                }
                (Turn::SecLang(phase), Some(trace)) => {
                    trace.run(phase, (exchange, services), verdict)
                }
                (Turn::SecLang(_), None) => {}
            });
        trace.iter_mut().for_each(Trace::finish);
        Self { verdict, reached, trace }
    }
}

const NO_RESPONSE: &str = "it runs on the response, and this record has none";

/// Why a rule that comes after the ruling did not run.
fn ended(verdict: &tamis_http::Verdict) -> Option<String> {
    verdict.ruling.as_ref().map(|ruling| match &ruling.rule {
        Some(rule) => format!("rule {rule} ended evaluation before it ran"),
        None => "a body over its limit ended evaluation before it ran".into(),
    })
}
