//! The planned way to run a phase, whose cost follows the rules that can fire.
//!
//! The plan only decides which rules to visit and which values to show them. What a rule then does
//! is the code in [`crate::run`], which the plain interpreter runs too.

mod facts;
mod fold;
mod triggers;
mod watches;

use fixedbitset::FixedBitSet;
use tamis_scan::probe::Probe;

use crate::{
    model::{Config, PHASES, Slot, Variable},
    run::{Buffers, Constants, Content, Rehearsal, Run},
};
use fold::Outcome;
use triggers::Trigger;
use watches::{Findings, Watches};

#[derive(Debug)]
pub(crate) struct Plan {
    /// By position.
    steps: Vec<Step>,
    /// The rules that have no trigger to wait for.
    always_due: FixedBitSet,
    watches: Watches,
    constants: Vec<Box<[u8]>>,
}

#[derive(Debug)]
enum Step {
    Run,
    /// Run, but show the link with this index only the values that the sieve found to hit it.
    RunSifted(usize),
    /// The rule was run at load time, with this result.
    Replay {
        writes: Vec<(Slot, Content)>,
        next: usize,
    },
}

/// Where one transaction stands with a plan.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    findings: Findings,
    /// A `ctl` removed a rule that the plan counted on, so the plain interpreter has taken over.
    abandoned: bool,
}

impl Plan {
    pub fn new(config: &Config) -> Self {
        let (outcomes, constants) = fold::fold(config);
        let mut rehearsal = Rehearsal::new(config);
        let mut always_due = FixedBitSet::with_capacity(outcomes.len());
        let (mut steps, mut triggers) = (Vec::new(), Vec::new());
        let phases = (0..PHASES)
            .flat_map(|phase| config.phases[phase].clone().map(move |position| (phase, position)));
        for ((phase, position), outcome) in phases.zip(outcomes) {
            let is_open = outcome == Outcome::Open;
            let trigger =
                is_open.then(|| Trigger::choose(config, phase, position, &mut rehearsal)).flatten();
            always_due.set(position, outcome != Outcome::Nothing && trigger.is_none());
            triggers.extend(trigger.map(|trigger| (position, trigger)));
            steps.push(match (outcome, trigger) {
                (Outcome::Known { writes, next }, _) => Step::Replay { writes, next },
                (_, Some(Trigger::Hit(link))) => Step::RunSifted(link),
                _ => Step::Run,
            });
        }
        Self { steps, always_due, watches: Watches::new(config, &triggers), constants }
    }

    pub fn constants(&self) -> &Constants {
        &self.constants
    }

    /// The position of the rule that a check in the scan of `variable` belongs to.
    pub fn owner(&self, variable: Variable, check: usize) -> Option<usize> {
        self.watches.owner(variable, check)
    }

    pub fn start(&self, progress: &mut Progress) {
        progress.findings.reset(&self.always_due);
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
        let findings = &mut progress.findings;
        self.watches.sift(run.phase, run.inputs, findings, probe);
        let mut from = positions.start;
        while let Some(position) =
            first_member(&findings.due, from).filter(|&next| next < positions.end)
        {
            let removed = &run.memory.removed_rules;
            from = match &self.steps[position] {
                Step::Replay { writes, next } if removed.contains(position) => {
                    // A skip that is removed with all that it would skip makes no difference.
                    if !writes.is_empty() || !removed.contains_all_in_range(position..*next) {
                        progress.abandoned = true;
                        return run.plainly(position, buffers, probe);
                    }
                    *next
                }
                _ if removed.contains(position) => position + 1,
                Step::Replay { writes, next } => {
                    writes.iter().for_each(|&(slot, content)| run.memory.tx.preset(slot, content));
                    *next
                }
                Step::Run => run.rule(position, None, buffers, probe),
                Step::RunSifted(link) => {
                    run.rule(position, Some((*link, findings.hits(position))), buffers, probe)
                }
            };
        }
    }
}

/// The least member that is not below `from`.
fn first_member(set: &FixedBitSet, from: usize) -> Option<usize> {
    const BITS: usize = usize::BITS as usize;
    let mut index = from / BITS;
    let mut word = set.as_slice().get(index)? & (usize::MAX << (from % BITS));
    while word == 0 {
        index += 1;
        word = *set.as_slice().get(index)?;
    }
    Some(index * BITS + word.trailing_zeros() as usize)
}
