//! The order in which rules run. Every way of judging a request goes through here.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tamis_http::{
    Action, Exchange, Framing, Notice, NoticeCode, Phase, Request, Response, Ruling, Value, coding,
};
use tamis_traffic::{Omitted, Record};

use super::{
    body::{Buffer, Closing, Direction},
    programs::Programs,
    rule_set::RuleSet,
    runner::{FastRunner, Runner},
    verdict::Verdict,
};
use crate::policy::{Budget, Policy};

/// The phases that judge the messages. The logging phase comes after them, whenever they end.
const PHASES: [Phase; 4] =
    [Phase::RequestHeaders, Phase::RequestBody, Phase::ResponseHeaders, Phase::ResponseBody];

/// Where a transaction's bodies come from, which decides what is done about their codings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// A recording. A body says whether it is still encoded, and is refused as a server would.
    Record,
    /// A host that undoes the codings itself.
    Decoded,
    /// A host that gives bodies as they are on the wire.
    Wire,
    /// The same, through an inspection, whose bodies count against the buffer limit.
    Server,
}

impl Source {
    /// The budget that its bodies count against.
    pub fn budget(self, rules: &RuleSet) -> Option<&Budget> {
        (self == Self::Server).then_some(&rules.policy().budget)
    }
}

/// The rules, and the messages as far as they have arrived.
#[derive(Clone, Copy)]
pub(crate) struct Messages<'a> {
    pub rules: &'a RuleSet,
    pub request: &'a Request,
    pub response: Option<&'a Response>,
}

/// How far one transaction has come.
pub(crate) struct Progress {
    pub source: Source,
    pub request_body: Buffer,
    pub response_body: Buffer,
    pub verdict: Verdict,
    /// How many of the [`PHASES`] have run.
    done: usize,
    now: Duration,
}

impl RuleSet {
    /// Judges a request that is all there, body included, as a server would.
    #[inline]
    pub fn evaluate(&self, request: &Request) -> Verdict {
        if self.0.cannot_match(request) {
            return Verdict::default();
        }
        self.evaluate_in_full(request, None)
    }

    /// Judges a request and then its response, and runs SecLang's logging phase.
    pub fn evaluate_with_response(&self, request: &Request, response: &Response) -> Verdict {
        self.evaluate_in_full(request, Some(response))
    }

    /// Judges a record's request, and its response if it has one. If the record
    /// [lacks](Record::omitted) something that the rules may read, the verdict has a notice.
    #[inline]
    pub fn evaluate_record(&self, record: &Record) -> Verdict {
        if !record.omitted().is_empty() {
            return self.evaluate_incomplete(record);
        }
        match record.response() {
            Some(response) => self.evaluate_with_response(record.request(), response),
            None => self.evaluate(record.request()),
        }
    }

    #[cold]
    fn evaluate_incomplete(&self, record: &Record) -> Verdict {
        let mut verdict = self.evaluate_in_full(record.request(), record.response());
        let is_read = |part: &Omitted| match part {
            Omitted::Body => self.needs_request_body(),
            Omitted::ResponseBody => Messages::of(self, record).needs_response_body(),
            _ => true,
        };
        let text = Omitted::sentence(record.omitted().iter().copied().filter(is_read));
        verdict.0.notices.extend(text.map(|it| Notice::new(NoticeCode::RecordIncomplete, it)));
        verdict
    }

    #[inline(never)]
    fn evaluate_in_full(&self, request: &Request, response: Option<&Response>) -> Verdict {
        Messages { rules: self, request, response }.replay(&mut FastRunner::default()).verdict
    }
}

impl<'a> Messages<'a> {
    pub fn of(rules: &'a RuleSet, record: &'a Record) -> Self {
        Self { rules, request: record.request(), response: record.response() }
    }

    /// Runs every phase that recorded messages have.
    #[inline]
    pub fn replay(self, runner: &mut impl Runner) -> Progress {
        let mut progress = Progress::new(self.rules, self.request, Source::Record);
        // A log keeps only the start of a long body, and says so in these fields.
        if let Some([truncated, size]) = &self.rules.0.truncation_fields
            && self.request.field(truncated) == Some(&Value::Bool(true))
        {
            let kept = self.request.body().len() as u64;
            progress.request_body.omit(match self.request.field(size) {
                Some(&Value::Int(size)) => size.unsigned_abs().saturating_sub(kept),
                _ => 1,
            });
        }
        progress.run_through(Phase::ResponseBody, self, runner);
        if self.response.is_some() {
            progress.run(Phase::Logging, self, runner);
        }
        progress
    }

    /// Whether a rule reads bodies of the response's media type.
    fn reads_response_type(self) -> bool {
        let Programs { seclang, response_limits, .. } = &*self.rules.0;
        response_limits.is_some()
            && seclang.iter().any(|it| it.inspects_response_type(self.response_type()))
    }

    /// Waiting for the end of an event stream would hold its events back for as long as it lasts.
    fn is_event_stream(self) -> bool {
        let media_type = self.response_type().split(|&byte| byte == b';').next();
        media_type.is_some_and(|it| it.trim_ascii().eq_ignore_ascii_case(b"text/event-stream"))
    }

    pub fn needs_response_body(self) -> bool {
        self.response.is_some() && self.reads_response_type() && !self.is_event_stream()
    }

    fn response_type(&self) -> &[u8] {
        self.response.and_then(|it| it.header_values("content-type").last()).unwrap_or_default()
    }
}

impl Progress {
    #[inline]
    pub fn new(rules: &RuleSet, request: &Request, source: Source) -> Self {
        let time = rules.0.needs_time.then(|| request.time().unwrap_or_else(SystemTime::now));
        let mut verdict = Verdict::default();
        if !Framing::from(request).is_sound() {
            verdict.0.notices.extend(Framing::from(request).notice());
        }
        Self {
            source,
            request_body: Buffer::default(),
            response_body: Buffer::default(),
            verdict,
            done: 0,
            now: time.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default(),
        }
    }

    pub fn has_run(&self, phase: Phase) -> bool {
        self.done > phase as usize
    }

    /// Runs the phases up to `last` that have not run, and whose message has arrived.
    #[inline]
    pub fn run_through(&mut self, last: Phase, messages: Messages<'_>, runner: &mut impl Runner) {
        let last = if messages.response.is_some() { last } else { last.min(Phase::RequestBody) };
        while let Some(&phase) = PHASES.get(self.done).filter(|&&phase| phase <= last) {
            self.done += 1;
            if self.verdict.0.ruling.is_some() {
                continue;
            }
            let is_body_phase = matches!(phase, Phase::RequestBody | Phase::ResponseBody);
            if is_body_phase {
                self.close_body(phase, messages);
            }
            self.run(phase, messages, runner);
            // The rules have their say first, so the policy waits for the last phase of a message.
            let policy = messages.rules.policy();
            if !self.verdict.0.notices.is_empty() && (is_body_phase || self.is_malformed(policy)) {
                self.apply_policy(policy);
            }
        }
    }

    /// Runs one phase of both languages.
    #[inline]
    pub fn run(&mut self, phase: Phase, messages: Messages<'_>, runner: &mut impl Runner) {
        let programs = &*messages.rules.0;
        let (bodies, verdict) = ([&self.request_body, &self.response_body], &mut self.verdict.0);
        let response = messages.response.filter(|_| !phase.is_of_request());
        let exchange = exchange(Messages { response, ..messages }, bodies, self.now);
        runner.run_phase(phase, (programs, (&exchange, messages.rules.services())), verdict);
    }

    /// The messages as the rules were shown them.
    pub fn exchange<'a>(&'a self, messages: Messages<'a>) -> Exchange<'a> {
        exchange(messages, [&self.request_body, &self.response_body], self.now)
    }

    /// Whether the policy refuses the request's head. That holds whatever the rules say, as it does
    /// in servers that never show such a request to them.
    fn is_malformed(&self, policy: &Policy) -> bool {
        let is_of_head = |it| matches!(it, NoticeCode::MalformedRequest | NoticeCode::InvalidHost);
        self.verdict.notice_codes().any(|it| is_of_head(it) && policy.refusal(it).is_some())
    }

    /// Refuses the message if the policy says so and no rule has stopped it.
    pub fn apply_policy(&mut self, policy: &Policy) {
        if self.verdict.0.ruling.is_none() || self.is_malformed(policy) {
            self.refuse(policy);
        }
    }

    /// Replaces any ruling with the policy's refusal, and returns whether there is one.
    pub fn refuse(&mut self, policy: &Policy) -> bool {
        let Some(status) = self.verdict.notice_codes().find_map(|it| policy.refusal(it)) else {
            return false;
        };
        self.verdict.0.ruling = Some(Ruling::new(Action::Block, None, Response::new(status)));
        true
    }

    /// Readies the body that `phase` is about to read, if a rule reads it.
    #[inline]
    fn close_body(&mut self, phase: Phase, messages: Messages<'_>) {
        let Messages { rules, request, response } = messages;
        match (phase, response) {
            (Phase::RequestBody, _)
                if rules.needs_request_body()
                    && self.request_body.body(request.body()).size > 0 =>
            {
                self.close(Direction::Request, messages)
            }
            (Phase::ResponseBody, Some(_)) if messages.reads_response_type() => {
                if !messages.is_event_stream() {
                    return self.close(Direction::Response, messages);
                }
                // An empty chunk hides any body that a record holds.
                self.response_body = Buffer::default();
                self.response_body.append(&[], 0, None);
                let text = "the response is an event stream, so its body was not inspected";
                self.verdict.0.notices.push(Notice::new(NoticeCode::ResponseEventStream, text));
            }
            _ => {}
        }
    }

    fn close(&mut self, direction: Direction, Messages { rules, request, response }: Messages<'_>) {
        const HEADER: &str = "content-encoding";
        let (buffer, body_limits, own, is_encoded, mut codings): (_, _, _, _, Vec<_>) =
            match (direction, response) {
                (Direction::Response, Some(response)) => (
                    &mut self.response_body,
                    &rules.0.response_limits,
                    response.body(),
                    response.is_body_encoded(),
                    coding::applied(response.header_values(HEADER)).collect(),
                ),
                _ => (
                    &mut self.request_body,
                    &rules.0.request_limits,
                    request.body(),
                    request.is_body_encoded(),
                    coding::applied(request.header_values(HEADER)).collect(),
                ),
            };
        let Some(body_limits) = body_limits else { return };
        let is_encoded = is_encoded || matches!(self.source, Source::Wire | Source::Server);
        // A server refuses a request in an unknown coding, though a record may hold it decoded. It
        // keeps a response from being sent in one.
        if !is_encoded && (self.source, direction) != (Source::Record, Direction::Request) {
            codings.clear();
        }
        let (limits, budget) = (rules.limits(), self.source.budget(rules));
        let closing = Closing { direction, own, codings, is_encoded, body_limits, limits, budget };
        buffer.close(&closing, &mut self.verdict.0.notices);
    }
}

#[inline]
fn exchange<'a>(
    Messages { request, response, .. }: Messages<'a>,
    [request_body, response_body]: [&'a Buffer; 2],
    now: Duration,
) -> Exchange<'a> {
    Exchange {
        request,
        request_body: request_body.body(request.body()),
        response,
        response_body: response.map(|it| response_body.body(it.body())).unwrap_or_default(),
        now,
    }
}
