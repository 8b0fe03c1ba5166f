//! Chooses the rules to measure.

use std::collections::{BTreeMap, HashSet};

use tamis_filter::Linked;

use crate::{Compiler, LoadError, RuleFile, RuleSet, analysis::outline::outline, rules::Parsed};

/// A set of rules to measure, given by the ids to drop. Rules with no operator, which only control
/// the others, are never dropped.
#[derive(Default)]
pub struct Subset {
    pub group: Option<String>,
    dropped: HashSet<String>,
}

impl super::Bench {
    /// Returns the set of all selected rules, then one for each operator if that was asked for.
    pub(super) fn subsets(&self, rules: &RuleSet) -> Vec<Subset> {
        let mut all = outline(rules);
        all.retain(|rule| !rule.operators.is_empty());
        let mut kept = Vec::from_iter(&all);
        if self.dedupe {
            let mut seen = HashSet::new();
            kept.retain(|rule| seen.insert(&rule.condition));
        }
        if let Some((size, seed)) = self.sample {
            kept.sort_by_cached_key(|rule| rank(rule.id, seed));
            kept.truncate(size);
        }
        let mut groups: BTreeMap<Option<&str>, HashSet<&str>> = BTreeMap::new();
        groups.insert(None, kept.iter().map(|rule| rule.id).collect());
        for rule in kept.iter().filter(|_| self.by_operator) {
            for operator in &rule.operators {
                groups.entry(Some(operator)).or_default().insert(rule.id);
            }
        }
        let subsets = groups.into_iter().map(|(group, ids)| {
            let dropped = all.iter().map(|rule| rule.id).filter(|id| !ids.contains(id));
            Subset { group: group.map(String::from), dropped: dropped.map(String::from).collect() }
        });
        subsets.collect()
    }
}

/// A hash of our own, so that a seed picks the same rules on every platform and in every release,
/// and mostly the same ones after the rule set has changed.
fn rank(id: &str, seed: u64) -> u64 {
    seed.to_le_bytes().into_iter().chain(id.bytes()).chain([0]).fold(0, |state: u64, byte| {
        let mixed = (state ^ u64::from(byte)).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mixed ^ (mixed >> 29)
    })
}

impl Subset {
    /// Takes the dropped rules out of `parsed`, which `compiler` made of `files`.
    pub fn apply(
        &self,
        mut parsed: Parsed,
        compiler: &Compiler,
        files: &[RuleFile],
    ) -> Result<Parsed, LoadError> {
        if self.dropped.is_empty() {
            return Ok(parsed);
        }
        let mut lists = parsed.filter.lists;
        for list in &mut lists {
            list.rules.retain(|rule| !self.dropped.contains(&*rule.id));
        }
        parsed.filter =
            Linked::new(lists, std::iter::empty(), compiler.environment.limits(), &mut Vec::new());

        let ids = parsed.seclang.iter().flat_map(|config| config.rule_ids());
        let ids: Vec<&str> = ids.filter(|&id| self.dropped.contains(id)).collect();
        if !ids.is_empty() {
            let removal =
                RuleFile::new("selection", format!("SecRuleRemoveById {}", ids.join(" ")));
            parsed.seclang = compiler.parse(&[files, &[removal]].concat())?.seclang;
        }
        Ok(parsed)
    }
}
