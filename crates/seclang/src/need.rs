//! Tells from a message's head what the rules need of its body.

use tamis_http::{BodyNeed, Phase, ReadLimits, Request};
use tamis_scan::id::{Id, ids};

use crate::{
    model::{BodyUse, Config, Disruption, Effect, Engine, LOGGING, Link, Rule, RuleId, Variable},
    run::{Buffers, Memory, Run},
};

const REQUEST_BODY: usize = Phase::RequestBody as usize;
const RESPONSE_BODY: usize = Phase::ResponseBody as usize;

/// What is known at load time of the rules that run once a body could have been read.
#[derive(Debug)]
pub(crate) struct BodyRules {
    /// The rules that read the request's body, the deciding ones first.
    readers: Vec<Reader>,
    /// The rules that stop on the head alone, and that no rule of their phase can keep from running.
    early_stoppers: Vec<RuleId>,
    /// Whether a rule of each phase can stop a transaction.
    has_stopper: [bool; LOGGING],
    /// Whether a rule after the first phase can turn the engine on.
    may_turn_on: bool,
    /// Whether a rule that reads the response's body does more than log.
    response_decides: bool,
}

#[derive(Debug)]
struct Reader {
    rule: RuleId,
    /// It reads only what a body processor makes of the body.
    needs_processor: bool,
    decides: bool,
}

impl BodyRules {
    pub fn new(config: &Config) -> Self {
        let in_phase =
            |phase: usize| ids(config.phases[phase].clone()).map(|at| (at, &config.rules[at]));
        let later = || (REQUEST_BODY..=LOGGING).flat_map(in_phase);
        let mut readers = Vec::from_iter(later().filter_map(|(at, rule)| {
            let needs_processor =
                rule.reads().filter_map(Variable::body_use).max()? == BodyUse::Parsed;
            Some(Reader { rule: at, needs_processor, decides: rule.does_more_than_log(at) })
        }));
        readers.sort_by_key(|reader| !reader.decides);

        let keeps_order = |&(at, rule): &(RuleId, &Rule)| {
            let is_control = |it: &Effect| matches!(it, Effect::Engine(_) | Effect::Remove(_));
            rule.next == at.next()
                && !matches!(rule.disruption, Disruption::Allow(_))
                && !rule.effects.iter().any(is_control)
        };
        let stops_on_head =
            |rule: &Rule| rule.disruption.stops() && rule.links.iter().all(Link::reads_only_head);
        let in_order = in_phase(REQUEST_BODY).take_while(keeps_order);
        let turns_on = |it: &Effect| matches!(it, Effect::Engine(Engine::On));
        Self {
            readers,
            early_stoppers: in_order.filter(|it| stops_on_head(it.1)).map(|it| it.0).collect(),
            has_stopper: std::array::from_fn(|phase| {
                in_phase(phase).any(|it| it.1.disruption.stops())
            }),
            may_turn_on: later().any(|(_, rule)| rule.effects.iter().any(turns_on)),
            response_decides: in_phase(RESPONSE_BODY).any(|(at, rule)| {
                rule.reads().any(|it| it == Variable::ResponseBody) && rule.does_more_than_log(at)
            }),
        }
    }

    pub fn reads_request_body(&self) -> bool {
        !self.readers.is_empty()
    }

    /// Whether a rule reads the request's body once the request has been forwarded.
    pub fn reads_request_body_late(&self, config: &Config) -> bool {
        self.readers.iter().any(|reader| reader.rule >= config.phases[REQUEST_BODY].end)
    }

    /// Whether the rules can still stop this transaction or, by a counter, a later one.
    pub fn can_stop(&self, memory: &Memory) -> bool {
        (memory.engine == Engine::On || self.may_turn_on) && self.has_stopper.contains(&true)
    }

    /// `size` is the body's length, if that is known.
    pub fn request_need(
        &self,
        run: &mut Run<'_>,
        buffers: &mut Buffers,
        (request, size): (&Request, Option<u64>),
    ) -> BodyNeed {
        let (memory, settings) = (&*run.memory, &run.config.settings.request_body);
        let (can_stop, is_on) = (self.can_stop(memory), memory.engine == Engine::On);
        let (limit, has_processor) = (memory.request_body_limit, memory.processor.is_some());
        let may_stop = can_stop && self.has_stopper[REQUEST_BODY];
        let is_settled = is_on && self.early_stoppers.iter().any(|&at| run.may_match(at, buffers));
        let unread = BodyNeed { may_stop, is_settled, ..BodyNeed::default() };
        if !run.memory.request_body_access {
            return unread;
        }
        let mut readers = self.readers.iter().filter(|it| has_processor || !it.needs_processor);
        let reader = readers.find(|reader| run.may_match(reader.rule, buffers));
        // A limit that the operator has set holds whether or not a rule reads the body.
        let may_pass_limit =
            size.map_or_else(|| !is_call_stream(request), |size| size > limit as u64);
        let is_limited = is_on && settings.is_limit_set && settings.reject && may_pass_limit;
        if reader.is_none() && !is_limited {
            return unread;
        }
        let decides = can_stop && reader.is_some_and(|reader| reader.decides);
        BodyNeed {
            limits: Some(ReadLimits::of(limit)),
            decides,
            may_stop: may_stop || is_limited,
            refused_past: (is_limited || (decides && settings.reject)).then_some(limit),
            ..unread
        }
    }

    pub fn response_need(&self, config: &Config, memory: &Memory) -> BodyNeed {
        let (settings, can_stop) = (&config.settings.response_body, self.can_stop(memory));
        let is_limited = memory.engine == Engine::On && settings.reject;
        let decides = is_limited || (can_stop && self.response_decides);
        let need = BodyNeed {
            limits: Some(ReadLimits::of(settings.limit)),
            decides,
            may_stop: can_stop && self.has_stopper[RESPONSE_BODY],
            refused_past: decides.then_some(settings.limit),
            ..BodyNeed::default()
        };
        if memory.response_body_access { need } else { BodyNeed::default() }
    }
}

/// The body of a gRPC call may stay open until the response comes, so it has no length to limit.
fn is_call_stream(request: &Request) -> bool {
    request.header_values("content-type").any(|value| value.starts_with(b"application/grpc"))
}
