//! Runs a phase through a plan, so that its cost depends on the rules that can match.
//!
//! At load time, constant rules are folded, and each other rule gets a trigger if it can. For a
//! request, one scan of each value finds the rules whose triggers fire, and only those run, along
//! with the rules that have none. The plan only chooses rules and values: what a rule does is the
//! code in [`crate::run`], which the plain interpreter runs too.

mod fold;
mod known_tx;
mod trigger_index;
mod triggers;

use fixedbitset::FixedBitSet;
use tamis_scan::{
    CheckId,
    id::{Id, ids},
    probe::Probe,
};

use crate::{
    model::{Config, PHASES, RuleId, SlotId, Variable},
    run::{Buffers, ConstEvaluator, Constants, Run, SlotValue},
};
use fold::Folded;
use trigger_index::{Candidates, TriggerIndex};
use triggers::Trigger;

#[derive(Debug)]
pub(crate) struct Plan {
    /// How to run each rule.
    rules: Vec<RulePlan>,
    /// The rules that have no trigger, and so run for every request.
    always_run: FixedBitSet,
    index: TriggerIndex,
    constants: Vec<Box<[u8]>>,
}

#[derive(Debug)]
enum RulePlan {
    Run,
    /// Run, but show the link with this index only the values that the sieve found to hit it.
    RunOnHits(usize),
    /// The rule was run at load time, with this result.
    Replay {
        writes: Vec<(SlotId, SlotValue)>,
        next: RuleId,
    },
}

/// The plan's state for one transaction.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    candidates: Candidates,
    /// A `ctl` removed a folded rule, so the plan is invalid and the interpreter has taken over.
    abandoned: bool,
}

impl Progress {
    pub fn release_scratch(&mut self) {
        self.candidates.release_scratch();
    }
}

impl Plan {
    pub fn new(config: &Config) -> Self {
        let (results, constants) = fold::fold(config);
        let mut evaluator = ConstEvaluator::new(config);
        let mut always_run = FixedBitSet::with_capacity(results.len());
        let (mut rules, mut triggers) = (Vec::new(), Vec::new());
        let rules_of = |phase: usize| ids(config.phases[phase].clone()).map(move |it| (phase, it));
        for ((phase, position), folded) in (0..PHASES).flat_map(rules_of).zip(results) {
            let choose = || Trigger::choose(config, phase, position, &mut evaluator);
            let trigger = (folded == Folded::Runtime).then(choose).flatten();
            always_run.set(position.index(), folded != Folded::Dead && trigger.is_none());
            triggers.extend(trigger.map(|trigger| (position, trigger)));
            rules.push(match (folded, trigger) {
                (Folded::Known { writes, next }, _) => RulePlan::Replay { writes, next },
                (_, Some(Trigger::Hit(link))) => RulePlan::RunOnHits(link),
                _ => RulePlan::Run,
            });
        }
        Self { rules, always_run, index: TriggerIndex::new(config, &triggers), constants }
    }

    pub fn constants(&self) -> &Constants {
        &self.constants
    }

    /// Returns the rule that a check in the scan of `variable` belongs to.
    pub fn owner(&self, variable: Variable, check: CheckId) -> Option<RuleId> {
        self.index.owner(variable, check)
    }

    pub fn start(&self, progress: &mut Progress) {
        progress.candidates.reset(&self.always_run);
        progress.abandoned = false;
    }

    pub fn run(
        &self,
        run: &mut Run<'_>,
        progress: &mut Progress,
        buffers: &mut Buffers,
        probe: impl Probe,
    ) {
        let positions = run.positions();
        if progress.abandoned {
            return run.plainly(positions.start, buffers, probe);
        }
        let candidates = &mut progress.candidates;
        self.index.scan(run.phase, run.inputs, candidates, probe);
        let mut from = positions.start;
        while let Some(position) =
            first_member(&candidates.to_run, from).filter(|&next| next < positions.end)
        {
            let removed = &run.memory.removed_rules;
            from = match &self.rules[position] {
                RulePlan::Replay { writes, next } if removed.contains(position.index()) => {
                    // Removing a skip changes nothing if all that it skips is removed too.
                    let skipped = position.index()..next.index();
                    if !writes.is_empty() || !removed.contains_all_in_range(skipped) {
                        progress.abandoned = true;
                        return run.plainly(position, buffers, probe);
                    }
                    *next
                }
                _ if removed.contains(position.index()) => position.next(),
                RulePlan::Replay { writes, next } => {
                    writes.iter().for_each(|&(slot, value)| run.memory.tx.preset(slot, value));
                    *next
                }
                RulePlan::Run => run.rule(position, None, buffers, probe),
                RulePlan::RunOnHits(link) => {
                    run.rule(position, Some((*link, candidates.hits(position))), buffers, probe)
                }
            };
        }
    }
}

/// The least member that is not below `from`.
fn first_member(set: &FixedBitSet, from: RuleId) -> Option<RuleId> {
    const BITS: usize = usize::BITS as usize;
    let mut index = from.index() / BITS;
    let mut word = set.as_slice().get(index)? & (usize::MAX << (from.index() % BITS));
    while word == 0 {
        index += 1;
        word = *set.as_slice().get(index)?;
    }
    Some(RuleId::new(index * BITS + word.trailing_zeros() as usize))
}
