//! What an index holds: hashes, with their ids and labels.

use crate::{Error, Kind, kind::L2_WIDTH};

/// One hash. Its `Debug` output shows only the kind, since listed hashes are secret.
#[derive(Clone, Copy, PartialEq, Eq, Hash, derive_more::Debug)]
#[debug("Hash({kind})")]
pub struct Hash {
    kind: Kind,
    padded: [u8; L2_WIDTH],
}

impl Hash {
    /// Copies a hash, whose length tells its kind.
    pub fn new(bytes: &[u8]) -> Result<Hash, Error> {
        let kind = Kind::from_width(bytes.len()).ok_or(Error::HashLength { bytes: bytes.len() })?;
        let mut padded = [0; L2_WIDTH];
        padded[..bytes.len()].copy_from_slice(bytes);
        Ok(Hash { kind, padded })
    }

    /// The kind of this hash.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The bytes of this hash.
    pub fn as_bytes(&self) -> &[u8] {
        &self.padded[..self.kind.width()]
    }
}

/// A hash with the id and labels that its provider gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    hash: Hash,
    id: String,
    labels: Vec<String>,
}

impl Entry {
    /// An entry with no id and no labels. The length of `hash` tells its kind.
    pub fn new(hash: &[u8]) -> Result<Entry, Error> {
        Hash::new(hash).map(Entry::from)
    }

    /// Sets the id. An entry whose id is missing or empty is given a number when it joins an index.
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Entry {
        self.id = id.into();
        self
    }

    /// Adds a label, such as `category=A1`.
    #[must_use]
    pub fn with_label(self, label: impl Into<String>) -> Entry {
        self.with_labels([label])
    }

    /// Adds several labels.
    #[must_use]
    pub fn with_labels(mut self, labels: impl IntoIterator<Item = impl Into<String>>) -> Entry {
        self.labels.extend(labels.into_iter().map(Into::into));
        self
    }

    /// The kind of the hash.
    pub fn kind(&self) -> Kind {
        self.hash.kind()
    }

    /// The bytes of the hash.
    pub fn hash(&self) -> &[u8] {
        self.hash.as_bytes()
    }

    /// The id, if it has one.
    pub fn id(&self) -> Option<&str> {
        Some(self.id.as_str()).filter(|id| !id.is_empty())
    }

    /// The labels, in the order they were added.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.labels.iter().map(String::as_str)
    }
}

impl From<Hash> for Entry {
    fn from(hash: Hash) -> Entry {
        Entry { hash, id: String::new(), labels: Vec::new() }
    }
}

impl From<&Entry> for Hash {
    fn from(entry: &Entry) -> Hash {
        entry.hash
    }
}
