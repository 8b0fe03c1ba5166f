//! One pass over the traffic, with state of its own.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tamis_http::{Services, Verdict};
use tamis_scan::probe::{Probe, Work};

use crate::{
    MemoryStore, RuleSet,
    analysis::turns::{Turn, take_turns},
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
        let Self { services, scratch, seclang } = self;
        let (start, mut state) = (Instant::now(), tamis_filter::State::default());
        let verdict =
            take_turns(rules, record, |turn, exchange, verdict| match (turn, &rules.0.seclang) {
                (Turn::Filter(stage), _) => {
                    rules.0.filter.run_probed(
                        stage,
                        (exchange, services),
                        (&mut state, scratch),
                        verdict,
                        probe,
                    );
                }
                (Turn::SecLang(phase), Some(program)) => {
                    let _span = probe.span(Work::Stage(SECLANG));
                    program.run_probed(phase, (exchange, services), seclang, verdict, probe);
                }
                (Turn::SecLang(_), None) => {}
            });
        seclang.reset();
        (start.elapsed(), verdict)
    }
}
