//! The state that a client's connection shares with its requests.

use std::{
    net::SocketAddr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{
    sync::{Notify, OwnedSemaphorePermit},
    time::{Instant, sleep},
};

use crate::{framing::Framing, tls::Session};

pub struct Connection {
    pub peer: SocketAddr,
    pub local: SocketAddr,
    pub tls: Option<Session>,
    pub framing: Mutex<Framing>,
    /// Notified if it has to close, to make room for the heads of others.
    pub eviction: Arc<Notify>,
    open_requests: AtomicUsize,
    /// Whether a request has begun, ended or moved some of a body since `stalled` last checked.
    has_progressed: AtomicBool,
    /// Counts it against `--max-connections`, even once it has become a WebSocket.
    _slot: OwnedSemaphorePermit,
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
    pub fn new(
        [peer, local]: [SocketAddr; 2],
        tls: Option<Session>,
        max_head_len: usize,
        slot: OwnedSemaphorePermit,
    ) -> Self {
        Self {
            peer,
            local,
            tls,
            eviction: Arc::default(),
            framing: Mutex::new(Framing::new(max_head_len)),
            open_requests: AtomicUsize::new(0),
            has_progressed: AtomicBool::new(false),
            _slot: slot,
        }
    }

    pub fn has_open_request(&self) -> bool {
        self.open_requests.load(Relaxed) > 0
    }

    pub fn progress(&self) {
        self.has_progressed.store(true, Relaxed);
    }

    /// Returns once it has been quiet for `idle` with no request open, or for `stuck` with one.
    /// Bytes that never make up a head count for nothing, and nor do HTTP/2's pings.
    pub async fn stalled(&self, idle: Duration, stuck: Duration) {
        let mut since = Instant::now();
        loop {
            sleep(idle / 4).await;
            if self.has_progressed.swap(false, Relaxed) {
                since = Instant::now();
            }
            if since.elapsed() >= if self.has_open_request() { stuck } else { idle } {
                return;
            }
        }
    }
}
