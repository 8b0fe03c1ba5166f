//! Entries stored column by column, in memory or in a mapped file.

mod codec;
mod column;
mod packed;
mod slot;
mod table;
mod texts;

pub(crate) use codec::{Reader, Writer, ensure};
pub(crate) use column::{Column, Mapping, large_filled, large_vec};
pub(crate) use packed::Packed;
pub(crate) use slot::Slot;
pub(crate) use table::{Id, Row, SEPARATOR, Table};
pub(crate) use texts::Texts;
