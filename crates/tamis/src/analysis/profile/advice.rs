//! Changes to rules that would make them cheaper.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tamis_scan::{Transform, analysis::Pipeline};

use crate::{RuleSet, analysis::shown::clipped};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Advice {
    /// `plain_operator` or `shared_prefix`
    pub kind: &'static str,
    pub rules: Vec<String>,
    pub message: String,
}

pub(super) fn of(rules: &RuleSet) -> Vec<Advice> {
    let (filter, seclang) = (&rules.0.filter, rules.0.seclang.as_ref());
    let regexes = filter.simplifications().into_iter();
    let regexes = regexes.chain(seclang.into_iter().flat_map(|it| it.simplifications()));
    let regexes = regexes.map(|it| Advice {
        kind: "plain_operator",
        rules: vec![it.rule.to_string()],
        message: format!("the regex `{}` can be {}", clipped(&it.regex, 60), it.replacement),
    });
    let pipelines =
        [filter.pipelines(), seclang.map(|it| it.pipelines()).unwrap_or_default()].concat();
    // A rule that reads several fields gives the same advice for each.
    BTreeSet::from_iter(regexes.chain(shared_prefixes(&pipelines))).into_iter().collect()
}

/// Finds each chain of transformations that differs from a more common chain on the same field,
/// its model, only in its order or by one more step.
fn shared_prefixes(pipelines: &[Pipeline]) -> Vec<Advice> {
    let mut by_field: BTreeMap<&str, BTreeMap<&[Transform], BTreeSet<&str>>> = BTreeMap::new();
    for Pipeline { rule, field, chain } in pipelines.iter().filter(|it| it.chain.len() > 1) {
        by_field.entry(field).or_default().entry(chain).or_default().insert(rule);
    }
    // For each chain: its model, a rule that uses that model, and the rules to advise.
    let mut found: BTreeMap<_, (_, _, BTreeSet<&str>)> = BTreeMap::new();
    for chains in by_field.values() {
        for (&chain, rules) in chains {
            let models = chains.iter().filter(|&(&model, users)| {
                (users.len(), model) > (rules.len(), chain)
                    && model.len() + 1 >= chain.len()
                    && model.iter().all(|it| chain.contains(it))
            });
            let best = models.max_by_key(|(model, users)| (model.len(), users.len()));
            if let Some((&model, users)) = best.filter(|(model, _)| !chain.starts_with(model)) {
                let user = users.first().copied().unwrap_or_default();
                let (known, _, advised) =
                    found.entry(chain).or_insert((model, user, BTreeSet::new()));
                advised.extend(rules.iter().filter(|_| *known == model));
            }
        }
    }
    let spell = |chain: &[Transform]| Vec::from_iter(chain.iter().map(|it| it.name())).join(", ");
    let advice = found.into_iter().map(|(chain, (model, user, rules))| Advice {
        kind: "shared_prefix",
        rules: rules.into_iter().map(String::from).collect(),
        message: format!(
            "`{}` would share its work with rule {user} if it began `{}`; the order can change what matches",
            spell(chain),
            spell(model)
        ),
    });
    advice.collect()
}

impl Advice {
    /// `rule 1`, or `rules 1, 2, 3 and 4 more`.
    pub fn subject(&self) -> String {
        const MOST_NAMED: usize = 3;
        let named = clipped(&self.rules[..self.rules.len().min(MOST_NAMED)].join(", "), 120);
        match self.rules.len() {
            1 => format!("rule {named}"),
            ..=MOST_NAMED => format!("rules {named}"),
            count => format!("rules {named} and {} more", count - MOST_NAMED),
        }
    }
}
