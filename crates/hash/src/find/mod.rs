//! Finds the rows near a query, by whichever method suits the list and the query.
//!
//! Every method uses lower bounds only to discard rows. A row is accepted on its full integer
//! distance alone.

mod buckets;
mod hits;
mod l2;
mod pdq;
#[cfg(test)]
mod tests;

use std::io;

pub(crate) use hits::{Hits, Want};

use crate::{
    BadFile, Kind,
    simd::Level,
    store::{Reader, Writer},
};

/// Told the share of a build that is done.
pub(crate) type Progress<'a> = &'a (dyn Fn(f64) + Sync);

/// How much to prepare before the first query.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    /// Only what a scan needs.
    Scan,
    /// Whatever makes queries faster.
    Index,
}

/// A search structure over the first rows of a list.
#[derive(Clone)]
pub(crate) struct Finder {
    len: usize,
    method: Method,
}

#[derive(Clone)]
enum Method {
    L2(Box<l2::Finder>),
    Pdq(pdq::Finder),
}

impl Finder {
    pub fn empty(kind: Kind) -> Finder {
        Finder::build(kind, &[], Effort::Scan, &|_| ())
    }

    pub fn build(kind: Kind, hashes: &[u8], effort: Effort, progress: Progress) -> Finder {
        let method = match kind {
            Kind::L2 => {
                Method::L2(Box::new(l2::Finder::build(hashes.as_chunks().0, effort, progress)))
            }
            Kind::Pdq => Method::Pdq(pdq::Finder::build(hashes.as_chunks().0, effort, progress)),
        };
        progress(1.0);
        Finder { len: hashes.len() / kind.width(), method }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn method(&self) -> &'static str {
        match &self.method {
            Method::L2(finder) => finder.method(),
            Method::Pdq(finder) => finder.method(),
        }
    }

    /// Offers to each query's `hits` every row that could change them. `hashes` may have grown
    /// since the build.
    pub fn search(&self, level: Level, hashes: &[u8], queries: &[u8], hits: &mut [Hits]) {
        match &self.method {
            Method::L2(finder) => {
                let (hashes, mut queries) = (hashes.as_chunks().0, Query::all(queries, hits));
                finder.search(level, &hashes[..self.len], &mut queries);
                l2::scan::every_row(level, hashes, self.len, &mut queries);
            }
            Method::Pdq(finder) => {
                let (hashes, mut queries) = (hashes.as_chunks().0, Query::all(queries, hits));
                finder.search(level, &hashes[..self.len], &mut queries);
                pdq::scan::every_row(level, hashes, self.len, &mut queries);
            }
        }
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        match &self.method {
            Method::L2(finder) => finder.write(out),
            Method::Pdq(finder) => finder.write(out),
        }
    }

    pub fn read(input: &mut Reader, kind: Kind, len: usize) -> Result<Finder, BadFile> {
        let method = match kind {
            Kind::L2 => Method::L2(Box::new(l2::Finder::read(input, len)?)),
            Kind::Pdq => Method::Pdq(pdq::Finder::read(input, len)?),
        };
        Ok(Finder { len, method })
    }
}

/// A hash to look for, and what has been found for it.
pub(crate) struct Query<'q, 'h, const WIDTH: usize> {
    hash: &'q [u8; WIDTH],
    hits: &'q mut Hits<'h>,
}

impl<'q, 'h, const WIDTH: usize> Query<'q, 'h, WIDTH> {
    pub fn all(hashes: &'q [u8], hits: &'q mut [Hits<'h>]) -> Vec<Self> {
        hashes.as_chunks().0.iter().zip(hits).map(|(hash, hits)| Query { hash, hits }).collect()
    }

    fn reborrow(&mut self) -> Query<'_, 'h, WIDTH> {
        Query { hash: self.hash, hits: self.hits }
    }
}

/// Narrows the queries that want only a few hits within a limit above `wide`. A cheap `search`
/// within `limit` runs on copies of them, and where it finds enough hits, nothing farther than
/// those is needed.
fn narrow<const WIDTH: usize>(
    queries: &mut [Query<WIDTH>],
    wide: u32,
    limit: u32,
    search: impl FnOnce(&mut Vec<Query<WIDTH>>),
) {
    let chosen = queries
        .iter_mut()
        .filter(|query| query.hits.limit() > Some(wide) && query.hits.most() <= 64);
    let mut trials: Vec<_> = chosen.map(|query| (query.hits.trial(limit), query)).collect();
    if !trials.is_empty() {
        search(
            &mut trials.iter_mut().map(|(hits, query)| Query { hash: query.hash, hits }).collect(),
        );
        trials.into_iter().for_each(|(trial, query)| query.hits.learn_from(&trial));
    }
}

/// At most `most` items, one from each of that many equal stretches.
fn spread<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> {
    let count = most.min(items.len());
    (0..count).map(move |at| {
        let (start, end) = (at * items.len() / count, (at + 1) * items.len() / count);
        // Not at a fixed stride, which a list with a period could match.
        &items[start + at.wrapping_mul(0x9E37_79B1) / 256 % (end - start)]
    })
}
