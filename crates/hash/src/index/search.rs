//! Answers queries, one at a time or in parallel batches.

use std::sync::Arc;

use rayon::prelude::*;

use super::{EntryRef, HashIndex, Hit};
use crate::{
    Error, Kind, Threshold,
    find::{Hits, MatchMode},
    store::Slot,
};

/// The most queries that share one pass over the index.
const BATCH: usize = 2048;

type Filter<'a> = Arc<dyn Fn(EntryRef<'_>) -> bool + Send + Sync + 'a>;

/// A threshold and filters on a [`HashIndex`], ready for queries.
///
/// Hits come nearest first, and ties go to the earliest entry. The `_batch` methods take hashes
/// that lie end to end and answer them in order, faster than one by one, on all the threads of the
/// current rayon pool. Every method refuses queries of another kind than the index.
#[derive(Clone, derive_more::Debug)]
#[debug("Search({index:?}, limit {limit})")]
pub struct Search<'a> {
    index: &'a HashIndex,
    limit: u32,
    labels: Vec<&'a str>,
    filters: Vec<Filter<'a>>,
}

impl HashIndex {
    /// Prepares to search within a threshold. Fails if the threshold makes no sense for this kind
    /// of hash.
    pub fn search(&self, threshold: Threshold) -> Result<Search<'_>, Error> {
        let limit = threshold.limit(self.kind())?;
        Ok(Search { index: self, limit, labels: Vec::new(), filters: Vec::new() })
    }
}

impl<'a> Search<'a> {
    /// Searches as if the index held only the entries that pass `keep`, and any earlier filters.
    #[must_use]
    pub fn filter(mut self, keep: impl Fn(EntryRef<'_>) -> bool + Send + Sync + 'a) -> Self {
        self.filters.push(Arc::new(keep));
        self
    }

    /// Searches only the entries that have this label, or another one given so. Case is ignored,
    /// and `A1` stands for `classification=A1` too.
    #[must_use]
    pub fn label(mut self, label: &'a str) -> Self {
        self.labels.push(label);
        self
    }

    /// Passes over the entries that have this [label](Self::label).
    #[must_use]
    pub fn exclude_label(self, label: &'a str) -> Self {
        self.filter(move |entry| !entry.has_label(label))
    }

    /// Whether anything matches.
    pub fn any(&self, query: &[u8]) -> Result<bool, Error> {
        Ok(self.one(query, MatchMode::Any)?.next().is_some())
    }

    /// The nearest hit.
    pub fn nearest(&self, query: &[u8]) -> Result<Option<Hit<'a>>, Error> {
        Ok(self.one(query, MatchMode::Nearest(1))?.next())
    }

    /// The `k` nearest hits, or as many as there are.
    pub fn nearest_k(&self, query: &[u8], k: usize) -> Result<Vec<Hit<'a>>, Error> {
        Ok(self.one(query, MatchMode::Nearest(k))?.collect())
    }

    /// Every hit.
    pub fn all(&self, query: &[u8]) -> Result<Vec<Hit<'a>>, Error> {
        self.nearest_k(query, usize::MAX)
    }

    /// [`any`](Self::any) for each query.
    pub fn any_batch(&self, kind: Kind, queries: &[u8]) -> Result<Vec<bool>, Error> {
        self.batch(kind, queries, MatchMode::Any, |hits| self.matches(hits).next().is_some())
    }

    /// [`nearest`](Self::nearest) for each query.
    pub fn nearest_batch(&self, kind: Kind, queries: &[u8]) -> Result<Vec<Option<Hit<'a>>>, Error> {
        self.batch(kind, queries, MatchMode::Nearest(1), |hits| self.matches(hits).next())
    }

    /// [`nearest_k`](Self::nearest_k) for each query.
    pub fn nearest_k_batch(
        &self,
        kind: Kind,
        queries: &[u8],
        k: usize,
    ) -> Result<Vec<Vec<Hit<'a>>>, Error> {
        self.batch(kind, queries, MatchMode::Nearest(k), |hits| self.matches(hits).collect())
    }

    /// [`all`](Self::all) for each query.
    pub fn all_batch(&self, kind: Kind, queries: &[u8]) -> Result<Vec<Vec<Hit<'a>>>, Error> {
        self.nearest_k_batch(kind, queries, usize::MAX)
    }

    fn one(
        &self,
        query: &[u8],
        mode: MatchMode,
    ) -> Result<impl Iterator<Item = Hit<'a>> + use<'a>, Error> {
        self.index.kind().require(
            Kind::from_width(query.len()).ok_or(Error::HashLength { bytes: query.len() })?,
        )?;
        let admits = |slot| self.admits(slot);
        let mut hits = [Hits::new(self.limit, mode, &admits)];
        self.run(query, &mut hits);
        let [hits] = hits;
        Ok(self.matches(hits))
    }

    fn batch<T: Send>(
        &self,
        kind: Kind,
        queries: &[u8],
        mode: MatchMode,
        answer: impl Fn(Hits) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        self.index.kind().require(kind)?;
        let count = kind.count(queries)?;
        let admits = |slot| self.admits(slot);
        let pass = |queries: &[u8]| -> Vec<T> {
            let mut hits = vec![Hits::new(self.limit, mode, &admits); queries.len() / kind.width()];
            self.run(queries, &mut hits);
            hits.into_iter().map(&answer).collect()
        };
        if count <= 1 {
            return Ok(pass(queries));
        }
        // Split the queries into equal passes, so that every thread gets the same number.
        let threads = rayon::current_num_threads();
        let passes = queries
            .chunks(count.div_ceil(count.div_ceil(BATCH).next_multiple_of(threads)) * kind.width());
        if threads == 1 {
            return Ok(passes.flat_map(pass).collect());
        }
        Ok(passes.collect::<Vec<_>>().into_par_iter().with_max_len(1).flat_map_iter(pass).collect())
    }

    fn run(&self, queries: &[u8], hits: &mut [Hits]) {
        self.index.base.search(queries, hits);
        self.index.recent.search(queries, hits);
    }

    fn admits(&self, slot: Slot) -> bool {
        let entry = EntryRef::new(self.index, slot);
        let enabled = || self.index.disabled.is_empty() || !entry.is_disabled();
        let labelled =
            || self.labels.is_empty() || self.labels.iter().any(|it| entry.has_label(it));
        !self.index.is_dead(slot)
            && enabled()
            && labelled()
            && self.filters.iter().all(|keep| keep(entry))
    }

    fn matches(&self, hits: Hits) -> impl Iterator<Item = Hit<'a>> + use<'a> {
        let index = self.index;
        hits.into_sorted()
            .into_iter()
            .map(move |(measure, slot)| Hit::new(EntryRef::new(index, slot), measure))
    }
}
