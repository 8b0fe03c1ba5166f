//! Runs rules under observation, for `tamis explain` and `tamis profile`.

use tamis_http::{Exchange, Phase, Services, Verdict};
use tamis_scan::{
    id::Id,
    probe::{Attribution, Probe, Work},
};

use super::{
    EntryId, Program, RuleTask, Side, State, TaskKind,
    drive::{Driver, Evaluator, PlainEvaluator, PlannedEvaluator},
};
use crate::{
    Interpreter, Scratch,
    expr::{Arena, Argument, Attributor, ConditionId, LazyContext},
};

impl Program {
    /// Like [`Self::run`]. Its work is part of a [`Work::Stage`] for [`Self::attribute`].
    #[inline]
    pub fn run_probed(
        &self,
        key: (Phase, Side),
        (exchange, services): (&Exchange<'_>, &Services),
        (state, scratch): (&mut State, &mut Scratch),
        verdict: &mut Verdict,
        probe: impl Probe,
    ) {
        let Some(number) = self.stages.iter().position(|it| (it.phase, it.side) == key) else {
            return;
        };
        let (_span, stage) = (probe.span(Work::Stage(number)), &self.stages[number]);
        let context = LazyContext::new(&self.options.limits, state.context.take());
        let source = self.source((exchange, services), &context);
        let evaluation = stage.planned.evaluate_probed(source, scratch, probe);
        Driver { program: self, stage, exchange, services, state, verdict }
            .run(PlannedEvaluator { evaluation, stage });
        state.context = context.report_to(verdict);
    }

    /// Like [`Self::run_plainly`], and adds to `reached` the entries whose expressions it tries.
    pub fn run_traced(
        &self,
        (phase, side): (Phase, Side),
        (exchange, services): (&Exchange<'_>, &Services),
        state: &mut State,
        verdict: &mut Verdict,
        reached: &mut Vec<EntryId>,
    ) {
        let Some(stage) = self.stage(phase, side) else { return };
        let (arena, context) =
            (Arena::new(), LazyContext::new(&self.options.limits, state.context.take()));
        let interpreter = self.interpreter((exchange, services), &arena, &context);
        let evaluator =
            PlainEvaluator { interpreter, entries: self.entries(), tasks: stage.tasks.iter() };
        Driver { program: self, stage, exchange, services, state, verdict }
            .run(Traced { evaluator, reached });
        state.context = context.report_to(verdict);
    }

    /// Returns an interpreter that reads fields with the same options as the rules.
    pub fn interpreter<'a, 'o>(
        &'a self,
        world: (&'a Exchange<'a>, &'a Services),
        arena: &'a Arena,
        context: &'a LazyContext<'a>,
    ) -> Interpreter<'a, 'o> {
        Interpreter::new(&self.scheme, self.source(world, context), arena)
    }

    /// Returns, for each entry, the phase in which its action runs.
    pub fn acting_phases(&self) -> Vec<Phase> {
        let mut phases = vec![Phase::RequestHeaders; self.entries().len()];
        for stage in &self.stages {
            let acts = stage.tasks.iter().filter(|task| task.kind == TaskKind::Act);
            acts.for_each(|task| phases[task.entry] = stage.phase);
        }
        phases
    }

    pub fn node_readers(&self) -> NodeReaders {
        NodeReaders(
            self.stages.iter().map(|stage| Attributor::readers(stage.planned.plan())).collect(),
        )
    }

    /// Attributes profiled work to entries, operators and fields.
    pub fn attribute(
        &self,
        node_readers: &NodeReaders,
        stage: usize,
        work: Work,
        within: Option<Work>,
    ) -> Attribution {
        if let Work::Stage(_) = work {
            return Attribution::of("(actions)");
        }
        let (planned, tasks) = (&self.stages[stage].planned, &self.stages[stage].tasks);
        let fields = planned.fields.iter().map(|(field, _)| field.name()).collect();
        let mut charged =
            Attributor::new(planned.plan(), fields, &node_readers.0[stage]).attribute(work, within);
        for number in charged.rules.iter_mut().chain(&mut charged.passed) {
            *number = tasks[*number].entry.index();
        }
        charged
    }
}

/// For each stage and each node of its plan, the conditions that depend on the node.
pub struct NodeReaders(Vec<Vec<Vec<usize>>>);

struct Traced<'r, J> {
    evaluator: J,
    reached: &'r mut Vec<EntryId>,
}

impl<'a, J: Evaluator<'a>> Evaluator<'a> for Traced<'_, J> {
    fn next(&mut self) -> Option<(ConditionId, RuleTask)> {
        self.evaluator.next()
    }

    fn holds(&mut self, number: ConditionId, task: RuleTask) -> bool {
        self.reached.extend((task.kind == TaskKind::Act).then_some(task.entry));
        self.evaluator.holds(number, task)
    }

    fn value(&mut self, task: RuleTask, position: usize) -> Argument<'a> {
        self.evaluator.value(task, position)
    }

    fn arena(&self) -> &Arena {
        self.evaluator.arena()
    }
}
