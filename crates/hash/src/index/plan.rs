//! Works out the net effect of a set of changes, so that a set applied twice does nothing the
//! second time.

use foldhash::{HashMap, HashSet};

use super::{
    Delta, HashIndex,
    disabled::{Fingerprint, fingerprint},
};
use crate::{
    Changes, Summary,
    store::{Id, Row, Slot},
};

pub(super) fn plan(index: &HashIndex, changes: Changes) -> (Delta, Summary) {
    if only_appends_bare_hashes(index, &changes) {
        let added = changes.added.starting_at(index.slots());
        let summary = Summary { added: added.len(), ..Summary::default() };
        return (Delta { next_number: added.end() as u64, added, ..Delta::none(index) }, summary);
    }
    let mut planner = Planner::new(index, &changes);
    planner.add_rows();
    planner.disable_and_enable();
    planner.remove();
    planner.delta.dead.sort_unstable();
    (planner.delta, planner.summary)
}

/// Whether every change adds a hash whose number will equal its slot. If so, the new rows can be
/// appended as they are.
fn only_appends_bare_hashes(index: &HashIndex, changes: &Changes) -> bool {
    let no_ids = [&index.base.table, &index.recent.table, &changes.added]
        .iter()
        .all(|table| !table.stores_ids());
    let only_adds = changes.removed_ids.is_empty()
        && changes.removed_hashes.is_empty()
        && changes.disabled.is_empty();
    no_ids
        && only_adds
        && changes.once.is_empty()
        && index.disabled.is_empty()
        && index.next_number == index.slots() as u64
}

/// What the planner knows about a hash that an `AddOnce` or a `RemoveHash` uses in place of an id.
#[derive(Default)]
struct HashKey {
    /// The numbered entries that have it.
    slots: Vec<Slot>,
    /// The last row that adds it with `AddOnce`.
    last_once: Option<usize>,
    /// Whether removing it cancelled an earlier addition in the same set of changes.
    cancelled_add: bool,
}

struct Planner<'a> {
    index: &'a HashIndex,
    changes: &'a Changes,
    hash_keys: HashMap<&'a [u8], HashKey>,
    /// Slots that a removal must leave alone: those added again after it, and those removed
    /// already.
    exempt_from_removal: HashSet<Slot>,
    /// The disabled numbers of removed entries, by hash. Such a hash gets its number back.
    vacant: HashMap<Fingerprint, u64>,
    delta: Delta,
    summary: Summary,
}

impl<'a> Planner<'a> {
    fn new(index: &'a HashIndex, changes: &'a Changes) -> Planner<'a> {
        let mut hash_keys: HashMap<_, _> =
            changes.removed_hashes.keys().map(|hash| (&**hash, HashKey::default())).collect();
        for &at in &changes.once {
            hash_keys.entry(changes.added.row(at).hash).or_default().last_once = Some(at);
        }
        if !hash_keys.is_empty() {
            for slot in index.live_slots() {
                if let Row { id: id @ Id::Number(_), hash, .. } = index.row(slot)
                    && let Some(key) = hash_keys.get_mut(hash)
                    && changes.added.find_stored(id).is_none()
                {
                    key.slots.push(slot);
                }
            }
        }
        Planner {
            index,
            changes,
            hash_keys,
            exempt_from_removal: HashSet::default(),
            vacant: index.vacant_disabled_numbers().collect(),
            delta: Delta::none(index),
            summary: Summary::default(),
        }
    }

    fn add_rows(&mut self) {
        let changes = self.changes;
        let mut list_starts = changes.list_starts.iter().peekable();
        let mut number = self.delta.next_number;
        for (at, row) in changes.added.rows().enumerate() {
            while list_starts.next_if_eq(&&at).is_some() {
                number = self.delta.next_number;
            }
            match row.id {
                Id::Text(_) if changes.added.find_stored(row.id) != Some(at) => {
                    self.summary.superseded += 1
                }
                Id::Text(_) => self.put(at, row),
                Id::Number(_) => self.add_unnamed(at, row, &mut number),
            }
            number += 1;
        }
    }

    fn add_unnamed(&mut self, at: usize, row: Row, number: &mut u64) {
        if let Some(key) = self.hash_keys.get_mut(row.hash) {
            let once = self.changes.once.binary_search(&at).is_ok();
            let removed = self.changes.removed_hashes.get(row.hash).is_some_and(|&rows| at < rows);
            key.cancelled_add |= removed;
            if removed || (once && key.last_once != Some(at)) {
                self.summary.superseded += 1;
                return;
            }
            if once && let Some(&slot) = key.slots.first() {
                return self.put(at, row.with_id(self.index.row(slot).id));
            }
            if once
                && let Some(id) = self.vacant.get(&fingerprint(row.hash)).map(|&it| Id::Number(it))
                && self.changes.added.find_stored(id).is_none()
            {
                return self.put(at, row.with_id(id));
            }
        }
        while self.is_taken(Id::Number(*number)) {
            *number += 1;
        }
        self.delta.next_number = *number + 1;
        self.put(at, row.with_id(Id::Number(*number)));
    }

    fn is_taken(&self, id: Id) -> bool {
        self.index.slot_of(id).is_some()
            || self.index.is_disabled(id)
            || self.changes.added.find_stored(id).is_some()
    }

    /// Adds the last row that has its id, unless a later change removes it.
    fn put(&mut self, at: usize, row: Row) {
        let Changes { removed_ids, removed_hashes, disabled, .. } = self.changes;
        if !removed_ids.is_empty()
            && removed_ids.get(&*row.id.text()).is_some_and(|&rows| at < rows)
        {
            self.summary.superseded += 1;
            return;
        }
        if self.index.is_disabled(row.id) && disabled.get(&*row.id.text()) != Some(&false) {
            self.summary.kept_disabled += 1;
        }
        let old = self.index.slot_of(row.id);
        if !(removed_ids.is_empty() && removed_hashes.is_empty()) {
            self.exempt_from_removal.extend(old);
        }
        match old {
            Some(slot) if self.index.row(slot) == row => return self.summary.unchanged += 1,
            Some(_) => self.summary.replaced += 1,
            None => self.summary.added += 1,
        }
        self.delta.dead.extend(old);
        self.delta.added.push(row);
    }

    fn remove(&mut self) {
        let (index, changes) = (self.index, self.changes);
        let mut slots = Vec::new();
        for id in changes.removed_ids.keys().map(|id| Id::from(id.as_str())) {
            match index.slot_of(id) {
                Some(slot) => slots.push(slot),
                None => self.summary.unknown += usize::from(!self.was_added(id)),
            }
        }
        for key in changes.removed_hashes.keys().map(|hash| &self.hash_keys[&**hash]) {
            slots.extend(&key.slots);
            self.summary.unknown += usize::from(key.slots.is_empty() && !key.cancelled_add);
        }
        slots.retain(|&slot| self.exempt_from_removal.insert(slot));
        self.summary.removed = slots.len();
        for Row { id, hash, .. } in slots.iter().map(|&slot| index.row(slot)) {
            let switched = changes.disabled.get(&*id.text()).copied();
            if switched.unwrap_or_else(|| index.is_disabled(id)) {
                self.delta.disabled.insert(id.text().into(), Some(fingerprint(hash)));
            }
        }
        self.delta.dead.extend(slots);
    }

    fn disable_and_enable(&mut self) {
        for (text, &disable) in &self.changes.disabled {
            let id = Id::from(text.as_str());
            match (self.index.is_disabled(id), disable) {
                (true, false) => self.delta.enabled.push(text.clone()),
                (false, _) if self.index.slot_of(id).is_none() && !self.was_added(id) => {
                    self.summary.unknown += 1
                }
                (false, true) => _ = self.delta.disabled.insert(text.clone(), None),
                _ => {}
            }
        }
        (self.summary.disabled, self.summary.enabled) =
            (self.delta.disabled.len(), self.delta.enabled.len());
    }

    fn was_added(&self, id: Id) -> bool {
        self.changes.added.find_stored(id).is_some() || self.delta.added.find(id).is_some()
    }
}
