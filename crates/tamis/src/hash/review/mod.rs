//! Checks uploads against several lists, with label filters, allow-lists and an audit log.
//!
//! ```
//! use tamis::hash::review::{Outcome, Query, Reviewer, Watchlist};
//! use tamis::hash::{HashIndex, Kind, Threshold};
//!
//! let listed = HashIndex::from_hashes(Kind::L2, &[100; 144])?;
//! let harmless = HashIndex::from_hashes(Kind::L2, &[110; 144])?;
//! let reviewer = Reviewer::new(Watchlist::new("provider", listed, Threshold::DEFAULT)?)
//!     .allow(Watchlist::new("reviewed", harmless, Threshold::distance(20.0)?)?, &[]);
//!
//! let queries = [Query::hash("upload-1", &[101; 144])?, Query::hash("upload-2", &[109; 144])?];
//! let decisions = reviewer.review(&queries)?;
//! assert_eq!(decisions[0].outcome(), Outcome::Match);
//! assert_eq!(decisions[1].outcome(), Outcome::Suppressed);
//! # Ok::<(), tamis::hash::Error>(())
//! ```

mod audit;
mod decision;

#[cfg(test)]
mod tests;
mod watchlist;

pub use self::{
    audit::AuditLog,
    decision::{Decision, ListHit, Outcome},
    watchlist::Watchlist,
};
use tamis_hash::{Error, Kind, Search};

pub use tamis_hash_lists::Query;
use tamis_picture::{Orientation, Pdq};

/// Decides on queries, against any number of lists.
///
/// A query is compared with each list of its own kind.
#[derive(Clone, Debug)]
pub struct Reviewer {
    lists: Vec<Watchlist>,
    allow_lists: Vec<AllowList>,
    labels: Vec<String>,
    excluded_labels: Vec<String>,
    max_hits: usize,
    rotations: bool,
    min_quality: u8,
}

#[derive(Clone, Debug)]
struct AllowList {
    list: Watchlist,
    /// The names of the lists whose hits it suppresses; none means all.
    covers: Vec<String>,
}

/// The hashes of one kind from a batch of queries, end to end.
#[derive(Default)]
struct HashBatch {
    hashes: Vec<u8>,
    /// For each hash, the position of its query, and its orientation.
    owners: Vec<(usize, Option<Orientation>)>,
}

impl Reviewer {
    /// A reviewer that gives the nearest hit in one list.
    pub fn new(list: Watchlist) -> Self {
        Self {
            lists: vec![list],
            allow_lists: Vec::new(),
            labels: Vec::new(),
            excluded_labels: Vec::new(),
            max_hits: 1,
            rotations: false,
            min_quality: Pdq::MIN_QUALITY,
        }
    }

    /// Searches this list too.
    #[must_use]
    pub fn also(mut self, list: Watchlist) -> Self {
        self.lists.push(list);
        self
    }

    /// Suppresses the hits of a query that also matches `list`: those on the lists that `covers`
    /// names, or on all if it names none.
    #[must_use]
    pub fn allow(mut self, list: Watchlist, covers: &[&str]) -> Self {
        let covers = covers.iter().map(|&name| name.into()).collect();
        self.allow_lists.push(AllowList { list, covers });
        self
    }

    /// Searches only entries that have this label, or another one given so: see [`Search::label`].
    #[must_use]
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.labels.push(label.into());
        self
    }

    /// Passes over entries that have this [label](Self::label).
    #[must_use]
    pub fn exclude_label(mut self, label: impl Into<String>) -> Self {
        self.excluded_labels.push(label.into());
        self
    }

    /// Gives the `k` nearest hits from each list, and at least one; `usize::MAX` gives all.
    #[must_use]
    pub fn nearest_k(self, k: usize) -> Self {
        Self { max_hits: k.max(1), ..self }
    }

    /// Tries pictures in all eight orientations.
    #[must_use]
    pub fn rotations(self, rotations: bool) -> Self {
        Self { rotations, ..self }
    }

    /// Sets the PDQ quality below which a query is [`Outcome::LowQuality`]. The default is 50.
    #[must_use]
    pub fn min_quality(self, min_quality: u8) -> Self {
        Self { min_quality, ..self }
    }

    /// The lists searched, without the allow-lists.
    pub fn lists(&self) -> &[Watchlist] {
        &self.lists
    }

    /// The lists and then the allow-lists, to [reload](Watchlist::reload).
    pub fn all_lists_mut(&mut self) -> impl Iterator<Item = &mut Watchlist> {
        self.lists.iter_mut().chain(self.allow_lists.iter_mut().map(|allow| &mut allow.list))
    }

    /// The [labels](Self::label) asked for that no entry has. A mistyped one would hide every hit.
    pub fn unused_labels(&self) -> impl Iterator<Item = &str> {
        let entries = || self.lists.iter().flat_map(|list| list.index().entries());
        let labels = self.labels.iter().map(String::as_str);
        labels.filter(move |label| !entries().any(|entry| entry.has_label(label)))
    }

    /// Whether some list can be searched for hashes of this kind.
    pub fn accepts(&self, kind: Kind) -> bool {
        self.lists.iter().any(|list| list.kind().is_none_or(|own| own == kind))
    }

    /// Decides on each query, on all the threads of the current rayon pool. Fails if one has a kind
    /// that no list has.
    pub fn review<'a>(&'a self, queries: &'a [Query]) -> Result<Vec<Decision<'a>>, Error> {
        let mut decisions: Vec<_> =
            queries.iter().map(|query| Decision::new(self, query)).collect();
        for kind in [Kind::L2, Kind::Pdq] {
            let batch =
                self.batch_of(kind, &decisions, |decision| decision.outcome() == Outcome::NoMatch);
            if batch.owners.is_empty() {
                continue;
            }
            if !self.accepts(kind) {
                self.lists[0].index().kind().require(kind)?;
            }
            for list in self.lists.iter().filter(|list| list.kind() == Some(kind)) {
                let search = self.labels.iter().fold(list.search()?, |it, label| it.label(label));
                let search =
                    self.excluded_labels.iter().fold(search, |it, label| it.exclude_label(label));
                for (at, hits) in batch.search(list, &search, self.max_hits)? {
                    decisions[at].matches.extend(hits);
                }
            }
            for allow in self.allow_lists.iter().filter(|allow| allow.list.kind() == Some(kind)) {
                let is_covered = |hit: &ListHit| allow.covers(hit.list);
                let batch = self
                    .batch_of(kind, &decisions, |decision| decision.matches.iter().any(is_covered));
                for (at, allowed_by) in batch.search(&allow.list, &allow.list.search()?, 1)? {
                    decisions[at].suppress(allowed_by, is_covered);
                }
            }
        }
        decisions.iter_mut().for_each(Decision::sort);
        Ok(decisions)
    }

    fn batch_of(
        &self,
        kind: Kind,
        decisions: &[Decision],
        wanted: impl Fn(&Decision) -> bool,
    ) -> HashBatch {
        let mut batch = HashBatch::default();
        for (at, decision) in decisions.iter().enumerate() {
            if decision.query().kind() == Some(kind) && wanted(decision) {
                decision.query().for_each_hash(self.rotations, |hash, orientation| {
                    batch.hashes.extend_from_slice(hash);
                    batch.owners.push((at, orientation));
                });
            }
        }
        batch
    }
}

impl AllowList {
    fn covers(&self, list: &Watchlist) -> bool {
        self.covers.is_empty() || self.covers.iter().any(|name| name == list.name())
    }
}

impl HashBatch {
    /// The `count` nearest entries for each query that has any, each in its best orientation.
    fn search<'a>(
        &self,
        list: &'a Watchlist,
        search: &Search<'a>,
        count: usize,
    ) -> Result<Vec<(usize, Vec<ListHit<'a>>)>, Error> {
        let mut found: Vec<(usize, Vec<ListHit>)> = Vec::new();
        let answers = search.nearest_k_batch(list.index().kind(), &self.hashes, count)?;
        for (&(at, orientation), hits) in self.owners.iter().zip(answers) {
            let hits = hits.into_iter().map(|hit| ListHit { list, hit, orientation });
            match found.last_mut() {
                Some((last, earlier)) if *last == at => {
                    earlier.extend(hits);
                    earlier.sort_by_key(|it| (it.hit.position(), it.hit.measure()));
                    earlier.dedup_by_key(|it| it.hit.position());
                    earlier.sort_by_key(|it| it.hit.measure());
                    earlier.truncate(count);
                }
                _ if hits.len() == 0 => {}
                _ => found.push((at, hits.collect())),
            }
        }
        Ok(found)
    }
}
