//! Internal to tamis: exact search over perceptual hashes.

mod change;
mod entry;
mod error;
mod fault;
mod file;
mod find;
mod index;
mod kind;
pub mod list;
pub mod pdq;
mod query;
pub mod review;
mod simd;
mod store;
mod summary;
mod threshold;

pub use change::{Change, Changes};
pub use entry::Entry;
pub use error::Error;
use fault::Fault;
#[doc(hidden)]
pub use find::ladder;
pub use index::{EntryRef, HashIndex, Hit, Search};
pub use kind::{Hash, Kind};
pub use summary::Summary;
pub use threshold::Threshold;
