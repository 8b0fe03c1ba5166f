//! Explains Wireshark-syntax rules.

use std::collections::{HashMap, HashSet};

use tamis_filter::{
    EntryId,
    expr::{Arena, Argument, LazyContext, ValueRef},
    rules::{Effect, Rule},
    term::{Term, TermKind},
};
use tamis_http::Phase;
use tamis_scan::{
    Matcher,
    id::{Id, ids},
};

use super::{
    part::{ExplainedRule, Part, Value},
    run::{NO_RESPONSE, TracedRun, ended},
};
use crate::{RuleSet, rules::Messages, traffic::Record};

/// The rules that matched, and those that are `followed`.
pub(super) fn explain(
    rules: &RuleSet,
    record: &Record,
    run: &TracedRun<'_>,
    followed: &[&str],
) -> Vec<ExplainedRule> {
    let programs = &*rules.0;
    let matches: HashSet<&str> = run.verdict().matches.iter().map(|found| &*found.id).collect();
    let exchange = run.progress.exchange(Messages::of(rules, record));
    let listed = programs.filter.lists().iter().flat_map(|list| &list.rules);
    let chosen = listed
        .filter(|rule| matches.contains(&*rule.id) || followed.iter().any(|id| rule.is_called(id)));
    let explained = chosen.map(|rule| {
        let expression = rule.behaviour.as_ref().ok().map(|behaviour| &behaviour.expression);
        let part = expression.map(|expression| {
            let (arena, context) = (Arena::new(), LazyContext::new(rules.limits(), None));
            let mut values = HashMap::new();
            let mut note = |term: &Term, value| _ = values.insert(std::ptr::from_ref(term), value);
            let interpreter =
                programs.filter.interpreter((&exchange, &programs.services), &arena, &context);
            interpreter.observed(&mut note).holds(&expression.term);
            Reading { text: &expression.text, values }.condition(&expression.term)
        });
        let matched = matches.contains(&*rule.id);
        let is_true = part.as_ref().is_some_and(|part| part.result == Some(true));
        let place = expression.map(|it| &it.written).or(rule.id_span.as_ref());
        ExplainedRule {
            id: rule.id.to_string(),
            matched,
            reason: (!matched).then(|| reason(rules, rule, is_true, (record, run))).flatten(),
            message: rule.detail.as_ref().map(|it| it.message.clone()).filter(|it| !it.is_empty()),
            file: rule.source.name().into(),
            line: rule.source.line(place.map_or(0, |span| span.start)),
            parts: Vec::from_iter(part),
        }
    });
    explained.collect()
}

/// Why a rule did not match, unless it is just that its expression is false.
fn reason(
    rules: &RuleSet,
    rule: &Rule,
    is_true: bool,
    (record, run): (&Record, &TracedRun<'_>),
) -> Option<String> {
    let (program, entries) = (&rules.0.filter, rules.0.filter.entries());
    let is_own = |&number: &EntryId| std::ptr::eq(&*entries[number].rule, rule);
    if run.reached.iter().any(is_own) {
        return is_true.then(|| "its rate limit has not been passed".into());
    }
    let Some(number) = (0..entries.len()).map(EntryId::new).find(is_own) else {
        return Some("it is disabled".into());
    };
    if record.response().is_none() && program.acting_phases()[number] > Phase::RequestBody {
        return Some(NO_RESPONSE.into());
    }
    let has_matched = |id: &str| run.verdict().matches.iter().any(|found| *found.id == *id);
    if let Some(outer) = entries[number].executed_by.filter(|it| run.reached.contains(it))
        && !has_matched(&entries[outer].rule.id)
    {
        let outer = &entries[outer].rule.id;
        return Some(format!("rule {outer}, which executes its rule set, did not match"));
    }
    let skipper = ids(EntryId::default()..number).find(|&other| {
        matches!(entries[other].effect, Effect::Skip(_))
            && has_matched(&entries[other].rule.id)
            && program.skips(other, number)
    });
    let skipped = skipper.map(|other| format!("rule {} skipped it", entries[other].rule.id));
    skipped.or_else(|| ended(run.verdict())).or(Some("its rule set was not executed".into()))
}

/// An expression, with the value of each of its terms.
struct Reading<'a> {
    text: &'a str,
    values: HashMap<*const Term, Argument<'a>>,
}

impl<'a> Reading<'a> {
    fn value(&self, term: &Term) -> Argument<'a> {
        self.values.get(&std::ptr::from_ref(term)).copied().flatten()
    }

    /// On one line.
    fn spelling(&self, term: &Term) -> String {
        Vec::from_iter(self.text[term.span.clone()].lines().map(str::trim)).join(" ")
    }

    fn condition(&self, term: &Term) -> Part {
        let mut part = Part::new(match &term.kind {
            TermKind::Logic(junction, _) => junction.name().into(),
            TermKind::Not(operand) if operand.span != term.span => "not".into(),
            _ => self.spelling(term),
        });
        match self.value(term) {
            Some(ValueRef::Array(truths)) => {
                let count = truths.iter().filter(|it| it.is_true()).count();
                part.note = Some(format!("true of {count} in {}", truths.len()));
            }
            value => part.result = Some(value.is_some_and(ValueRef::is_true)),
        }
        self.add_operands(term, &mut part.parts);
        part
    }

    /// Adds the conditions in `term`, and its values in the order that they are worked out.
    fn add_operands(&self, term: &Term, parts: &mut Vec<Part>) {
        use TermKind::{All, Any, Constant, Elements, Index, Key, Logic, Not, Test};
        let matcher = term.search().map(|(_, matcher)| matcher);
        for operand in term.operands() {
            let is_implied = operand.span == term.span
                || matches!(term.kind, Elements { .. } | Index { .. } | Key { .. })
                || matches!((&term.kind, &operand.kind), (Any(_) | All { .. }, Test { .. }));
            match operand.kind {
                _ if is_implied => self.add_operands(operand, parts),
                Constant(_) => {}
                Test { .. } | Not(_) | Logic(..) | Any(_) | All { .. } => {
                    parts.push(self.condition(operand));
                }
                _ => {
                    self.add_operands(operand, parts);
                    parts.push(valued(
                        Part::new(self.spelling(operand)),
                        self.value(operand),
                        matcher,
                    ));
                }
            }
        }
    }
}

/// Gives `part` a value, with what `matcher` finds in it marked.
fn valued(part: Part, value: Argument<'_>, matcher: Option<&Matcher>) -> Part {
    let find = |value: ValueRef<'_>| matcher?.find(value.bytes()?);
    let scalar = match value {
        None => return part.noted("missing"),
        Some(ValueRef::Array([]) | ValueRef::Map([])) => return part.noted("empty"),
        Some(ValueRef::Array(items)) => {
            let mut items = Vec::from_iter(items.iter().enumerate());
            items.sort_by_cached_key(|&(_, &item)| find(item).is_none());
            let item = |(at, &item)| valued(Part::new(format!("[{at}]")), Some(item), matcher);
            return Part { parts: Part::first_few(items, item), ..part };
        }
        Some(ValueRef::Map(entries)) => {
            let entry = |(key, value): (&[u8], _)| {
                valued(Part::new(format!("[\"{}\"]", key.escape_ascii())), Some(value), None)
            };
            return Part { parts: Part::first_few(entries.to_vec(), entry), ..part };
        }
        Some(text @ ValueRef::Bytes(bytes)) => return part.with_bytes(bytes, find(text)),
        Some(ValueRef::Int(int)) => int.into(),
        Some(ValueRef::Bool(truth)) => truth.into(),
        Some(ValueRef::Ip(ip)) => ip.to_string().into(),
    };
    Part { value: Some(Value::Scalar(scalar)), ..part }
}
