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

pub(crate) use hits::{Hits, MatchMode};

use crate::{
    BadFile, Kind,
    simd::Level,
    store::{Reader, Writer},
};

/// A callback that receives the share of a build that is done, from 0 to 1.
pub(crate) type Progress<'a> = &'a (dyn Fn(f64) + Sync);

/// Which search structures to build.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BuildMode {
    /// Only what a scan needs.
    ScanOnly,
    /// Every structure that makes queries faster.
    Full,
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
        Finder::build(kind, &[], BuildMode::ScanOnly, &|_| ())
    }

    pub fn build(kind: Kind, hashes: &[u8], build_mode: BuildMode, progress: Progress) -> Finder {
        let method = match kind {
            Kind::L2 => {
                Method::L2(Box::new(l2::Finder::build(hashes.as_chunks().0, build_mode, progress)))
            }
            Kind::Pdq => {
                Method::Pdq(pdq::Finder::build(hashes.as_chunks().0, build_mode, progress))
            }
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

    /// Offers each query every row that could be one of its hits. Rows that were added to `hashes`
    /// after the build are scanned.
    pub fn search(&self, level: Level, hashes: &[u8], queries: &[u8], hits: &mut [Hits]) {
        match &self.method {
            Method::L2(finder) => {
                let (hashes, mut queries) = (hashes.as_chunks().0, Query::all(queries, hits));
                finder.search(level, &hashes[..self.len], &mut queries);
                l2::scan::scan_from(level, hashes, self.len, &mut queries);
            }
            Method::Pdq(finder) => {
                let (hashes, mut queries) = (hashes.as_chunks().0, Query::all(queries, hits));
                finder.search(level, &hashes[..self.len], &mut queries);
                pdq::scan::scan_from(level, hashes, self.len, &mut queries);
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

/// Lowers the limit of each query that wants only a few hits and has a limit above `wide`.
///
/// A cheap trial `search` within `limit` runs on copies of those queries. If it finds enough hits
/// for one, the real search need look no farther than the worst of them.
fn tighten_limits<const WIDTH: usize>(
    queries: &mut [Query<WIDTH>],
    wide: u32,
    limit: u32,
    search: impl FnOnce(&mut Vec<Query<WIDTH>>),
) {
    let chosen = queries
        .iter_mut()
        .filter(|query| query.hits.limit() > Some(wide) && query.hits.max_hits() <= 64);
    let mut trials: Vec<_> = chosen.map(|query| (query.hits.trial(limit), query)).collect();
    if !trials.is_empty() {
        search(
            &mut trials.iter_mut().map(|(hits, query)| Query { hash: query.hash, hits }).collect(),
        );
        trials.into_iter().for_each(|(trial, query)| query.hits.tighten_from(&trial));
    }
}

/// At most `most` items, one from each of that many equal stretches.
fn sample_evenly<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> {
    let count = most.min(items.len());
    (0..count).map(move |at| {
        let (start, end) = (at * items.len() / count, (at + 1) * items.len() / count);
        // The offset varies, since a fixed stride could line up with a pattern that repeats in the list.
        &items[start + at.wrapping_mul(0x9E37_79B1) / 256 % (end - start)]
    })
}
