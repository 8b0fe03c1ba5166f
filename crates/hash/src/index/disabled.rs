//! Ids that are kept out of every answer.

use std::collections::HashSet;

use super::HashIndex;
use crate::{Change, Changes, Error};

impl HashIndex {
    /// Disables what is disabled in `old`, the index that this one was built to replace, and says
    /// how many entries that is.
    ///
    /// An entry is known by its id. A number may be a mere position in a list, though, so an entry
    /// whose number now has another hash, or none, is known by its hash.
    pub(super) fn keep_disabled(&mut self, old: &HashIndex) -> Result<usize, Error> {
        let (mut ids, mut moved) = (Vec::new(), HashSet::new());
        for id in old.disabled_ids() {
            let [before, now] = [old, &*self].map(|index| index.get(id).map(|entry| entry.hash()));
            if id.parse::<u64>().is_ok() && before != now {
                moved.extend(before);
            } else {
                ids.push(id.to_owned());
            }
        }
        if !moved.is_empty() {
            let found = self.entries().filter(|entry| moved.contains(entry.hash()));
            ids.extend(found.map(|entry| entry.id().into_owned()));
        }
        if ids.is_empty() {
            return Ok(0);
        }
        let mut changes = Changes::new(self.kind());
        ids.into_iter().try_for_each(|id| changes.push(Change::Disable(id)))?;
        Ok(self.apply(changes)?.disabled())
    }
}
