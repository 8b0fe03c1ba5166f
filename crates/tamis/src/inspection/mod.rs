//! The layer between a server and the rules: when to read a body, and what to answer.

mod id;
mod report;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use tamis_http::{BodyNeed, Notice, NoticeCode, Phase, Request, Response, coding, multipart};

use crate::{
    policy::Policy,
    rules::{
        buffer_full,
        public::{HeldBody, RuleSet, Transaction, Verdict},
    },
};
pub use id::RequestId;
pub use report::{Outcome, Report};

/// Rules on a longer body could keep an event loop from its other requests for a millisecond.
const MAX_INLINE_BODY: usize = 64 << 10;

/// The same for bytes times SecLang rules, each of which may run on every argument. It comes to
/// about 3 KiB under the Core Rule Set.
const MAX_INLINE_WORK: usize = 2 << 20;

/// In bytes a second. A sender earns time at this rate, so a trickle runs out of it.
const MIN_BODY_RATE: f64 = 1024.0;

/// How long a short request body that is only copied may delay its head. A handler may answer
/// without reading it, and this lets the rules see it all the same.
const COPY_GRACE: Duration = Duration::from_millis(50);

/// What a server is to do next with the request or response that it is showing to an [`Inspection`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Send the message on.
    Forward,
    /// Hold the message back, and show its body: [`chunk`](Inspection::chunk) until the body ends or
    /// a chunk is not taken whole, and then [`end`](Inspection::end).
    Hold,
    /// Send the message on, and show its body in the same way as it passes. A request's
    /// head may first wait for its body, for as long as [`read_timeout`](Inspection::read_timeout) says.
    Copy,
    /// The next rules may take long. Call [`run`](Inspection::run), off the event loop if possible.
    Offload,
    /// Answer the client with [`Verdict::reply`], in the message's place.
    Reply,
}

/// Why a server cannot do as a [`Step`] says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Abort {
    /// The body's next chunk did not come [in time](Inspection::read_timeout).
    Timeout,
    /// The body broke off.
    Broken,
    /// There is no thread to offload to.
    Overloaded,
    /// The server failed, as in reading a temporary file.
    Internal,
}

/// One request and its response on their way through a server.
///
/// It makes every decision that the rules and their [`Policy`] call for, and does no I/O. The server
/// tells it of each event, and does as the returned [`Step`] says. A call that the latest step did
/// not ask for changes nothing, and repeats that step.
///
/// ```
/// use tamis::{Inspection, Outcome, Request, RuleSet, Step};
///
/// let rules = RuleSet::parse(r#"[{"action": "block", "expression": "http.request.body.raw contains \"evil\""}]"#)?;
/// let mut inspection = Inspection::new(rules, Request::new("POST", "/"));
/// let mut step = inspection.request_head(true);
/// let status = loop {
///     step = match step {
///         Step::Hold | Step::Copy => {
///             inspection.chunk(b"all evil");
///             inspection.end(0)
///         }
///         Step::Offload => inspection.run(),
///         Step::Forward => break Some(200),
///         Step::Reply => break inspection.verdict().status(),
///     };
/// };
/// assert_eq!(status, Some(403));
/// assert_eq!(inspection.finish(status).outcome(), Outcome::Stopped);
/// # Ok::<(), tamis::LoadError>(())
/// ```
#[derive(derive_more::Debug)]
#[debug("Inspection({step:?}, {:?})", self.verdict())]
pub struct Inspection {
    id: RequestId,
    transaction: Transaction,
    /// The phase that is waiting for its body or its thread, or that ran last.
    phase: Phase,
    /// `None` until the request's head is shown.
    step: Option<Step>,
    /// Whether the current message has a body, and whether the server has already sent its head on.
    has_body: bool,
    is_forwarded: bool,
    /// What the rules need of the current message's body.
    need: BodyNeed,
    /// Whether a rule may stop the response for what its body holds.
    guards_response: bool,
    /// After an internal error, no more rules run.
    has_failed: bool,
    /// When the current body runs out of time, counted from when it was asked for.
    deadline: Duration,
    outcome: Outcome,
}

impl Inspection {
    /// Takes a request whose head has arrived. Bodies are shown to it as they are on the wire.
    pub fn new(rules: RuleSet, mut request: Request) -> Self {
        let id = RequestId::new();
        if let Some(field) = rules.0.ray_id.as_ref().filter(|it| request.field(it).is_none()) {
            // A host's own scheme may give the name another type.
            let _ = request.set_field(field, id.to_string());
        }
        Self {
            id,
            transaction: Transaction::for_server(rules, request),
            phase: Phase::RequestHeaders,
            step: None,
            has_body: false,
            is_forwarded: false,
            need: BodyNeed::default(),
            guards_response: false,
            has_failed: false,
            deadline: Duration::ZERO,
            outcome: Outcome::Abandoned,
        }
    }

    /// The id to show on a block page and in the log. Rules read it as `cf.ray_id`.
    pub fn id(&self) -> RequestId {
        self.id
    }

    /// Gives the request's site its own rate-limit counters and SecLang collections, apart from those
    /// of other sites that share the store. Call it before [`Self::request_head`].
    pub fn site(&mut self, name: impl AsRef<[u8]>) {
        if self.transaction.rules().is_stateful() {
            self.transaction.set_site(name.as_ref());
        }
    }

    /// Starts on the request. `has_body` is false if the server knows that there is none.
    pub fn request_head(&mut self, has_body: bool) -> Step {
        self.has_body |= has_body;
        self.step.unwrap_or_else(|| self.schedule(Phase::RequestHeaders))
    }

    /// The headers to set on the request before it is forwarded, in place of those of their names.
    pub fn request_edits(&self) -> impl Iterator<Item = (&'static str, Vec<u8>)> {
        // A client could otherwise hide a response from the rules, by asking for it in an unknown
        // coding, or in several ranges, which come as one body of another type.
        let request = Some(self.transaction.request()).filter(|_| self.guards_response);
        let codings =
            request.and_then(|it| coding::accept_only_known(it.header_values("accept-encoding")));
        let ranges = request.and_then(|it| it.header_values("range").find(|it| it.contains(&b',')));
        let range = ranges.map(|ranges| multipart::cut(ranges, b',').0.to_vec());
        [("accept-encoding", codings), ("range", range)]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
    }

    /// Ends the copy of the request's body, if that is still being shown, since the response has come.
    ///
    /// [`Self::response_head`] and [`Self::finish`] do this too, but then run the rules where they are called.
    pub fn end_request_copy(&mut self) -> Step {
        let is_copying = self.step == Some(Step::Copy) && self.phase == Phase::RequestBody;
        if is_copying { self.end(1) } else { self.request_head(false) }
    }

    /// Starts on the response to a request that was forwarded.
    pub fn response_head(&mut self, response: Response, has_body: bool) -> Step {
        self.catch_up();
        let step = self.request_head(false);
        if step != Step::Forward || self.phase != Phase::RequestBody || !self.is_open() {
            return step;
        }
        let is_bodiless = matches!(response.status(), 100..200 | 204 | 304)
            || self.transaction.request().method() == b"HEAD";
        (self.has_body, self.is_forwarded) = (has_body && !is_bodiless, false);
        self.transaction.set_response(response);
        self.schedule(Phase::ResponseHeaders)
    }

    /// Shows the next bytes of the body, and returns how many of them were taken.
    pub fn chunk(&mut self, chunk: &[u8]) -> usize {
        if !self.is_reading() {
            return 0;
        }
        let taken =
            self.transaction.append(self.phase, chunk, self.need.limits.map_or(0, |it| it.max));
        let earned = Duration::from_secs_f64(taken as f64 / MIN_BODY_RATE);
        if !self.is_forwarded {
            self.deadline = self.deadline.saturating_add(earned);
        }
        taken
    }

    /// How long to wait for the next chunk of a held body, `elapsed` after it was asked for.
    pub fn read_timeout(&mut self, elapsed: Duration) -> Duration {
        self.deadline = self.deadline.min(elapsed.saturating_add(self.policy().body_timeout));
        self.deadline.saturating_sub(elapsed)
    }

    /// Says that no more chunks will be shown. At least `unread` bytes follow those that were taken.
    pub fn end(&mut self, unread: u64) -> Step {
        if !self.is_reading() {
            return self.request_head(false);
        }
        let buffer = self.transaction.buffer_mut(self.phase);
        buffer.omit_at_least(unread);
        if !buffer.lacks_room() {
            return self.schedule(self.phase);
        }
        self.cut_short(buffer_full(self.transaction.rules().limits()))
    }

    /// The bytes that [`Self::chunk`] took of the current message's body, for the server to send on.
    pub fn held_body(&self) -> HeldBody {
        self.transaction.buffer(self.phase).held()
    }

    /// Says that the server cannot go on with the current message.
    pub fn abort(&mut self, cause: Abort) -> Step {
        use NoticeCode::*;
        if let Some(step @ Step::Reply) = self.step {
            return step;
        }
        let is_request = self.phase.is_of_request();
        let (code, text) = match cause {
            Abort::Timeout if self.step != Some(Step::Hold) => return self.request_head(false),
            // An upstream may take its time, so the rules get what there is.
            Abort::Timeout if !is_request => return self.end(1),
            Abort::Timeout => {
                let text = "the request's body came too slowly";
                return self.cut_short(Notice::new(RequestBodyTimeout, text));
            }
            Abort::Broken if is_request => (RequestBodyBroken, "the request's body broke off"),
            Abort::Broken => (ResponseBodyBroken, "the response's body broke off"),
            Abort::Overloaded => (Overloaded, "no thread was free to run the rules"),
            Abort::Internal => (InternalError, "the rules failed with an internal error"),
        };
        self.has_failed |= cause == Abort::Internal;
        self.transaction.add_notice(Notice::new(code, text));
        self.conclude()
    }

    /// Runs the rules that [`Step::Offload`] stands for.
    pub fn run(&mut self) -> Step {
        if self.step != Some(Step::Offload) {
            return self.request_head(false);
        }
        let (phase, transaction) = (self.phase, &mut self.transaction);
        if catch_unwind(AssertUnwindSafe(|| _ = transaction.run_through(phase))).is_err() {
            return self.abort(Abort::Internal);
        }
        if phase.is_of_request() {
            self.guards_response = self.transaction.rules().needs_response_body()
                && !self.policy().detects_only
                && self.transaction.body_need(Phase::ResponseBody).decides;
        }
        let (body_phase, is_wanted) = match phase {
            Phase::RequestHeaders => {
                (Phase::RequestBody, self.transaction.rules().needs_request_body())
            }
            Phase::ResponseHeaders => (Phase::ResponseBody, self.transaction.needs_response_body()),
            Phase::RequestBody if self.is_open() => {
                self.transaction.release_request_body();
                return self.conclude();
            }
            _ => return self.conclude(),
        };
        if !self.is_open() {
            return self.conclude();
        }
        let is_wanted = is_wanted && self.has_body;
        self.need =
            if is_wanted { self.transaction.body_need(body_phase) } else { BodyNeed::default() };
        // The body of a malformed request is not waited for.
        self.need.is_settled |=
            is_wanted && self.transaction.is_malformed() && self.applies_verdict();
        if self.need.is_settled {
            self.transaction.skip_request_body();
        }
        if self.need.is_settled || self.need.limits.is_none() {
            return self.schedule(body_phase);
        }
        self.phase = body_phase;
        self.is_forwarded =
            self.policy().detects_only || !(self.need.decides || self.need.may_stop);
        self.deadline =
            if self.is_forwarded { self.copy_grace() } else { self.policy().body_timeout };
        *self.step.insert(if self.is_forwarded { Step::Copy } else { Step::Hold })
    }

    /// Says, in answer to [`Step::Reply`] with a challenge, that the client has already passed it.
    /// No later rule runs, but the policy may still refuse the request.
    pub fn waive_challenge(&mut self) -> Step {
        if self.step != Some(Step::Reply) {
            return self.request_head(false);
        }
        if !self.verdict().action().is_challenge() || self.transaction.refuse() {
            return self.conclude();
        }
        self.outcome = Outcome::Passed;
        *self.step.insert(Step::Forward)
    }

    /// The verdict so far. Under [detection](Policy::detect_only), it is what would have been done.
    pub fn verdict(&self) -> &Verdict {
        self.transaction.verdict()
    }

    /// Runs SecLang's logging phase, which counters can depend on, and gives the report. Call it
    /// for every request, even one whose client has left. `status` is what the client was answered.
    pub fn finish(mut self, status: Option<u16>) -> Report {
        self.catch_up();
        let transaction = &mut self.transaction;
        if !self.has_failed && catch_unwind(AssertUnwindSafe(|| transaction.log())).is_err() {
            let text = "the rules of the logging phase failed with an internal error";
            self.transaction.add_notice(Notice::new(NoticeCode::InternalError, text));
        }
        let (verdict, record) = self.transaction.into_parts();
        Report { id: self.id, verdict, record, outcome: self.outcome, status }
    }

    fn policy(&self) -> &Policy {
        self.transaction.rules().policy()
    }

    fn is_reading(&self) -> bool {
        matches!(self.step, Some(Step::Hold | Step::Copy))
    }

    fn copy_grace(&self) -> Duration {
        let length = self.transaction.request().header_values("content-length").next();
        let length = length.and_then(|it| str::from_utf8(it).ok()?.parse::<usize>().ok());
        let is_short = self.phase.is_of_request() && length.is_some_and(|it| it <= MAX_INLINE_BODY);
        if is_short { COPY_GRACE } else { Duration::ZERO }
    }

    /// Runs the rules on a request that was forwarded while its body was copied.
    fn catch_up(&mut self) {
        if self.is_forwarded
            && self.phase == Phase::RequestBody
            && self.end_request_copy() == Step::Offload
        {
            self.run();
        }
    }

    /// False under detection, unless the message cannot be forwarded.
    fn applies_verdict(&self) -> bool {
        !self.policy().detects_only || self.verdict().notice_codes().any(Policy::cannot_forward)
    }

    /// Whether there are still rules to run.
    fn is_open(&self) -> bool {
        !self.has_failed && self.verdict().reply().is_none()
    }

    /// Runs a phase now if that is quick, or else asks for a thread.
    fn schedule(&mut self, phase: Phase) -> Step {
        (self.phase, self.step) = (phase, Some(Step::Offload));
        let is_body_phase = matches!(phase, Phase::RequestBody | Phase::ResponseBody);
        let size = if is_body_phase { self.transaction.buffer(phase).len() } else { 0 };
        let query =
            if phase == Phase::RequestBody { self.transaction.request().uri().len() } else { 0 };
        let seclang_rules =
            self.transaction.rules().0.seclang.as_ref().map_or(0, |it| it.rule_ids().len());
        let is_slow = size > MAX_INLINE_BODY
            || (size + query).saturating_mul(seclang_rules) > MAX_INLINE_WORK
            || (size > 0 && self.transaction.is_compressed(phase))
            || self.transaction.rules().may_block_in(phase);
        if is_slow { Step::Offload } else { self.run() }
    }

    /// Gives up on the rest of a body. Unless that is a refusal, the rules run on what there is.
    fn cut_short(&mut self, notice: Notice) -> Step {
        let is_refusable = self.need.decides || self.need.refused_past.is_some();
        self.transaction.add_notice(Notice { is_refusable, ..notice });
        if is_refusable && !self.is_forwarded {
            return self.conclude();
        }
        self.transaction.buffer_mut(self.phase).omit_at_least(1);
        self.schedule(self.phase)
    }

    /// Settles what becomes of the current message, once no more rules will run on it.
    fn conclude(&mut self) -> Step {
        self.transaction.apply_policy();
        let verdict = self.transaction.verdict();
        let stops = verdict.reply().is_some() && self.applies_verdict() && !self.is_forwarded;
        self.outcome = match verdict.rule() {
            _ if !stops => Outcome::Passed,
            Some(_) => Outcome::Stopped,
            None => Outcome::Refused,
        };
        *self.step.insert(if stops { Step::Reply } else { Step::Forward })
    }
}
