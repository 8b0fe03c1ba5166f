//! One request's way through the rules.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use bytes::Bytes;
use http::{
    HeaderValue, Response, StatusCode,
    header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE},
    request, response,
};
use http_body::Body as _;
use tamis::{Action, Coverage, RuleSet, Transaction, Verdict};

use crate::{
    Body, FirewallLayer, Outcome, Report,
    body::Stop,
    budget::Lease,
    messages::{ambiguity, answer_of, refusal, request_of, response_of},
};

/// A longer body could keep an async worker from its other requests for a millisecond.
const LIGHT_BODY: usize = 64 << 10;

/// An error is the answer to send instead of going on.
type Step = Result<(), Box<Response<Bytes>>>;

/// It reports when dropped, so that a client cannot stay out of the log by leaving.
pub(crate) struct Inspection {
    settings: Arc<FirewallLayer>,
    rules: RuleSet,
    /// `None` while another thread has it.
    transaction: Option<Transaction>,
    /// After a panic no more rules run.
    has_failed: bool,
    /// For the transaction's own copy of the bodies.
    lease: Option<Lease>,
    outcome: Outcome,
    status: Option<StatusCode>,
    notices: Vec<String>,
}

impl Inspection {
    pub fn new(settings: Arc<FirewallLayer>, head: &request::Parts) -> Self {
        let (rules, mut request) = (settings.rules.current(), request_of(head));
        if let Some(describe) = &settings.describe {
            describe(head, &mut request);
        }
        let mut transaction = rules.transaction(request);
        transaction.inflate_bodies();
        Self {
            settings,
            rules,
            transaction: Some(transaction),
            has_failed: false,
            lease: None,
            outcome: Outcome::Abandoned,
            status: None,
            notices: Vec::new(),
        }
    }

    pub async fn request<B>(&mut self, head: &mut request::Parts, body: &mut Body<B>) -> Step
    where
        B: http_body::Body<Data = Bytes>,
    {
        if let Some(cause) = ambiguity(head) {
            return self
                .refuse(StatusCode::BAD_REQUEST, format!("the request is malformed: {cause}"));
        }
        if self.rules.needs_request_body() && !body.is_end_stream() {
            self.run(false, |it| _ = it.check_request_headers()).await?;
            if self.is_open() {
                self.request_body(body, head.headers.contains_key(CONTENT_ENCODING)).await?;
            }
        } else {
            self.run(false, |it| _ = it.check_request_body()).await?;
        }
        self.apply_verdict(Some(head))?;

        let transaction = self.transaction.as_ref().filter(|_| !self.has_failed);
        let coverage = transaction.map_or(Coverage::Truncated, Transaction::request_coverage);
        if transaction.is_some() && self.settings.refuses(self.settings.partial_request) {
            match coverage {
                Coverage::Whole => {}
                Coverage::Truncated => return self.refuse(StatusCode::PAYLOAD_TOO_LARGE, None),
                _ => return self.refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, None),
            }
        }
        head.extensions.insert(coverage);
        head.extensions.insert(self.verdict());
        if self.rules.needs_response_body() {
            accept_only_inflatable(head);
        }
        self.outcome = Outcome::Passed;
        Ok(())
    }

    async fn request_body<B>(&mut self, body: &mut Body<B>, is_encoded: bool) -> Step
    where
        B: http_body::Body<Data = Bytes>,
    {
        let limit = self.rules.request_body_limit();
        let stop = self.read_ahead(body, limit).await;
        match stop {
            Stop::TooSlow => {
                return self.refuse(
                    StatusCode::REQUEST_TIMEOUT,
                    "the request's body came too slowly".to_owned(),
                );
            }
            Stop::Broken => {
                return self
                    .refuse(StatusCode::BAD_REQUEST, "the request's body broke off".to_owned());
            }
            Stop::End | Stop::OverLimit | Stop::NoRoom => {}
        }
        let (start, omitted) = body.ahead(stop);
        let has_room = stop != Stop::NoRoom && self.reserve(start.len(), is_encoded, limit);
        if !has_room {
            self.notices.push("the cap on buffered bodies was reached".into());
            if !self.settings.detects_only {
                return self.refuse(StatusCode::SERVICE_UNAVAILABLE, None);
            }
        }
        let is_heavy = is_encoded || start.len() > LIGHT_BODY || self.rules.may_block();
        self.run(is_heavy, move |transaction| {
            let shown = if has_room { &start[..] } else { &[] };
            transaction.append_request_body(shown).expect("the body has not been checked");
            transaction
                .omit_request_body(omitted.saturating_add((start.len() - shown.len()) as u64));
            transaction.check_request_body();
        })
        .await
    }

    pub async fn response<B>(&mut self, head: &response::Parts, body: &mut Body<B>) -> Step
    where
        B: http_body::Body<Data = Bytes>,
    {
        if !self.is_open() {
            return Ok(());
        }
        let response = response_of(head);
        // Its events would be held back for as long as it lasts.
        let is_endless = head
            .headers
            .get(CONTENT_TYPE)
            .is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream"));
        self.run(false, move |transaction| {
            transaction.check_response_headers(response);
            if !transaction.needs_response_body() {
                transaction.check_response_body();
            }
        })
        .await?;

        if self.is_open() && self.transaction.as_ref().is_some_and(Transaction::needs_response_body)
        {
            let limit = self.rules.response_body_limit();
            let stop = if is_endless { Stop::TooSlow } else { self.read_ahead(body, limit).await };
            if stop == Stop::Broken {
                return self
                    .refuse(StatusCode::BAD_GATEWAY, "the response's body broke off".to_owned());
            }
            let (start, omitted) = body.ahead(stop);
            let is_encoded = head.headers.contains_key(CONTENT_ENCODING);
            let shown = if self.reserve(start.len(), is_encoded, limit) { start.len() } else { 0 };
            self.run(is_encoded || shown > LIGHT_BODY, move |transaction| {
                transaction
                    .append_response_body(&start[..shown])
                    .expect("the body has not been checked");
                transaction
                    .omit_response_body(omitted.saturating_add((start.len() - shown) as u64));
                transaction.check_response_body();
            })
            .await?;
        }
        self.apply_verdict(None)?;
        let coverage = self.transaction.as_ref().map(Transaction::response_coverage);
        if coverage.unwrap_or_default() != Coverage::Whole
            && self.settings.refuses(self.settings.partial_response)
        {
            return self.refuse(StatusCode::BAD_GATEWAY, None);
        }
        Ok(())
    }

    pub fn answer<B>(mut self, response: Response<B>) -> Response<B> {
        self.status = Some(response.status());
        response
    }

    async fn read_ahead<B>(&mut self, body: &mut Body<B>, limit: usize) -> Stop
    where
        B: http_body::Body<Data = Bytes>,
    {
        body.read_ahead(limit, self.settings.budget.lease(), self.settings.body_timeout).await
    }

    /// Makes room for the copy that the rules see, which inflating can take up to the limit.
    fn reserve(&mut self, len: usize, is_encoded: bool, limit: usize) -> bool {
        const BEST_DEFLATE_RATIO: usize = 1032;
        let bytes =
            if is_encoded { len.saturating_mul(BEST_DEFLATE_RATIO).min(limit) } else { len };
        self.lease.get_or_insert_with(|| self.settings.budget.lease()).grow(bytes)
    }

    /// Whether there are still rules to run.
    fn is_open(&self) -> bool {
        !self.has_failed
            && self.transaction.as_ref().is_some_and(|it| it.verdict().action() == Action::Allow)
    }

    fn verdict(&self) -> Verdict {
        self.transaction.as_ref().map(|it| it.verdict().clone()).unwrap_or_default()
    }

    /// Runs rules, off the async workers if they may take long.
    async fn run(
        &mut self,
        is_heavy: bool,
        step: impl FnOnce(&mut Transaction) + Send + 'static,
    ) -> Step {
        let Some(transaction) = &mut self.transaction else { return Ok(()) };
        let guarded = |it: &mut Transaction| catch_unwind(AssertUnwindSafe(|| step(it))).is_ok();
        let has_ended = if is_heavy || self.rules.may_block() {
            let turn = match is_heavy {
                true => self.settings.heavy_work.clone().acquire_owned().await.ok(),
                false => None,
            };
            // All of it moves, so that it is still reported if this future is dropped meanwhile.
            let mut moved = Self {
                settings: self.settings.clone(),
                rules: self.rules.clone(),
                transaction: self.transaction.take(),
                lease: self.lease.take(),
                notices: std::mem::take(&mut self.notices),
                ..*self
            };
            let task = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                (moved.transaction.as_mut().is_some_and(guarded), moved)
            });
            task.await.is_ok_and(|(has_ended, moved)| {
                *self = moved;
                has_ended
            })
        } else {
            guarded(transaction)
        };
        if has_ended {
            return Ok(());
        }
        self.has_failed = true;
        self.notices.push("the rules failed with an internal error".into());
        match self.settings.refuses(self.settings.internal_error) {
            true => self.refuse(StatusCode::INTERNAL_SERVER_ERROR, None),
            false => Ok(()),
        }
    }

    fn apply_verdict(&mut self, head: Option<&request::Parts>) -> Step {
        let verdict = self
            .transaction
            .as_ref()
            .filter(|_| !self.settings.detects_only)
            .map(Transaction::verdict);
        let Some((verdict, reply)) = verdict.and_then(|it| Some((it, it.reply()?))) else {
            return Ok(());
        };
        let is_challenge = matches!(
            verdict.action(),
            Action::Challenge | Action::JsChallenge | Action::ManagedChallenge
        );
        let answer = match (&self.settings.challenge, head) {
            (Some(challenge), Some(head)) if is_challenge => challenge(head, verdict),
            _ => Some(answer_of(reply)),
        };
        answer.map_or(Ok(()), |answer| {
            self.outcome = Outcome::Stopped;
            Err(answer.into())
        })
    }

    fn refuse(&mut self, status: StatusCode, note: impl Into<Option<String>>) -> Step {
        self.outcome = Outcome::Refused;
        self.notices.extend(note.into());
        Err(refusal(status).into())
    }
}

impl Drop for Inspection {
    fn drop(&mut self) {
        let Some(transaction) = self.transaction.take() else { return };
        // This runs SecLang's logging phase, which counters can depend on, so it is never left out.
        let Ok((verdict, record)) = catch_unwind(AssertUnwindSafe(|| transaction.into_record()))
        else {
            return;
        };
        if let Some(report) = &self.settings.report {
            let notices = std::mem::take(&mut self.notices);
            report(Report { verdict, record, outcome: self.outcome, status: self.status, notices });
        }
    }
}

/// Keeps a client from hiding a response from the rules by asking for a coding that they lack.
fn accept_only_inflatable(head: &mut request::Parts) {
    let values =
        head.headers.get_all(ACCEPT_ENCODING).into_iter().filter_map(|it| it.to_str().ok());
    let is_inflatable = |item: &&str| {
        let coding = item.split(';').next().unwrap_or_default().trim();
        ["gzip", "deflate", "identity"].iter().any(|known| coding.eq_ignore_ascii_case(known))
    };
    let kept: Vec<_> =
        values.flat_map(|it| it.split(',')).map(str::trim).filter(is_inflatable).collect();
    if head.headers.contains_key(ACCEPT_ENCODING) {
        let kept = HeaderValue::try_from(kept.join(", ")).ok().filter(|it| !it.is_empty());
        head.headers.insert(ACCEPT_ENCODING, kept.unwrap_or(HeaderValue::from_static("identity")));
    }
}
