//! Gives each `TX` name that appears in the rules a slot, so that no look-up is needed at run time.

use tamis_scan::id::{Id, with_ids};

use crate::keys::Keys;

tamis_scan::define_id! {
    /// A `TX` name that appears in the rules.
    pub(crate) struct SlotId(u32);
}

/// The first slots hold the captures `TX:0` to `TX:9`.
pub(crate) const CAPTURE_SLOTS: usize = 10;

#[derive(Debug)]
pub(crate) struct Slots {
    names: Keys,
    /// For each slot, the name as its first `setvar` spells it, which `MATCHED_VAR_NAME` shows.
    written_as: Vec<Option<Box<[u8]>>>,
    /// For each slot, whether it is an anomaly score, or the part of one for a paranoia level.
    is_score: Vec<bool>,
}

impl Slots {
    pub fn new() -> Self {
        let mut slots =
            Self { names: Keys::default(), written_as: Vec::new(), is_score: Vec::new() };
        for digit in (b'0'..).take(CAPTURE_SLOTS) {
            slots.for_writing(&[digit]);
        }
        slots
    }

    pub fn for_reading(&mut self, name: &[u8]) -> SlotId {
        let slot = SlotId::new(self.names.intern(name));
        self.written_as.resize(self.names.len(), None);
        let is_score = name.to_ascii_lowercase().windows(13).any(|it| it == b"anomaly_score");
        self.is_score.resize(self.names.len(), is_score);
        slot
    }

    pub fn for_writing(&mut self, name: &[u8]) -> SlotId {
        let slot = self.for_reading(name);
        self.written_as[slot].get_or_insert_with(|| name.into());
        slot
    }

    #[inline]
    pub fn is_score(&self, slot: SlotId) -> bool {
        self.is_score[slot]
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn find(&self, name: &[u8]) -> Option<SlotId> {
        self.names.find(name).map(SlotId::new)
    }

    pub fn name(&self, slot: SlotId) -> &[u8] {
        self.written_as[slot].as_deref().unwrap_or_else(|| self.names.get(slot.index()))
    }

    /// The slots whose names pass `test`.
    pub fn select(&self, test: impl Fn(&[u8]) -> bool) -> impl Iterator<Item = SlotId> {
        with_ids(self.names.iter()).filter(move |(_, name)| test(name)).map(|(slot, _)| slot)
    }
}
