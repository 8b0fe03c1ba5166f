//! Finds rules that load, but are unlikely to do what was meant.

use std::collections::HashMap;

use tamis_diagnostic::Diagnostic;
use tamis_scan::{
    analysis::{has_weak_prefilter, removed_requirement, subsumes},
    id::{Id, ids},
};

use crate::{
    Program,
    model::{
        Config, Disruption, Effect, Engine, Kind, LOGGING, Link, Operator, Rule, RuleId, Selector,
        Target,
    },
};

/// A rule is compared with this many of the rules before it that end evaluation.
const MAX_COMPARED: usize = 1000;

impl Program {
    pub fn lint(&self) -> Vec<Diagnostic> {
        let config = &self.config;
        let can_block = config.settings.engine == Engine::On
            && !config.effects().any(|it| matches!(it, Effect::Engine(Engine::DetectionOnly)));
        let mut warnings = Vec::new();
        for (phase, positions) in config.phases.iter().enumerate() {
            let (mut terminal, mut firsts) = (Vec::<RuleId>::new(), HashMap::new());

            let jumps = Vec::from_iter(
                ids(positions.clone()).filter(|&at| config.rules[at].next > at.next()),
            );
            let precedes = |first: RuleId, second: RuleId| {
                let lands_between = |&from: &RuleId| {
                    from < first && (first.next()..=second).contains(&config.rules[from].next)
                };
                !jumps.iter().any(lands_between) && !is_removable(config, first)
            };
            for position in ids(positions.clone()) {
                let rule = &config.rules[position];
                let duplicate = signature(rule).map(|it| *firsts.entry(it).or_insert(position));
                let duplicate = duplicate
                    .filter(|&duplicate| duplicate != position && precedes(duplicate, position));
                let mut recent = terminal.iter().rev().take(MAX_COMPARED);
                let shadow =
                    recent.rfind(|&&it| implies(rule, &config.rules[it]) && precedes(it, position));
                let relation = match (duplicate, shadow) {
                    (Some(duplicate), _) => {
                        Some(("a duplicate of", duplicate, "they have the same tests and actions"))
                    }
                    (_, Some(&first)) => Some((
                        "shadowed by",
                        first,
                        "that rule matches all that this one does, and ends evaluation first",
                    )),
                    _ => None,
                };
                let relation = relation.map(|(relation, other, help)| {
                    let message =
                        format!("this rule is {relation} rule {}", config.rules[other].name);
                    warning(&rule.links[0], &message, help)
                });
                let found = [never(rule), relation, unfiltered_regex(rule)].into_iter().flatten();
                warnings.extend(found.map(|it| it.in_rule(&rule.name)));
                let stops = rule.disruption.stops();
                terminal.extend((can_block && stops && phase < LOGGING).then_some(position));
            }
        }
        warnings
    }
}

fn warning(link: &Link, message: &str, help: &str) -> Diagnostic {
    Diagnostic::warning(&link.written.source, link.written.operator.clone(), message)
        .with_help(help)
}

fn is_removable(config: &Config, position: RuleId) -> bool {
    config.removals.iter().any(|removal| removal.rules.contains(position.index()))
}

fn never(rule: &Rule) -> Option<Diagnostic> {
    rule.links.iter().filter(|link| !link.negated && !link.multi_match).find_map(|link| {
        let Operator::Match(matcher) = &link.operator else { return None };
        let regex = (!link.transforms.is_empty()).then(|| link.regex()).flatten();
        let lacked = removed_requirement(&link.transforms, matcher, regex.as_ref())?;
        let help = format!("the operator needs {lacked}, and the transformations leave none");
        Some(warning(link, "this rule can never match", &help))
    })
}

/// Warns of a regex that has no useful prefilter and runs on every value of a collection.
fn unfiltered_regex(rule: &Rule) -> Option<Diagnostic> {
    let is_open = |link: &Link| match &link.operator {
        Operator::Match(matcher) => has_weak_prefilter(matcher),
        operator => matches!(operator, Operator::Search(..)),
    };
    let is_broad = |it: &Target| {
        it.variable.kind() == Kind::Collection
            && matches!(it.selector, Selector::All)
            && !it.counted
    };
    let [link] = &rule.links[..] else { return None };
    (is_open(link) && link.targets.iter().any(is_broad)).then(|| {
        let help = "name the keys that it is for, or chain it after a test that most requests fail";
        warning(link, "no prefilter can guard this rule, so its regex runs on every value", help)
    })
}

/// Whether the link reads only the traffic, so that earlier rules cannot change its result.
fn reads_only_traffic(link: &Link) -> bool {
    link.targets.iter().all(|target| target.variable.is_input())
        && link.operator.template().is_none_or(|it| it.variables().all(|it| it.is_input()))
}

fn same_test(link: &Link, other: &Link) -> bool {
    (link.written.operator(), link.written.source.name())
        == (other.written.operator(), other.written.source.name())
}

/// Returns a key that is equal for rules with the same tests and actions.
fn signature(rule: &Rule) -> Option<String> {
    let links = rule.links.iter().map(|link| {
        let Link { targets, exclusions, transforms, multi_match, assignments, written, .. } = link;
        format!(
            "{:?}",
            (targets, exclusions, transforms, multi_match, assignments, written.operator())
        )
    });
    let actions = format!("{:?}", (&rule.disruption, &rule.effects, rule.log));
    let has_actions = rule.log || !matches!(rule.disruption, Disruption::Pass);
    (has_actions && rule.reads_traffic() && rule.links.iter().all(reads_only_traffic))
        .then(|| links.chain([actions]).collect())
}

/// Whether `wide` is known to match every request that `narrow` matches.
fn implies(narrow: &Rule, wide: &Rule) -> bool {
    wide.links
        .iter()
        .all(|wide| wide.targets.is_empty() || narrow.links.iter().any(|it| link_implies(it, wide)))
}

fn link_implies(narrow: &Link, wide: &Link) -> bool {
    let is_read = |own: &Target| {
        wide.targets.iter().any(|it| {
            let selects = match (&it.selector, &own.selector) {
                (Selector::Key(key), Selector::Key(own)) => key.eq_ignore_ascii_case(own),
                (Selector::All, Selector::All) => true,
                (selector, _) => matches!(selector, Selector::All) && !own.counted,
            };
            (it.variable, it.counted) == (own.variable, own.counted) && selects
        })
    };
    let accepts = || match (&wide.operator, &narrow.operator) {
        (Operator::Match(theirs), Operator::Match(own)) if !wide.negated && !narrow.negated => {
            subsumes(theirs, own)
        }
        _ => same_test(narrow, wide),
    };
    (&wide.transforms, wide.multi_match) == (&narrow.transforms, narrow.multi_match)
        && wide.exclusions.is_empty()
        && reads_only_traffic(wide)
        && !narrow.targets.is_empty()
        && narrow.targets.iter().all(is_read)
        && accepts()
}
