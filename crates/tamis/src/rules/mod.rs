//! The rule engine's public API, which joins the two rule languages into one rule set.

mod body;
mod closing;
mod compiler;
mod error;
mod file;
mod filter;
mod function;
mod geoip;
#[cfg(feature = "image")]
mod images;
mod in_memory;
mod json;
mod list;
mod messages;
mod phases;
mod programs;
mod readings;
mod rule_set;
mod runner;
mod scratch;
mod shared;
mod supply;
mod transaction;
mod transformation;
mod verdict;

pub(crate) use self::{
    body::buffer_full,
    json::VerdictJson,
    messages::Messages,
    phases::Progress,
    programs::{Parsed, Programs, SecLangSource},
    runner::{Runner, States, World},
};

pub mod public {
    pub use tamis_diagnostic::Diagnostic;
    pub use tamis_filter::{Scheme, SchemeError};
    pub use tamis_http::{
        Action, Field, FieldTypeError, ImageHit, Interface, Limit, MemoryStore, NoticeCode,
        ParseLimitError, Request, Response, Store, Type, Value, lockout_end,
    };

    #[cfg(feature = "image")]
    pub use super::images::ImageIndex;
    pub use super::{
        body::HeldBody,
        compiler::Compiler,
        error::LoadError,
        file::RuleFile,
        filter::Filter,
        function::Function,
        list::{List, ListTypeError},
        rule_set::RuleSet,
        shared::SharedRules,
        transaction::{BodyClosedError, Transaction},
        transformation::Transformation,
        verdict::{Coverage, Match, Verdict},
    };
}
