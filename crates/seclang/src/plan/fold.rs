//! Constant folding: runs at load time the rules that depend only on constants in `TX`.
//!
//! Rules only jump forwards, so one pass in order reaches each rule with the values that `TX` has
//! on every path to it. A rule that reads only those is run right away, by the same code that runs
//! it for a request. This removes a rule set's configuration and its disabled paranoia levels.

use std::collections::{BTreeMap, HashMap};

use fixedbitset::FixedBitSet;
use tamis_scan::id::{Id, ids};

use super::known_tx::KnownTx;
use crate::{
    model::{
        Assignment, Change, Config, Disruption, Effect, Link, PHASES, Part, Place, REGEX_ERRORS,
        Removal, Rule, RuleId, Scope, Selector, SlotId, Template, Variable,
    },
    run::{ConstEvaluator, ConstantId, SlotValue},
};

/// What is left of a rule after folding.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Folded {
    /// It is never reached, never matches, or does nothing when it does.
    Dead,
    /// It always makes these changes and goes on at `next`.
    Known { writes: Vec<(SlotId, SlotValue)>, next: RuleId },
    /// It depends on the request.
    Runtime,
}

/// Returns what is left of each rule, and the constants that those results refer to.
pub(super) fn fold(config: &Config) -> (Vec<Folded>, Vec<Box<[u8]>>) {
    let mut folder = Folder {
        config,
        evaluator: ConstEvaluator::new(config),
        constants: Vec::new(),
        constant_ids: HashMap::new(),
        by_phase: Default::default(),
        capture_slots: config.slots.select(|name| name.iter().all(u8::is_ascii_digit)).collect(),
        with_removable_tx_target: named_by(config, |removal| {
            removal.target.as_ref().is_some_and(|it| it.variable == Variable::Tx)
        }),
    };
    let mut results = vec![Folded::Dead; config.rules.len()];
    folder.by_phase[0] = Some(KnownTx::new(config.slots.len()));
    for phase in 0..PHASES {
        folder.phase(phase, &mut results);
    }
    drop_useless_jumps(config, &mut results);
    (results, folder.constants)
}

struct Folder<'a> {
    config: &'a Config,
    evaluator: ConstEvaluator<'a>,
    constants: Vec<Box<[u8]>>,
    constant_ids: HashMap<Box<[u8]>, ConstantId>,
    /// What is known when each phase starts.
    by_phase: [Option<KnownTx>; PHASES],
    capture_slots: Vec<SlotId>,
    with_removable_tx_target: FixedBitSet,
}

impl Folder<'_> {
    fn phase(&mut self, phase: usize, results: &mut [Folded]) {
        let positions = self.config.phases[phase].clone();
        let mut current = self.by_phase[phase].take();
        let mut jumps: BTreeMap<RuleId, Option<KnownTx>> = BTreeMap::new();
        for position in ids(positions) {
            let folded = &mut results[position];
            if let Some(tx) = jumps.remove(&position).flatten() {
                merge(&mut current, &tx);
            }
            let Some(tx) = &mut current else { continue };
            let rule = &self.config.rules[position];
            *folded = self.fold_rule(position, tx);
            match &*folded {
                Folded::Dead => {}
                Folded::Known { writes, next } => {
                    writes.iter().for_each(|&(slot, value)| tx.set(slot, value));
                    if *next > position.next() {
                        merge(jumps.entry(*next).or_default(), tx);
                        current = None;
                    }
                }
                Folded::Runtime => {
                    self.forget_writes(rule, tx);
                    if rule.next > position.next() {
                        merge(jumps.entry(rule.next).or_default(), tx);
                    }
                    if let Some(resumed) = resumes_at(rule, phase) {
                        self.reach_phases(resumed, tx);
                    }
                }
            }
        }
        // The jumps that are left go to the end of the phase.
        for tx in jumps.into_values().chain([current]).flatten() {
            self.reach_phases(phase + 1, &tx);
        }
    }

    /// The host may leave out any phase but the first, so every later one can come next.
    fn reach_phases(&mut self, first: usize, tx: &KnownTx) {
        self.by_phase.iter_mut().skip(first).for_each(|entry| merge(entry, tx));
    }

    fn fold_rule(&mut self, position: RuleId, tx: &KnownTx) -> Folded {
        let rule = &self.config.rules[position];
        let silent = !rule.log
            && rule.effects.is_empty()
            && matches!(rule.disruption, Disruption::Pass)
            && (rule.metadata.severity.is_none()
                || !self.config.reads.contains(Variable::HighestSeverity));
        if silent && rule.next == position.next() && !rule.links.iter().any(Link::has_effects) {
            return Folded::Dead;
        }
        if self.with_removable_tx_target.contains(position.index()) {
            return Folded::Runtime;
        }
        for link in rule.guard_links() {
            if has_known_test(link, tx)
                && !self.evaluator.hits(rule, link, |slot| tx.get(slot), &self.constants)
            {
                return Folded::Dead;
            }
        }
        let is_known = |link: &Link| {
            has_known_test(link, tx)
                && !link.capture
                && link.assignments.iter().all(|it| has_known_result(it, tx))
        };
        if !silent || !rule.links.iter().all(is_known) {
            return Folded::Runtime;
        }
        let evaluated = self.evaluator.run(position, |slot| tx.get(slot), &self.constants);
        let Some((matched, changes)) = evaluated else { return Folded::Runtime };
        let writes: Vec<_> =
            changes.into_iter().map(|(slot, value)| (slot, self.constant(value))).collect();
        match if matched { rule.next } else { position.next() } {
            next if next == position.next() && writes.is_empty() => Folded::Dead,
            next => Folded::Known { writes, next },
        }
    }

    fn constant(&mut self, value: Option<Box<[u8]>>) -> SlotValue {
        value.map_or(SlotValue::Unset, |text| {
            SlotValue::Constant(*self.constant_ids.entry(text).or_insert_with_key(|text| {
                self.constants.push(text.clone());
                ConstantId::new(self.constants.len() - 1)
            }))
        })
    }

    fn forget_writes(&self, rule: &Rule, tx: &mut KnownTx) {
        let slots = &self.config.slots;
        for assignment in rule.assignments() {
            match &assignment.place {
                Place::Slot(slot) => tx.forget([*slot]),
                Place::Key(Variable::Tx, key) => {
                    tx.forget(slots.select(|it| key.may_expand_to(it)))
                }
                Place::Key(..) => {}
            }
        }
        if rule.links.iter().any(|link| link.operator.may_give_up()) {
            tx.forget(REGEX_ERRORS.iter().filter_map(|name| slots.find(name)));
        }
        if rule.links.iter().any(|link| link.capture) {
            tx.forget(self.capture_slots.iter().copied());
        }
    }
}

/// Returns the rules that are named by a `ctl` of the given kind.
fn named_by(config: &Config, is_of_kind: impl Fn(&Removal) -> bool) -> FixedBitSet {
    let mut positions = FixedBitSet::new();
    let removals = config.removals.iter().filter(|removal| is_of_kind(removal));
    removals.for_each(|removal| positions.union_with(&removal.rules));
    positions
}

/// If `rule` can end `phase` early, returns the first phase that can run after that.
fn resumes_at(rule: &Rule, phase: usize) -> Option<usize> {
    let last = (PHASES - 1).max(phase + 1);
    let stops_engine = rule.effects.iter().any(|effect| matches!(effect, Effect::Engine(_)));
    match rule.disruption {
        Disruption::Pass => stops_engine.then_some(last),
        Disruption::Allow(Scope::Phase) => Some(phase + 1),
        Disruption::Allow(Scope::Request) => Some((phase + 1).max(2)),
        _ => Some(last),
    }
}

fn merge(target: &mut Option<KnownTx>, other: &KnownTx) {
    target.get_or_insert_with(|| other.clone()).merge(other);
}

fn has_known_test(link: &Link, tx: &KnownTx) -> bool {
    let known_targets = link.targets.iter().all(|target| {
        target.variable == Variable::Tx
            && matches!(target.selector, Selector::Key(_))
            && target.slots.iter().all(|&slot| tx.is_known(slot))
    });
    known_targets
        && !link.has_effects_on_miss()
        && link.operator.template().is_none_or(|argument| is_known(argument, tx))
}

fn has_known_result(assignment: &Assignment, tx: &KnownTx) -> bool {
    let Place::Slot(slot) = assignment.place else { return false };
    is_known(&assignment.value, tx)
        && (matches!(assignment.change, Change::Set | Change::Delete) || tx.is_known(slot))
}

fn is_known(template: &Template, tx: &KnownTx) -> bool {
    template.parts.iter().all(|part| match part {
        Part::Text(_) => true,
        Part::Slot(slot) => tx.is_known(*slot),
        Part::Variable(..) => false,
    })
}

/// Drops each unconditional skip that passes only dead rules, unless a `ctl` can remove it.
fn drop_useless_jumps(config: &Config, results: &mut [Folded]) {
    let removable = named_by(config, |removal| removal.target.is_none());
    let mut next_live = RuleId::new(results.len());
    for position in ids(RuleId::default()..next_live).rev() {
        let folded = &mut results[position];
        match folded {
            Folded::Dead => {}
            Folded::Known { writes, next }
                if writes.is_empty()
                    && *next <= next_live
                    && !removable.contains(position.index()) =>
            {
                *folded = Folded::Dead
            }
            _ => next_live = position,
        }
    }
}
