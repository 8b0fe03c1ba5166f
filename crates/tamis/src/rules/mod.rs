//! The public face of the rule engine. It joins the two languages and wires in their services.

mod body;
mod compiler;
mod details;
mod error;
mod file;
mod filter;
mod function;
mod geoip;
#[cfg(feature = "image")]
mod images;
mod in_memory;
mod inflate;
mod list;
mod rule_set;
mod scratch;
mod transaction;
mod transformation;
mod verdict;

pub(crate) use compiler::Parsed;

pub mod public {
    pub use tamis_filter::{Scheme, SchemeError};
    pub use tamis_http::{Action, FieldTypeError, ImageHit, Request, Response};
    pub use tamis_http::{Field, Limit, MemoryStore, ParseLimitError, Store, Type, Value};

    #[cfg(feature = "image")]
    pub use super::images::ImageIndex;
    pub use super::{
        body::Coverage,
        compiler::Compiler,
        details::MatchDetails,
        error::{Diagnostic, LoadError},
        file::RuleFile,
        filter::Filter,
        function::Function,
        list::{List, ListTypeError},
        rule_set::RuleSet,
        transaction::{BodyClosedError, Transaction},
        transformation::Transformation,
        verdict::{Match, Verdict},
    };
}
