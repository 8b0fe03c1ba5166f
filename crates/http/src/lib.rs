//! Internal to tamis: HTTP messages, their fields and bodies, and traffic files.

#![forbid(unsafe_code)]

pub mod body;
mod exchange;
mod fields;
mod image_hit;
mod message;
mod scheme;
pub mod traffic;
mod verdict;

pub use exchange::{Body, Exchange, Geo, Location, Phase, Services};
pub use fields::{Derivation, FieldOptions, FieldSource};
pub use image_hit::ImageHit;
pub use message::{FieldTypeError, Request, Response};
pub use scheme::{Scheme, SchemeError};
pub use verdict::{Action, Detail, Match, Ruling, SEVERITIES, Verdict};
