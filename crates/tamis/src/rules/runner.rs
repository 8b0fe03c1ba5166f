//! Runs the rules of one phase, in both languages.

use tamis_filter::Side;
use tamis_http::{BodyNeed, Exchange, Phase, Services, Verdict};

use super::{
    programs::Programs,
    scratch::{SecLangState, with_filter_scratch},
};

/// The rules, and all that they can see.
pub(crate) type World<'a> = (&'a Programs, (&'a Exchange<'a>, &'a Services));

/// What each language remembers of a transaction. SecLang's comes with the program that it is of.
pub(crate) type States<'a> = (
    &'a mut tamis_filter::State,
    Option<(&'a tamis_seclang::Program, &'a mut tamis_seclang::State)>,
);

/// Runs rules and keeps their state. The profiler and `explain` have runners that watch.
pub(crate) trait Runner {
    fn run_filter(&mut self, stage: (Phase, Side), world: World<'_>, verdict: &mut Verdict);

    /// Called only if there are SecLang rules.
    fn run_seclang(&mut self, phase: Phase, world: World<'_>, verdict: &mut Verdict);

    fn states<'a>(&'a mut self, programs: &'a Programs) -> States<'a>;

    /// After a ruling, only SecLang's logging phase runs.
    #[inline]
    fn run_phase(&mut self, phase: Phase, world: World<'_>, verdict: &mut Verdict) {
        let programs = world.0;
        let is_due = |side, verdict: &Verdict| {
            verdict.ruling.is_none() && programs.filter.has_stage((phase, side))
        };
        if is_due(Side::Before, verdict) {
            self.run_filter((phase, Side::Before), world, verdict);
        }
        if programs.seclang.is_none() {
            return;
        }
        if verdict.ruling.is_none() || phase == Phase::Logging {
            self.run_seclang(phase, world, verdict);
        }
        if is_due(Side::After, verdict) {
            self.run_filter((phase, Side::After), world, verdict);
        }
    }

    /// What the rules need of the body that `phase` is about to read.
    fn body_need(&mut self, phase: Phase, (programs, world): World<'_>) -> BodyNeed {
        let (filter, seclang) = self.states(programs);
        let need = seclang.map(|(program, state)| program.body_need(phase, world, state));
        if !phase.is_of_request() {
            return need.unwrap_or_default();
        }
        with_filter_scratch(|scratch| programs.filter.body_need(world, filter, scratch))
            .and(need.unwrap_or_default())
    }
}

/// The runner that only judges.
#[derive(Default)]
pub(crate) struct FastRunner {
    filter: tamis_filter::State,
    seclang: SecLangState,
}

impl FastRunner {
    /// Passes over the rules that read the request's body, since it will not be read.
    pub fn skip_body(&mut self, programs: &Programs) {
        let (filter, seclang) = self.states(programs);
        filter.skip_body();
        seclang.into_iter().for_each(|(_, state)| state.skip_body());
    }

    /// Frees what SecLang made of the request's body. No later rule may read it.
    pub fn release_body(&mut self, programs: &Programs) {
        self.states(programs).1.into_iter().for_each(|(_, state)| state.release_body());
    }
}

impl Runner for FastRunner {
    #[inline]
    fn run_filter(&mut self, stage: (Phase, Side), world: World<'_>, verdict: &mut Verdict) {
        with_filter_scratch(|scratch| {
            world.0.filter.run(stage, world.1, (&mut self.filter, scratch), verdict)
        });
    }

    #[inline]
    fn run_seclang(&mut self, phase: Phase, world: World<'_>, verdict: &mut Verdict) {
        if let Some(seclang) = &world.0.seclang {
            seclang.run_probed(phase, world.1, self.seclang.get(), verdict, ());
        }
    }

    fn states<'a>(&'a mut self, programs: &'a Programs) -> States<'a> {
        (&mut self.filter, programs.seclang.as_ref().map(|it| (it, self.seclang.get())))
    }
}
