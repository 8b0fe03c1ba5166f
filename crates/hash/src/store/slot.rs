//! Where an entry is stored.

use bytemuck::{Pod, Zeroable};

/// An entry's place in the storage of an index, counted across all its tables.
///
/// A *row* counts from the start of one table instead, and a *position* leaves out the entries that
/// were removed. Slots change only when the index is rebuilt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Slot(u32);

impl Slot {
    #[inline]
    pub fn new(index: usize) -> Slot {
        Slot(index as u32)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
