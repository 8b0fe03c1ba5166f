//! A client's stream. It passes what is read through `Framing`, and closes without losing an answer.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use tamis_server::lock;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    time::{Sleep, sleep},
};

use crate::{
    connection::Connection,
    heads::{HeadBudget, HeadShare},
};

/// How long the rest of a refused request is read, and thrown away, before closing.
const LINGER: Duration = Duration::from_secs(5);

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for S {}

pub struct Socket {
    stream: Box<dyn Stream>,
    connection: Arc<Connection>,
    heads: HeadShare,
    /// What is left of a read that `Framing` made longer.
    pending: Bytes,
    lingering: Option<Pin<Box<Sleep>>>,
}

impl Socket {
    pub fn new(
        stream: Box<dyn Stream>,
        connection: Arc<Connection>,
        heads: Arc<HeadBudget>,
    ) -> Self {
        let heads = HeadShare::new(heads, connection.eviction.clone());
        Self { stream, connection, heads, pending: Bytes::new(), lingering: None }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { stream, connection, heads, pending, .. } = self.get_mut();
        if pending.is_empty() {
            let known = buffer.filled().len();
            ready!(Pin::new(stream).poll_read(cx, buffer))?;
            let mut framing = lock(&connection.framing);
            let escaped = framing.feed(&buffer.filled()[known..]);
            heads.charge(framing.take_longest_head());
            let Some(escaped) = escaped else { return Poll::Ready(Ok(())) };
            buffer.set_filled(known);
            *pending = escaped.into();
        }
        buffer.put_slice(&pending.split_to(pending.len().min(buffer.remaining())));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    /// Closing on unread bytes sends a reset, which can cost a client the answer to its upload.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { stream, connection, lingering, .. } = self.get_mut();
        if lingering.is_none() {
            ready!(Pin::new(&mut *stream).poll_shutdown(cx))?;
            if !lock(&connection.framing).is_inside_request() {
                return Poll::Ready(Ok(()));
            }
        }
        let deadline = lingering.get_or_insert_with(|| Box::pin(sleep(LINGER)));
        let mut waste = [0; 16 << 10];
        while deadline.as_mut().poll(cx).is_pending() {
            let mut waste = ReadBuf::new(&mut waste);
            if ready!(Pin::new(&mut *stream).poll_read(cx, &mut waste)).is_err()
                || waste.filled().is_empty()
            {
                break;
            }
        }
        Poll::Ready(Ok(()))
    }
}
