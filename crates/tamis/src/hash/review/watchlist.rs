//! An index with the name and threshold that it is searched under.

use tamis_hash::{Error, HashIndex, Kind, Search, Summary, Threshold};
use tamis_hash_lists::Import;

/// Building a search structure costs about as much as this many scans.
const SCANS_PER_BUILD: usize = 5000;

/// An index, the name that its hits cite, and its own threshold.
#[derive(Clone, Debug)]
pub struct Watchlist {
    name: String,
    index: HashIndex,
    threshold: Threshold,
    /// False for an imported list that had no hash, so that its kind is unknown.
    has_kind: bool,
    /// For a list with no search structure yet, how many more queries it answers by scanning.
    scans_left: Option<usize>,
}

impl Watchlist {
    /// Fails if the threshold makes no sense for the index's kind of hash.
    pub fn new(
        name: impl Into<String>,
        index: HashIndex,
        threshold: Threshold,
    ) -> Result<Self, Error> {
        threshold.limit(index.kind())?;
        Ok(Self { name: name.into(), index, threshold, has_kind: true, scans_left: None })
    }

    /// A watchlist of the lists that `import` has read, and what their records came to.
    ///
    /// It is ready at once, because it builds no search structure until
    /// [`expect_queries`](Self::expect_queries) shows that one is worthwhile.
    pub fn from_import(
        name: &str,
        import: Import,
        threshold: Threshold,
    ) -> Result<(Self, Summary), Error> {
        let (has_kind, changes) = (import.kind().is_some(), import.into_changes());
        let mut index = HashIndex::scan_only(changes.kind());
        let summary = index.apply(changes)?;
        let list = Self::new(name, index, threshold)?;
        Ok((Self { has_kind, scans_left: Some(SCANS_PER_BUILD), ..list }, summary))
    }

    pub(super) fn search(&self) -> Result<Search<'_>, Error> {
        self.index.search(self.threshold)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its entries.
    pub fn index(&self) -> &HashIndex {
        &self.index
    }

    /// Its threshold.
    pub fn threshold(&self) -> Threshold {
        self.threshold
    }

    /// The kind of its hashes; `None` for an imported list that had no hash and no stated kind.
    pub fn kind(&self) -> Option<Kind> {
        self.has_kind.then(|| self.index.kind())
    }

    /// Catches up with the index's file: see [`HashIndex::reload`]. An index of another kind is
    /// refused, like a damaged one.
    pub fn reload(&mut self) -> Result<bool, Error> {
        let mut newer = self.index.clone();
        if !newer.reload()? {
            return Ok(false);
        }
        self.index.kind().require(newer.kind())?;
        self.index = newer;
        Ok(true)
    }

    /// Tells a list made by [`from_import`](Self::from_import) that this many more queries are
    /// coming. Once they total a few thousand, it builds its search structure. No answer changes.
    pub fn expect_queries(&mut self, queries: usize) {
        if let Some(left) = self.scans_left {
            self.scans_left = left.checked_sub(queries);
            if self.scans_left.is_none() {
                self.index.optimize();
            }
        }
    }
}
