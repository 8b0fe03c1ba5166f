//! Internal to tamis: exact search over perceptual hashes.
//!
//! `index` has the public API. It keeps entries in the tables of `store`, searches them with the
//! structures of `find` and the vector kernels of `simd`, and saves them through `file`.

mod bad_file;
mod change;
mod entry;
mod error;
mod file;
mod find;
mod index;
mod kind;
mod simd;
mod store;
mod summary;
mod threshold;

use bad_file::BadFile;
pub use change::{Change, Changes};
pub use entry::{Entry, Hash};
pub use error::Error;
pub use index::{EntryRef, HashIndex, Hit, Search};
pub use kind::Kind;
pub use summary::Summary;
pub use threshold::Threshold;
