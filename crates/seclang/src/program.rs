//! Compiled SecLang rules, and the running of one transaction's phases.

use std::time::Duration;

use tamis_http::{Action, Exchange, Limit, Phase, Response, Ruling, Services, Verdict};
use tamis_scan::probe::Probe;

use crate::{
    model::{Config, Effect, Engine, LOGGING, Place, SlotId, Variable, leading_integer},
    plan::{Plan, Progress},
    run::{self, Bodies, Buffers, Inputs, Memory, Records, Run},
};

/// The `TX` names under which rule sets keep their anomaly scores, the newest convention first.
const INBOUND_SCORES: &[&str] =
    &["blocking_inbound_anomaly_score", "anomaly_score", "inbound_anomaly_score"];
const OUTBOUND_SCORES: &[&str] = &["blocking_outbound_anomaly_score", "outbound_anomaly_score"];

/// SecLang rules, ready for any number of threads to run.
#[derive(Debug)]
pub struct Program {
    pub(crate) config: Config,
    /// `None` in the plain interpreter.
    pub(crate) plan: Option<Plan>,
    pub(crate) scores: [Option<SlotId>; 2],
}

/// The state and buffers of one transaction. It can be reused, with any program.
#[derive(Debug, Default)]
pub struct State {
    is_open: bool,
    inputs: Inputs,
    bodies: Bodies,
    memory: Memory,
    buffers: Buffers,
    progress: Progress,
    /// The most text that a transaction has held since the buffers were new.
    high_water: usize,
}

impl State {
    /// Ends the transaction, so that a later phase cannot be mistaken for part of it.
    pub fn reset(&mut self) {
        const ALWAYS_KEPT: usize = 256 << 10;
        self.is_open = false;
        // Large buffers are kept only while large requests keep coming.
        self.high_water = self.high_water.max(self.inputs.size());
        if self.high_water > ALWAYS_KEPT.max(self.inputs.size() * 16) {
            *self = Self::default();
        }
    }
}

impl Program {
    pub fn compile(config: Config) -> Self {
        let plan = Some(Plan::new(&config));
        Self { plan, ..Self::interpret(config) }
    }

    /// The plain twin of [`Self::compile`], which shows every value to every rule.
    pub fn interpret(config: Config) -> Self {
        let slot =
            |names: &[&str]| names.iter().find_map(|name| config.slots.find(name.as_bytes()));
        Self { scores: [INBOUND_SCORES, OUTBOUND_SCORES].map(slot), config, plan: None }
    }

    /// The `id` of each rule, by phase and then in file order.
    pub fn rule_ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.config.rule_ids()
    }

    pub fn outline(&self) -> impl Iterator<Item = crate::Outline<'_>> {
        self.config.outline()
    }

    pub fn needs_request_body(&self) -> bool {
        let turned_on =
            self.config.effects().any(|it| matches!(it, Effect::RequestBodyAccess(true)));
        self.is_on() && (self.config.settings.request_body.access || turned_on)
    }

    pub fn needs_response_body(&self) -> bool {
        let turned_on =
            self.config.effects().any(|it| matches!(it, Effect::ResponseBodyAccess(true)));
        self.is_on() && (self.config.settings.response_body.access || turned_on)
    }

    /// The most bytes of a request body that are inspected.
    pub fn request_body_limit(&self) -> usize {
        self.config.settings.request_body.limit
    }

    /// The most bytes of a response body that are inspected.
    pub fn response_body_limit(&self) -> usize {
        self.config.settings.response_body.limit
    }

    /// Whether the body of a response with this `Content-Type` is one to inspect.
    pub fn inspects_response_type(&self, content_type: &[u8]) -> bool {
        self.config.settings.inspects_response_type(content_type)
    }

    /// The files and globs that its directives and operators name.
    pub fn named_paths(&self) -> &[std::path::PathBuf] {
        &self.config.named_paths
    }

    /// Whether one request can change the verdict on another.
    pub fn is_stateful(&self) -> bool {
        let mut assignments = self.config.rules.iter().flat_map(|rule| rule.assignments());
        self.config.reads.contains_any(&Variable::PERSISTENT)
            || assignments
                .any(|it| matches!(it.place, Place::Key(to, _) if to.persistent_index().is_some()))
    }

    /// Whether [`Exchange::now`] matters.
    pub fn needs_time(&self) -> bool {
        let reads = self.config.reads;
        reads.contains_any(&Variable::CLOCK)
            || reads.contains(Variable::Duration)
            || self.is_stateful()
    }

    /// Runs one phase. [`Phase::RequestHeaders`] starts a new transaction; a phase that a block or an
    /// `allow` has passed over does nothing.
    pub fn run(
        &self,
        phase: Phase,
        exchange: &Exchange<'_>,
        state: &mut State,
        services: &Services,
        verdict: &mut Verdict,
    ) {
        self.run_probed(phase, (exchange, services), state, verdict, ());
    }

    #[inline]
    pub fn run_probed(
        &self,
        phase: Phase,
        world: (&Exchange<'_>, &Services),
        state: &mut State,
        verdict: &mut Verdict,
        probe: impl Probe,
    ) {
        self.run_with(phase, world, state, verdict, |run, progress, buffers| match &self.plan {
            Some(plan) => plan.run(run, progress, buffers, probe),
            None => run.plainly(run.positions().start, buffers, probe),
        });
    }

    /// Prepares a phase, calls `rules` to run its rules, and records the anomaly scores.
    #[inline]
    pub(crate) fn run_with(
        &self,
        phase: Phase,
        (exchange, services): (&Exchange<'_>, &Services),
        state: &mut State,
        verdict: &mut Verdict,
        rules: impl FnOnce(&mut Run<'_>, &mut Progress, &mut Buffers),
    ) {
        match phase {
            Phase::RequestHeaders => self.start(exchange, state),
            _ if state.is_open => {}
            Phase::Logging => return,
            _ => self.run(Phase::RequestHeaders, exchange, state, services, verdict),
        }
        let index = phase as usize;
        if index < state.memory.next_phase || state.memory.engine == Engine::Off {
            return;
        }
        state.memory.next_phase = index + 1;
        let refusal = self.read(phase, exchange, state);
        state.bodies.report(&self.config.settings.limits, &mut verdict.notices);
        if let Some(status) = refusal.filter(|_| state.memory.engine == Engine::On) {
            verdict.ruling = Some(Ruling::new(Action::Block, None, Response::new(status)));
            state.memory.next_phase = LOGGING;
            return;
        }

        let State { inputs, memory, buffers, progress, .. } = state;
        memory.elapsed = exchange.now.saturating_sub(memory.started);
        let timeout = Duration::from_secs(self.config.settings.collection_timeout.into());
        let size_limit = self.config.settings.limits.get(Limit::CollectionSize);
        let constants = self.plan.as_ref().map_or(&[][..], Plan::constants);
        let mut run = Run {
            config: &self.config,
            constants,
            phase: index,
            inputs,
            memory,
            records: Records { store: &*services.store, now: exchange.now, timeout, size_limit },
            geo: services.geo.as_deref(),
            verdict,
        };
        rules(&mut run, progress, buffers);
        [verdict.inbound_score, verdict.outbound_score] =
            self.scores.map(|slot| memory.tx.get(slot?, constants).map(leading_integer));
    }

    fn is_on(&self) -> bool {
        self.config.settings.engine != Some(Engine::Off)
    }

    fn start(&self, exchange: &Exchange<'_>, state: &mut State) {
        state.reset();
        state.is_open = true;
        state.inputs.reset(self.config.reads);
        state.memory.reset(&self.config);
        state.memory.started = exchange.now;
        if let Some(plan) = &self.plan {
            plan.start(&mut state.progress);
        }
    }

    /// Works out the variables that are new in `phase`. If a body is over a limit whose action is
    /// `Reject`, returns the status that ModSecurity refuses it with.
    fn read(&self, phase: Phase, exchange: &Exchange<'_>, state: &mut State) -> Option<u16> {
        let State { inputs, bodies, memory, .. } = state;
        let (settings, request) = (&self.config.settings, exchange.request);
        match (phase, exchange.response) {
            (Phase::RequestHeaders, _) => {
                run::read_connection(request, inputs);
                run::read_time(exchange.now, inputs);
                memory.processor = run::read_head(request, settings, bodies, inputs);
            }
            (Phase::RequestBody, _) => {
                let body = memory.request_body_access.then_some(exchange.request_body);
                let too_long = bodies.read(request, body, memory.processor, settings, inputs);
                return (too_long && settings.request_body.reject).then_some(413);
            }
            (Phase::ResponseHeaders, Some(response)) => {
                run::read_response_head(response, request.version(), inputs)
            }
            (Phase::ResponseBody, Some(response)) => {
                let rules = (settings, memory.response_body_access);
                let too_long =
                    run::read_response_body(response, exchange.response_body, rules, inputs);
                return (too_long && settings.response_body.reject).then_some(500);
            }
            _ => {}
        }
        None
    }
}
