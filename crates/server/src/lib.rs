//! Internal to tamis: what its servers share, namely reloading, the log and metrics.

#![forbid(unsafe_code)]

mod log;
mod metrics;
mod reload;
mod sync;

pub use log::{Log, LogSettings, PROXY_STATUS};
pub use metrics::{Gauges, Metrics};
pub use reload::{Reloader, RuleSource};
pub use sync::lock;
