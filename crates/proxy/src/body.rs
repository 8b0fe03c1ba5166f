//! Bodies on their way through, which must keep moving.

use std::{
    error::Error,
    fmt,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use hyper::body::Incoming;
use tokio::time::{Sleep, sleep};

use crate::{
    connection::{Connection, OpenRequest},
    upstream::StreamSlot,
};

pub type BoxError = Box<dyn Error + Send + Sync>;

/// Whose body it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Client,
    Upstream,
}

#[derive(Debug)]
pub struct BodyError {
    pub side: Side,
    pub is_timeout: bool,
}

impl fmt::Display for BodyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = if self.side == Side::Client { "client" } else { "upstream" };
        write!(f, "the {whose}'s body {}", if self.is_timeout { "stalled" } else { "broke off" })
    }
}

impl Error for BodyError {}

/// What the two directions of an exchange know of each other. Either may be quiet while the other
/// is not, as in a long upload or a two-way stream.
#[derive(Default)]
pub struct Duplex {
    /// Set whenever the request's body moves.
    has_uploaded: AtomicBool,
    /// From then on it is for the upstream to say how long the request's body may pause.
    is_answered: AtomicBool,
}

impl Duplex {
    /// Whether the request's body has moved since this was last asked.
    pub fn take_upload(&self) -> bool {
        self.has_uploaded.swap(false, Relaxed)
    }

    pub fn answer(&self) {
        self.is_answered.store(true, Relaxed);
    }

    fn excuses_pause(&self, side: Side) -> bool {
        match side {
            Side::Client => self.is_answered.load(Relaxed),
            Side::Upstream => self.take_upload(),
        }
    }
}

/// A body from the network that fails if it pauses for too long, or a short text in its place.
pub struct Paced {
    text: Option<Bytes>,
    incoming: Option<Incoming>,
    side: Side,
    patience: Duration,
    deadline: Option<Pin<Box<Sleep>>>,
    connection: Arc<Connection>,
    /// `None` if the request has no body.
    duplex: Option<Arc<Duplex>>,
    /// The place of an HTTP/2 response on its connection.
    pub slot: Option<StreamSlot>,
}

impl Paced {
    pub fn new(
        incoming: Incoming,
        side: Side,
        patience: Duration,
        connection: Arc<Connection>,
        duplex: Option<Arc<Duplex>>,
    ) -> Self {
        Self {
            text: None,
            incoming: Some(incoming),
            side,
            patience,
            deadline: None,
            connection,
            duplex,
            slot: None,
        }
    }

    pub fn text(text: String, connection: Arc<Connection>) -> Self {
        let (text, side, patience) = (Some(text.into()), Side::Upstream, Duration::ZERO);
        Self {
            text,
            incoming: None,
            side,
            patience,
            deadline: None,
            connection,
            duplex: None,
            slot: None,
        }
    }
}

impl Body for Paced {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        let Self { text, incoming, side, patience, deadline, connection, duplex, .. } =
            self.get_mut();
        let Some(incoming) = incoming else {
            return Poll::Ready(text.take().map(|text| Ok(Frame::data(text))));
        };
        let Poll::Ready(frame) = Pin::new(incoming).poll_frame(cx) else {
            loop {
                let timer = deadline.get_or_insert_with(|| Box::pin(sleep(*patience)));
                ready!(timer.as_mut().poll(cx));
                if !duplex.as_ref().is_some_and(|it| it.excuses_pause(*side)) {
                    return Poll::Ready(Some(Err(BodyError { side: *side, is_timeout: true })));
                }
                *deadline = None;
            }
        };
        *deadline = None;
        connection.progress();
        if let (Some(duplex), Side::Client) = (duplex, *side) {
            duplex.has_uploaded.store(true, Relaxed);
        }
        Poll::Ready(match frame {
            // No rule sees a request's trailers, so the upstream must not.
            Some(Ok(frame)) if frame.is_trailers() && *side == Side::Client => None,
            other => other.map(|it| it.map_err(|_| BodyError { side: *side, is_timeout: false })),
        })
    }

    fn is_end_stream(&self) -> bool {
        self.incoming.as_ref().map_or(self.text.is_none(), Incoming::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        let of_text = || SizeHint::with_exact(self.text.as_ref().map_or(0, Bytes::len) as u64);
        self.incoming.as_ref().map_or_else(of_text, Incoming::size_hint)
    }
}

/// A body after the firewall has looked at it.
pub type Inspected = tamis_tower::Body<Paced>;

/// A response's body, which keeps its request open.
pub struct Answer(pub Inspected, pub OpenRequest);

impl Body for Answer {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        let frame = ready!(Pin::new(&mut self.0).poll_frame(cx));
        self.1.0.progress();
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}
