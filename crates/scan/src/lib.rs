//! Internal to tamis: transformations, searchers, prefilters and the sieve.

pub mod analysis;
mod byte_set;
mod bytes;
pub mod detect;
pub mod id;
mod matcher;
pub mod percent;
mod prefilter;
pub mod probe;
mod ranges;
mod regex;
mod search;
mod sieve;
pub mod stack;
pub mod transform;

pub use byte_set::ByteSet;
pub use detect::Detector;
pub use matcher::Matcher;
pub use prefilter::Prefilter;
pub use probe::CheckId;
pub use ranges::{IpRange, IpRangeError, IpSet, RangeSet};
pub use regex::{Regex, RegexError, RegexPool};
pub use search::{Needle, Phrases, Wildcard, WildcardError};
pub use sieve::{Selection, Sieve, SieveBuilder, SieveScratch};
pub use transform::Transform;
