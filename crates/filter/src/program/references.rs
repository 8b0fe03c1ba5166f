//! Warns of overrides and skips that have no effect, because what they name does not exist.

use foldhash::{HashMap, HashSet};
use tamis_diagnostic::{Diagnostic, quoted};

use crate::{
    Fault,
    rules::{Effect, Overrides, RuleList, Skip},
};

/// The names and categories of the rules in one rule set.
#[derive(Default)]
struct Names<'a> {
    rules: HashSet<&'a str>,
    categories: HashSet<&'a str>,
}

/// `executed` are the rule sets that some `execute` names. A missing one is reported there.
pub(super) fn check(
    lists: &[RuleList],
    executed: &HashSet<&str>,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let enabled = lists.iter().flat_map(|list| &list.rules).filter(|rule| rule.is_enabled);
    let mut sets = None;
    for rule in enabled {
        let Ok(behaviour) = &rule.behaviour else { continue };
        let names = || names_by_set(lists);
        let (span, messages) = match &behaviour.effect {
            Effect::Execute { ruleset, span, overrides } => {
                let target = sets.get_or_insert_with(names).get(&**ruleset);
                (span, target.map_or(Vec::new(), |it| unused_overrides(overrides, ruleset, it)))
            }
            Effect::Skip(skip) => {
                let span = rule.id_span.as_ref().unwrap_or(&behaviour.expression.written);
                (span, unused_skips(skip, sets.get_or_insert_with(names), executed))
            }
            _ => continue,
        };
        let warning = |message| Fault::new(span, message).warning(&rule.source).in_rule(&rule.id);
        diagnostics.extend(messages.into_iter().map(warning));
    }
}

fn names_by_set(lists: &[RuleList]) -> HashMap<&str, Names<'_>> {
    let mut sets = HashMap::<&str, Names<'_>>::default();
    for list in lists {
        let Some(id) = &list.id else { continue };
        let names = sets.entry(id).or_default();
        for rule in &list.rules {
            names.rules.extend([&*rule.id].into_iter().chain(rule.reference.as_deref()));
            names.categories.extend(rule.categories().iter().map(String::as_str));
        }
    }
    sets
}

fn unused_overrides(overrides: &Overrides, set: &str, names: &Names<'_>) -> Vec<String> {
    let rules = overrides.rules.iter().map(|(id, _)| ("rule", id, &names.rules));
    let categories = overrides.categories.iter().map(|(it, _)| ("category", it, &names.categories));
    let unused = rules.chain(categories).filter(|(_, name, known)| !known.contains(name.as_str()));
    unused
        .map(|(kind, name, _)| {
            let (set, name) = (quoted(set), quoted(name));
            format!("the rule set {set} has no {kind} {name}, so its override changes nothing")
        })
        .collect()
}

fn unused_skips(
    skip: &Skip,
    sets: &HashMap<&str, Names<'_>>,
    executed: &HashSet<&str>,
) -> Vec<String> {
    let whole = skip.rulesets.iter().map(|set| (set, &[][..]));
    let mut messages = Vec::new();
    for (set, ids) in whole.chain(skip.rules.iter().map(|(set, ids)| (set, &ids[..]))) {
        let subject = format!("the rule set {}", quoted(set));
        match sets.get(set.as_str()) {
            Some(names) => {
                let unknown = ids.iter().filter(|id| !names.rules.contains(id.as_str()));
                let message = |id: &String| format!("{subject} has no rule {} to skip", quoted(id));
                messages.extend(unknown.map(message));
            }
            None if executed.contains(set.as_str()) => {}
            None => messages.push(format!("{subject} is not loaded, so there is nothing to skip")),
        }
    }
    messages
}
