//! Why a request got its verdict.

mod exclusion;
mod expression;
mod part;
mod run;
mod seclang;
mod text;

use std::sync::Arc;

use tamis_diagnostic::Plain;

use crate::{RuleSet, traffic::Record};
use exclusion::Recorder;
use run::TracedRun;
pub use text::Explanation;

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

    let recorder = Arc::new(Recorder::new(rules.services().store.clone()));
    let recorded = rules.clone().with_store(recorder.clone());
    let run = TracedRun::new(&recorded, programs.seclang.as_ref(), record, followed);
    let (verdict, trace) = (run.verdict(), run.trace.as_ref());

    let mut explained = expression::explain(rules, record, &run, followed);
    let traced = trace.iter().flat_map(|trace| &trace.rules);
    explained.extend(traced.map(|rule| seclang::explain(rule, record, verdict)));
    if also.is_empty() && !verdict.matches.is_empty() {
        explained.retain(|rule| rule.matched);
    }
    let place = |id: &str| verdict.matches.iter().position(|found| *found.id == *id);
    explained.sort_by_cached_key(|rule| (!rule.matched, place(&rule.id).unwrap_or(usize::MAX)));

    let scores = trace.map(|trace| seclang::scores(trace, verdict)).unwrap_or_default();
    let exclusion = trace.and_then(|trace| exclusion::find(rules, record, trace, &recorder));
    Ok(Explanation { verdict: run.progress.verdict, rules: explained, scores, exclusion })
}

/// [`explain`] was asked about a rule that is not there.
#[derive(Debug, thiserror::Error)]
#[error("no rule has the id `{}`, unless a `SecRuleRemove` directive took it away", Plain(.0))]
pub struct UnknownRuleError(String);
