//! Serves one client's connection, from its handshake to its end.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use hyper::service::service_fn;
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use tokio::{net::TcpStream, sync::OwnedSemaphorePermit, time::timeout};

use crate::{
    connection::Connection,
    handler::Handler,
    settings::{DEFAULT_MAX_HEADERS, Settings},
    socket::{Socket, Stream},
};

pub async fn serve(
    handler: Arc<Handler>,
    stream: TcpStream,
    slot: OwnedSemaphorePermit,
) -> std::io::Result<()> {
    let Settings { client_timeout, max_head_len, max_headers, .. } = *handler.settings;
    let acceptor = handler.acceptor.load_full();
    stream.set_nodelay(true)?;
    let connection = Arc::new(Connection::new(&stream, acceptor.is_some(), max_head_len, slot)?);
    let stream: Box<dyn Stream> = match acceptor {
        Some(acceptor) => Box::new(timeout(client_timeout, acceptor.accept(stream)).await??),
        None => Box::new(stream),
    };

    let service = service_fn(|request| {
        let answer = handler.clone().answer(request, &connection);
        async move { Ok::<_, Infallible>(answer.await) }
    });
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(max_head_len);
    if max_headers != DEFAULT_MAX_HEADERS {
        builder.http1().max_headers(max_headers);
    }
    builder.http2().max_concurrent_streams(128).max_header_list_size(max_head_len as u32);
    let socket = TokioIo::new(Socket::new(stream, connection.clone()));
    let mut serving = pin!(builder.serve_connection_with_upgrades(socket, service));

    let stuck = 2 * client_timeout + handler.settings.upstream_timeout;
    let mut stopping = handler.stopping.subscribe();
    let idle = tokio::select! {
        _ = serving.as_mut() => return Ok(()),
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
