//! Tells from a request's head what the rules need of its body.

use tamis_http::{BodyNeed, Exchange, Phase, ReadLimits, Services};

use super::{Entry, Program, RuleTask, Stage, State, TaskKind, guard::guard};
use crate::{Environment, Planned, Scratch, expr::LazyContext, rules::Effect, term::Term};

/// For each task whose outcome the head does not settle, a test of the head that it needs to match.
#[derive(Debug)]
pub(super) struct Guards {
    /// One for each condition of the plan, with the phase that it runs in.
    tasks: Vec<(RuleTask, Phase)>,
    planned: Planned,
}

impl Guards {
    pub fn new(stages: &[Stage], entries: &[Entry], environment: &Environment) -> Self {
        let waiting = stages.iter().filter(|stage| stage.phase > Phase::RequestHeaders);
        let tasks = waiting.flat_map(|stage| stage.tasks.iter().map(|&task| (task, stage.phase)));
        let tasks = Vec::from_iter(tasks.filter(|(task, _)| !task.is_known_at_head));
        let is_known = |term: &Term| environment.is_known_at_head(term);
        let guards = Vec::from_iter(
            tasks
                .iter()
                .map(|(task, _)| guard(task.kind.condition(&entries[task.entry]), &is_known)),
        );
        Self { planned: Planned::new(&guards, [], &environment.scheme).0, tasks }
    }
}

impl Program {
    /// Call it once the rules of the request's head have run.
    pub fn body_need(
        &self,
        world: (&Exchange<'_>, &Services),
        state: &State,
        scratch: &mut Scratch,
    ) -> BodyNeed {
        let mut need = BodyNeed::default();
        let (mut ahead, mut may_skip) = (state.flow.clone(), false);
        for (task, phase) in self.tasks_that_may_match(world, scratch) {
            let entry = &self.entries()[task.entry];
            if !ahead.reaches(self, task.entry) {
                continue;
            }
            if task.reads_body {
                need.limits = Some(ReadLimits::of(self.options.body_limit));
                need.decides |= entry.decides();
            }
            if task.kind != TaskKind::Act || phase != Phase::RequestBody {
                ahead.entered.extend(entry.executes().then_some(task.entry));
                continue;
            }
            match &entry.effect {
                Effect::Skip(_) if task.is_known_at_head && !may_skip => {
                    ahead.skips.push(task.entry)
                }
                Effect::Skip(_) => may_skip = true,
                Effect::Execute { .. } => {
                    ahead.entered.push(task.entry);
                    may_skip |= !task.is_known_at_head;
                }
                Effect::Log | Effect::NotApplied(_) => {}
                effect @ (Effect::End(..) | Effect::Redirect(_)) => {
                    need.may_stop = true;
                    if task.is_known_at_head && !may_skip {
                        // A host can waive a challenge, so the rules before one still matter.
                        need.is_settled =
                            !matches!(effect, Effect::End(it, _) if it.is_challenge());
                        break;
                    }
                }
            }
        }
        need.refused_past = need.decides.then_some(self.options.body_limit);
        BodyNeed { refuses_malformed: need.decides, ..need }
    }

    /// In rule order, the waiting tasks that are known to match, and the others whose guards hold.
    fn tasks_that_may_match(
        &self,
        world: (&Exchange<'_>, &Services),
        scratch: &mut Scratch,
    ) -> Vec<(RuleTask, Phase)> {
        let Some(guards) = &self.guards else { return Vec::new() };
        let context = LazyContext::new(&self.options.limits, None);
        let (source, mut found) = (self.source(world, &context), Vec::new());
        for stage in self.stages.iter().filter(|stage| stage.phase == Phase::RequestBody) {
            let mut evaluation = stage.planned.evaluate(source, scratch);
            while let Some(number) = evaluation.next_candidate() {
                let task = stage.tasks[number];
                if task.is_known_at_head && evaluation.condition_holds(number) {
                    found.push((task, stage.phase));
                }
            }
        }
        let mut evaluation = guards.planned.evaluate(source, scratch);
        while let Some(number) = evaluation.next_candidate() {
            found.extend(evaluation.condition_holds(number).then_some(guards.tasks[number]));
        }
        found.sort_by_key(|(task, _)| task.entry);
        found
    }
}
