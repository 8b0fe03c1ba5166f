//! One request, judged as it arrives.

use std::sync::Arc;

use tamis_http::{BodyNeed, Notice, NoticeCode, Phase, Prefixed, Request, Response, Value, coding};
use tamis_traffic::Record;

use super::{
    body::{Buffer, Source},
    messages::Messages,
    phases::Progress,
    rule_set::RuleSet,
    runner::FastRunner,
    verdict::{Coverage, Verdict},
};

/// One request and its response, judged phase by phase, in either rule language.
///
/// Each `check_` method first runs any earlier phase that has not run, does nothing the second time,
/// and returns the verdict so far. Once that is not [`Allow`](crate::Action::Allow) it is final. A
/// transaction can move between threads, and keeps its rules alive across a reload.
///
/// The host decides when to read a body and where to run the rules. An
/// [`Inspection`](crate::Inspection) makes those decisions too.
///
/// ```
/// use tamis::{Action, Request, RuleSet};
///
/// let rules = RuleSet::parse(r#"[{"action": "block", "expression": "http.request.body.raw contains \"evil\""}]"#)?;
/// let mut transaction = rules.transaction(Request::new("POST", "/"));
/// assert_eq!(transaction.check_request_headers().action(), Action::Allow);
///
/// transaction.append_request_body(b"all ev")?;
/// transaction.append_request_body(b"il")?;
/// assert_eq!(transaction.check_request_body().action(), Action::Block);
/// assert_eq!(transaction.finish().rule(), Some("1"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(derive_more::Debug)]
#[debug("Transaction({:?})", self.verdict())]
pub struct Transaction {
    owned: Owned,
    progress: Progress,
    runner: FastRunner,
}

/// The owner of what [`Messages`] borrows.
struct Owned {
    rules: RuleSet,
    request: Request,
    response: Option<Response>,
}

impl Owned {
    fn messages(&self) -> Messages<'_> {
        Messages { rules: &self.rules, request: &self.request, response: self.response.as_ref() }
    }
}

/// A chunk came for a body that has been checked, or for a response that has not started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[error("a body takes chunks only after its message has started and before it is checked")]
pub struct BodyClosedError;

impl RuleSet {
    /// Starts judging a request whose headers have arrived.
    pub fn transaction(&self, request: Request) -> Transaction {
        Transaction::new(self.clone(), request, Source::Decoded)
    }
}

impl Transaction {
    /// Says that bodies are given as on the wire, so that their `Content-Encoding` is undone before the
    /// rules see them. The limits on a body then bound both its forms.
    pub fn inflate_bodies(&mut self) -> &mut Self {
        self.progress.source = Source::Wire;
        self
    }

    /// Runs the rules that need no body. Wireshark-syntax rules may all wait for the next phase.
    pub fn check_request_headers(&mut self) -> &Verdict {
        self.run_through(Phase::RequestHeaders)
    }

    /// Adds to the request's body. Past [`RuleSet::request_body_limit`] bytes are counted, not kept.
    pub fn append_request_body(&mut self, chunk: &[u8]) -> Result<(), BodyClosedError> {
        if self.progress.has_run(Phase::RequestBody) {
            return Err(BodyClosedError);
        }
        self.append(Phase::RequestBody, chunk, usize::MAX);
        Ok(())
    }

    /// Counts the rest of the request's body, which the host will not show.
    pub fn omit_request_body(&mut self, bytes: u64) {
        self.progress.request_body.omit(bytes);
    }

    /// How much of the request's body was inspected, once it is checked. Less than all is a notice.
    pub fn request_coverage(&self) -> Coverage {
        self.verdict().request_coverage()
    }

    /// Runs the rest of the request's rules, and then the policy. Call it even if there is no body.
    pub fn check_request_body(&mut self) -> &Verdict {
        self.run_through(Phase::RequestBody)
    }

    /// Runs the rules on a response's status and headers.
    pub fn check_response_headers(&mut self, response: Response) -> &Verdict {
        self.set_response(response);
        self.run_through(Phase::ResponseHeaders)
    }

    /// Whether a rule reads the body of this response, given its media type.
    pub fn needs_response_body(&self) -> bool {
        self.owned.messages().needs_response_body()
    }

    /// Adds to the response's body. Past [`RuleSet::response_body_limit`] bytes are counted, not kept.
    pub fn append_response_body(&mut self, chunk: &[u8]) -> Result<(), BodyClosedError> {
        if self.owned.response.is_none() || self.progress.has_run(Phase::ResponseBody) {
            return Err(BodyClosedError);
        }
        self.append(Phase::ResponseBody, chunk, usize::MAX);
        Ok(())
    }

    /// Counts the rest of the response's body, which the host will not show.
    pub fn omit_response_body(&mut self, bytes: u64) {
        self.progress.response_body.omit(bytes);
    }

    /// How much of the response's body was inspected, once it is checked. Less than all is a notice.
    pub fn response_coverage(&self) -> Coverage {
        self.verdict().response_coverage()
    }

    /// Runs the rules on a response's body, if there is a response, and then the policy.
    pub fn check_response_body(&mut self) -> &Verdict {
        self.run_through(Phase::ResponseBody)
    }

    /// The verdict so far.
    pub fn verdict(&self) -> &Verdict {
        &self.progress.verdict
    }

    /// The request, without the chunks that were appended.
    pub fn request(&self) -> &Request {
        &self.owned.request
    }

    /// Runs the phases that are left for what has arrived, and then SecLang's logging phase.
    pub fn finish(mut self) -> Verdict {
        self.check_response_body();
        self.log();
        self.progress.verdict
    }

    /// Runs SecLang's logging phase and no other, and gives the verdict with what the rules were
    /// shown, as traffic to replay.
    pub fn into_record(mut self) -> (Verdict, Record) {
        self.log();
        self.into_parts()
    }
}

/// What an inspection needs besides. Each `phase` names the message that it belongs to.
impl Transaction {
    pub(crate) fn for_server(rules: RuleSet, request: Request) -> Self {
        Self::new(rules, request, Source::Server)
    }

    fn new(rules: RuleSet, request: Request, source: Source) -> Self {
        let progress = Progress::new(&rules, &request, source);
        Self {
            owned: Owned { rules, request, response: None },
            progress,
            runner: FastRunner::default(),
        }
    }

    pub(crate) fn rules(&self) -> &RuleSet {
        &self.owned.rules
    }

    pub(crate) fn set_response(&mut self, response: Response) {
        self.owned.response.get_or_insert(response);
    }

    pub(crate) fn buffer(&self, phase: Phase) -> &Buffer {
        if phase.is_of_request() {
            &self.progress.request_body
        } else {
            &self.progress.response_body
        }
    }

    pub(crate) fn buffer_mut(&mut self, phase: Phase) -> &mut Buffer {
        let Progress { request_body, response_body, .. } = &mut self.progress;
        if phase.is_of_request() { request_body } else { response_body }
    }

    /// Keeps `chunk` while the body has no more than `most` bytes, and returns how many were kept.
    pub(crate) fn append(&mut self, phase: Phase, chunk: &[u8], most: usize) -> usize {
        let Self { owned: Owned { rules, request, response, .. }, progress, .. } = self;
        let (buffer, own, limit) = match response.as_ref().filter(|_| !phase.is_of_request()) {
            Some(it) => (&mut progress.response_body, it.body(), rules.response_body_limit()),
            None => (&mut progress.request_body, request.body(), rules.request_body_limit()),
        };
        let lease = || progress.source.lease(rules, request);
        let limit = limit.min(most);
        if chunk.is_empty() {
            return 0;
        }
        if !buffer.has_chunks() {
            buffer.append(own, limit, lease);
        }
        buffer.append(chunk, limit, lease)
    }

    pub(crate) fn is_compressed(&self, phase: Phase) -> bool {
        const NAME: &str = "content-encoding";
        match self.owned.response.as_ref().filter(|_| !phase.is_of_request()) {
            Some(response) => coding::applied(response.header_values(NAME)).next().is_some(),
            None => coding::applied(self.owned.request.header_values(NAME)).next().is_some(),
        }
    }

    pub(crate) fn add_notice(&mut self, notice: Notice) {
        self.progress.verdict.0.notices.push(notice);
    }

    pub(crate) fn apply_policy(&mut self) {
        self.progress.apply_policy(self.owned.rules.policy());
    }

    pub(crate) fn refuse(&mut self) -> bool {
        self.progress.refuse(self.owned.rules.policy())
    }

    pub(crate) fn is_malformed(&self) -> bool {
        self.progress.is_malformed(self.owned.rules.policy())
    }

    pub(crate) fn set_site(&mut self, site: &[u8]) {
        let (rules, prefix) = (&mut self.owned.rules, [site, b"\0"].concat());
        let store = Prefixed { prefix, store: rules.services().store.clone() };
        *rules = rules.clone().with_store(Arc::new(store));
    }

    pub(crate) fn run_through(&mut self, last: Phase) -> &Verdict {
        self.progress.run_through(last, self.owned.messages(), &mut self.runner);
        self.verdict()
    }

    pub(crate) fn log(&mut self) {
        self.progress.run(Phase::Logging, self.owned.messages(), &mut self.runner);
    }

    pub(crate) fn body_need(&mut self, phase: Phase) -> BodyNeed {
        self.progress.body_need(phase, self.owned.messages(), &mut self.runner)
    }

    /// Passes over the rules that read the request's body, since it will not be read.
    pub(crate) fn skip_request_body(&mut self) {
        let runners = self.progress.other_runners().chain([&mut self.runner]);
        runners.for_each(|runner| runner.skip_body(&self.owned.rules.0));
    }

    /// Frees what only the request's rules needed, once they have run.
    pub(crate) fn release_request_body(&mut self) {
        let programs = &*self.owned.rules.0;
        if !programs.reads_request_body_late {
            self.progress.request_body.release_inflated();
            let runners = self.progress.other_runners().chain([&mut self.runner]);
            runners.for_each(|runner| runner.release_body(programs));
        }
    }

    /// The verdict, and a record that replays to it.
    pub(crate) fn into_parts(self) -> (Verdict, Record) {
        let [has_request_body, has_response_body] =
            [Phase::RequestBody, Phase::ResponseBody].map(|it| self.progress.has_run(it));
        let [is_request_encoded, is_response_encoded] = [Phase::RequestBody, Phase::ResponseBody]
            .map(|it| self.progress.source != Source::Decoded && self.is_compressed(it));
        let Self { owned: Owned { rules, mut request, mut response, .. }, progress, .. } = self;
        let Progress { mut request_body, response_body, verdict, .. } = progress;
        // The fault may lie in the compressed form.
        if verdict.request_coverage() == Coverage::Undecodable {
            request_body.release_inflated();
        }
        if let Some([truncated, size]) = &rules.0.truncation_fields
            && verdict.notice_codes().any(|it| it == NoticeCode::RequestBodyTruncated)
        {
            let bytes = request_body.body(request.body()).size.try_into().unwrap_or(i64::MAX);
            // A host's own scheme may give these names other types.
            let _ = request
                .set_field(truncated, true)
                .and_then(|it| it.set_field(size, Value::Int(bytes)));
        }
        if let Some((bytes, is_inflated)) = request_body.into_bytes().filter(|_| has_request_body) {
            request.set_body(bytes).set_body_encoded(is_request_encoded && !is_inflated);
        }
        if let Some(response) = response.as_mut().filter(|_| has_response_body)
            && let Some((bytes, is_inflated)) = response_body.into_bytes()
        {
            response.set_body(bytes).set_body_encoded(is_response_encoded && !is_inflated);
        }
        (verdict, Record::new(request, response))
    }
}
