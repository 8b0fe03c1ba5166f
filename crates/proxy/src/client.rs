//! Serves one client's connection, from its handshake to its end.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use hyper::service::service_fn;
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use tamis_server::lock;
use tokio::{net::TcpStream, sync::OwnedSemaphorePermit, time::timeout};

use crate::{
    connection::Connection,
    handler::Handler,
    settings::{DEFAULT_MAX_HEADERS, Settings},
    socket::{Socket, Stream},
    tls::Session,
};

pub async fn serve(
    handler: Arc<Handler>,
    stream: TcpStream,
    slot: OwnedSemaphorePermit,
) -> std::io::Result<()> {
    let Settings { client_timeout, max_head_len, max_headers, .. } = *handler.settings;
    let acceptor = handler.acceptor.load_full();
    stream.set_nodelay(true)?;
    let addresses = [stream.peer_addr()?, stream.local_addr()?];
    let (stream, tls): (Box<dyn Stream>, _) = match acceptor {
        Some(acceptor) => {
            let stream = timeout(client_timeout, acceptor.accept(stream)).await??;
            let session = Session::of(stream.get_ref().1);
            (Box::new(stream), Some(session))
        }
        None => (Box::new(stream), None),
    };
    let connection = Arc::new(Connection::new(addresses, tls, max_head_len, slot));

    let service = service_fn(|request| {
        let answer = handler.clone().answer(request, &connection);
        async move { Ok::<_, Infallible>(answer.await) }
    });
    let mut builder = auto::Builder::new(TokioExecutor::new());
    // A client that closes its write side may still be waiting for its answer.
    builder.http1().max_buf_size(max_head_len).half_close(true);
    if max_headers != DEFAULT_MAX_HEADERS {
        builder.http1().max_headers(max_headers);
    }
    builder.http2().max_concurrent_streams(128).max_header_list_size(max_head_len as u32);
    let socket = TokioIo::new(Socket::new(stream, connection.clone(), handler.heads.clone()));
    let mut serving = pin!(builder.serve_connection_with_upgrades(socket, service));

    let stuck = 2 * client_timeout + handler.settings.upstream_timeout;
    let mut stopping = handler.stopping.subscribe();
    let idle = tokio::select! {
        result = serving.as_mut() => {
            if let Some(error) = result.as_ref().err().and_then(|it| it.downcast_ref()) {
                handler.report_unparsed(error, &connection);
            }
            return Ok(());
        }
        () = connection.eviction.notified() => {
            handler.metrics.evicted_connections.add();
            if lock(&connection.framing).is_inside_head() || !connection.has_open_request() {
                return Ok(());
            }
            client_timeout
        }
        () = connection.stalled(client_timeout, stuck) => {
            if connection.has_open_request() {
                return Ok(());
            }
            // A request can come in just as the connection is told to close.
            client_timeout.min(Duration::from_secs(2))
        }
        _ = stopping.wait_for(|&is_stopping| is_stopping) => client_timeout,
    };
    serving.as_mut().graceful_shutdown();
    tokio::select! {
        _ = serving => {}
        () = connection.stalled(idle, stuck) => {}
    }
    Ok(())
}
