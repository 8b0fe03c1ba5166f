//! What the proxy is told at its start.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use tamis_server::LogSettings;

use crate::{field_headers::FieldHeader, forwarding::Trust, origin::Origin, tls::Identity};

/// hyper's own limit on the headers of an HTTP/1 message. Told any, it allocates for each head.
pub const DEFAULT_MAX_HEADERS: usize = 100;

pub struct Settings {
    pub listen: SocketAddr,
    /// Where metrics and the health check are served.
    pub admin: Option<SocketAddr>,
    pub identity: Option<Identity>,
    pub origin: Origin,
    /// The authorities to trust for the upstream's certificate, in place of the system's.
    pub upstream_ca: Option<PathBuf>,
    /// Whether the upstream is sent its own name as `Host`, rather than the client's.
    pub rewrites_host: bool,
    pub trust: Trust,
    pub field_headers: Vec<FieldHeader>,
    pub log: LogSettings,
    pub client_timeout: Duration,
    pub upstream_timeout: Duration,
    pub shutdown_timeout: Duration,
    pub buffer_limit: usize,
    pub max_connections: usize,
    /// In bytes, and at least 8 KiB.
    pub max_head_len: usize,
    pub max_headers: usize,
    pub threads: usize,
    /// Shows the operator one line of untrusted text.
    pub say: fn(&str),
}
