//! A run of entries in consecutive slots.

use std::{borrow::Cow, hash::BuildHasher, io, sync::OnceLock};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128_with_seed};

use super::{Column, Reader, Texts, Writer, ensure};
use crate::{BadFile, Entry, Kind, error::MAX_ENTRIES};

/// A byte that UTF-8 never holds. It ends each label, and starts an id that is a number given by
/// the index.
pub(crate) const SEPARATOR: u8 = 0xFF;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Id<'a> {
    /// Given by the index to an entry that came with no id.
    Number(u64),
    Text(&'a [u8]),
}

impl<'a> Id<'a> {
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Id::Number(number) => number.to_string().into(),
            Id::Text(text) => String::from_utf8_lossy(text),
        }
    }

    /// The id in a form that can be compared: the text `7` and the number 7 are the same id.
    pub fn key(self) -> Id<'a> {
        match self {
            Id::Text(text) => as_number(text).map_or(self, Id::Number),
            Id::Number(_) => self,
        }
    }

    fn hash(self, state: &RandomState) -> u64 {
        match self.key() {
            Id::Number(number) => state.hash_one(number),
            Id::Text(text) => state.hash_one(text),
        }
    }
}

impl<'a> From<&'a str> for Id<'a> {
    fn from(text: &'a str) -> Self {
        Id::Text(text.as_bytes())
    }
}

/// The number that is printed as `text`, if any is.
fn as_number(text: &[u8]) -> Option<u64> {
    match text {
        [b'0'] | [b'1'..=b'9', ..] => str::from_utf8(text).ok()?.parse().ok(),
        _ => None,
    }
}

/// One entry as it is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Row<'a> {
    pub hash: &'a [u8],
    pub id: Id<'a>,
    labels: &'a [u8],
}

impl<'a> Row<'a> {
    pub fn labels(self) -> impl Iterator<Item = &'a str> {
        let ended = self.labels.split_inclusive(|&byte| byte == SEPARATOR);
        ended.filter_map(|label| str::from_utf8(label.strip_suffix(&[SEPARATOR])?).ok())
    }

    pub fn with_id(self, id: Id<'a>) -> Row<'a> {
        Row { id, ..self }
    }

    pub fn digest(self) -> u128 {
        let id = match self.id.key() {
            Id::Number(number) => number,
            Id::Text(text) => xxh3_64(text),
        };
        xxh3_128_with_seed(self.hash, xxh3_64_with_seed(self.labels, id))
    }
}

#[derive(Clone)]
pub(crate) struct Table {
    kind: Kind,
    /// The slot of row 0. An entry numbered with its own slot stores no id.
    first: usize,
    hashes: Column<u8>,
    ids: Texts,
    labels: Texts,
    /// The last row of each stored id. Only changes and `get` need it, so it is built on first
    /// use.
    by_id: OnceLock<(RandomState, HashTable<u32>)>,
}

impl Table {
    pub fn new(kind: Kind, first: usize) -> Table {
        let (hashes, ids, labels, by_id) = Default::default();
        Table { kind, first, hashes, ids, labels, by_id }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn len(&self) -> usize {
        self.hashes.len() / self.kind.width()
    }

    /// The slot of row 0.
    pub fn first(&self) -> usize {
        self.first
    }

    /// The slot after the last row.
    pub fn end(&self) -> usize {
        self.first + self.len()
    }

    pub fn hashes(&self) -> &[u8] {
        &self.hashes
    }

    /// Moves the rows to other slots, which renumbers those that store no id.
    pub fn starting_at(self, first: usize) -> Table {
        Table { first, ..self }
    }

    pub fn stores_ids(&self) -> bool {
        self.ids.len() > 0
    }

    pub fn row(&self, row: usize) -> Row<'_> {
        let width = self.kind.width();
        Row {
            hash: &self.hashes[row * width..][..width],
            id: self.id(row),
            labels: self.labels.get(row),
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        (0..self.len()).map(|row| self.row(row))
    }

    fn id(&self, row: usize) -> Id<'_> {
        match self.ids.get(row) {
            [] => Id::Number((self.first + row) as u64),
            text @ [SEPARATOR, number @ ..] => {
                number.try_into().map_or(Id::Text(text), |n| Id::Number(u64::from_le_bytes(n)))
            }
            text => Id::Text(text),
        }
    }

    /// The last row that has this id.
    pub fn find(&self, id: Id) -> Option<usize> {
        let implied = match id.key() {
            Id::Number(number) => {
                usize::try_from(number).ok().and_then(|slot| slot.checked_sub(self.first))
            }
            Id::Text(_) => None,
        };
        let implied = implied.filter(|&row| row < self.len() && self.ids.get(row).is_empty());
        self.find_stored(id).max(implied)
    }

    /// Like `find`, but only among the rows that store their id.
    pub fn find_stored(&self, id: Id) -> Option<usize> {
        if !self.stores_ids() {
            return None;
        }
        let (state, rows) = self.by_id.get_or_init(|| self.index_ids());
        rows.find(id.hash(state), |&row| self.id(row as usize).key() == id.key())
            .map(|&row| row as usize)
    }

    fn index_ids(&self) -> (RandomState, HashTable<u32>) {
        let (state, mut rows) = (RandomState::default(), HashTable::with_capacity(self.ids.len()));
        let id_of = |row: &u32| self.id(*row as usize).key();
        for row in (0..self.ids.len() as u32).filter(|&row| !self.ids.get(row as usize).is_empty())
        {
            let id = id_of(&row);
            rows.entry(
                id.hash(&state),
                |other| id_of(other) == id,
                |other| id_of(other).hash(&state),
            )
            .insert(row);
        }
        (state, rows)
    }

    pub fn push_hashes(&mut self, hashes: Cow<[u8]>) {
        self.by_id.take();
        match hashes {
            Cow::Owned(hashes) if self.hashes.is_empty() => self.hashes = hashes.into(),
            _ => self.hashes.to_mut().extend_from_slice(&hashes),
        }
    }

    pub fn push_entry(&mut self, entry: &Entry) {
        self.ids.set(self.len(), entry.id().map(str::as_bytes));
        self.labels
            .set(self.len(), entry.labels().flat_map(|label| [label.as_bytes(), &[SEPARATOR]]));
        self.push_hashes(entry.hash().into());
    }

    pub fn push(&mut self, row: Row) {
        match row.id {
            Id::Number(number) if number == self.end() as u64 => {}
            Id::Number(number) => {
                self.ids.set(self.len(), [&[SEPARATOR][..], &number.to_le_bytes()])
            }
            Id::Text(text) => self.ids.set(self.len(), [text]),
        }
        self.labels.set(self.len(), [row.labels]);
        self.push_hashes(row.hash.into());
    }

    /// Adds the rows of a table that starts where this one ends.
    pub fn append(&mut self, rows: Table) {
        if self.len() == 0 {
            *self = rows;
        } else {
            rows.rows().for_each(|row| self.push(row));
        }
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        out.array(&self.hashes)?;
        self.ids.write(out)?;
        self.labels.write(out)
    }

    pub fn read(input: &mut Reader, kind: Kind, first: usize) -> Result<Table, BadFile> {
        let (hashes, ids, labels) = (input.array()?, Texts::read(input)?, Texts::read(input)?);
        let table = Table { kind, first, hashes, ids, labels, by_id: OnceLock::new() };
        let whole = kind.count(&table.hashes).is_ok()
            && table.ids.len().max(table.labels.len()) <= table.len();
        ensure(whole && table.end() <= 2 * MAX_ENTRIES, "entries")?;
        Ok(table)
    }
}
