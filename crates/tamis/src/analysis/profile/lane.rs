//! One pass over the traffic, with state of its own.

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

/// The stage of all SecLang's work. Wireshark-syntax rules number theirs from 0.
pub(super) const SECLANG: usize = usize::MAX;

pub(super) struct Lane {
    services: Services,
    scratch: tamis_filter::Scratch,
    seclang: tamis_seclang::State,
}

impl Lane {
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
        let mut runner = ProbedRunner { lane: self, filter: Default::default(), probe };
        let verdict = Messages::of(rules, record).replay(&mut runner).verdict.0;
        self.seclang.reset();
        (start.elapsed(), verdict)
    }
}

struct ProbedRunner<'l, P> {
    lane: &'l mut Lane,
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
        let Lane { services, scratch, .. } = self.lane;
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
        let (Lane { services, seclang: state, .. }, probe) = (&mut *self.lane, self.probe);
        if let Some(seclang) = &programs.seclang {
            let _span = probe.span(Work::Stage(SECLANG));
            seclang.run_probed(phase, (exchange, services), state, verdict, probe);
        }
    }
}
