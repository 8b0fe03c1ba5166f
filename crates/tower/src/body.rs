//! A body whose start may have been read ahead, or whose chunks are copied as they pass.

use std::{
    future::poll_fn,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use http_body::{Frame, SizeHint};

/// The body `B`, byte for byte, or the layer's own answer in its place.
#[derive(derive_more::Debug)]
#[debug("Body with {} bytes read ahead", start.len())]
pub struct Body<B> {
    start: Bytes,
    /// The frame after `start`, if it has been read.
    next: Option<Frame<Bytes>>,
    rest: Option<Pin<Box<B>>>,
    tap: Option<Box<dyn Tap>>,
    /// How much of the message's `Content-Length` the tap has not been shown.
    length_left: Option<u64>,
}

/// Is shown a body's chunks as they pass.
pub(crate) trait Tap: Send + Sync {
    /// Returns how many bytes it took. If that is not all, it is shown no more.
    fn chunk(&mut self, chunk: &[u8]) -> usize;

    /// `unread` is how many bytes at least follow those that it took, or `None` if the body broke off.
    fn end(self: Box<Self>, unread: Option<u64>);
}

impl<B> Body<B> {
    /// A body that is all there.
    pub fn full(bytes: impl Into<Bytes>) -> Self {
        Self { start: bytes.into(), next: None, rest: None, tap: None, length_left: None }
    }
}

impl<B: http_body::Body<Data = Bytes>> Body<B> {
    pub(crate) fn new(body: B) -> Self {
        Self { rest: (!body.is_end_stream()).then(|| Box::pin(body)), ..Self::default() }
    }

    /// Takes the next chunk out. Trailers end the chunks, and stay in the body.
    pub(crate) async fn next_chunk(&mut self) -> Result<Option<Bytes>, ()> {
        let Some(rest) = &mut self.rest else { return Ok(None) };
        match poll_fn(|cx| rest.as_mut().poll_frame(cx).map_err(drop)).await.transpose()? {
            Some(frame) if frame.is_data() => Ok(frame.into_data().ok()),
            trailers => {
                (self.next, self.rest) = (trailers, None);
                Ok(None)
            }
        }
    }

    /// Puts back the end of the latest chunk.
    pub(crate) fn put_back(&mut self, bytes: Bytes) {
        self.next = Some(Frame::data(bytes));
    }

    /// Puts back all else that was taken out.
    pub(crate) fn begin_with(&mut self, start: Bytes) {
        self.start = start;
    }

    pub(crate) fn copy_to(&mut self, tap: Box<dyn Tap>, length: Option<u64>) {
        let length_left = length.map(|length| length.saturating_sub(self.start.len() as u64));
        (self.tap, self.length_left) = (Some(tap), length_left);
    }

    /// Shows the tap what was just polled.
    fn feed_tap(&mut self, polled: Option<&Result<Frame<Bytes>, B::Error>>) {
        let Some(mut tap) = self.tap.take() else { return };
        let chunk = match polled {
            Some(Err(_)) => return tap.end(None),
            Some(Ok(frame)) if frame.is_data() => frame.data_ref().map_or(&[][..], |it| it),
            _ => return tap.end(Some(0)),
        };
        let left = (chunk.len() - tap.chunk(chunk)) as u64;
        self.length_left = self.length_left.map(|it| it.saturating_sub(chunk.len() as u64));
        // hyper does not poll a body again once it has the length that it expects.
        if left > 0 || self.length_left == Some(0) || http_body::Body::is_end_stream(self) {
            tap.end(Some(left.saturating_add(http_body::Body::size_hint(self).lower())));
        } else {
            self.tap = Some(tap);
        }
    }
}

impl<B: http_body::Body<Data = Bytes>> http_body::Body for Body<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        if !self.start.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.start)))));
        }
        let polled = match (self.next.take(), &mut self.rest) {
            (None, Some(rest)) => ready!(rest.as_mut().poll_frame(cx)),
            (next, _) => next.map(Ok),
        };
        self.feed_tap(polled.as_ref());
        Poll::Ready(polled)
    }

    fn is_end_stream(&self) -> bool {
        self.start.is_empty()
            && self.next.is_none()
            && self.rest.as_ref().is_none_or(|rest| rest.is_end_stream())
    }

    fn size_hint(&self) -> SizeHint {
        let next = self.next.as_ref().map(Frame::data_ref);
        let held = (self.start.len() + next.flatten().map_or(0, Bytes::len)) as u64;
        let rest = self.rest.as_ref().map_or(SizeHint::with_exact(0), |rest| rest.size_hint());
        let mut hint = SizeHint::new();
        hint.set_lower(rest.lower().saturating_add(held));
        // An exact size would have HTTP/1.1 send a length, and so no trailers.
        let has_trailers = next == Some(None);
        if let Some(upper) = rest.upper().filter(|_| !has_trailers) {
            hint.set_upper(upper.saturating_add(held));
        }
        hint
    }
}

impl<B> Default for Body<B> {
    fn default() -> Self {
        Self::full(Bytes::new())
    }
}
