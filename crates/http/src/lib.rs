//! Internal to tamis: HTTP messages and their codings, verdicts, notices, limits and the store.

#![forbid(unsafe_code)]

pub mod ambiguity;
pub mod coding;
pub mod cookie;
mod exchange;
mod field;
mod framing;
mod image_hit;
pub mod json;
mod limit;
mod message;
pub mod multipart;
mod need;
mod notice;
pub mod redact;
mod setting;
mod store;
pub mod target;
mod value;
mod verdict;

pub use exchange::{Body, Exchange, Geo, Location, Phase, Services};
pub use field::Field;
pub use framing::Framing;
pub use image_hit::ImageHit;
pub use limit::{Limit, Limits, ParseLimitError};
pub use message::{FieldTypeError, Request, Response};
pub use need::{BodyNeed, ReadLimits};
pub use notice::{Notice, NoticeCode};
pub use setting::{Interface, Setting};
pub use store::{LOCKOUT_MARK, MemoryStore, Prefixed, Store, lockout_end};
pub use value::{Type, Value};
pub use verdict::{Action, Detail, Match, Ruling, SEVERITIES, Verdict};
