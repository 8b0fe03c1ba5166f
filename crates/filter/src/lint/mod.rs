//! Finds rules that load, but are unlikely to do what was meant.

mod compare;
mod condition;
mod never;

use std::mem::discriminant;

use foldhash::{HashMap, HashSet};
use tamis_diagnostic::Diagnostic;
use tamis_scan::{Matcher, analysis::has_weak_prefilter, id::with_ids};

use crate::{
    Entry, EntryId, Fault, Program,
    expr::Junction,
    lower::Lowering,
    rules::Effect,
    term::{Predicate, Term, TermKind},
};
use condition::Condition;

/// A rule is compared with this many of the rules before it that end evaluation.
const MAX_COMPARED: usize = 1000;

impl Program {
    pub fn lint(&self) -> Vec<Diagnostic> {
        let entries = self.entries();
        let mut lowering = Lowering::default();
        let terms = entries.iter().map(|entry| &entry.behaviour().expression.term);
        let conditions: Vec<_> = terms.map(|term| Condition::new(term, &mut lowering)).collect();
        let skips = with_ids(entries).filter(|(_, entry)| matches!(entry.effect, Effect::Skip(_)));
        let skips: Vec<EntryId> = skips.map(|(id, _)| id).collect();
        let phases = self.acting_phases();
        // Whether `first` always runs before `second` does.
        let precedes = |first: EntryId, second: EntryId| {
            let skips_only_first = |&skip: &EntryId| {
                skip < first && self.skips(skip, first) && !self.skips(skip, second)
            };
            [None, entries[second].executed_by].contains(&entries[first].executed_by)
                && phases[first] <= phases[second]
                && !skips.iter().any(skips_only_first)
        };

        let (mut warnings, mut seen) = (Vec::new(), HashSet::default());
        let (mut terminal, mut firsts) = (Vec::<EntryId>::new(), HashMap::default());
        for (number, (entry, condition)) in with_ids(entries.iter().zip(&conditions)) {
            let expression = &entry.behaviour().expression;
            let mut faults = never::faults(expression, condition);
            let mut recent = terminal.iter().rev().take(MAX_COMPARED);
            let shadow =
                recent.rfind(|&&it| condition.implies(&conditions[it]) && precedes(it, number));
            let duplicate = is_comparable(entry)
                .then(|| *firsts.entry((condition.id, action_key(entry))).or_insert(number));
            let duplicate =
                duplicate.filter(|&duplicate| duplicate != number && precedes(duplicate, number));
            let whole = &expression.term.span;
            if let Some(duplicate) = duplicate {
                let message =
                    format!("this rule is a duplicate of rule {}", entries[duplicate].rule.id);
                faults.push(
                    Fault::new(whole, message).help("they have the same condition and action"),
                );
            } else if let Some(&first) = shadow.filter(|_| faults.is_empty()) {
                let message = format!("this rule is shadowed by rule {}", entries[first].rule.id);
                let help = "that rule matches all that this one does, and ends evaluation first";
                faults.push(Fault::new(whole, message).help(help));
            }
            faults.extend(unfiltered_regex(&expression.term));

            // Warn only once about a rule whose rule set is executed twice.
            if seen.insert(std::sync::Arc::as_ptr(&entry.rule)) {
                let placed = faults.into_iter().map(|fault| expression.place(fault));
                warnings.extend(
                    placed.map(|it| it.warning(&expression.source).in_rule(&entry.rule.id)),
                );
            }
            terminal.extend(is_terminal(entry).then_some(number));
        }
        warnings
    }
}

/// Whether its condition and [`action_key`] describe it fully, so that it can have a duplicate.
fn is_comparable(entry: &Entry) -> bool {
    matches!(entry.effect, Effect::End(..) | Effect::Log) && entry.behaviour().rate_limit.is_none()
}

fn action_key(entry: &Entry) -> impl std::hash::Hash + Eq + use<> {
    let action = if let Effect::End(action, _) = entry.effect { Some(action) } else { None };
    (discriminant(&entry.effect), action)
}

fn is_terminal(entry: &Entry) -> bool {
    let ends = match &entry.effect {
        Effect::End(..) => true,
        Effect::Redirect(redirect) => redirect.computed.is_none(),
        _ => false,
    };
    ends && entry.behaviour().rate_limit.is_none()
}

/// Warns of a regex that runs on every request, since no prefilter or other test stops it.
fn unfiltered_regex(whole: &Term) -> Option<Fault> {
    let is_regex = |term: &&Term| matches!(term.search(), Some((_, Matcher::Regex(_))));
    let mut regexes = whole.walk().filter(is_regex);
    let open =
        whole.walk().find(|term| term.search().is_some_and(|(_, it)| has_weak_prefilter(it)));
    let (regex, help) = match open {
        Some(regex) => (regex, "this regex needs no particular text"),
        None => (regexes.next()?, "the rule can match without any of its tests passing"),
    };
    let fault =
        Fault::new(&regex.span, "no prefilter can guard this rule, so it runs on every request");
    (!is_guarded(whole))
        .then(|| fault.help(format!("{help}; `and` it with a test that most requests fail")))
}

fn is_guarded(term: &Term) -> bool {
    match (&term.kind, term.search()) {
        (_, Some((_, matcher))) => !has_weak_prefilter(matcher),
        (TermKind::Logic(Junction::And, operands), _) => operands.iter().any(is_guarded),
        (TermKind::Logic(_, operands), _) => operands.iter().all(is_guarded),
        (TermKind::Test { predicate: Predicate::Passes(_), .. }, _) => true,
        (TermKind::Test { subject, predicate: Predicate::IsTrue, .. }, _)
        | (TermKind::Any(subject) | TermKind::Elements { subject, .. }, _) => is_guarded(subject),
        _ => false,
    }
}
