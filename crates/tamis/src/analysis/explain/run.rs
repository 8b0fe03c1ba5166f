//! Runs a record through the plain interpreters, and keeps what they did.

use tamis_filter::{EntryId, Side};
use tamis_http::{Phase, Verdict};
use tamis_seclang::Trace;

use crate::{
    RuleSet,
    rules::{Messages, Programs, Progress, Runner, States, World},
    traffic::Record,
};

pub(super) const NO_RESPONSE: &str = "it runs on the response, and this record has none";

pub(super) struct TracedRun<'p> {
    pub progress: Progress,
    /// The entries of the Wireshark-syntax rules whose expressions were tried.
    pub reached: Vec<EntryId>,
    pub trace: Option<Trace<'p>>,
}

struct Tracer<'p> {
    filter: tamis_filter::State,
    reached: Vec<EntryId>,
    trace: Option<Trace<'p>>,
}

impl<'p> TracedRun<'p> {
    /// `seclang` stands in for the SecLang rules of `rules`. The rules with the ids `followed` are
    /// traced even if they do not match.
    pub fn new(
        rules: &RuleSet,
        seclang: Option<&'p tamis_seclang::Program>,
        record: &Record,
        followed: &[&str],
    ) -> Self {
        let trace = seclang.map(|program| Trace::new(program, followed));
        let mut tracer = Tracer { filter: Default::default(), reached: Vec::new(), trace };
        let progress = Progress::replay(Messages::of(rules, record), &mut tracer);
        tracer.trace.iter_mut().for_each(Trace::finish);
        Self { progress, reached: tracer.reached, trace: tracer.trace }
    }

    pub fn verdict(&self) -> &Verdict {
        &self.progress.verdict.0
    }
}

impl Runner for Tracer<'_> {
    fn run_filter(&mut self, stage: (Phase, Side), world: World<'_>, verdict: &mut Verdict) {
        world.0.filter.run_traced(stage, world.1, &mut self.filter, verdict, &mut self.reached);
    }

    fn run_seclang(&mut self, phase: Phase, world: World<'_>, verdict: &mut Verdict) {
        if let Some(trace) = &mut self.trace {
            trace.run(phase, world.1, verdict);
        }
    }

    fn states<'a>(&'a mut self, _: &'a Programs) -> States<'a> {
        (&mut self.filter, self.trace.as_mut().map(|trace| trace.program_and_state()))
    }
}

/// Why a rule that comes after the ruling did not run.
pub(super) fn ended(verdict: &Verdict) -> Option<String> {
    verdict.ruling.as_ref().map(|ruling| match &ruling.rule {
        Some(rule) => format!("rule {rule} ended evaluation before it ran"),
        None => "a refusal ended evaluation before it ran".into(),
    })
}
