//! Compiled SecLang rules, and the running of one transaction's phases.

use std::time::Duration;

use tamis_http::{
    Action, BodyNeed, Exchange, Limit, Notice, NoticeCode, Phase, ReadLimits, Request, Response,
    Ruling, Services, Verdict,
};
use tamis_scan::{id::with_ids, probe::Probe};

use crate::{
    model::{Config, Effect, Engine, LOGGING, Place, Selector, SlotId, Variable, leading_integer},
    need::BodyRules,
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
    body_rules: BodyRules,
    /// Whether a rule tests a cookie of a given name.
    names_cookie: bool,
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
    /// How much of the text came with the request's head.
    head_size: usize,
}

/// Buffers up to this size are worth keeping for the next transaction.
const ALWAYS_KEPT: usize = 256 << 10;

impl State {
    /// Has the rules take the request for one with no body.
    pub fn skip_body(&mut self) {
        self.memory.request_body_access = false;
    }

    /// Frees what was made of a large request body. No later rule may read it.
    pub fn release_body(&mut self) {
        if self.inputs.size() > ALWAYS_KEPT {
            self.inputs.truncate(self.head_size);
            self.memory.release_matches();
            self.progress.release_scratch();
            (self.bodies, self.buffers) = Default::default();
        }
    }

    /// Ends the transaction, so that a later phase cannot be mistaken for part of it.
    pub fn reset(&mut self) {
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
        let mut targets = config.rules.iter().flat_map(|it| &it.links).flat_map(|it| &it.targets);
        Self {
            scores: [INBOUND_SCORES, OUTBOUND_SCORES].map(slot),
            body_rules: BodyRules::new(&config),
            names_cookie: targets.any(|it| {
                it.variable == Variable::RequestCookies && !matches!(it.selector, Selector::All)
            }),
            plan: None,
            config,
        }
    }

    /// The `id` of each rule, by phase and then in file order.
    pub fn rule_ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.config.rule_ids()
    }

    pub fn outline(&self) -> impl Iterator<Item = crate::Outline<'_>> {
        self.config.outline()
    }

    /// How much of a request's body is inspected, going by any `ctl` too. `None` if none ever is.
    pub fn request_body_limits(&self) -> Option<ReadLimits> {
        let (settings, effects) = (&self.config.settings.request_body, || self.config.effects());
        let has_access =
            settings.access || effects().any(|it| matches!(it, Effect::RequestBodyAccess(true)));
        let is_read = self.body_rules.reads_request_body() || settings.is_limit_set;
        let others = effects().filter_map(|effect| match effect {
            Effect::RequestBodyLimit(limit) => Some(ReadLimits::of(*limit)),
            _ => None,
        });
        (self.is_on() && has_access && is_read)
            .then(|| others.fold(ReadLimits::of(settings.limit), ReadLimits::and))
    }

    /// The same for a response's body.
    pub fn response_body_limits(&self) -> Option<ReadLimits> {
        let settings = &self.config.settings.response_body;
        let turned_on =
            self.config.effects().any(|it| matches!(it, Effect::ResponseBodyAccess(true)));
        (self.is_on() && (settings.access || turned_on)).then(|| ReadLimits::of(settings.limit))
    }

    /// Whether a rule reads the request's body once the request has been forwarded.
    pub fn reads_request_body_late(&self) -> bool {
        self.body_rules.reads_request_body_late(&self.config)
    }

    /// Whether a rule reads a variable that has the decoded path.
    pub fn reads_path(&self) -> bool {
        use Variable::*;
        self.config.reads.contains_any(&[RequestUri, RequestFilename, RequestBasename, PathInfo])
    }

    /// Whether the rules would see another host or other cookies if these were normalised.
    pub fn has_other_reading_of_headers(&self, request: &Request) -> bool {
        run::has_other_reading(request, self.names_cookie)
    }

    /// What the rules need of the body that `phase` would read. The phases before it must have run.
    pub fn body_need(
        &self,
        phase: Phase,
        world: (&Exchange<'_>, &Services),
        state: &mut State,
    ) -> BodyNeed {
        let memory = &state.memory;
        if !state.is_open || memory.engine == Engine::Off || memory.next_phase > phase as usize {
            BodyNeed::default()
        } else if phase.is_of_request() {
            self.request_need(world, state)
        } else {
            self.body_rules.response_need(&self.config, memory)
        }
    }

    /// Whether the body of a response with this `Content-Type` is one to inspect.
    pub fn inspects_response_type(&self, content_type: &[u8]) -> bool {
        self.config.settings.inspects_response_type(content_type)
    }

    /// The files and globs that its directives and operators name.
    pub fn named_paths(&self) -> &[std::path::PathBuf] {
        &self.config.named_paths
    }

    /// Where the first edit or `ctl` is that names no rule.
    pub fn idle_edit(
        &self,
    ) -> Option<(&std::sync::Arc<tamis_diagnostic::Source>, &std::ops::Range<usize>)> {
        self.config.idle_edit.as_ref().map(|(source, span)| (source, span))
    }

    /// Whether some rule is there to stop or to log requests.
    pub fn stops_or_logs(&self) -> bool {
        self.config.rules.iter().any(|rule| rule.stops_or_logs())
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
        let (world, known) = ((exchange, services), verdict.notices.len());
        let too_long = self.read(phase, exchange, state);
        state.bodies.report(&self.config.settings.limits, &mut verdict.notices);
        if too_long || verdict.notices.len() > known {
            self.weigh_faults((phase, too_long), world, state, (verdict, known));
            if verdict.ruling.is_some() && phase != Phase::Logging {
                state.memory.next_phase = LOGGING;
                return;
            }
        }

        let State { inputs, memory, buffers, progress, .. } = state;
        memory.elapsed = exchange.now.saturating_sub(memory.started);
        let known = verdict.notices.len();
        rules(&mut self.runner(index, world, (inputs, memory), verdict), progress, buffers);
        let constants = self.plan.as_ref().map_or(&[][..], Plan::constants);
        [verdict.inbound_score, verdict.outbound_score] =
            self.scores.map(|slot| memory.tx.get(slot?, constants).map(leading_integer));
        for notice in &mut verdict.notices[known..] {
            let mut rules =
                with_ids(&self.config.rules).filter(|it| Some(&it.1.name) == notice.rule.as_ref());
            notice.is_refusable = phase.is_of_request()
                && self.body_rules.can_stop(memory)
                && rules.any(|(position, rule)| rule.does_more_than_log(position));
        }
    }

    #[inline]
    fn runner<'a>(
        &'a self,
        phase: usize,
        (exchange, services): (&Exchange<'_>, &'a Services),
        (inputs, memory): (&'a Inputs, &'a mut Memory),
        verdict: &'a mut Verdict,
    ) -> Run<'a> {
        let settings = &self.config.settings;
        let records = Records {
            store: &*services.store,
            application: &settings.application,
            now: exchange.now,
            timeout: Duration::from_secs(settings.collection_timeout.into()),
            size_limit: settings.limits.get(Limit::CollectionSize),
        };
        let constants = self.plan.as_ref().map_or(&[][..], Plan::constants);
        Run {
            config: &self.config,
            constants,
            phase,
            inputs,
            memory,
            records,
            geo: services.geo.as_deref(),
            verdict,
        }
    }

    fn request_need(&self, world: (&Exchange<'_>, &Services), state: &mut State) -> BodyNeed {
        let (Exchange { request, request_body, .. }, verdict) = (world.0, &mut Verdict::default());
        let declared =
            || str::from_utf8(request.header_values("content-length").next()?).ok()?.parse().ok();
        let size = Some(request_body.size).filter(|&size| size > 0).or_else(declared);
        let mut run = self.runner(1, world, (&state.inputs, &mut state.memory), verdict);
        self.body_rules.request_need(&mut run, &mut state.buffers, (request, size))
    }

    /// Rejects a body that is too long if the files say so, and tells which of the notices after
    /// the first `known` the policy may refuse for.
    #[cold]
    fn weigh_faults(
        &self,
        (phase, too_long): (Phase, bool),
        world: (&Exchange<'_>, &Services),
        state: &mut State,
        (verdict, known): (&mut Verdict, usize),
    ) {
        let (settings, is_on) = (&self.config.settings, state.memory.engine == Engine::On);
        let (need, rejects, status) = match phase {
            Phase::RequestHeaders => {
                let need = BodyNeed {
                    decides: self.body_rules.can_stop(&state.memory),
                    ..BodyNeed::default()
                };
                (need, false, 413)
            }
            Phase::RequestBody => {
                let need = self.request_need(world, state);
                if need.limits.is_none() {
                    verdict.notices.truncate(known);
                }
                (need, need.refused_past.is_some(), 413)
            }
            _ => (BodyNeed::default(), settings.response_body.reject, 500),
        };
        if too_long && rejects && is_on {
            verdict.ruling = Some(Ruling::new(Action::Block, None, Response::new(status)));
        }
        let rules_decide = self.config.mentions.contains_any(&Variable::BODY_ERRORS);
        let mut notices = verdict.notices.split_off(known);
        for notice in &mut notices {
            // No variable tells the rules of a form that has too many arguments.
            let is_told = rules_decide && notice.code != NoticeCode::TooManyArguments;
            let is_partial = too_long
                || (notice.code == NoticeCode::ArgumentsTooLarge && !settings.request_body.reject);
            notice.is_refusable = need.decides && !is_told && !is_partial;
        }
        // A body that is cut, or already known to be unreadable, is bound to be malformed.
        let is_unreadable = |it: &Notice| {
            matches!(it.code, NoticeCode::BodyAmbiguous | NoticeCode::RequestBodyUndecodable)
        };
        let is_explained = verdict.notices.iter().any(is_unreadable);
        notices.retain(|it| {
            it.code != NoticeCode::BodyMalformed || (it.is_refusable && !is_explained)
        });
        verdict.notices.append(&mut notices);
    }

    fn is_on(&self) -> bool {
        self.config.settings.engine != Engine::Off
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

    /// Works out the variables that are new in `phase`. Returns whether a body is over its limit.
    fn read(&self, phase: Phase, exchange: &Exchange<'_>, state: &mut State) -> bool {
        let State { inputs, bodies, memory, head_size, .. } = state;
        let (settings, request) = (&self.config.settings, exchange.request);
        match (phase, exchange.response) {
            (Phase::RequestHeaders, _) => {
                run::read_connection(request, inputs);
                run::read_time(exchange.now, inputs);
                memory.processor = run::read_head(exchange, &self.config, bodies, inputs);
                *head_size = inputs.size();
            }
            (Phase::RequestBody, _) => {
                let body = memory.request_body_access.then_some(exchange.request_body);
                return bodies.read(
                    request,
                    body,
                    (memory.processor, memory.request_body_limit),
                    settings,
                    inputs,
                );
            }
            (Phase::ResponseHeaders, Some(response)) => {
                run::read_response_head(response, request.version(), inputs)
            }
            (Phase::ResponseBody, Some(response)) => {
                let rules = (settings, memory.response_body_access);
                return run::read_response_body(response, exchange.response_body, rules, inputs);
            }
            _ => {}
        }
        false
    }
}
