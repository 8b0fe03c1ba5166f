//! Runs the rules of one phase, in both languages.

use tamis_filter::Side;
use tamis_http::{Exchange, Phase, Services, Verdict};

use super::{
    programs::Programs,
    scratch::{SecLangState, with_filter_scratch},
};

/// The rules, and all that they can see.
pub(crate) type World<'a> = (&'a Programs, (&'a Exchange<'a>, &'a Services));

/// Runs rules and keeps their state. The profiler and `explain` have runners that watch.
pub(crate) trait Runner {
    fn run_filter(&mut self, stage: (Phase, Side), world: World<'_>, verdict: &mut Verdict);

    /// Called only if there are SecLang rules.
    fn run_seclang(&mut self, phase: Phase, world: World<'_>, verdict: &mut Verdict);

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
}

/// The runner that only judges.
#[derive(Default)]
pub(crate) struct FastRunner {
    filter: tamis_filter::State,
    seclang: SecLangState,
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
}
