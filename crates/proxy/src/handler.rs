//! Answers one request: the firewall, and behind it the upstream.

use std::{
    convert::Infallible,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Instant,
};

use arc_swap::ArcSwapOption;
use http::{
    HeaderValue, Method, Request, Response, StatusCode, Version, header::*, request::Parts,
};
use hyper::{body::Incoming, upgrade::OnUpgrade};
use hyper_util::rt::TokioIo;
use tamis::{Scheme, Value};
use tamis_server::{Metrics, lock};
use tamis_tower::{Client, Firewall};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use tower_service::Service;

use crate::{
    body::{Answer, Inspected, Paced, Side, Uploading},
    connection::{Connection, OpenRequest},
    forwarding::{Source, lists, remove_connection_options, remove_hop_by_hop},
    settings::Settings,
    upstream::Upstream,
};

pub struct Handler {
    pub settings: Arc<Settings>,
    pub firewall: Firewall<Forward>,
    pub acceptor: ArcSwapOption<TlsAcceptor>,
    pub metrics: Arc<Metrics>,
    pub stopping: watch::Sender<bool>,
}

/// What is known of a request besides its text. It travels in the extensions.
#[derive(Clone)]
struct Arrival {
    connection: Arc<Connection>,
    peer: Source,
    client: Source,
    uploading: Option<Uploading>,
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
        let body = Paced::new(body, Side::Client, patience, connection.clone());
        let peer = Source { ip: connection.peer.ip().to_canonical(), is_https: connection.is_tls };
        let client = self.settings.trust.client(peer, &head.headers);
        // A header that the upstream will not get must not satisfy a rule.
        remove_connection_options(&mut head.headers);
        let uploading = body.uploading.clone();
        head.extensions
            .insert(Client::new(client.ip).https(client.is_https).header_names(sent.names));
        head.extensions.insert(Arrival { connection: connection.clone(), peer, client, uploading });

        let answer = (sent.bytes <= self.settings.max_head_len)
            .then(|| self.firewall.clone().call(Request::from_parts(head, body)));
        async move {
            let Ok(response) = match answer {
                Some(answer) => answer.await,
                None => Ok(head_too_long()),
            };
            self.metrics.answered(response.status().as_u16(), started.elapsed());
            response.map(|body| Answer(body, open))
        }
    }
}

/// As hyper answers when it notices first.
fn head_too_long<B: Default>() -> Response<B> {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE;
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    response
}

/// Gives the fields that come from the connection itself.
pub fn describer(scheme: &Scheme) -> impl Fn(&Parts, &mut tamis::Request) + use<> {
    let fields = ["cf.edge.server_ip", "cf.edge.server_port", "cf.edge.client_port"]
        .map(|name| scheme.field(name).cloned());
    move |head, request| {
        let Some(Arrival { connection, .. }) = head.extensions.get() else { return };
        let Connection { local, peer, .. } = **connection;
        let values = [
            Value::Ip(local.ip().to_canonical()),
            Value::Int(local.port().into()),
            Value::Int(peer.port().into()),
        ];
        for (field, value) in fields.iter().zip(values) {
            // An operator's own scheme may lack the name, or give it another type.
            let _ = field.as_ref().map(|field| request.set_field(field, value));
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
    let Arrival { connection, peer, client, uploading } =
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
        let whole = HeaderValue::try_from(crumbs.join(&b"; "[..]));
        headers.extend(whole.ok().map(|whole| (COOKIE, whole)));
    }
    upstream.settings.trust.add_forwarding(headers, peer, client, head.version);
    head.extensions.clear();

    let mut response = match upstream.send(Request::from_parts(head, body), uploading).await {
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
    response.map(|body| {
        Paced::new(body, Side::Upstream, upstream.settings.upstream_timeout, connection)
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
    response
}
