//! Evaluates records for the profiler, with a timer and a probe.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tamis_filter::Side;
use tamis_http::{Exchange, Phase, Services, Verdict};
use tamis_scan::probe::{Probe, Work};

use crate::{
    MemoryStore, RuleSet,
    rules::{Messages, Programs, Runner},
    traffic::Record,
};

/// The stage number given to all of SecLang's work. Wireshark-syntax stages count from 0.
pub(super) const SECLANG: usize = usize::MAX;

/// The profiler evaluates each record several times. Each evaluator has its own counters and
/// caches, so that it sees every record once, as a server would.
pub(super) struct Evaluator {
    services: Services,
    scratch: tamis_filter::Scratch,
    seclang: tamis_seclang::State,
}

impl Evaluator {
    pub fn new(rules: &RuleSet) -> Self {
        let services =
            Services { store: Arc::new(MemoryStore::default()), ..rules.0.services.clone() };
        Self { services, scratch: Default::default(), seclang: Default::default() }
    }

    pub fn run(
        &mut self,
        rules: &RuleSet,
        record: &Record,
        probe: impl Probe,
    ) -> (Duration, Verdict) {
        let start = Instant::now();
        let mut runner = ProbedRunner { evaluator: self, filter: Default::default(), probe };
        let verdict = Messages::of(rules, record).replay(&mut runner).verdict.0;
        self.seclang.reset();
        (start.elapsed(), verdict)
    }
}

struct ProbedRunner<'l, P> {
    evaluator: &'l mut Evaluator,
    filter: tamis_filter::State,
    probe: P,
}

impl<P: Probe> Runner for ProbedRunner<'_, P> {
    fn run_filter(
        &mut self,
        programs: &Programs,
        stage: (Phase, Side),
        exchange: &Exchange<'_>,
        verdict: &mut Verdict,
    ) {
        let Evaluator { services, scratch, .. } = self.evaluator;
        programs.filter.run_probed(
            stage,
            (exchange, services),
            (&mut self.filter, scratch),
            verdict,
            self.probe,
        );
    }

    fn run_seclang(
        &mut self,
        programs: &Programs,
        phase: Phase,
        exchange: &Exchange<'_>,
        verdict: &mut Verdict,
    ) {
        let (Evaluator { services, seclang: state, .. }, probe) =
            (&mut *self.evaluator, self.probe);
        if let Some(seclang) = &programs.seclang {
            let _span = probe.span(Work::Stage(SECLANG));
            seclang.run_probed(phase, (exchange, services), state, verdict, probe);
        }
    }
}
