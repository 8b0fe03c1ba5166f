//! Disabled ids, which stay disabled when their entries are removed or the index is built again.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_128;

use super::{EntryRef, HashIndex};
use crate::store::Id;

/// Each disabled id, with the fingerprint of the hash that it had when it was last removed.
pub(super) type Disabled = BTreeMap<String, Option<Fingerprint>>;

/// A digest of a hash. It lets the index recognise a removed hash without storing it.
pub(super) type Fingerprint = u128;

pub(super) fn fingerprint(hash: &[u8]) -> Fingerprint {
    xxh3_128(hash)
}

impl HashIndex {
    /// The disabled numbers that no entry has now, each with the fingerprint of its last hash.
    pub(super) fn vacant_disabled_numbers(&self) -> impl Iterator<Item = (Fingerprint, u64)> {
        let vacant = self.disabled.iter().filter(|(id, _)| self.get(id).is_none());
        vacant.filter_map(|(id, last)| Some(((*last)?, number_in(id)?)))
    }

    /// Disables what is disabled in `old`, the index that this one was built to replace, and says
    /// how many entries that is.
    ///
    /// An entry is known by its id. A number may be only a position in a list, though, so an entry
    /// whose number now has another hash, or none, is known by its hash.
    pub(super) fn keep_disabled(&mut self, old: &HashIndex) -> usize {
        let (mut kept, mut moved) = (Disabled::new(), HashSet::default());
        for (id, &last) in old.disabled.iter() {
            let [before, now] = [old, &*self].map(|it| Some(fingerprint(it.get(id)?.hash())));
            let before = before.or(last);
            let has_moved = number_in(id).is_some() && before != now;
            moved.extend(before.filter(|_| has_moved));
            if !has_moved || now.is_none() {
                kept.insert(id.clone(), before);
            }
        }
        if !moved.is_empty() {
            // Another entry that has the same hash, and was not disabled, stays enabled.
            let was_in_force = |entry: &EntryRef| {
                old.get(&entry.id())
                    .is_some_and(|it| it.hash() == entry.hash() && !it.is_disabled())
            };
            let found = self.entries().filter(|entry| moved.contains(&fingerprint(entry.hash())));
            kept.extend(found.filter(|it| !was_in_force(it)).map(|it| (it.id().into(), None)));
        }
        let entries = kept.keys().filter(|id| self.get(id).is_some()).count();
        Arc::make_mut(&mut self.disabled).extend(kept);
        entries
    }
}

fn number_in(id: &str) -> Option<u64> {
    match Id::from(id).key() {
        Id::Number(number) => Some(number),
        Id::Text(_) => None,
    }
}
