//! One client's connection, from its handshake to its end.

use std::{
    convert::Infallible,
    net::SocketAddr,
    pin::pin,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use hyper::service::service_fn;
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use tokio::{
    net::TcpStream,
    sync::OwnedSemaphorePermit,
    time::{Instant, sleep, timeout},
};

use crate::{
    Settings, USUAL_MOST_HEADERS,
    framing::Framing,
    handler::Handler,
    socket::{Socket, Stream},
};

/// What a connection and its requests share.
pub struct Connection {
    pub peer: SocketAddr,
    pub local: SocketAddr,
    pub is_tls: bool,
    pub framing: Mutex<Framing>,
    open_requests: AtomicUsize,
    /// Whether a request has begun, ended or moved some of a body since the last look.
    has_progressed: AtomicBool,
    /// Its place among the connections allowed. A WebSocket keeps it too.
    _place: OwnedSemaphorePermit,
}

/// Marks a request as open, until the last of its response is taken.
pub struct OpenRequest(pub Arc<Connection>);

impl OpenRequest {
    pub fn new(connection: Arc<Connection>) -> Self {
        connection.open_requests.fetch_add(1, Relaxed);
        connection.progress();
        Self(connection)
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        self.0.open_requests.fetch_sub(1, Relaxed);
        self.0.progress();
    }
}

impl Connection {
    pub fn progress(&self) {
        self.has_progressed.store(true, Relaxed);
    }

    /// Returns once it has been quiet for `idle` with no request open, or for `stuck` with one.
    /// Bytes that never make up a head count for nothing, and nor do HTTP/2's pings.
    async fn stalled(&self, idle: Duration, stuck: Duration) {
        let mut since = Instant::now();
        loop {
            sleep(idle / 4).await;
            if self.has_progressed.swap(false, Relaxed) {
                since = Instant::now();
            }
            if since.elapsed() >= if self.open_requests.load(Relaxed) == 0 { idle } else { stuck } {
                return;
            }
        }
    }
}

pub async fn serve(
    handler: Arc<Handler>,
    stream: TcpStream,
    place: OwnedSemaphorePermit,
) -> std::io::Result<()> {
    let Settings { client_timeout: patience, longest_head, most_headers, .. } = *handler.settings;
    let acceptor = handler.acceptor.load_full();
    stream.set_nodelay(true)?;
    let connection = Arc::new(Connection {
        peer: stream.peer_addr()?,
        local: stream.local_addr()?,
        is_tls: acceptor.is_some(),
        framing: Mutex::new(Framing::new(longest_head)),
        open_requests: AtomicUsize::new(0),
        has_progressed: AtomicBool::new(false),
        _place: place,
    });
    let stream: Box<dyn Stream> = match acceptor {
        Some(acceptor) => Box::new(timeout(patience, acceptor.accept(stream)).await??),
        None => Box::new(stream),
    };

    let service = service_fn(|request| {
        let answer = handler.clone().answer(request, &connection);
        async move { Ok::<_, Infallible>(answer.await) }
    });
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(longest_head);
    if most_headers != USUAL_MOST_HEADERS {
        builder.http1().max_headers(most_headers);
    }
    builder.http2().max_concurrent_streams(128).max_header_list_size(longest_head as u32);
    let socket = TokioIo::new(Socket::new(stream, connection.clone()));
    let mut serving = pin!(builder.serve_connection_with_upgrades(socket, service));

    let stuck = 2 * patience + handler.settings.upstream_timeout;
    let mut stopping = handler.stopping.subscribe();
    let idle = tokio::select! {
        _ = serving.as_mut() => return Ok(()),
        () = connection.stalled(patience, stuck) => {
            if connection.open_requests.load(Relaxed) > 0 {
                return Ok(());
            }
            // A request can come in just as the connection is told to close.
            patience.min(Duration::from_secs(2))
        }
        _ = stopping.wait_for(|&is_stopping| is_stopping) => patience,
    };
    serving.as_mut().graceful_shutdown();
    tokio::select! {
        _ = serving => {}
        () = connection.stalled(idle, stuck) => {}
    }
    Ok(())
}
