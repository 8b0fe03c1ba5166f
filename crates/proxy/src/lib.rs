//! Internal to tamis: the reverse proxy behind `tamis proxy`.

#![forbid(unsafe_code)]

mod body;
mod connection;
mod forwarding;
mod framing;
mod handler;
mod log;
mod metrics;
mod reload;
mod server;
mod socket;
mod tls;
mod upstream;

use std::{net::SocketAddr, path::PathBuf, time::Duration};

pub use forwarding::{Network, Trust};
pub use log::LogSettings;
pub use reload::RuleSource;
pub use server::run;
pub use tamis_tower::{FirewallLayer, Policy};
pub use tls::Identity;
pub use upstream::Origin;

/// hyper's own limit on the headers of an HTTP/1 message. Told any, it allocates for each head.
pub const USUAL_MOST_HEADERS: usize = 100;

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
    pub log: LogSettings,
    pub watches_files: bool,
    pub client_timeout: Duration,
    pub upstream_timeout: Duration,
    pub shutdown_timeout: Duration,
    pub most_connections: usize,
    /// In bytes, and at least 8 KiB.
    pub longest_head: usize,
    pub most_headers: usize,
    pub threads: usize,
    /// Shows the operator one line of untrusted text.
    pub say: fn(&str),
}

/// Locks a mutex whose data a panic cannot leave half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
