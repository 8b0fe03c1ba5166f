//! Internal to tamis: ModSecurity rules.
//!
//! [`parse`] reads files into a [`Config`], and [`Program::compile`] plans how to run it.

#![forbid(unsafe_code)]

pub mod body;
mod inspect;
mod keys;
mod load;
mod model;
mod need;
mod outline;
pub mod pcre;
mod plan;
mod program;
mod run;
mod syntax;

pub use inspect::{
    Exemption, LinkTrace, Points, RuleOutcome, RuleTrace, Score, Trace, ValueTrace, write_exclusion,
};
pub use load::{Options, RuleFile, parse};
pub use model::Config;
pub use outline::Outline;
pub use program::{Program, State};
