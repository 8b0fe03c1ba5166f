//! Answers one request: the firewall, and behind it the upstream.

use std::{
    convert::Infallible,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, Instant, SystemTime},
};

use arc_swap::ArcSwapOption;
use bytes::Bytes;
use http::{
    HeaderValue, Method, Request, Response, StatusCode, Uri, Version, header::*, request::Parts,
};
use http_body::Body;
use hyper::{body::Incoming, upgrade::OnUpgrade};
use hyper_util::rt::TokioIo;
use tamis::{Report, Scheme};
use tamis_server::{Log, Metrics, PROXY_STATUS, lock};
use tamis_tower::{Client, Firewall};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use tower_service::Service;

use crate::{
    body::{Answer, Duplex, Inspected, Paced, Side},
    connection::{Connection, OpenRequest},
    fields::ConnectionFields,
    forwarding::{Source, lists, remove_connection_options, remove_hop_by_hop},
    heads::HeadBudget,
    settings::Settings,
    upstream::Upstream,
};

pub struct Handler {
    pub settings: Arc<Settings>,
    pub firewall: Firewall<Forward>,
    pub acceptor: ArcSwapOption<TlsAcceptor>,
    pub metrics: Arc<Metrics>,
    pub log: Arc<Log>,
    pub heads: Arc<HeadBudget>,
    pub stopping: watch::Sender<bool>,
}

/// What is known of a request besides its text. It travels in the extensions.
#[derive(Clone)]
struct Arrival {
    connection: Arc<Connection>,
    peer: Source,
    client: Source,
    duplex: Option<Arc<Duplex>>,
    /// The target as it was sent, if the URI holds it percent-encoded.
    target: Option<Bytes>,
}

impl Handler {
    pub fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
        connection: &Arc<Connection>,
    ) -> impl Future<Output = Response<Answer>> + use<> {
        let (started, open) = (Instant::now(), OpenRequest::new(connection.clone()));
        let (mut head, body) = request.into_parts();
        let sent = lock(&connection.framing).next_head().unwrap_or_default();
        if sent.has_two_lengths {
            // With the conflict put back, the firewall refuses and reports it.
            head.headers.insert(CONTENT_LENGTH, HeaderValue::from(0));
        }
        let needs_host = match head.version {
            Version::HTTP_10 => false,
            Version::HTTP_11 => true,
            _ => head.uri.authority().is_none(),
        };
        if needs_host {
            // The firewall refuses and reports an empty one.
            head.headers.entry(HOST).or_insert(HeaderValue::from_static(""));
        }
        // A pause in a buffered body is the firewall's to time, so this must come later.
        let patience = self.settings.client_timeout.mul_f32(1.1);
        let duplex = (!body.is_end_stream()).then(Arc::default);
        let body = Paced::new(body, Side::Client, patience, connection.clone(), duplex.clone());
        let peer =
            Source { ip: connection.peer.ip().to_canonical(), is_https: connection.tls.is_some() };
        let client = self.settings.trust.client(peer, &head.headers);
        // A header that the upstream will not get must not satisfy a rule.
        remove_connection_options(&mut head.headers);
        let target = sent.target.and_then(|target| restore_target(&mut head.uri, target));
        head.extensions
            .insert(Client::new(client.ip).https(client.is_https).header_names(sent.names));
        head.extensions.insert(Arrival {
            connection: connection.clone(),
            peer,
            client,
            duplex,
            target,
        });

        let answer = (sent.bytes <= self.settings.max_head_len)
            .then(|| self.firewall.clone().call(Request::from_parts(head, body)));
        async move {
            let Ok(response) = match answer {
                Some(answer) => answer.await,
                None => {
                    self.report_refusal(client, 431, "its head is too long");
                    Ok(head_too_long())
                }
            };
            self.metrics.answered(response.status().as_u16(), started.elapsed());
            response.map(|body| Answer(body, open))
        }
    }

    /// Counts and logs a request that hyper has answered by itself, if that is what `error` means.
    pub fn report_unparsed(&self, error: &hyper::Error, connection: &Connection) {
        if !error.is_parse() || error.is_parse_version_h2() {
            return;
        }
        // Its messages are fixed texts, and the only way to tell the two limits apart.
        let cause = error.to_string();
        let status = match error.is_parse_too_large() {
            true if cause.contains("URI") => 414,
            true => 431,
            false => 400,
        };
        let peer =
            Source { ip: connection.peer.ip().to_canonical(), is_https: connection.tls.is_some() };
        self.report_refusal(peer, status, &cause);
        self.metrics.answered(status, Duration::ZERO);
    }

    fn report_refusal(&self, client: Source, status: u16, cause: &str) {
        let mut request = tamis::Request::new("", "");
        request.set_ip(client.ip).set_https(client.is_https).set_time(SystemTime::now());
        let report = Report::malformed(request, status, cause);
        self.metrics.judged(&report);
        self.log.write(&report);
    }
}

/// Puts back the target that was `sent`, or returns it for the rules alone if no `Uri` can hold it.
fn restore_target(uri: &mut Uri, mut sent: Bytes) -> Option<Bytes> {
    if let Ok(exact) = Uri::from_maybe_shared(sent.clone()) {
        *uri = exact;
        return None;
    }
    // As from any other target, a scheme and host are taken off the start and a fragment off the end.
    sent.truncate(memchr::memchr(b'#', &sent).unwrap_or(sent.len()));
    let origin = uri.scheme_str().zip(uri.authority());
    let start = origin.map_or(0, |(scheme, host)| scheme.len() + "://".len() + host.as_str().len());
    sent.get(start..).is_some_and(|it| it.starts_with(b"/")).then(|| sent.slice(start..))
}

/// As hyper answers when it notices first.
fn head_too_long<B: Default>() -> Response<B> {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE;
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    response
}

/// Tells the rules what the parsed head does not.
pub fn describer(
    scheme: &Scheme,
    settings: Arc<Settings>,
) -> impl Fn(&Parts, &mut tamis::Request) + use<> {
    let (fields, scheme) = (ConnectionFields::new(scheme), scheme.clone());
    move |head, request| {
        let Some(Arrival { connection, peer, target, .. }) = head.extensions.get() else { return };
        fields.supply(connection, request);
        for header in settings.field_headers.iter().filter(|_| settings.trust.trusts(peer.ip)) {
            header.supply(&scheme, &head.headers, request);
        }
        if let Some(target) = target {
            request.set_uri(target);
        }
    }
}

/// The service behind the firewall.
#[derive(Clone)]
pub struct Forward(pub Arc<Upstream>);

impl Service<Request<Inspected>> for Forward {
    type Response = Response<Paced>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Response<Paced>, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Inspected>) -> Self::Future {
        let upstream = self.0.clone();
        Box::pin(async move { Ok(forward(upstream, request).await) })
    }
}

async fn forward(upstream: Arc<Upstream>, request: Request<Inspected>) -> Response<Paced> {
    let (mut head, body) = request.into_parts();
    let Arrival { connection, peer, client, duplex, .. } =
        head.extensions.remove().expect("`answer` put it there");
    if head.method == Method::CONNECT {
        return failure(StatusCode::NOT_IMPLEMENTED, connection);
    }
    let headers = &mut head.headers;
    // Any other upgrade, such as h2c, would be a way to send requests past the rules.
    let is_websocket = head.method == Method::GET
        && lists(headers, &UPGRADE, "websocket")
        && lists(headers, &CONNECTION, "upgrade");
    let upgrade = head.extensions.remove::<OnUpgrade>().filter(|_| is_websocket);
    let takes_trailers = lists(headers, &TE, "trailers");
    remove_hop_by_hop(headers);
    headers.remove(EXPECT);
    headers.remove(TRAILER);
    if takes_trailers {
        headers.insert(TE, HeaderValue::from_static("trailers"));
    }
    if upgrade.is_some() {
        headers.extend(websocket_headers());
    }
    if let Some(host) = head.uri.authority().and_then(|it| it.as_str().parse().ok()) {
        headers.insert(HOST, host);
    }
    if head.version == Version::HTTP_2 && headers.contains_key(COOKIE) {
        let crumbs: Vec<_> = headers.get_all(COOKIE).iter().map(HeaderValue::as_bytes).collect();
        if let Ok(whole) = HeaderValue::try_from(crumbs.join(&b"; "[..])) {
            headers.insert(COOKIE, whole);
        }
    }
    upstream.settings.trust.add_forwarding(headers, peer, client, head.version);
    head.extensions.clear();

    let mut response = match upstream.send(Request::from_parts(head, body), duplex.as_deref()).await
    {
        Ok(response) => response,
        Err(status) => return failure(status, connection),
    };
    let is_switching = response.status() == StatusCode::SWITCHING_PROTOCOLS;
    let is_to_websocket = is_switching && lists(response.headers(), &UPGRADE, "websocket");
    if response.headers().contains_key(TRANSFER_ENCODING) {
        response.headers_mut().remove(CONTENT_LENGTH);
    }
    remove_hop_by_hop(response.headers_mut());
    *response.version_mut() = Version::HTTP_11;
    if is_switching {
        let Some(upgrade) = upgrade.filter(|_| is_to_websocket) else {
            return failure(StatusCode::BAD_GATEWAY, connection);
        };
        response.headers_mut().extend(websocket_headers());
        tokio::spawn(tunnel(upgrade, hyper::upgrade::on(&mut response), connection.clone()));
    }
    duplex.as_deref().inspect(|it| it.answer());
    let (slot, patience) = (response.extensions_mut().remove(), upstream.settings.upstream_timeout);
    response.map(|body| {
        let mut body = Paced::new(body, Side::Upstream, patience, connection, duplex);
        body.slot = slot;
        body
    })
}

fn websocket_headers() -> [(HeaderName, HeaderValue); 2] {
    [
        (CONNECTION, HeaderValue::from_static("upgrade")),
        (UPGRADE, HeaderValue::from_static("websocket")),
    ]
}

/// The client's side is upgraded only if the response gets past the firewall.
async fn tunnel(client: OnUpgrade, upstream: OnUpgrade, connection: Arc<Connection>) {
    if let Ok((client, upstream)) = tokio::try_join!(client, upstream) {
        lock(&connection.framing).stop();
        let _ =
            tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(upstream))
                .await;
    }
}

fn failure(status: StatusCode, connection: Arc<Connection>) -> Response<Paced> {
    let text = format!("{}\n", status.canonical_reason().unwrap_or_default());
    let mut response = Response::new(Paced::text(text, connection));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    if status.is_client_error() {
        let [name, value] = PROXY_STATUS;
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
