//! Evaluates records for the profiler, with a timer and a probe.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tamis_filter::Side;
use tamis_http::{Phase, Verdict};
use tamis_scan::probe::{Probe, Work};

use crate::{
    MemoryStore, RuleSet,
    rules::{Messages, Programs, Progress, Runner, States, World},
    traffic::Record,
};

/// The stage number given to all of SecLang's work. Wireshark-syntax stages count from 0.
pub(super) const SECLANG: usize = usize::MAX;

/// The profiler evaluates each record several times. Each evaluator has its own counters and
/// caches, so that it sees every record once, as a server would.
pub(super) struct Evaluator {
    rules: RuleSet,
    scratch: tamis_filter::Scratch,
    seclang: tamis_seclang::State,
}

impl Evaluator {
    pub fn new(rules: &RuleSet) -> Self {
        let rules = rules.clone().with_store(Arc::new(MemoryStore::default()));
        Self { rules, scratch: Default::default(), seclang: Default::default() }
    }

    pub fn run(&mut self, record: &Record, probe: impl Probe) -> (Duration, Verdict) {
        let (start, Self { rules, scratch, seclang }) = (Instant::now(), &mut *self);
        let mut runner = ProbedRunner { scratch, seclang, filter: Default::default(), probe };
        let verdict = Progress::replay(Messages::of(rules, record), &mut runner).verdict.0;
        self.seclang.reset();
        (start.elapsed(), verdict)
    }
}

struct ProbedRunner<'l, P> {
    scratch: &'l mut tamis_filter::Scratch,
    seclang: &'l mut tamis_seclang::State,
    filter: tamis_filter::State,
    probe: P,
}

impl<P: Probe> Runner for ProbedRunner<'_, P> {
    fn run_filter(&mut self, stage: (Phase, Side), world: World<'_>, verdict: &mut Verdict) {
        let memory = (&mut self.filter, &mut *self.scratch);
        world.0.filter.run_probed(stage, world.1, memory, verdict, self.probe);
    }

    fn run_seclang(&mut self, phase: Phase, world: World<'_>, verdict: &mut Verdict) {
        if let Some(seclang) = &world.0.seclang {
            let _span = self.probe.span(Work::Stage(SECLANG));
            seclang.run_probed(phase, world.1, self.seclang, verdict, self.probe);
        }
    }

    fn states<'a>(&'a mut self, programs: &'a Programs) -> States<'a> {
        (&mut self.filter, programs.seclang.as_ref().map(|it| (it, &mut *self.seclang)))
    }
}
