//! An index of all the rules' triggers, which finds those that a request's values fire.

use std::{cmp::Reverse, collections::BTreeSet};

use fixedbitset::FixedBitSet;
use tamis_scan::{
    CheckId, Selection, Sieve, SieveBuilder, SieveScratch,
    id::Id,
    probe::{Probe, Work},
    transform::UnicodeMap,
};

use super::triggers::Trigger;
use crate::{
    keys::Keys,
    model::{Config, Link, Operator, RuleId, Selector, Variable},
    run::{Hit, Inputs},
};

#[derive(Debug)]
pub(super) struct TriggerIndex {
    groups: Vec<ScanGroup>,
}

/// Variables that mostly the same rules read. They share one sieve, which has only those rules.
#[derive(Debug)]
struct ScanGroup {
    sieve: Sieve,
    /// For each of the sieve's checks, the rule that it belongs to.
    owners: Vec<RuleId>,
    variables: Vec<VariableScan>,
}

/// The triggers on one variable, by the key of the value.
#[derive(Debug)]
struct VariableScan {
    variable: Variable,
    /// The keys that some trigger asks for or excludes by name.
    keys: Keys,
    by_key: Vec<KeyTriggers>,
    other_keys: KeyTriggers,
}

#[derive(Debug)]
struct KeyTriggers {
    checks: Option<Selection>,
    /// The rules that are triggered by the mere presence of a value.
    on_presence: Vec<RuleId>,
}

/// The rules that a transaction has triggered so far.
#[derive(Debug, Default)]
pub(super) struct Candidates {
    /// The rules to run.
    pub to_run: FixedBitSet,
    /// The values that passed a trigger's operator, sorted by rule.
    hits: Vec<Hit>,
    /// For each variable, how many of its values have been scanned.
    scanned: Vec<usize>,
    scratch: SieveScratch,
}

impl Candidates {
    pub fn reset(&mut self, always_run: &FixedBitSet) {
        self.to_run.clone_from(always_run);
        self.hits.clear();
        self.scanned.clear();
        self.scanned.resize(Variable::COUNT, 0);
    }

    /// Frees the buffers that the scans of large values have grown.
    pub fn release_scratch(&mut self) {
        self.scratch = SieveScratch::default();
    }

    pub fn hits(&self, position: RuleId) -> &[Hit] {
        let from = |position| self.hits.partition_point(|hit| hit.rule < position);
        &self.hits[from(position)..from(position.next())]
    }
}

/// A trigger, while the index is being built.
struct Entry<'a> {
    position: RuleId,
    link: &'a Link,
    /// Empty if a value's presence is enough.
    checks: Vec<CheckId>,
}

impl TriggerIndex {
    /// Builds the index from each rule's trigger.
    pub fn new(config: &Config, triggers: &[(RuleId, Trigger)]) -> Self {
        let mut readers = vec![BTreeSet::new(); Variable::COUNT];
        for (number, &(position, trigger)) in triggers.iter().enumerate() {
            for target in &config.rules[position].links[trigger.link()].targets {
                readers[target.variable as usize].insert(number);
            }
        }
        let mut variables: Vec<_> =
            Variable::ALL.iter().zip(readers).filter(|it| !it.1.is_empty()).collect();
        variables.sort_by_key(|(_, readers)| Reverse(readers.len()));
        let mut groups: Vec<(Vec<Variable>, BTreeSet<usize>)> = Vec::new();
        for (&variable, readers) in variables {
            // Join the first group in which more than half of the rules read this variable.
            let is_similar = |all: &BTreeSet<_>| 2 * all.intersection(&readers).count() > all.len();
            match groups.iter_mut().find(|(_, all)| is_similar(all)) {
                Some((members, all)) => {
                    members.push(variable);
                    all.extend(readers);
                }
                None => groups.push((vec![variable], readers)),
            }
        }
        let groups = groups.iter().map(|(members, readers)| {
            ScanGroup::new(config, members, readers.iter().map(|&number| triggers[number]))
        });
        Self { groups: groups.collect() }
    }

    pub fn owner(&self, variable: Variable, check: CheckId) -> Option<RuleId> {
        let reads = |group: &&ScanGroup| group.variables.iter().any(|it| it.variable == variable);
        self.groups.iter().find(reads).map(|group| group.owners[check])
    }

    /// Scans the values that are new since the last call.
    pub fn scan(
        &self,
        phase: usize,
        inputs: &Inputs,
        candidates: &mut Candidates,
        probe: impl Probe,
    ) {
        let known_hits = candidates.hits.len();
        for group in &self.groups {
            for source in group.variables.iter().filter(|it| it.variable.is_final_in(phase)) {
                group.scan(source, inputs, candidates, probe);
            }
        }
        if candidates.hits.len() > known_hits {
            candidates.hits.sort_unstable();
            candidates.hits.dedup();
        }
    }
}

impl ScanGroup {
    fn new(
        config: &Config,
        variables: &[Variable],
        triggers: impl Iterator<Item = (RuleId, Trigger)>,
    ) -> Self {
        let mut sieve = SieveBuilder::new(UnicodeMap::clone(&config.settings.unicode_map));
        let (mut owners, mut entries) = (Vec::new(), Vec::new());
        for (position, trigger) in triggers {
            let link = &config.rules[position].links[trigger.link()];
            let mut checks = Vec::new();
            if let (Trigger::Hit(_), Operator::Match(matcher)) = (trigger, &link.operator) {
                let shortest = if link.multi_match { 0 } else { link.transforms.len() };
                for length in shortest..=link.transforms.len() {
                    checks.push(sieve.add(&link.transforms[..length], matcher));
                    owners.push(position);
                }
            }
            entries.push(Entry { position, link, checks });
        }
        let sieve = sieve.build();
        let variables =
            variables.iter().map(|&it| VariableScan::new(it, &entries, &sieve)).collect();
        Self { sieve, owners, variables }
    }

    #[inline]
    fn scan(
        &self,
        source: &VariableScan,
        inputs: &Inputs,
        Candidates { to_run, hits, scanned, scratch }: &mut Candidates,
        probe: impl Probe,
    ) {
        let variable = source.variable;
        let values = inputs.list(variable);
        for index in std::mem::replace(&mut scanned[variable as usize], values.len())..values.len()
        {
            let (key, value) = values.get(index);
            let triggers =
                source.keys.find(key).map_or(&source.other_keys, |number| &source.by_key[number]);
            triggers.on_presence.iter().for_each(|&position| to_run.insert(position.index()));
            if let Some(checks) = &triggers.checks {
                let _span = probe.span(Work::Scan(variable as usize));
                self.sieve.search_probed(value, checks, scratch, probe, |check, _| {
                    let rule = self.owners[check];
                    to_run.insert(rule.index());
                    hits.push(Hit { rule, variable, index });
                });
            }
        }
    }
}

impl VariableScan {
    fn new(variable: Variable, entries: &[Entry<'_>], sieve: &Sieve) -> Self {
        let mut keys = Keys::default();
        let mut on_all_keys: Vec<&Entry<'_>> = Vec::new();
        let mut on_key: Vec<Vec<&Entry<'_>>> = Vec::new();
        for entry in entries {
            let targets = entry.link.targets.iter().filter(|it| it.variable == variable);
            let mut selectors = targets.map(|it| &it.selector);
            // Treat a regex on keys as selecting all of them. The rule applies it when it runs.
            if selectors.clone().any(|selector| !matches!(selector, Selector::Key(_))) {
                on_all_keys.push(entry);
                entry.excluded_keys(variable).for_each(|key| _ = keys.intern(key));
                continue;
            }
            while let Some(Selector::Key(key)) = selectors.next() {
                let number = keys.intern(key);
                on_key.resize_with(keys.len(), Vec::new);
                on_key[number].push(entry);
            }
        }
        on_key.resize_with(keys.len(), Vec::new);
        let by_key = keys.iter().zip(&on_key).map(|(key, on_key)| {
            let kept = on_all_keys.iter().filter(|it| {
                !it.excluded_keys(variable).any(|other| other.eq_ignore_ascii_case(key))
            });
            KeyTriggers::new(kept.chain(on_key).copied(), sieve)
        });
        let by_key = by_key.collect();
        Self {
            variable,
            keys,
            by_key,
            other_keys: KeyTriggers::new(on_all_keys.iter().copied(), sieve),
        }
    }
}

impl Entry<'_> {
    /// The keys that need no scan. Exclusions do not lower a count, so a presence trigger has none.
    fn excluded_keys(&self, variable: Variable) -> impl Iterator<Item = &[u8]> {
        self.link.exclusions.iter().filter_map(move |exclusion| match &exclusion.selector {
            Selector::Key(key) if exclusion.variable == variable && !self.checks.is_empty() => {
                Some(&**key)
            }
            _ => None,
        })
    }
}

impl KeyTriggers {
    fn new<'a>(entries: impl Iterator<Item = &'a Entry<'a>>, sieve: &Sieve) -> Self {
        let (present, scanned): (Vec<_>, Vec<_>) =
            entries.partition(|entry| entry.checks.is_empty());
        let checks = scanned.iter().flat_map(|entry| entry.checks.iter().copied());
        Self {
            checks: (!scanned.is_empty()).then(|| sieve.select(checks)),
            on_presence: present.iter().map(|entry| entry.position).collect(),
        }
    }
}
