//! Borrowed views of the entries of an index, and of hits. Their `Debug` output shows no hash.

use std::borrow::Cow;

use super::HashIndex;
use crate::{Kind, store::Slot};

/// An entry of a [`HashIndex`].
#[derive(Clone, Copy, derive_more::Debug)]
#[debug("EntryRef({:?}, {:?})", self.id(), Vec::from_iter(self.labels()))]
pub struct EntryRef<'a> {
    index: &'a HashIndex,
    slot: Slot,
}

impl<'a> EntryRef<'a> {
    pub(super) fn new(index: &'a HashIndex, slot: Slot) -> Self {
        EntryRef { index, slot }
    }

    /// The id that its provider gave it, or else the number that the index did.
    pub fn id(&self) -> Cow<'a, str> {
        self.index.row(self.slot).id.text()
    }

    /// Its labels.
    pub fn labels(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.index.row(self.slot).labels()
    }

    /// Whether it has this label. Case is ignored, and `A1` also matches `classification=A1`.
    pub fn has_label(&self, wanted: &str) -> bool {
        let is_wanted = |text: &str| {
            text.eq_ignore_ascii_case(wanted)
                || (!wanted.is_ascii() && text.to_lowercase() == wanted.to_lowercase())
        };
        self.labels().any(|label| {
            is_wanted(label) || label.split_once('=').is_some_and(|(_, value)| is_wanted(value))
        })
    }

    /// The bytes of its hash.
    pub fn hash(&self) -> &'a [u8] {
        self.index.row(self.slot).hash
    }

    /// How many entries come before it. Removing one of those lowers the position; the id never
    /// changes.
    pub fn position(&self) -> usize {
        self.slot.index() - self.index.dead.partition_point(|&dead| dead < self.slot)
    }

    /// Whether it is kept out of every answer.
    pub fn is_disabled(&self) -> bool {
        self.index.is_disabled(self.index.row(self.slot).id)
    }
}

/// An entry within the threshold of a query.
#[derive(Clone, Copy, Debug)]
pub struct Hit<'a> {
    entry: EntryRef<'a>,
    measure: u32,
}

impl<'a> Hit<'a> {
    pub(super) fn new(entry: EntryRef<'a>, measure: u32) -> Self {
        Hit { entry, measure }
    }

    /// The entry that matched.
    pub fn entry(&self) -> EntryRef<'a> {
        self.entry
    }

    /// The entry's [id](EntryRef::id).
    pub fn id(&self) -> Cow<'a, str> {
        self.entry.id()
    }

    /// The entry's [position](EntryRef::position).
    pub fn position(&self) -> usize {
        self.entry.position()
    }

    /// The Euclidean distance, or for PDQ the number of bits that differ.
    pub fn distance(&self) -> f64 {
        match self.entry.index.kind() {
            Kind::L2 => f64::from(self.measure).sqrt(),
            Kind::Pdq => f64::from(self.measure),
        }
    }

    /// The integer that was compared with the threshold's [limit](crate::Threshold::limit): the
    /// squared distance, or for PDQ the number of bits.
    pub fn measure(&self) -> u32 {
        self.measure
    }
}
