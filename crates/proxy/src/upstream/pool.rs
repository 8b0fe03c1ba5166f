//! Connections to the upstream. hyper-util's pool has one for each `Host`, which a client chooses.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use hyper::client::conn::{http1, http2};
use hyper_util::rt::TokioIo;
use tamis_server::lock;
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, rustls::pki_types::ServerName};

use super::{
    multiplexed::{Multiplexed, StreamSlot},
    outgoing::{Lent, Outgoing},
};
use crate::{
    body::BoxError,
    origin::{Origin, Transport},
    settings::{DEFAULT_MAX_HEADERS, Settings},
    socket::Stream,
    tls,
};

const MAX_IDLE_CONNECTIONS: usize = 512;

/// Node.js and Apache close an idle connection after five seconds, which would fail a request on it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

pub enum Sender {
    Http1(http1::SendRequest<Outgoing>),
    Http2((http2::SendRequest<Lent>, StreamSlot)),
}

pub struct Pool {
    origin: Origin,
    tls: Option<(TlsConnector, ServerName<'static>)>,
    http1: http1::Builder,
    /// Oldest first.
    idle: Mutex<Vec<(http1::SendRequest<Outgoing>, Instant)>>,
    multiplexed: Mutex<Vec<Multiplexed>>,
}

impl Pool {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let origin = settings.origin.clone();
        let tls = match origin.transport {
            Transport::Https => Some((
                tls::connector(settings.upstream_ca.as_deref())?,
                origin.host().to_owned().try_into()?,
            )),
            _ if settings.upstream_ca.is_some() => {
                anyhow::bail!("--upstream-ca needs an https upstream")
            }
            _ => None,
        };
        let mut http1 = http1::Builder::new();
        if settings.max_headers != DEFAULT_MAX_HEADERS {
            http1.max_headers(settings.max_headers);
        }
        Ok(Self { origin, tls, http1, idle: Mutex::default(), multiplexed: Mutex::default() })
    }

    pub fn reuse(&self, needs_http1: bool) -> Option<Sender> {
        let multiplexed = if needs_http1 { None } else { self.reuse_multiplexed() };
        multiplexed.or_else(|| {
            let mut idle = lock(&self.idle);
            let expired = idle.partition_point(|(_, since)| since.elapsed() > IDLE_TIMEOUT);
            idle.drain(..expired);
            std::iter::from_fn(|| idle.pop())
                .find(|it| it.0.is_ready())
                .map(|it| Sender::Http1(it.0))
        })
    }

    /// Takes the first connection that has room, and closes the idle ones after it.
    fn reuse_multiplexed(&self) -> Option<Sender> {
        let mut chosen = None;
        lock(&self.multiplexed).retain(|it| {
            if chosen.is_none() && !it.is_closed() && it.has_room() {
                chosen = Some(Sender::Http2(it.stream()));
            }
            !it.is_closed() && it.open_streams() > 0
        });
        chosen
    }

    /// Keeps a connection for another request, once the response has all been read.
    pub fn give_back(self: &Arc<Self>, mut sender: http1::SendRequest<Outgoing>) {
        let keep = |pool: &Self, sender| {
            let mut idle = lock(&pool.idle);
            if idle.len() < MAX_IDLE_CONNECTIONS {
                idle.push((sender, Instant::now()));
            }
        };
        if sender.is_ready() {
            return keep(self, sender);
        }
        let pool = self.clone();
        tokio::spawn(async move { sender.ready().await.map(|()| keep(&pool, sender)) });
    }

    /// Lets the requests on the HTTP/2 connections finish, and has the next make a new one.
    pub fn retire_multiplexed(&self) {
        lock(&self.multiplexed).clear();
    }

    pub async fn connect(&self, needs_http1: bool) -> Result<Sender, BoxError> {
        let stream = TcpStream::connect((self.origin.host(), self.origin.port)).await?;
        stream.set_nodelay(true)?;
        let (stream, is_http2): (Box<dyn Stream>, bool) = match &self.tls {
            None => (Box::new(stream), self.origin.transport == Transport::H2c && !needs_http1),
            Some((connector, name)) => {
                let offered =
                    tls::PROTOCOLS[usize::from(needs_http1)..].iter().map(|it| it.to_vec());
                let stream =
                    connector.with_alpn(offered.collect()).connect(name.clone(), stream).await?;
                let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
                (Box::new(stream), is_http2)
            }
        };
        if is_http2 {
            let connection = Multiplexed::handshake(stream).await?;
            let sender = Sender::Http2(connection.stream());
            lock(&self.multiplexed).push(connection);
            return Ok(sender);
        }
        let (sender, connection) = self.http1.handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection.with_upgrades());
        Ok(Sender::Http1(sender))
    }
}
