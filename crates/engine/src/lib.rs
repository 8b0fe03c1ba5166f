//! Internal to tamis: values, transformations, searchers and the planner.

mod byte_set;
pub mod detect;
pub mod expr;
mod field;
mod interner;
mod limit;
mod lists_by;
mod marks;
mod matcher;
mod prefilter;
pub mod probe;
mod ranges;
mod regex;
pub mod review;
mod search;
mod sieve;
pub mod stack;
mod store;
pub mod transform;
mod value;

pub use byte_set::ByteSet;
pub use detect::Detector;
pub use field::{Field, FieldValues};
pub use limit::{Limit, Limits, ParseLimitError};
pub use matcher::Matcher;
pub use prefilter::Prefilter;
pub use ranges::{IpRange, IpRangeError, IpSet, RangeSet};
pub use regex::{Regex, RegexError, RegexPool};
pub use search::{Needle, Phrases, Wildcard, WildcardError};
pub use sieve::{Selection, Sieve, SieveBuilder, SieveScratch};
pub use store::{MemoryStore, Store};
pub use transform::Transform;
pub use value::{Type, Value};
