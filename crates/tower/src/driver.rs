//! Shows a request and its response to an [`Inspection`], and does as that says.

use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use http::{
    HeaderValue, Response,
    header::{CONTENT_LENGTH, TRANSFER_ENCODING},
    request, response,
};
use http_body::Body as _;
use tamis::{Abort, Inspection, Report, Step, Verdict};
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout},
};

use crate::{
    body::{Body, Tap},
    messages::{answer_of, response_of},
};

pub(crate) type OnChallenge =
    dyn Fn(&request::Parts, &Verdict) -> Option<Response<Bytes>> + Send + Sync;

/// What the layer lends to each of its requests.
#[derive(Clone)]
pub(crate) struct Shared {
    /// One permit for each core. It bounds the bodies that are being inflated or decoded at once.
    pub cores: Arc<Semaphore>,
    pub on_challenge: Option<Arc<OnChallenge>>,
    pub on_report: Option<Arc<dyn Fn(Report) + Send + Sync>>,
}

/// It reports when dropped, so that a client cannot stay out of the log by leaving.
pub(crate) struct Driver {
    shared: Arc<Shared>,
    /// `None` while another thread has it, or the request's body.
    inspection: Option<Inspection>,
    lent: Option<Lent>,
    status: Option<u16>,
}

/// An inspection that is being shown a copy of the request's body, until the driver takes it back.
#[derive(Clone)]
struct Lent(Arc<Mutex<Option<Inspection>>>);

impl Lent {
    fn with<T>(&self, act: impl FnOnce(&mut Option<Inspection>) -> T) -> T {
        act(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Tap for Lent {
    fn chunk(&mut self, chunk: &[u8]) -> usize {
        self.with(|inspection| inspection.as_mut().map_or(0, |it| it.chunk(chunk)))
    }

    fn end(self: Box<Self>, unread: Option<u64>) {
        self.with(|inspection| inspection.as_mut().map(|it| end(it, unread.ok_or(Abort::Broken))));
    }
}

fn declared_length(headers: &http::HeaderMap) -> Option<u64> {
    headers.get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

/// Tells the inspection how a body ended.
fn end(inspection: &mut Inspection, unread: Result<u64, Abort>) -> Step {
    match unread {
        Ok(unread) => inspection.end(unread),
        Err(cause) => inspection.abort(cause),
    }
}

impl Driver {
    pub fn new(shared: Arc<Shared>, inspection: Inspection) -> Self {
        Self { shared, inspection: Some(inspection), lent: None, status: None }
    }

    /// Readies the request for the inner service, or returns the answer to send instead.
    pub async fn request<B: http_body::Body<Data = Bytes>>(
        &mut self,
        head: &mut request::Parts,
        body: &mut Body<B>,
    ) -> Option<Response<Bytes>> {
        let step = self.inspection().request_head(!body.is_end_stream());
        let mut step = self.follow(step, body).await;
        if step == Step::Copy {
            let next = self.hold(body).await;
            step = self.follow(next, body).await;
        }
        let on_challenge = self.shared.on_challenge.clone().filter(|_| step == Step::Reply);
        let inspection = self.inspection();
        if let Some(challenge) =
            on_challenge.filter(|_| inspection.verdict().action().is_challenge())
        {
            match challenge(head, inspection.verdict()) {
                Some(page) => return Some(page),
                None => step = inspection.waive_challenge(),
            }
        }
        if step == Step::Reply {
            return inspection.verdict().reply().map(|it| answer_of(it, inspection.id()));
        }
        for (name, value) in inspection.request_edits() {
            head.headers.remove(name);
            if let Ok(value) = HeaderValue::try_from(value) {
                head.headers.insert(name, value);
            }
        }
        head.extensions.insert(inspection.verdict().request_coverage());
        head.extensions.insert(inspection.verdict().clone());
        if step == Step::Copy {
            let lent = self.lent.insert(Lent(Arc::new(self.inspection.take().into())));
            body.copy_to(Box::new(lent.clone()), declared_length(&head.headers));
        }
        None
    }

    /// Returns the inner service's response, or the answer to send in its place.
    pub async fn response<B: http_body::Body<Data = Bytes>>(
        mut self,
        mut head: response::Parts,
        mut body: Body<B>,
    ) -> Response<Body<B>> {
        self.take_back();
        if self.inspection().end_request_copy() == Step::Offload {
            self.offload().await;
        }
        let step = self.inspection().response_head(response_of(&head), !body.is_end_stream());
        let step = self.follow(step, &mut body).await;
        let id = self.inspection().id();
        if let Some(reply) = self.inspection().verdict().reply().filter(|_| step == Step::Reply) {
            let answer = answer_of(reply, id);
            return self.answer(answer);
        }
        self.status = Some(head.status.as_u16());
        if step == Step::Copy {
            body.copy_to(Box::new(self), declared_length(&head.headers));
        }
        // A stream that was held whole now has a length, and hyper sends no response that has both.
        let is_chunked = head.headers.get(TRANSFER_ENCODING).is_some_and(|it| it == "chunked");
        if is_chunked && body.size_hint().exact().is_some() {
            head.headers.remove(TRANSFER_ENCODING);
        }
        Response::from_parts(head, body)
    }

    pub fn answer<B>(mut self, answer: Response<Bytes>) -> Response<Body<B>> {
        self.status = Some(answer.status().as_u16());
        answer.map(Body::full)
    }

    fn take_back(&mut self) {
        if let Some(lent) = self.lent.take() {
            self.inspection = lent.with(Option::take);
        }
    }

    fn inspection(&mut self) -> &mut Inspection {
        self.inspection.as_mut().expect("`offload` brings it back")
    }

    /// Takes steps until the message is to be sent on or replaced.
    async fn follow<B>(&mut self, mut step: Step, body: &mut Body<B>) -> Step
    where
        B: http_body::Body<Data = Bytes>,
    {
        loop {
            step = match step {
                Step::Hold => self.hold(body).await,
                Step::Offload => self.offload().await,
                Step::Forward | Step::Copy | Step::Reply => return step,
            };
        }
    }

    /// Moves the start of `body` into the inspection, and has `body` begin with it again.
    async fn hold<B: http_body::Body<Data = Bytes>>(&mut self, body: &mut Body<B>) -> Step {
        let (inspection, started) = (self.inspection(), Instant::now());
        let result = loop {
            let patience = inspection.read_timeout(started.elapsed());
            match timeout(patience, body.next_chunk()).await {
                Err(_) => break Err(Abort::Timeout),
                Ok(Err(())) => break Err(Abort::Broken),
                Ok(Ok(None)) => break Ok(0),
                Ok(Ok(Some(chunk))) => {
                    let taken = inspection.chunk(&chunk);
                    if taken < chunk.len() {
                        body.put_back(chunk.slice(taken..));
                        break Ok(body.size_hint().lower());
                    }
                }
            }
        };
        body.begin_with(Bytes::from_owner(inspection.held_body()));
        end(inspection, result)
    }

    /// Runs the pending rules on one of tokio's blocking threads.
    async fn offload(&mut self) -> Step {
        // With no body, it is a function of the host's that blocks, and that may wait on I/O.
        let permit = match self.inspection().held_body().as_ref() {
            [] => None,
            _ => self.shared.cores.clone().acquire_owned().await.ok(),
        };
        // The whole driver moves, so that it still reports if this future is dropped meanwhile.
        let mut moved = Self {
            shared: self.shared.clone(),
            inspection: self.inspection.take(),
            lent: None,
            ..*self
        };
        let task = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            (moved.inspection().run(), moved)
        });
        // An inspection catches panics, so the task fails only when the runtime is shutting down.
        let Ok((step, moved)) = task.await else { return std::future::pending().await };
        *self = moved;
        step
    }
}

impl Tap for Driver {
    fn chunk(&mut self, chunk: &[u8]) -> usize {
        self.inspection().chunk(chunk)
    }

    fn end(mut self: Box<Self>, unread: Option<u64>) {
        let step = end(self.inspection(), unread.ok_or(Abort::Broken));
        if step == Step::Offload {
            tokio::spawn(async move { self.offload().await });
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.take_back();
        let Some(inspection) = self.inspection.take() else { return };
        let report = inspection.finish(self.status);
        if let Some(on_report) = &self.shared.on_report {
            on_report(report);
        }
    }
}
