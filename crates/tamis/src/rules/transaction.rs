//! One request, judged as it arrives.

use std::{fmt, time::Duration};

use tamis_http::{Exchange, Phase};

use super::{
    body::{BodyLimits, Buffer},
    rule_set::Progress,
};
use crate::{Coverage, Request, Response, RuleSet, Value, Verdict, traffic::Record};

const PHASES: [Phase; 4] =
    [Phase::RequestHeaders, Phase::RequestBody, Phase::ResponseHeaders, Phase::ResponseBody];

/// One request and its response, judged phase by phase, in either rule language.
///
/// Each `check_` method first runs any earlier phase that has not run, does nothing the second time,
/// and returns the verdict so far. Once that is not [`Allow`](crate::Action::Allow) it is final. A
/// transaction can move between threads, and keeps its rules alive across a reload.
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
pub struct Transaction {
    rules: RuleSet,
    request: Request,
    request_body: Buffer,
    response: Option<Response>,
    response_body: Buffer,
    now: Duration,
    inflates: bool,
    /// How many of the phases have run.
    done: usize,
    progress: Progress,
}

/// A chunk came for a body that has been checked, or for a response that has not started.
#[derive(Debug)]
#[non_exhaustive]
pub struct BodyClosedError;

impl Transaction {
    pub(super) fn new(rules: RuleSet, request: Request) -> Self {
        Self {
            now: rules.0.time_of(&request),
            rules,
            request,
            request_body: Buffer::default(),
            response: None,
            response_body: Buffer::default(),
            inflates: false,
            done: 0,
            progress: Progress::default(),
        }
    }

    /// Says that bodies are given as on the wire, so that `gzip` and `deflate` are undone before the
    /// rules see them. The limits on a body then bound both its forms.
    pub fn inflate_bodies(&mut self) -> &mut Self {
        self.inflates = true;
        self
    }

    /// Runs the rules that need no body. Wireshark-syntax rules may all wait for the next phase.
    pub fn check_request_headers(&mut self) -> &Verdict {
        self.run_through(Phase::RequestHeaders)
    }

    /// Adds to the request's body. Past [`RuleSet::request_body_limit`] bytes are counted, not kept.
    pub fn append_request_body(&mut self, chunk: &[u8]) -> Result<(), BodyClosedError> {
        if self.done > Phase::RequestBody as usize {
            return Err(BodyClosedError);
        }
        self.request_body.append(self.request.body(), chunk, self.rules.request_body_limit());
        Ok(())
    }

    /// Counts the rest of the request's body, which the host will not show.
    pub fn omit_request_body(&mut self, bytes: u64) {
        self.request_body.omit(bytes);
    }

    /// How much of the request's body was inspected, once it is checked. Less than all is a notice.
    pub fn request_coverage(&self) -> Coverage {
        self.request_body.coverage
    }

    /// Runs the rest of the request's rules. Call it even if there is no body.
    pub fn check_request_body(&mut self) -> &Verdict {
        self.run_through(Phase::RequestBody)
    }

    /// Runs the rules on a response's status and headers.
    pub fn check_response_headers(&mut self, response: Response) -> &Verdict {
        self.run_through(Phase::RequestBody);
        self.response.get_or_insert(response);
        self.run_through(Phase::ResponseHeaders)
    }

    /// Whether a rule reads the body of this response, given its media type.
    pub fn needs_response_body(&self) -> bool {
        let Some(response) = &self.response else { return false };
        let content_type = named(response.headers(), "content-type").last().unwrap_or_default();
        self.rules.needs_response_body()
            && self.rules.0.seclang.iter().any(|it| it.inspects_response_type(content_type))
    }

    /// Adds to the response's body. Past [`RuleSet::response_body_limit`] bytes are counted, not kept.
    pub fn append_response_body(&mut self, chunk: &[u8]) -> Result<(), BodyClosedError> {
        let is_open = self.done <= Phase::ResponseBody as usize;
        let response = self.response.as_ref().filter(|_| is_open).ok_or(BodyClosedError)?;
        self.response_body.append(response.body(), chunk, self.rules.response_body_limit());
        Ok(())
    }

    /// Counts the rest of the response's body, which the host will not show.
    pub fn omit_response_body(&mut self, bytes: u64) {
        self.response_body.omit(bytes);
    }

    /// How much of the response's body was inspected, once it is checked. Less than all is a notice.
    pub fn response_coverage(&self) -> Coverage {
        self.response_body.coverage
    }

    /// Runs the rules on a response's body, if there is a response.
    pub fn check_response_body(&mut self) -> &Verdict {
        self.run_through(if self.response.is_some() {
            Phase::ResponseBody
        } else {
            Phase::RequestBody
        })
    }

    /// The verdict so far.
    pub fn verdict(&self) -> &Verdict {
        &self.progress.verdict
    }

    /// The request, without the chunks that were appended.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Runs the phases that are left for what has arrived, and then SecLang's logging phase.
    pub fn finish(mut self) -> Verdict {
        self.check_response_body();
        self.run(Phase::Logging);
        self.progress.verdict
    }

    /// Runs SecLang's logging phase and no other, and gives the verdict with what the rules were
    /// shown, as traffic to replay.
    pub fn into_record(mut self) -> (Verdict, Record) {
        self.run(Phase::Logging);
        let Self { mut request, mut response, request_body, response_body, .. } = self;
        if request_body.coverage == Coverage::Truncated {
            let size = request_body.after(request.body()).size.try_into().unwrap_or(i64::MAX);
            let scheme = self.rules.scheme();
            for (name, value) in [("size", Value::Int(size)), ("truncated", Value::Bool(true))] {
                if let Some(field) = scheme.field(&format!("http.request.body.{name}")) {
                    // A host's own scheme may give the name another type.
                    let _ = request.set_field(field, value);
                }
            }
        }
        if let Some(bytes) = request_body.into_bytes() {
            request.set_body(bytes);
        }
        if let (Some(response), Some(bytes)) = (&mut response, response_body.into_bytes()) {
            response.set_body(bytes);
        }
        (self.progress.verdict, Record::new(request, response))
    }

    /// Readies the body that `phase` is about to read, if any.
    fn close_body(&mut self, phase: Phase) -> Option<String> {
        let others = self.rules.0.environment.limits();
        match (phase, &self.response) {
            _ if self.verdict().reply().is_some() => None,
            (Phase::RequestBody, _) => {
                let (request, limits) = (&self.request, self.rules.0.request_limits?);
                let codings =
                    named(request.headers(), "content-encoding").filter(|_| self.inflates);
                let notice = self.request_body.close(request.body(), codings, limits, others)?;
                Some(format!("the request's body {notice}"))
            }
            (Phase::ResponseBody, Some(response)) if self.needs_response_body() => {
                let limits = BodyLimits::of([self.rules.response_body_limit()].into_iter())?;
                let codings =
                    named(response.headers(), "content-encoding").filter(|_| self.inflates);
                let notice = self.response_body.close(response.body(), codings, limits, others)?;
                Some(format!("the response's body {notice}"))
            }
            _ => None,
        }
    }

    fn run_through(&mut self, last: Phase) -> &Verdict {
        while let Some(&phase) = PHASES.get(self.done).filter(|&&phase| phase <= last) {
            let notice = self.close_body(phase);
            self.progress.verdict.0.notices.extend(notice);
            self.run(phase);
            self.done += 1;
        }
        self.verdict()
    }

    fn run(&mut self, phase: Phase) {
        let response = self.response.as_ref();
        let exchange = Exchange {
            request: &self.request,
            request_body: self.request_body.after(self.request.body()),
            response,
            response_body: self.response_body.after(response.map_or(&[], Response::body)),
            now: self.now,
        };
        self.rules.0.run(phase, &exchange, &mut self.progress);
    }
}

fn named<'h>(
    headers: impl Iterator<Item = (&'h [u8], &'h [u8])>,
    name: &str,
) -> impl Iterator<Item = &'h [u8]> {
    headers.filter(|header| header.0.eq_ignore_ascii_case(name.as_bytes())).map(|header| header.1)
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").field("verdict", self.verdict()).finish_non_exhaustive()
    }
}

impl fmt::Display for BodyClosedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "a body takes chunks only after its message has started and before it is checked",
        )
    }
}

impl std::error::Error for BodyClosedError {}
