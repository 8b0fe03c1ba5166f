//! Runs rules for those who watch them: `explain` and `profile`.

use tamis_http::{Exchange, Phase, Services, Verdict};
use tamis_scan::probe::{Account, Probe, Work};

use super::{
    Program, Side, State, Step, Task,
    drive::{Driver, Judge, PlainJudge, PlannedJudge},
};
use crate::{
    Interpreter, Scratch,
    expr::{Arena, Argument, LazyContext, Ledger},
};

impl Program {
    /// Like [`Self::run`]. Its work is part of a [`Work::Stage`] for [`Self::account`].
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
        Driver { program: self, exchange, services, state, verdict }
            .run(PlannedJudge { evaluation, stage });
        state.context = context.report_to(verdict);
    }

    /// Like [`Self::run_plainly`], and adds to `reached` the entries whose expressions it tries.
    pub fn run_traced(
        &self,
        (phase, side): (Phase, Side),
        (exchange, services): (&Exchange<'_>, &Services),
        state: &mut State,
        verdict: &mut Verdict,
        reached: &mut Vec<usize>,
    ) {
        let Some(stage) = self.stage(phase, side) else { return };
        let (arena, context) =
            (Arena::new(), LazyContext::new(&self.options.limits, state.context.take()));
        let interpreter = self.interpreter((exchange, services), &arena, &context);
        let judge = PlainJudge { interpreter, entries: self.entries(), steps: stage.steps.iter() };
        Driver { program: self, exchange, services, state, verdict }.run(Traced { judge, reached });
        state.context = context.report_to(verdict);
    }

    /// One that reads fields as the rules do.
    pub fn interpreter<'a, 'o>(
        &'a self,
        world: (&'a Exchange<'a>, &'a Services),
        arena: &'a Arena,
        context: &'a LazyContext<'a>,
    ) -> Interpreter<'a, 'o> {
        Interpreter::new(&self.scheme, self.source(world, context), arena)
    }

    /// By entry, the phase in which it acts.
    pub fn acting_phases(&self) -> Vec<Phase> {
        let mut phases = vec![Phase::RequestHeaders; self.entries().len()];
        for stage in &self.stages {
            let acts = stage.steps.iter().filter(|step| step.task == Task::Act);
            acts.for_each(|step| phases[step.entry] = stage.phase);
        }
        phases
    }

    pub fn ledgers(&self) -> Ledgers {
        Ledgers(self.stages.iter().map(|stage| Ledger::readers(stage.planned.plan())).collect())
    }

    /// As [`Ledger::account`], with the numbers of entries for its rules.
    pub fn account(
        &self,
        ledgers: &Ledgers,
        stage: usize,
        work: Work,
        within: Option<Work>,
    ) -> Account {
        if let Work::Stage(_) = work {
            return Account::of("(actions)");
        }
        let (planned, steps) = (&self.stages[stage].planned, &self.stages[stage].steps);
        let fields = planned.fields.iter().map(|(field, _)| field.name()).collect();
        let mut account =
            Ledger::new(planned.plan(), fields, &ledgers.0[stage]).account(work, within);
        for number in account.rules.iter_mut().chain(&mut account.admitted) {
            *number = steps[*number].entry;
        }
        account
    }
}

/// What [`Program::account`] looks up, by stage.
pub struct Ledgers(Vec<Vec<Vec<usize>>>);

struct Traced<'r, J> {
    judge: J,
    reached: &'r mut Vec<usize>,
}

impl<'a, J: Judge<'a>> Judge<'a> for Traced<'_, J> {
    fn next(&mut self) -> Option<(usize, Step)> {
        self.judge.next()
    }

    fn holds(&mut self, number: usize, step: Step) -> bool {
        self.reached.extend((step.task == Task::Act).then_some(step.entry));
        self.judge.holds(number, step)
    }

    fn value(&mut self, step: Step, position: usize) -> Argument<'a> {
        self.judge.value(step, position)
    }

    fn arena(&self) -> &Arena {
        self.judge.arena()
    }
}
