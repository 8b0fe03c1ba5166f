//! Sends requests to the upstream.

mod multiplexed;
mod outgoing;
mod pool;

use std::{
    error::Error,
    iter::successors,
    pin::pin,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use http::{
    HeaderValue, Request, Response, StatusCode, Uri, Version, header::*, uri::PathAndQuery,
};
use http_body::Body;
use hyper::body::Incoming;
use tamis_server::{Metrics, lock};
use tokio::time::timeout;

use crate::{
    body::{BodyError, BoxError, Duplex, Inspected},
    origin::Transport,
    settings::Settings,
};
pub use multiplexed::StreamSlot;
use outgoing::{Lent, Outgoing};
use pool::{Pool, Sender};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Upstream {
    pub settings: Arc<Settings>,
    metrics: Arc<Metrics>,
    pool: Arc<Pool>,
    last_warning: Mutex<Option<Instant>>,
}

impl Upstream {
    pub fn new(settings: Arc<Settings>, metrics: Arc<Metrics>) -> anyhow::Result<Self> {
        Ok(Self {
            pool: Arc::new(Pool::new(&settings)?),
            settings,
            metrics,
            last_warning: Mutex::default(),
        })
    }

    /// An error is the status to answer with.
    pub async fn send(
        &self,
        request: Request<Inspected>,
        duplex: Option<&Duplex>,
    ) -> Result<Response<Incoming>, StatusCode> {
        let mut exchange = pin!(self.exchange(request));
        let error = loop {
            match timeout(self.settings.upstream_timeout, exchange.as_mut()).await {
                Ok(Ok(response)) => return Ok(response),
                Ok(Err(error)) => break error,
                Err(_) if duplex.is_some_and(Duplex::take_upload) => {}
                Err(_) => {
                    self.pool.retire_multiplexed();
                    self.report_failure("it did not answer in time");
                    return Err(StatusCode::GATEWAY_TIMEOUT);
                }
            }
        };
        let causes = || successors(Some(&*error as &dyn Error), |&error| error.source());
        Err(match causes().find_map(|cause| cause.downcast_ref()) {
            Some(BodyError { is_timeout: true, .. }) => StatusCode::REQUEST_TIMEOUT,
            Some(_) => StatusCode::BAD_REQUEST,
            None if error.is::<http::Error>() => StatusCode::BAD_REQUEST,
            None => {
                self.report_failure(&Vec::from_iter(causes().map(ToString::to_string)).join(": "));
                StatusCode::BAD_GATEWAY
            }
        })
    }

    /// A kept connection can be closed at any moment, so a request that is safe to send again gets
    /// a second try on a new one.
    async fn exchange(
        &self,
        mut request: Request<Inspected>,
    ) -> Result<Response<Incoming>, BoxError> {
        if self.settings.rewrites_host || !request.headers().contains_key(HOST) {
            request.headers_mut().insert(HOST, self.settings.origin.authority.as_str().parse()?);
        }
        let needs_http1 = request.headers().contains_key(UPGRADE);
        let (head, mut body) = request.map(Outgoing::from).into_parts();
        if let Some(sender) = self.pool.reuse(needs_http1) {
            let can_repeat = head.method.is_idempotent() && body.is_end_stream();
            body = match self.attempt(sender, Request::from_parts(head.clone(), body)).await {
                Ok(response) => return Ok(response),
                Err((_, Some(unsent))) => unsent,
                Err(_) if can_repeat => Outgoing::default(),
                Err((error, None)) => return Err(error),
            };
        }
        let connecting = timeout(CONNECT_TIMEOUT, self.pool.connect(needs_http1));
        let sender = connecting.await.map_err(|_| "it did not accept a connection in time")??;
        self.attempt(sender, Request::from_parts(head, body)).await.map_err(|(error, _)| error)
    }

    /// An error comes with the request's body if the upstream cannot have acted on the request.
    async fn attempt(
        &self,
        sender: Sender,
        mut request: Request<Outgoing>,
    ) -> Result<Response<Incoming>, (BoxError, Option<Outgoing>)> {
        let target =
            request.uri().path_and_query().cloned().unwrap_or(PathAndQuery::from_static("/"));
        match sender {
            Sender::Http1(mut sender) => {
                (*request.uri_mut(), *request.version_mut()) = (target.into(), Version::HTTP_11);
                // hyper would otherwise leave out the body of a GET.
                if request.body().size_hint().exact().is_none()
                    && !request.headers().contains_key(CONTENT_LENGTH)
                {
                    request
                        .headers_mut()
                        .insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
                }
                let result = sender.try_send_request(request).await;
                result.inspect(|_| self.pool.give_back(sender)).map_err(|mut error| {
                    let unsent = error.take_message().map(Request::into_body);
                    (error.into_error().into(), unsent)
                })
            }
            Sender::Http2((mut sender, slot)) => {
                let scheme = if self.settings.origin.transport == Transport::Https {
                    "https"
                } else {
                    "http"
                };
                let host = request.headers_mut().remove(HOST);
                let host = host.as_ref().map_or(&[][..], HeaderValue::as_bytes);
                let uri =
                    Uri::builder().scheme(scheme).authority(host).path_and_query(target).build();
                *request.uri_mut() = uri.map_err(|error| (error.into(), None))?;
                *request.version_mut() = Version::HTTP_2;
                let request = request.map(|body| Lent::new(body, slot.clone()));
                let lent = request.body().clone();
                let mut response = sender.send_request(request).await.map_err(|error| {
                    let unsent = lent.take_back().filter(|_| multiplexed::is_unprocessed(&error));
                    (error.into(), unsent)
                })?;
                response.extensions_mut().insert(slot);
                Ok(response)
            }
        }
    }

    /// Counts every failure, and warns of at most one a second.
    fn report_failure(&self, cause: &str) {
        self.metrics.upstream_failures.add();
        let mut last = lock(&self.last_warning);
        if last.is_none_or(|last| last.elapsed() >= Duration::from_secs(1)) {
            *last = Some(Instant::now());
            drop(last);
            (self.settings.say)(&format!(
                "warning: the upstream {} failed: {cause}",
                self.settings.origin
            ));
        }
    }
}
