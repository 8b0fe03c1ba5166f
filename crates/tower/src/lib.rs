//! Puts [`tamis`] firewall rules in front of a hyper, axum or other tower service.
//!
//! ```
//! use axum::{Router, routing::get};
//! use tamis::RuleSet;
//! use tamis_tower::FirewallLayer;
//!
//! let rules = RuleSet::parse(r#"[{"action": "block", "expression": "http.request.uri.path contains \"/admin\""}]"#)?;
//! let app: Router = Router::new().route("/", get(async || "Hello")).layer(FirewallLayer::new(rules));
//! # Ok::<(), tamis::LoadError>(())
//! ```
//!
//! A body is buffered only if some rule reads it, and is passed on unchanged. A request that gets
//! through has the [`tamis::Verdict`] so far and a [`tamis::Coverage`] in its extensions.
//! [`FirewallLayer`] has the settings. The service needs a tokio runtime with its timer.

#![deny(missing_docs)]
#![forbid(unsafe_code)]

mod body;
mod driver;
mod layer;
mod messages;
mod service;

pub use body::Body;
pub use layer::FirewallLayer;
pub use messages::Client;
pub use service::Firewall;
pub use tamis::{FailMode as Policy, Outcome, Report, SharedRules};
