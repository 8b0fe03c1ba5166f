//! One HTTP/2 connection to the upstream, and how many more streams it has room for.

use std::{
    error::Error,
    future::poll_fn,
    pin::Pin,
    sync::{Arc, Mutex, Weak},
};

use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tamis_server::lock;

use super::outgoing::Lent;
use crate::socket::Stream;

/// As much as hyper allows the head of an HTTP/1 response.
const MAX_RESPONSE_HEAD_LEN: u32 = 408 << 10;

/// How far one response may run ahead of its client.
const STREAM_WINDOW: u32 = 512 << 10;

/// So wide that the streams of slow clients cannot use it up and stall the others.
const CONNECTION_WINDOW: u32 = 1 << 30;

type Driver = http2::Connection<TokioIo<Box<dyn Stream>>, Lent, TokioExecutor>;

/// Counts a stream as open until it is dropped. The stream's request and response share it.
pub struct OpenStream {
    _count: Arc<()>,
}

pub type StreamSlot = Arc<OpenStream>;

pub struct Multiplexed {
    sender: http2::SendRequest<Lent>,
    /// Only it knows how many streams the upstream allows.
    driver: Weak<Mutex<Driver>>,
    /// Each open stream holds a clone.
    streams: Arc<()>,
}

impl Multiplexed {
    pub async fn handshake(stream: Box<dyn Stream>) -> hyper::Result<Self> {
        let (sender, driver) = http2::Builder::new(TokioExecutor::new())
            .max_header_list_size(MAX_RESPONSE_HEAD_LEN)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            // Until the upstream has stated its limit, only one stream is sure of a place.
            .initial_max_send_streams(1)
            .handshake(TokioIo::new(stream))
            .await?;
        let shared = Arc::new(Mutex::new(driver));
        let driver = Arc::downgrade(&shared);
        tokio::spawn(poll_fn(move |cx| Pin::new(&mut *lock(&shared)).poll(cx)));
        Ok(Self { sender, driver, streams: Arc::default() })
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    pub fn open_streams(&self) -> usize {
        Arc::strong_count(&self.streams) - 1
    }

    pub fn has_room(&self) -> bool {
        let driver = self.driver.upgrade();
        driver.is_some_and(|it| self.open_streams() < lock(&it).current_max_send_streams())
    }

    pub fn stream(&self) -> (http2::SendRequest<Lent>, StreamSlot) {
        (self.sender.clone(), Arc::new(OpenStream { _count: self.streams.clone() }))
    }
}

/// Whether a request failed before the upstream acted on it, so that it is safe to send again
/// whatever its method (RFC 9113, section 8.7).
pub fn is_unprocessed(error: &hyper::Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<h2::Error>());
    let is_turned_down = |cause: &h2::Error| match cause.reason() {
        Some(h2::Reason::NO_ERROR) => cause.is_go_away(),
        reason => reason == Some(h2::Reason::REFUSED_STREAM),
    };
    error.is_canceled() || cause.is_some_and(|it| it.is_remote() && is_turned_down(it))
}
