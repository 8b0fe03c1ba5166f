//! Explains SecLang rules, and their anomaly scores.

use serde::Serialize;
use tamis_http::Verdict;
use tamis_seclang::{LinkTrace, RuleOutcome, RuleTrace, Trace, ValueTrace};

use super::{
    part::{ExplainedRule, Part},
    run::{NO_RESPONSE, ended},
};
use crate::traffic::Record;

/// How an anomaly score added up.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Score {
    /// `request` or `response`
    pub of: &'static str,
    pub total: i64,
    pub threshold: Option<i64>,
    pub points: Vec<Points>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Points {
    pub rule: String,
    pub points: i64,
    pub paranoia_level: Option<i64>,
    /// False above the blocking paranoia level.
    pub counted: bool,
}

/// The scores that some rule added to.
pub(super) fn scores(trace: &Trace<'_>, verdict: &Verdict) -> Vec<Score> {
    let totals = [("request", verdict.inbound_score), ("response", verdict.outbound_score)];
    let scores =
        totals.into_iter().zip(trace.scores).enumerate().map(|(index, ((of, total), score))| {
            let points = trace.rules.iter().flat_map(|rule| {
                rule.points.iter().filter(|it| it.score == index).map(|&it| Points {
                    rule: rule.id.to_string(),
                    points: it.amount,
                    paranoia_level: it.level,
                    counted: score.counts(it),
                })
            });
            Score {
                of,
                total: total.unwrap_or(0),
                threshold: score.threshold,
                points: points.collect(),
            }
        });
    scores.filter(|score| !score.points.is_empty()).collect()
}

pub(super) fn explain(rule: &RuleTrace, record: &Record, verdict: &Verdict) -> ExplainedRule {
    let reason = match &rule.outcome {
        RuleOutcome::Matched | RuleOutcome::Missed => None,
        RuleOutcome::Removed(by) => Some(format!("rule {by} removed it")),
        RuleOutcome::Skipped(by, test) => Some(format!("rule {by} skipped it, on {test}")),
        RuleOutcome::Unreached(3..) if record.response().is_none() => Some(NO_RESPONSE.into()),
        RuleOutcome::Unreached(phase) => ended(verdict).or_else(|| {
            Some(format!("an `allow`, or the engine being off, passed over phase {phase}"))
        }),
    };
    let logged = verdict.matches.iter().find(|found| found.id == rule.id);
    let message = logged.and_then(|found| Some(found.detail.as_ref()?.message.clone()));
    ExplainedRule {
        id: rule.id.to_string(),
        matched: rule.outcome == RuleOutcome::Matched,
        reason,
        message: message.filter(|it| !it.is_empty()).or_else(|| rule.message.clone()),
        file: rule.file.clone(),
        line: rule.line,
        parts: rule.links.iter().map(link).collect(),
    }
}

/// With the values that hit it, or if none did, with those that it looked at.
fn link(link: &LinkTrace) -> Part {
    let mut values =
        Vec::from_iter(link.values.iter().filter(|it| it.hits.is_empty() != link.is_hit));
    values.sort_by_key(|value| !value.is_excluded);
    let argument = link.expanded.iter().map(|it| Part::new("the argument").with_bytes(it, None));
    Part {
        result: Some(link.is_hit),
        note: (!link.is_hit && values.is_empty()).then(|| "no such value".into()),
        parts: Part::first_few(values, value).into_iter().chain(argument).collect(),
        ..Part::new(&link.text)
    }
}

/// With what each transformation made of it.
fn value(value: &ValueTrace) -> Part {
    // A transformation that changes nothing shows no text, so the mark goes on the last that did.
    let is_new = |form: usize| form == 0 || value.forms[form].1 != value.forms[form - 1].1;
    let shown = |part: Part, form: usize| {
        let hit = value.hits.iter().find(|(hit, _)| value.forms[*hit].1 == value.forms[form].1);
        let span = hit.filter(|(hit, _)| *hit >= form).map(|(_, span)| span.clone());
        part.with_bytes(&value.forms[form].1, span)
    };

    let name = String::from_utf8_lossy(&value.name);
    let mut part =
        shown(Part::new(if value.is_count { format!("&{name}") } else { name.into() }), 0);
    part.note = value.is_excluded.then(|| "excluded".into());
    for (form, (transform, _)) in value.forms.iter().enumerate() {
        let Some(name) = transform.map(|it| format!("t:{}", it.name())) else { continue };
        match part.parts.last_mut() {
            _ if is_new(form) => part.parts.push(shown(Part::new(name), form)),
            Some(idle) if idle.value.is_none() => idle.text += &format!(",{name}"),
            _ => part.parts.push(Part::new(name).noted("no change")),
        }
    }
    part
}
