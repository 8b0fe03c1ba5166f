//! A request's body, which can be sent again if an HTTP/2 upstream turns its stream down.

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use tamis_server::lock;

use super::multiplexed::StreamSlot;
use crate::body::{BodyError, BoxError, Inspected};

/// Sent chunks are kept up to this many bytes, and one chunk more. An upstream gives no credit to a
/// stream that it ignores, so little of a body can leave before its refusal arrives.
const MAX_KEPT_LEN: usize = 256 << 10;

/// The body, after any of its chunks that are to be sent again.
#[derive(Default)]
pub struct Outgoing {
    again: VecDeque<Bytes>,
    rest: Inspected,
}

impl From<Inspected> for Outgoing {
    fn from(rest: Inspected) -> Self {
        Self { again: VecDeque::new(), rest }
    }
}

impl Body for Outgoing {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        match self.again.pop_front() {
            Some(chunk) => Poll::Ready(Some(Ok(Frame::data(chunk)))),
            None => Pin::new(&mut self.rest).poll_frame(cx),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.again.is_empty() && self.rest.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let again = self.again.iter().map(|chunk| chunk.len() as u64).sum();
        SizeHint::with_exact(again) + self.rest.size_hint()
    }
}

/// A body on loan to an HTTP/2 stream. Its clones are one body.
#[derive(Clone)]
pub struct Lent {
    /// `None` once it has been taken back.
    loan: Arc<Mutex<Option<Loan>>>,
    _slot: StreamSlot,
}

struct Loan {
    body: Outgoing,
    /// All that the stream has taken, or `None` if that is too much to keep.
    sent: Option<VecDeque<Bytes>>,
    sent_len: usize,
}

impl Lent {
    pub fn new(body: Outgoing, slot: StreamSlot) -> Self {
        let loan = Loan { body, sent: Some(VecDeque::new()), sent_len: 0 };
        Self { loan: Arc::new(Mutex::new(Some(loan))), _slot: slot }
    }

    /// The body from its start, if that was kept.
    pub fn take_back(self) -> Option<Outgoing> {
        let Loan { body, sent, .. } = lock(&self.loan).take()?;
        let mut again = sent?;
        again.extend(body.again);
        Some(Outgoing { again, rest: body.rest })
    }
}

impl Body for Lent {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let mut loan = lock(&self.loan);
        let Some(Loan { body, sent, sent_len }) = &mut *loan else {
            return Poll::Ready(Some(Err("the body has gone to another stream".into())));
        };
        let frame = ready!(Pin::new(body).poll_frame(cx));
        match (&frame, &mut *sent) {
            (Some(Ok(frame)), Some(sent)) if *sent_len <= MAX_KEPT_LEN => {
                *sent_len += frame.data_ref().map_or(0, Bytes::len);
                sent.extend(frame.data_ref().cloned());
            }
            (Some(_), _) => *sent = None,
            (None, _) => {}
        }
        Poll::Ready(frame.map(|it| it.map_err(Into::into)))
    }

    fn is_end_stream(&self) -> bool {
        lock(&self.loan).as_ref().is_some_and(|loan| loan.body.is_end_stream())
    }

    fn size_hint(&self) -> SizeHint {
        lock(&self.loan).as_ref().map(|loan| loan.body.size_hint()).unwrap_or_default()
    }
}
