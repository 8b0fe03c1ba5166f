//! Internal to tamis: HTTP messages, verdicts, limits and the store.

#![forbid(unsafe_code)]

mod exchange;
mod field;
mod image_hit;
pub mod json;
mod limit;
mod message;
mod store;
mod value;
mod verdict;

pub use exchange::{Body, Exchange, Geo, Location, Phase, Services};
pub use field::Field;
pub use image_hit::ImageHit;
pub use limit::{Limit, Limits, ParseLimitError};
pub use message::{FieldTypeError, Request, Response};
pub use store::{MemoryStore, Store};
pub use value::{Type, Value};
pub use verdict::{Action, Detail, Match, Ruling, SEVERITIES, Verdict};
