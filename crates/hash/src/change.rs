//! Changes to an index.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use foldhash::HashMap;

use crate::{Entry, Error, Hash, Kind, store::Table};

/// One change to an index.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// Adds an entry, replacing any that has its id. An entry with no id replaces nothing, and is
    /// numbered by its position, counted on from the last number that the index has given. A number
    /// that is some entry's id is passed over, and no number is given twice.
    Add(Entry),
    /// Like `Add`, for providers that have no ids and name an entry by its hash: an entry with no
    /// id replaces the numbered entry that has the same hash, and keeps that number.
    AddOnce(Entry),
    /// Removes the entry with this id, if there is one.
    Remove(String),
    /// Removes the numbered entries with this hash. Entries with ids of their own stay in force.
    /// A disabled one that `AddOnce` brings back has its number again, and is still disabled.
    RemoveHash(Hash),
    /// Keeps the entry with this id out of every answer until it is enabled, however often it is
    /// replaced, or removed and added again. Does nothing if there is no such entry.
    Disable(String),
    /// Undoes `Disable`.
    Enable(String),
}

/// Changes that take effect together, with the result of applying them in order.
#[derive(Clone, derive_more::Debug)]
#[debug("Changes({}, {} added)", self.kind(), added.len())]
pub struct Changes {
    /// Every entry added, whether or not a later change undoes it.
    pub(crate) added: Table,
    /// The rows of `added` that came with `AddOnce` and no id, in ascending order.
    pub(crate) once: Vec<usize>,
    /// The rows of `added` at which a new list starts, in ascending order.
    pub(crate) list_starts: Vec<usize>,
    /// For each id removed, how many rows had been added by its last removal.
    pub(crate) removed_ids: HashMap<String, usize>,
    /// The same for each hash removed.
    pub(crate) removed_hashes: HashMap<Box<[u8]>, usize>,
    /// Whether each id ends up disabled.
    pub(crate) disabled: BTreeMap<String, bool>,
    pub(crate) progress: Arc<dyn Fn(f64) + Send + Sync>,
}

impl Changes {
    /// No changes yet, for an index of this kind.
    pub fn new(kind: Kind) -> Changes {
        Changes {
            added: Table::new(kind, 0),
            once: Vec::new(),
            list_starts: Vec::new(),
            removed_ids: HashMap::default(),
            removed_hashes: HashMap::default(),
            disabled: BTreeMap::new(),
            progress: Arc::new(|_| ()),
        }
    }

    /// The kind of index that these changes are for.
    pub fn kind(&self) -> Kind {
        self.added.kind()
    }

    /// Appends one change. Fails if its hash is of another kind.
    pub fn push(&mut self, change: Change) -> Result<(), Error> {
        let rows = self.added.len();
        match change {
            Change::Add(entry) => self.add(&entry)?,
            Change::AddOnce(entry) => {
                self.add(&entry)?;
                self.once.extend(entry.id().is_none().then_some(rows));
            }
            Change::Remove(id) => drop(self.removed_ids.insert(id, rows)),
            Change::RemoveHash(hash) => {
                self.kind().require(hash.kind())?;
                self.removed_hashes.insert(hash.as_bytes().into(), rows);
            }
            Change::Disable(id) => drop(self.disabled.insert(id, true)),
            Change::Enable(id) => drop(self.disabled.insert(id, false)),
        }
        Ok(())
    }

    /// Adds hashes that lie end to end, with no ids or labels. The first `Vec` given is kept, not
    /// copied.
    pub fn add_hashes<'a>(&mut self, hashes: impl Into<Cow<'a, [u8]>>) -> Result<(), Error> {
        let hashes = hashes.into();
        self.kind().count(&hashes)?;
        self.added.push_hashes(hashes);
        Ok(())
    }

    /// Marks the start of another list. Entries without an id are numbered by their position in
    /// their own list, counted on from the last number given.
    pub fn start_list(&mut self) {
        self.list_starts.push(self.added.len());
    }

    /// Sets a function to call, from any thread, with the share done (0 to 1) of a search structure
    /// that these changes cause to be built.
    pub fn on_progress(&mut self, progress: impl Fn(f64) + Send + Sync + 'static) {
        self.progress = Arc::new(progress);
    }

    fn add(&mut self, entry: &Entry) -> Result<(), Error> {
        self.kind().require(entry.kind())?;
        self.added.push_entry(entry);
        Ok(())
    }
}
