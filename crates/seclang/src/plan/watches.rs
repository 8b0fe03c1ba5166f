//! Finds, value by value, the rules whose triggers a request sets off.

use std::{cmp::Reverse, collections::BTreeSet};

use fixedbitset::FixedBitSet;
use tamis_scan::{
    Selection, Sieve, SieveBuilder, SieveScratch,
    probe::{Probe, Work},
    transform::UnicodeMap,
};

use super::triggers::Trigger;
use crate::{
    keys::Keys,
    model::{Config, Kind, Link, Operator, Selector, Variable},
    run::{Hit, Inputs},
};

#[derive(Debug)]
pub(super) struct Watches {
    families: Vec<Family>,
}

/// Variables that much the same rules read. They share a sieve, which holds only those rules.
#[derive(Debug)]
struct Family {
    sieve: Sieve,
    /// The position of the rule that each of the sieve's checks belongs to.
    owners: Vec<usize>,
    watches: Vec<Watch>,
}

/// What to do with the values of one variable.
#[derive(Debug)]
struct Watch {
    variable: Variable,
    /// The keys that some trigger asks for or excludes by name.
    keys: Keys,
    by_key: Vec<Interest>,
    other_keys: Interest,
}

#[derive(Debug)]
struct Interest {
    checks: Option<Selection>,
    /// The rules that any value here marks.
    marks: Vec<usize>,
}

/// What a transaction has found so far.
#[derive(Debug, Default)]
pub(super) struct Findings {
    /// The rules to run, by position.
    pub due: FixedBitSet,
    /// Sorted.
    hits: Vec<Hit>,
    /// By variable, how many values have been sifted.
    sifted: Vec<usize>,
    scratch: SieveScratch,
}

impl Findings {
    pub fn reset(&mut self, always_due: &FixedBitSet) {
        self.due.clone_from(always_due);
        self.hits.clear();
        self.sifted.clear();
        self.sifted.resize(Variable::COUNT, 0);
    }

    pub fn hits(&self, position: usize) -> &[Hit] {
        let from = |position| self.hits.partition_point(|hit| hit.rule < position);
        &self.hits[from(position)..from(position + 1)]
    }
}

/// A trigger while the watches are being worked out.
struct Entry<'a> {
    position: usize,
    link: &'a Link,
    /// Empty if a value's presence is enough.
    checks: Vec<usize>,
}

impl Watches {
    /// Each trigger comes with the position of its rule.
    pub fn new(config: &Config, triggers: &[(usize, Trigger)]) -> Self {
        let mut readers = vec![BTreeSet::new(); Variable::COUNT];
        for (number, &(position, trigger)) in triggers.iter().enumerate() {
            for target in &config.rules[position].links[trigger.link()].targets {
                readers[target.variable as usize].insert(number);
            }
        }
        let mut variables: Vec<_> =
            Variable::ALL.iter().zip(readers).filter(|it| !it.1.is_empty()).collect();
        variables.sort_by_key(|(_, readers)| Reverse(readers.len()));
        let mut families: Vec<(Vec<Variable>, BTreeSet<usize>)> = Vec::new();
        for (&variable, readers) in variables {
            match families
                .iter_mut()
                .find(|(_, all)| 2 * all.intersection(&readers).count() > all.len())
            {
                Some((members, all)) => {
                    members.push(variable);
                    all.extend(readers);
                }
                None => families.push((vec![variable], readers)),
            }
        }
        let families = families.iter().map(|(members, readers)| {
            Family::new(config, members, readers.iter().map(|&number| triggers[number]))
        });
        Self { families: families.collect() }
    }

    pub fn owner(&self, variable: Variable, check: usize) -> Option<usize> {
        let reads = |family: &&Family| family.watches.iter().any(|it| it.variable == variable);
        self.families.iter().find(reads).map(|family| family.owners[check])
    }

    /// Sifts the values that are new since the last call.
    pub fn sift(&self, phase: usize, inputs: &Inputs, findings: &mut Findings, probe: impl Probe) {
        let known_hits = findings.hits.len();
        for family in &self.families {
            let is_settled = |watch: &&Watch| !matches!(watch.variable.kind(), Kind::Scalar(from) if usize::from(from) > phase);
            family
                .watches
                .iter()
                .filter(is_settled)
                .for_each(|watch| family.sift(watch, inputs, findings, probe));
        }
        if findings.hits.len() > known_hits {
            findings.hits.sort_unstable();
            findings.hits.dedup();
        }
    }
}

impl Family {
    fn new(
        config: &Config,
        variables: &[Variable],
        triggers: impl Iterator<Item = (usize, Trigger)>,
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
        let watches =
            variables.iter().map(|&variable| Watch::new(variable, &entries, &sieve)).collect();
        Self { sieve, owners, watches }
    }

    #[inline]
    fn sift(
        &self,
        watch: &Watch,
        inputs: &Inputs,
        Findings { due, hits, sifted, scratch }: &mut Findings,
        probe: impl Probe,
    ) {
        let variable = watch.variable;
        let values = inputs.list(variable);
        for index in std::mem::replace(&mut sifted[variable as usize], values.len())..values.len() {
            let (key, value) = values.get(index);
            let interest =
                watch.keys.find(key).map_or(&watch.other_keys, |number| &watch.by_key[number]);
            interest.marks.iter().for_each(|&position| due.insert(position));
            if let Some(checks) = &interest.checks {
                let _span = probe.span(Work::Scan(variable as usize));
                self.sieve.sift_probed(value, checks, scratch, probe, |check, _| {
                    let rule = self.owners[check];
                    due.insert(rule);
                    hits.push(Hit { rule, variable, index });
                });
            }
        }
    }
}

impl Watch {
    fn new(variable: Variable, entries: &[Entry<'_>], sieve: &Sieve) -> Self {
        let mut keys = Keys::default();
        let mut broad: Vec<&Entry<'_>> = Vec::new();
        let mut narrow: Vec<Vec<&Entry<'_>>> = Vec::new();
        for entry in entries {
            let mut selectors = entry
                .link
                .targets
                .iter()
                .filter(|it| it.variable == variable)
                .map(|it| &it.selector);
            // A regex on keys counts as picking them all: the rule applies it if it runs.
            if selectors.clone().any(|selector| !matches!(selector, Selector::Key(_))) {
                broad.push(entry);
                entry.excluded_keys(variable).for_each(|key| _ = keys.intern(key));
                continue;
            }
            while let Some(Selector::Key(key)) = selectors.next() {
                let number = keys.intern(key);
                narrow.resize_with(keys.len(), Vec::new);
                narrow[number].push(entry);
            }
        }
        narrow.resize_with(keys.len(), Vec::new);
        let by_key = keys.iter().zip(&narrow).map(|(key, narrow)| {
            let kept = broad.iter().filter(|it| {
                !it.excluded_keys(variable).any(|other| other.eq_ignore_ascii_case(key))
            });
            Interest::new(kept.chain(narrow).copied(), sieve)
        });
        let by_key = by_key.collect();
        Self { variable, keys, by_key, other_keys: Interest::new(broad.iter().copied(), sieve) }
    }
}

impl Entry<'_> {
    /// Exclusions do not lower a count, so only the sieve's checks can go by them.
    fn excluded_keys(&self, variable: Variable) -> impl Iterator<Item = &[u8]> {
        self.link.exclusions.iter().filter_map(move |exclusion| match &exclusion.selector {
            Selector::Key(key) if exclusion.variable == variable && !self.checks.is_empty() => {
                Some(&**key)
            }
            _ => None,
        })
    }
}

impl Interest {
    fn new<'a>(entries: impl Iterator<Item = &'a Entry<'a>>, sieve: &Sieve) -> Self {
        let (present, sifted): (Vec<_>, Vec<_>) =
            entries.partition(|entry| entry.checks.is_empty());
        let checks = sifted.iter().flat_map(|entry| entry.checks.iter().copied());
        Self {
            checks: (!sifted.is_empty()).then(|| sieve.select(checks)),
            marks: present.iter().map(|entry| entry.position).collect(),
        }
    }
}
