//! An index is a large base segment that seldom changes, a small segment of recent entries, and a
//! list of the entries removed since the base was built.

mod delta;
mod disabled;
mod persist;
mod plan;
mod search;
mod segment;
#[cfg(test)]
mod tests;
mod view;

use std::{borrow::Cow, sync::Arc};

pub use search::Search;
pub use view::{EntryRef, Hit};
use xxhash_rust::xxh3::xxh3_128;

use self::{delta::Delta, disabled::Disabled, persist::Origin, segment::Segment};
use crate::{
    Changes, Error, Kind, Summary,
    error::MAX_ENTRIES,
    find::{BuildMode, Progress},
    store::{Id, Row, Slot, Table},
};

/// Entries of one [`Kind`], searched exactly: every answer is that of a linear scan.
///
/// Entries keep the order in which they were added; one that is replaced moves to the end. A clone
/// is cheap, shares the entries, and does not see later changes.
///
/// ```
/// # use tamis_hash::{Change, Changes, Entry, HashIndex, Kind, Threshold};
/// let mut changes = Changes::new(Kind::L2);
/// changes.push(Change::Add(Entry::new(&[100; 144])?.with_id("a17").with_label("test")))?;
/// let mut index = HashIndex::new(Kind::L2);
/// index.apply(changes)?;
///
/// let hit = index.search(Threshold::DEFAULT)?.nearest(&[101; 144])?.expect("12 is within 220");
/// assert_eq!((&*hit.id(), hit.distance()), ("a17", 12.0));
/// # Ok::<(), tamis_hash::Error>(())
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("HashIndex({}, {} entries)", self.kind(), self.len())]
pub struct HashIndex {
    base: Arc<Segment>,
    /// Entries added since `base` was built. Their slots follow its slots.
    recent: Arc<Segment>,
    /// The slots of removed and replaced entries, in ascending order.
    dead: Arc<Vec<Slot>>,
    disabled: Arc<Disabled>,
    /// The id for the next entry that comes without one.
    next_number: u64,
    build_mode: BuildMode,
    origin: Option<Origin>,
}

impl HashIndex {
    /// An empty index.
    pub fn new(kind: Kind) -> HashIndex {
        HashIndex::with_base(Arc::new(Segment::empty(kind, 0)))
    }

    /// An empty index that builds no search structure until it is saved or
    /// [optimized](Self::optimize). It fills sooner and answers later, which suits a list that gets
    /// no more than a few thousand queries.
    pub fn scan_only(kind: Kind) -> HashIndex {
        HashIndex { build_mode: BuildMode::ScanOnly, ..HashIndex::new(kind) }
    }

    /// An index of hashes that lie end to end. Each has its position as its id.
    pub fn from_hashes<'a>(
        kind: Kind,
        hashes: impl Into<Cow<'a, [u8]>>,
    ) -> Result<HashIndex, Error> {
        let (mut index, mut changes) = (HashIndex::new(kind), Changes::new(kind));
        changes.add_hashes(hashes)?;
        index.apply(changes)?;
        Ok(index)
    }

    fn with_base(base: Arc<Segment>) -> HashIndex {
        let recent = Arc::new(Segment::empty(base.table.kind(), base.table.end()));
        let (dead, disabled) = Default::default();
        HashIndex {
            base,
            recent,
            dead,
            disabled,
            next_number: 0,
            build_mode: BuildMode::Full,
            origin: None,
        }
    }

    /// The kind of the hashes.
    pub fn kind(&self) -> Kind {
        self.base.table.kind()
    }

    /// The number of entries, disabled ones included.
    pub fn len(&self) -> usize {
        self.slots() - self.dead.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entry with this id.
    pub fn get(&self, id: &str) -> Option<EntryRef<'_>> {
        self.slot_of(id.into()).map(|slot| EntryRef::new(self, slot))
    }

    /// The entry at a [position](EntryRef::position).
    pub fn at(&self, position: usize) -> Option<EntryRef<'_>> {
        // `dead[i] - i` entries come before the `i`th dead slot, and that count never falls.
        let (mut low, mut high) = (0, self.dead.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.dead[middle].index() - middle <= position {
                low = middle + 1
            } else {
                high = middle
            }
        }
        (position < self.len()).then(|| EntryRef::new(self, Slot::new(position + low)))
    }

    /// Every entry, in order.
    pub fn entries(&self) -> impl Iterator<Item = EntryRef<'_>> {
        self.live_slots().map(|slot| EntryRef::new(self, slot))
    }

    /// The ids that are disabled, whether or not an entry has them now.
    pub fn disabled_ids(&self) -> impl Iterator<Item = &str> {
        self.disabled.keys().map(String::as_str)
    }

    /// 32 hex digits that name this version of the list in an audit trail. They depend on the
    /// entries and the disabled ids, not on their order or history. The digest is not
    /// cryptographic.
    pub fn digest(&self) -> String {
        let stored = self.base.digest().wrapping_add(self.recent.digest());
        let live =
            self.dead.iter().map(|&slot| self.row(slot).digest()).fold(stored, u128::wrapping_sub);
        format!(
            "{:032x}",
            self.disabled.keys().map(|id| xxh3_128(id.as_bytes())).fold(live, u128::wrapping_add)
        )
    }

    /// The name of the search structure in use, such as `rotated tree`. It is for people to read,
    /// and may change.
    pub fn method(&self) -> &'static str {
        self.base.finder.method()
    }

    /// The number of entries added or removed since the search structure was built. They slow
    /// searches a little, until [`optimize`](Self::optimize) or a later change rebuilds it.
    pub fn pending(&self) -> usize {
        self.recent.table.len() + self.dead.len()
    }

    /// Applies all of `changes`, or on failure none. This changes no file: see
    /// [`update`](Self::update).
    ///
    /// The search structure is rebuilt only once the changes since the last build pass both
    /// 4,096 and one entry in 32.
    pub fn apply(&mut self, changes: Changes) -> Result<Summary, Error> {
        let progress = Arc::clone(&changes.progress);
        let (delta, summary) = self.plan(changes)?;
        self.apply_delta(delta);
        self.update_finders(&*progress);
        Ok(summary)
    }

    /// Builds the search structure over all entries, unless it covers them already. No answer
    /// changes.
    pub fn optimize(&mut self) {
        if self.pending() > 0 || self.build_mode == BuildMode::ScanOnly {
            self.build_mode = BuildMode::Full;
            self.rebuild(&|_| ());
        }
    }

    fn plan(&self, changes: Changes) -> Result<(Delta, Summary), Error> {
        self.kind().require(changes.kind())?;
        if self.len() + changes.added.len() > MAX_ENTRIES {
            return Err(Error::Full);
        }
        Ok(plan::plan(self, changes))
    }

    /// Applies a planned change. New entries are found by a plain scan until `update_finders` is called.
    fn apply_delta(&mut self, delta: Delta) {
        if delta.added.len() > 0 {
            Arc::make_mut(&mut self.recent).append(delta.added);
        }
        if !delta.dead.is_empty() {
            let dead = Arc::make_mut(&mut self.dead);
            dead.extend(delta.dead);
            dead.sort();
        }
        if !(delta.disabled.is_empty() && delta.enabled.is_empty()) {
            let disabled = Arc::make_mut(&mut self.disabled);
            disabled.extend(delta.disabled);
            delta.enabled.iter().for_each(|id| _ = disabled.remove(id));
        }
        self.next_number = delta.next_number;
    }

    fn needs_rebuild_after(&self, more: usize) -> bool {
        let (built, pending) = (self.base.table.len(), self.pending() + more);
        pending > (built / 32).max(4096) || (built == 0 && pending > 0)
    }

    /// Rebuilds the whole index if enough has changed, and otherwise indexes the recent entries.
    fn update_finders(&mut self, progress: Progress) {
        if self.needs_rebuild_after(0) { self.rebuild(progress) } else { self.index_recent() }
    }

    fn index_recent(&mut self) {
        if self.recent.unindexed() > 256 {
            Arc::make_mut(&mut self.recent).build_finder(self.build_mode, &|_| ());
        }
    }

    fn rebuild(&mut self, progress: Progress) {
        let kind = self.kind();
        let mut base = Segment::empty(kind, 0);
        if self.base.table.len() == 0 && self.dead.is_empty() {
            base = Arc::unwrap_or_clone(std::mem::replace(&mut self.recent, Arc::new(base)));
        } else {
            let mut table = Table::new(kind, 0);
            self.live_slots().for_each(|slot| table.push(self.row(slot)));
            base.append(table);
        }
        base.build_finder(self.build_mode, progress);
        self.recent = Arc::new(Segment::empty(kind, base.table.end()));
        (self.base, self.dead) = (Arc::new(base), Arc::default());
    }

    fn slots(&self) -> usize {
        self.recent.table.end()
    }

    fn live_slots(&self) -> impl Iterator<Item = Slot> {
        let mut dead = self.dead.iter().peekable();
        (0..self.slots()).map(Slot::new).filter(move |slot| dead.next_if_eq(&slot).is_none())
    }

    fn row(&self, slot: Slot) -> Row<'_> {
        match slot.index().checked_sub(self.base.table.len()) {
            None => self.base.table.row(slot.index()),
            Some(row) => self.recent.table.row(row),
        }
    }

    fn slot_of(&self, id: Id) -> Option<Slot> {
        let last = [&self.recent.table, &self.base.table]
            .into_iter()
            .find_map(|t| Some(t.first() + t.find(id)?));
        last.map(Slot::new).filter(|&slot| !self.is_dead(slot))
    }

    fn is_dead(&self, slot: Slot) -> bool {
        self.dead.binary_search(&slot).is_ok()
    }

    fn is_disabled(&self, id: Id) -> bool {
        !self.disabled.is_empty() && self.disabled.contains_key(&*id.text())
    }
}
