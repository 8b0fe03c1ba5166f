//! Checks things against a list of what is bad: requests against firewall rules, and perceptual
//! hashes against an index.
//!
//! # Rules
//!
//! A [`RuleSet`] is compiled once, from Wireshark-syntax rules, ModSecurity rules or both, and is
//! then shared by any number of threads.
//!
//! ```
//! # #[cfg(feature = "rules")] {
//! use tamis::{Action, Request, RuleSet};
//!
//! let rules = RuleSet::parse(
//!     r#"
//!     rules:
//!       - id: no-admin
//!         action: block
//!         expression: lower(http.request.uri.path) contains "/admin"
//!     "#,
//! )?;
//! let mut request = Request::new("GET", "/Admin/login");
//! request.add_header("Host", "shop.example.com");
//!
//! let verdict = rules.evaluate(&request);
//! assert_eq!((verdict.action(), verdict.rule()), (Action::Block, Some("no-admin")));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A server shows each request to an [`Inspection`] as it arrives, and a [`Policy`] says what to do
//! with one that cannot be inspected. A [`Compiler`] declares the host's own fields, lists and
//! functions, and a [`Filter`] is one expression with no action.
//!
//! # Hashes
//!
//! See the [`hash`] module.
//!
//! # Features
//!
//! `rules`, `hash` and `image` (which hashes pictures) are on by default, and each can be left out.

#![deny(missing_docs)]
#![forbid(unsafe_code)]

#[cfg(feature = "rules")]
pub mod analysis;
#[cfg(feature = "hash")]
pub mod hash;
#[cfg(feature = "rules")]
mod inspection;
#[cfg(feature = "rules")]
mod policy;
#[cfg(feature = "rules")]
mod rules;
#[cfg(feature = "rules")]
pub mod traffic;

#[cfg(feature = "rules")]
pub use self::{
    inspection::{Abort, Inspection, Outcome, Report, RequestId, Step},
    policy::{FailMode, Policy},
    rules::public::*,
};
