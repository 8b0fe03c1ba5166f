//! The collections that rules write to.

use tamis_scan::id::Id;

use crate::{
    keys::Keys,
    model::{SlotId, Slots},
};

/// Values by key, in the order that the keys were first set.
#[derive(Debug, Default)]
pub(crate) struct Table {
    keys: Keys,
    /// The value of each key, by its index. Cells past the last key are spare buffers.
    cells: Vec<Cell>,
}

#[derive(Debug, Default)]
struct Cell {
    present: bool,
    text: Vec<u8>,
}

impl Table {
    pub fn get(&self, key: &[u8]) -> Option<&[u8]> {
        let cell = &self.cells[self.keys.find(key)?];
        cell.present.then_some(&cell.text)
    }

    /// `None` deletes.
    pub fn set(&mut self, key: &[u8], value: Option<&[u8]>) {
        let number = self.keys.intern(key);
        if number == self.cells.len() {
            self.cells.push(Cell::default());
        }
        let cell = &mut self.cells[number];
        cell.present = value.is_some();
        value.unwrap_or_default().clone_into(&mut cell.text);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let cells = self.keys.iter().zip(&self.cells);
        cells.filter(|(_, cell)| cell.present).map(|(key, cell)| (key, &*cell.text))
    }

    pub fn clear(&mut self) {
        self.keys.clear();
    }
}

/// What a slot of `TX` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SlotValue {
    Unset,
    /// A text that constant folding computed. Referring to it avoids a copy.
    Constant(ConstantId),
    Dynamic,
}

impl SlotValue {
    /// Stands for a value that is unknown at load time. Any write replaces it, and so is seen.
    pub(super) const PLACEHOLDER: Self = Self::Constant(ConstantId(u32::MAX));
}

tamis_scan::define_id! {
    pub(crate) struct ConstantId(u32);
}

/// The texts that the planner worked out at load time.
pub(crate) type Constants = [Box<[u8]>];

/// The `TX` collection.
#[derive(Debug, Default)]
pub(crate) struct Tx {
    values: Vec<SlotValue>,
    own: Vec<Vec<u8>>,
    /// The names that have no slot, because macros built them at run time.
    pub others: Table,
}

impl Tx {
    pub fn reset(&mut self, slots: &Slots) {
        self.values.clear();
        self.values.resize(slots.len(), SlotValue::Unset);
        if self.own.len() < slots.len() {
            self.own.resize_with(slots.len(), Vec::new);
        }
        self.others.clear();
    }

    #[inline]
    pub fn get<'a>(&'a self, slot: SlotId, constants: &'a Constants) -> Option<&'a [u8]> {
        match self.values[slot] {
            SlotValue::Unset => None,
            SlotValue::Constant(id) => constants.get(id.index()).map(|text| &**text),
            SlotValue::Dynamic => Some(&self.own[slot]),
        }
    }

    /// `None` deletes.
    #[inline]
    pub fn set(&mut self, slot: SlotId, value: Option<&[u8]>) {
        self.values[slot] = match value {
            Some(value) => {
                value.clone_into(&mut self.own[slot]);
                SlotValue::Dynamic
            }
            None => SlotValue::Unset,
        };
    }

    pub fn value(&self, slot: SlotId) -> SlotValue {
        self.values[slot]
    }

    /// `value` must not be [`SlotValue::Dynamic`].
    #[inline]
    pub fn preset(&mut self, slot: SlotId, value: SlotValue) {
        self.values[slot] = value;
    }

    pub fn get_named<'a>(
        &'a self,
        name: &[u8],
        slots: &Slots,
        constants: &'a Constants,
    ) -> Option<&'a [u8]> {
        match slots.find(name) {
            Some(slot) => self.get(slot, constants),
            None => self.others.get(name),
        }
    }

    pub fn set_named(&mut self, name: &[u8], slots: &Slots, value: Option<&[u8]>) {
        match slots.find(name) {
            Some(slot) => self.set(slot, value),
            None => self.others.set(name, value),
        }
    }
}
