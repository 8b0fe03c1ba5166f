//! Reads rule files: their formats, their rule sets and their rules.

mod action;
mod expression;
mod file;
mod format;
mod keys;
mod phases;
mod rate_limit;
mod rule;

pub use action::{Effect, Override, Overrides, Redirect, Reply, Skip};
pub use expression::Expression;
pub use file::{Loader, RuleList};
pub use format::Format;
pub use phases::RulePhase;
pub use rate_limit::RateLimit;
pub use rule::{Behaviour, Rule};
