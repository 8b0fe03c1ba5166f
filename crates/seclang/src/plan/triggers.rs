//! Chooses each rule's trigger: a link that reads only the traffic, and that must hit for the rule
//! to have any effect. A rule whose trigger does not fire is never visited.

use crate::{
    model::{Config, Kind, Operator, RuleId, Selector},
    run::ConstEvaluator,
};

/// The event that makes a rule a candidate to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trigger {
    /// The sieve found a value that hits the link with this index.
    Hit(usize),
    /// The link with this index has a value to look at.
    Presence(usize),
}

impl Trigger {
    pub fn link(self) -> usize {
        let (Self::Hit(index) | Self::Presence(index)) = self;
        index
    }

    /// Chooses the trigger that is likely to fire least often, if the rule has any.
    pub fn choose(
        config: &Config,
        phase: usize,
        position: RuleId,
        evaluator: &mut ConstEvaluator<'_>,
    ) -> Option<Self> {
        let rule = &config.rules[position];
        let options = rule.guard_links().iter().enumerate().filter_map(|(index, link)| {
            let every = |test: &dyn Fn(Kind) -> bool| {
                link.targets.iter().all(|it| test(it.variable.kind()))
            };
            let is_final = link.targets.iter().all(|it| it.variable.is_final_in(phase));
            if link.targets.is_empty() || !is_final {
                return None;
            }
            let counts = link.targets.iter().any(|target| target.counted);
            let by_key =
                link.targets.iter().all(|target| matches!(target.selector, Selector::Key(_)));
            let collections = every(&|kind| kind == Kind::Collection);
            if matches!(link.operator, Operator::Match(_)) && !link.negated && !counts {
                let scalars = every(&|kind| kind != Kind::Collection);
                let rank = if by_key { 3 } else { 4 };
                return Some((if scalars { 1 } else { rank }, Self::Hit(index)));
            }
            let needs_a_value =
                collections && (!counts || evaluator.fails_on_empty_request(rule, link));
            needs_a_value.then_some((if by_key { 2 } else { 0 }, Self::Presence(index)))
        });
        options.max_by_key(|&(rank, _)| rank).map(|(_, trigger)| trigger)
    }
}
