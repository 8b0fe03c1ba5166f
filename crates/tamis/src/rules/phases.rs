//! The order in which rules run. Every way of judging a request goes through here.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tamis_http::{
    Action, BodyNeed, Exchange, Framing, Notice, NoticeCode, Phase, Request, Response, Ruling,
    Value,
};
use tamis_traffic::{Omitted, Record};

use super::{
    body::{Buffer, Source},
    closing::{Closing, Direction},
    messages::Messages,
    readings::OtherReadings,
    rule_set::RuleSet,
    runner::{FastRunner, Runner},
    verdict::Verdict,
};
use crate::policy::Policy;

/// The phases that judge the messages. The logging phase comes after them, whenever they end.
const PHASES: [Phase; 4] =
    [Phase::RequestHeaders, Phase::RequestBody, Phase::ResponseHeaders, Phase::ResponseBody];

/// How far one transaction has come.
pub(crate) struct Progress {
    pub source: Source,
    pub request_body: Buffer,
    pub response_body: Buffer,
    pub verdict: Verdict,
    readings: Option<Box<OtherReadings>>,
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
        Progress::replay(Messages { rules: self, request, response }, &mut FastRunner::default())
            .verdict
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
            readings: OtherReadings::of(&rules.0, request),
            done: 0,
            now: time.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default(),
        }
    }

    /// Runs every phase that recorded messages have.
    #[inline]
    pub fn replay(messages: Messages<'_>, runner: &mut impl Runner) -> Self {
        let Messages { rules, request, response, .. } = messages;
        let mut progress = Self::new(rules, request, Source::Record);
        // A log keeps only the start of a long body, and says so in these fields.
        if let Some([truncated, size]) = &rules.0.truncation_fields
            && request.field(truncated) == Some(&Value::Bool(true))
        {
            let kept = request.body().len() as u64;
            progress.request_body.omit(match request.field(size) {
                Some(&Value::Int(size)) => size.unsigned_abs().saturating_sub(kept),
                _ => 1,
            });
        }
        progress.run_through(Phase::ResponseBody, messages, runner);
        if response.is_some() {
            progress.run(Phase::Logging, messages, runner);
        }
        progress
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
            if is_body_phase && self.has_body(phase, messages) {
                self.run_on_body(phase, messages, runner);
            } else if !(is_body_phase && messages.rules.0.is_head_only) {
                self.run(phase, messages, runner);
            }
            // The rules have their say first, so the policy waits for the last phase of a message.
            if !self.verdict.0.notices.is_empty()
                && (is_body_phase || self.verdict.0.ruling.is_some())
            {
                self.apply_policy(messages.rules.policy());
            }
        }
    }

    /// Runs one phase, in every reading of the request.
    #[inline]
    pub fn run(&mut self, phase: Phase, messages: Messages<'_>, runner: &mut impl Runner) {
        let (programs, verdict) = (&*messages.rules.0, &mut self.verdict.0);
        let response = messages.response.filter(|_| !phase.is_of_request());
        let bodies = [&self.request_body, &self.response_body];
        let exchange = exchange(Messages { response, ..messages }, bodies, self.now);
        let world = (programs, (&exchange, messages.rules.services()));
        match &mut self.readings {
            None => runner.run_phase(phase, world, verdict),
            Some(readings) => readings.run(phase, world, runner, verdict),
        }
    }

    /// The messages as the rules were shown them.
    pub fn exchange<'a>(&'a self, messages: Messages<'a>) -> Exchange<'a> {
        exchange(messages, [&self.request_body, &self.response_body], self.now)
    }

    /// What the rules need, in any reading, of the body that `phase` is about to read.
    pub fn body_need(
        &mut self,
        phase: Phase,
        messages: Messages<'_>,
        runner: &mut impl Runner,
    ) -> BodyNeed {
        let (programs, services) = (&*messages.rules.0, messages.rules.services());
        let exchange = exchange(messages, [&self.request_body, &self.response_body], self.now);
        let first = runner.body_need(phase, (programs, (&exchange, services)));
        self.readings.iter_mut().flat_map(|it| &mut it.0).fold(first, |need, other| {
            let exchange = Exchange { path: Some(&other.path), ..exchange };
            need.and(other.runner.body_need(phase, (programs, (&exchange, services))))
        })
    }

    /// The runners of the other readings.
    pub fn other_runners(&mut self) -> impl Iterator<Item = &mut FastRunner> {
        self.readings.iter_mut().flat_map(|it| &mut it.0).map(|other| &mut other.runner)
    }

    /// Whether the policy refuses the request's head. That holds whatever the rules say, as it does
    /// in servers that never show such a request to them.
    pub fn is_malformed(&self, policy: &Policy) -> bool {
        use NoticeCode::{InvalidHost, InvalidTarget, MalformedRequest};
        let is_of_head =
            |it: &&Notice| matches!(it.code, MalformedRequest | InvalidHost | InvalidTarget);
        self.verdict.0.notices.iter().filter(is_of_head).any(|it| policy.refusal(it).is_some())
    }

    /// Refuses the message if the policy says so and no rule has stopped it.
    pub fn apply_policy(&mut self, policy: &Policy) {
        if self.verdict.0.ruling.is_none() || self.is_malformed(policy) {
            self.refuse(policy);
        }
    }

    /// Replaces any ruling with the policy's refusal, and returns whether there is one.
    pub fn refuse(&mut self, policy: &Policy) -> bool {
        let Some(status) = self.verdict.0.notices.iter().find_map(|it| policy.refusal(it)) else {
            return false;
        };
        self.verdict.0.ruling = Some(Ruling::new(Action::Block, None, Response::new(status)));
        true
    }

    /// Whether the message of `phase` has a body that some rule might read.
    #[inline]
    fn has_body(&self, phase: Phase, messages: Messages<'_>) -> bool {
        match phase {
            Phase::RequestBody => {
                messages.rules.needs_request_body()
                    && self.request_body.body(messages.request.body()).size > 0
            }
            _ => messages.reads_response_type(),
        }
    }

    /// Readies a body, runs its phase, and notes what the rules could not see of it.
    fn run_on_body(&mut self, phase: Phase, messages: Messages<'_>, runner: &mut impl Runner) {
        let (direction, buffer) = match phase {
            Phase::RequestBody => (Direction::Request, &mut self.request_body),
            _ => (Direction::Response, &mut self.response_body),
        };
        let closing = Closing { direction, messages, source: self.source };
        let findings = closing.close(buffer);
        // The need takes work to find, and matters only for a body that has some fault.
        let programs = &*messages.rules.0;
        if findings.is_none() && !programs.may_block {
            return self.run(phase, messages, runner);
        }
        let need = self.body_need(phase, messages, runner);
        self.verdict
            .0
            .notices
            .extend(findings.into_iter().flat_map(|it| closing.notices(it, need)));
        self.run(phase, messages, runner);
        let of_pictures =
            self.verdict.0.notices.iter_mut().filter(|it| it.code.is_of_unchecked_picture());
        of_pictures
            .for_each(|it| it.is_refusable = need.decides && programs.refuses_unchecked_pictures);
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
        path: None,
        request_body: request_body.body(request.body()),
        response,
        response_body: response.map(|it| response_body.body(it.body())).unwrap_or_default(),
        now,
    }
}
