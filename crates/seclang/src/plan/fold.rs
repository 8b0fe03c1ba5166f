//! Works out at load time what depends only on constants in `TX`.
//!
//! Rules only ever jump forwards, so one pass in order does it: each rule is met with what is
//! known of `TX` on every path to it. A rule that reads nothing else is run there and then, by the
//! same code that would run it for a request.

use std::collections::{BTreeMap, HashMap};

use fixedbitset::FixedBitSet;

use super::facts::Facts;
use crate::model::{
    Assignment, Change, Config, Disruption, Effect, Link, PHASES, Part, Place, REGEX_FAULTS,
    Removal, Rule, Scope, Selector, Slot, Template, Variable,
};
use crate::run::{Content, Rehearsal};

/// What a rule comes to.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Outcome {
    /// It is never reached, never matches, or does nothing when it does.
    Nothing,
    /// It always makes these changes and goes on at `next`.
    Known { writes: Vec<(Slot, Content)>, next: usize },
    /// It depends on the request.
    Open,
}

/// The outcome of each rule, and the constants that they mention.
pub(super) fn fold(config: &Config) -> (Vec<Outcome>, Vec<Box<[u8]>>) {
    let mut folder = Folder {
        config,
        rehearsal: Rehearsal::new(config),
        constants: Vec::new(),
        numbers: HashMap::new(),
        by_phase: Default::default(),
        capture_slots: config.slots.select(|name| name.iter().all(u8::is_ascii_digit)).collect(),
        losing_tx_targets: named_by(config, |removal| {
            removal.target.as_ref().is_some_and(|it| it.variable == Variable::Tx)
        }),
    };
    let mut outcomes = vec![Outcome::Nothing; config.rules.len()];
    folder.by_phase[0] = Some(Facts::new(config.slots.len()));
    for phase in 0..PHASES {
        folder.phase(phase, &mut outcomes);
    }
    drop_idle_jumps(config, &mut outcomes);
    (outcomes, folder.constants)
}

struct Folder<'a> {
    config: &'a Config,
    rehearsal: Rehearsal<'a>,
    constants: Vec<Box<[u8]>>,
    numbers: HashMap<Box<[u8]>, u32>,
    /// What is known when each phase starts.
    by_phase: [Option<Facts>; PHASES],
    capture_slots: Vec<Slot>,
    losing_tx_targets: FixedBitSet,
}

impl Folder<'_> {
    fn phase(&mut self, phase: usize, outcomes: &mut [Outcome]) {
        let positions = self.config.phases[phase].clone();
        let mut current = self.by_phase[phase].take();
        let mut jumps: BTreeMap<usize, Option<Facts>> = BTreeMap::new();
        for (position, outcome) in positions.clone().zip(&mut outcomes[positions]) {
            if let Some(facts) = jumps.remove(&position).flatten() {
                merge(&mut current, &facts);
            }
            let Some(facts) = &mut current else { continue };
            let rule = &self.config.rules[position];
            *outcome = self.outcome(position, facts);
            match &*outcome {
                Outcome::Nothing => {}
                Outcome::Known { writes, next } => {
                    writes.iter().for_each(|&(slot, content)| facts.set(slot, content));
                    if *next > position + 1 {
                        merge(jumps.entry(*next).or_default(), facts);
                        current = None;
                    }
                }
                Outcome::Open => {
                    self.forget_writes(rule, facts);
                    if rule.next > position + 1 {
                        merge(jumps.entry(rule.next).or_default(), facts);
                    }
                    if let Some(resumed) = resumes_at(rule, phase) {
                        self.reach_phases(resumed, facts);
                    }
                }
            }
        }
        // The jumps that are left go to the end of the phase.
        for facts in jumps.into_values().chain([current]).flatten() {
            self.reach_phases(phase + 1, &facts);
        }
    }

    /// The host may leave out any phase but the first, so every later one can come next.
    fn reach_phases(&mut self, first: usize, facts: &Facts) {
        self.by_phase.iter_mut().skip(first).for_each(|entry| merge(entry, facts));
    }

    fn outcome(&mut self, position: usize, facts: &Facts) -> Outcome {
        let rule = &self.config.rules[position];
        let silent = !rule.log
            && rule.effects.is_empty()
            && matches!(rule.disruption, Disruption::Pass)
            && (rule.about.severity.is_none()
                || !self.config.reads.contains(Variable::HighestSeverity));
        if silent && rule.next == position + 1 && !rule.links.iter().any(Link::has_effects) {
            return Outcome::Nothing;
        }
        if self.losing_tx_targets.contains(position) {
            return Outcome::Open;
        }
        for link in rule.guards() {
            if has_known_test(link, facts)
                && !self.rehearsal.hits(rule, link, |slot| facts.get(slot), &self.constants)
            {
                return Outcome::Nothing;
            }
        }
        let is_known = |link: &Link| {
            has_known_test(link, facts)
                && !link.capture
                && link.assignments.iter().all(|it| has_known_result(it, facts))
        };
        if !silent || !rule.links.iter().all(is_known) {
            return Outcome::Open;
        }
        let rehearsed = self.rehearsal.run(position, |slot| facts.get(slot), &self.constants);
        let Some((matched, changes)) = rehearsed else { return Outcome::Open };
        let writes: Vec<_> =
            changes.into_iter().map(|(slot, value)| (slot, self.content(value))).collect();
        match if matched { rule.next } else { position + 1 } {
            next if next == position + 1 && writes.is_empty() => Outcome::Nothing,
            next => Outcome::Known { writes, next },
        }
    }

    fn content(&mut self, value: Option<Box<[u8]>>) -> Content {
        value.map_or(Content::Nothing, |text| {
            Content::Constant(*self.numbers.entry(text).or_insert_with_key(|text| {
                self.constants.push(text.clone());
                self.constants.len() as u32 - 1
            }))
        })
    }

    fn forget_writes(&self, rule: &Rule, facts: &mut Facts) {
        let slots = &self.config.slots;
        for assignment in rule.assignments() {
            match &assignment.place {
                Place::Slot(slot) => facts.forget([*slot]),
                Place::Key(Variable::Tx, key) => facts.forget(slots.select(|it| key.may_spell(it))),
                Place::Key(..) => {}
            }
        }
        if rule.links.iter().any(|link| link.operator.may_give_up()) {
            facts.forget(REGEX_FAULTS.iter().filter_map(|name| slots.find(name)));
        }
        if rule.links.iter().any(|link| link.capture) {
            facts.forget(self.capture_slots.iter().copied());
        }
    }
}

/// The positions of the rules that some `ctl` of this kind names.
fn named_by(config: &Config, is_of_kind: impl Fn(&Removal) -> bool) -> FixedBitSet {
    let mut positions = FixedBitSet::new();
    let removals = config.removals.iter().filter(|removal| is_of_kind(removal));
    removals.for_each(|removal| positions.union_with(&removal.rules));
    positions
}

/// The first phase that can still run once `rule` has cut `phase` short, if it can do that.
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

fn merge(known: &mut Option<Facts>, other: &Facts) {
    known.get_or_insert_with(|| other.clone()).merge(other);
}

fn has_known_test(link: &Link, facts: &Facts) -> bool {
    let known_targets = link.targets.iter().all(|target| {
        target.variable == Variable::Tx
            && matches!(target.selector, Selector::Key(_))
            && target.slots.iter().all(|&slot| facts.is_known(slot))
    });
    known_targets
        && !link.leaves_trace_on_miss()
        && link.operator.template().is_none_or(|argument| is_known(argument, facts))
}

fn has_known_result(assignment: &Assignment, facts: &Facts) -> bool {
    let Place::Slot(slot) = assignment.place else { return false };
    is_known(&assignment.value, facts)
        && (matches!(assignment.change, Change::Set | Change::Delete) || facts.is_known(slot))
}

fn is_known(template: &Template, facts: &Facts) -> bool {
    template.parts.iter().all(|part| match part {
        Part::Text(_) => true,
        Part::Slot(slot) => facts.is_known(*slot),
        Part::Variable(..) => false,
    })
}

/// A certain skip over rules that come to nothing need not be taken, unless a `ctl` can remove it.
fn drop_idle_jumps(config: &Config, outcomes: &mut [Outcome]) {
    let removable = named_by(config, |removal| removal.target.is_none());
    let mut next_busy = outcomes.len();
    for (position, outcome) in outcomes.iter_mut().enumerate().rev() {
        match outcome {
            Outcome::Nothing => {}
            Outcome::Known { writes, next }
                if writes.is_empty() && *next <= next_busy && !removable.contains(position) =>
            {
                *outcome = Outcome::Nothing
            }
            _ => next_busy = position,
        }
    }
}
