//! Multi-index search, with the pigeonhole principle applied twice.
//!
//! A hash is eight pairs of 16-bit halves. The pairs get budgets that add up to `limit + 1`, so a
//! row within the limit differs by less than its budget in some pair. That budget is split between
//! the halves in turn, so the row also differs by less than its share in one of them. A half's
//! table is keyed by that half's top bits, which differ by no more than the half does, and stores
//! the other half as a tag, so the whole pair is tested without reading the row.

use std::{
    io,
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering},
};

use rayon::prelude::*;

use super::{Query, Row, distance};
use crate::{
    BadFile,
    find::{
        Progress,
        buckets::{Buckets, bucket, key_bits},
    },
    simd::{LANES, Level, Simd, first_lanes, lanes, with_simd},
    store::{Column, Packed, Reader, Writer},
};

const PAIRS: usize = 8;

/// What visiting a bucket and verifying a row cost, in rows of a batched scan.
const BUCKET_COST: usize = 32;
const CANDIDATE_COST: usize = 192;

#[derive(Clone)]
pub(crate) struct Tables(Vec<Pair>);

#[derive(Clone)]
struct Pair {
    halves: [Half; 2],
    /// The rows in the order of the first half's table. The second stores none: its tags lead back
    /// to the first.
    rows: Packed,
}

#[derive(Clone)]
struct Half {
    buckets: Buckets,
    /// Ends in `LANES` tags of padding.
    tags: Column<u16>,
}

#[inline(always)]
fn halves(hash: &Row, pair: usize) -> [u16; 2] {
    bytemuck::cast::<Row, [[u16; 2]; PAIRS]>(*hash)[pair]
}

/// One of `parts` shares that add up to `total`.
#[inline(always)]
fn share(total: u32, parts: usize, part: usize) -> u32 {
    (total + (parts - 1 - part) as u32) / parts as u32
}

/// A bucket to visit.
struct Visit {
    pair: usize,
    half: usize,
    key: u16,
    /// The most bits in which a tag may differ.
    slack: u32,
    places: Range<usize>,
}

#[derive(Default)]
struct Scratch {
    visits: Vec<Visit>,
    /// Matches in a second half's table, to be looked up in the first half's. Each has the number
    /// of the pair, the value of the first half, and the key of the second.
    lookups: Vec<(usize, u16, u16)>,
    candidates: Vec<u32>,
}

impl Tables {
    pub fn build(rows: &[Row], progress: Progress) -> Tables {
        let done = AtomicUsize::new(1);
        let pair = |pair| {
            let pair = Pair::build(&rows.iter().map(|row| halves(row, pair)).collect::<Vec<_>>());
            progress(done.fetch_add(1, Ordering::Relaxed) as f64 / PAIRS as f64);
            pair
        };
        Tables((0..PAIRS).into_par_iter().map(pair).collect())
    }

    /// Answers and removes the queries that cost no more than a scan of `max_cost` rows.
    pub fn answer(&self, level: Level, rows: &[Row], queries: &mut Vec<Query>, max_cost: usize) {
        let mut scratch = Scratch::default();
        queries.retain_mut(|query| {
            with_simd!(level, |simd| self.try_answer(simd, rows, query, max_cost, &mut scratch))
                .is_none()
        });
    }

    /// Answers the query, or returns `None` without having offered it any row.
    #[inline(always)]
    fn try_answer<S: Simd>(
        &self,
        simd: S,
        rows: &[Row],
        query: &mut Query,
        max_cost: usize,
        scratch: &mut Scratch,
    ) -> Option<()> {
        let Some(limit) = query.hits.limit() else { return Some(()) };
        let bits = key_bits(rows.len());
        if expected_cost(rows.len(), bits, limit) > max_cost as f64 {
            return None;
        }
        self.list_visits(simd, query.hash, bits, limit, &mut scratch.visits);
        self.visit(simd, query.hash, bits, limit, max_cost / CANDIDATE_COST, scratch)?;

        let Scratch { lookups, candidates, .. } = scratch;
        lookups.sort_unstable();
        lookups.dedup();
        let mut left = max_cost;
        for &(pair, first, second_key) in &*lookups {
            let Pair { halves: [table, _], rows } = &self.0[pair];
            let places = bucket(table.buckets.starts(), first >> (16 - bits));
            left = left.checked_sub(places.len())?;
            let found = table.tags[places.clone()]
                .iter()
                .zip(places)
                .filter(|&(tag, _)| tag >> (16 - bits) == second_key);
            candidates.extend(found.map(|(_, place)| rows.get(place)));
        }
        left.checked_sub(candidates.len() * CANDIDATE_COST)?;
        candidates.sort_unstable();
        candidates.dedup();
        for &row in &*candidates {
            if let Some(hash) = rows.get(row as usize) {
                query.hits.offer(row as usize, distance(query.hash, hash));
            }
        }
        Some(())
    }

    #[inline(always)]
    fn list_visits<S: Simd>(
        &self,
        simd: S,
        hash: &Row,
        bits: usize,
        limit: u32,
        visits: &mut Vec<Visit>,
    ) {
        visits.clear();
        for (pair, tables) in self.0.iter().enumerate() {
            let budget = share(limit + 1, PAIRS, pair);
            for (half, table) in tables.halves.iter().enumerate() {
                let (own, starts) =
                    (halves(hash, pair)[half] >> (16 - bits), table.buckets.starts());
                for flipped in 0..share(budget, 2, half) {
                    for key in masks(bits, flipped).map(|mask| own ^ mask) {
                        simd.prefetch(starts, key.into());
                        visits.push(Visit {
                            pair,
                            half,
                            key,
                            slack: budget - 1 - flipped,
                            places: 0..0,
                        });
                    }
                }
            }
        }
        for visit in visits {
            visit.places =
                bucket(self.0[visit.pair].halves[visit.half].buckets.starts(), visit.key);
        }
    }

    /// Tests the tags of the listed buckets, unless more than `most` pass.
    #[inline(always)]
    fn visit<S: Simd>(
        &self,
        simd: S,
        hash: &Row,
        bits: usize,
        limit: u32,
        most: usize,
        scratch: &mut Scratch,
    ) -> Option<()> {
        const AHEAD: usize = 16;
        let Scratch { visits, lookups, candidates } = scratch;
        lookups.clear();
        candidates.clear();
        let tags: [[&[u16]; 2]; PAIRS] =
            std::array::from_fn(|pair| self.0[pair].halves.each_ref().map(|half| &*half.tags));
        for (at, &Visit { pair, half, key, slack, ref places }) in visits.iter().enumerate() {
            if let Some(later) = visits.get(at + AHEAD) {
                simd.prefetch(tags[later.pair][later.half], later.places.start);
                simd.prefetch(tags[later.pair][later.half], later.places.start + LANES - 1);
            }
            let (own, tags) = (halves(hash, pair), tags[pair][half]);
            for first in places.clone().step_by(LANES) {
                let near = tags_within(simd, &tags[first..][..LANES], own[1 - half], slack);
                for place in lanes(near & first_lanes(places.end - first)).map(|lane| first + lane)
                {
                    if half == 0 {
                        candidates.push(self.0[pair].rows.get(place));
                    } else if ((tags[place] ^ own[0]) >> (16 - bits)).count_ones()
                        >= share(share(limit + 1, PAIRS, pair), 2, 0)
                    {
                        // Otherwise the first half's own visits cover this row.
                        lookups.push((pair, tags[place], key));
                    }
                }
                most.checked_sub(lookups.len() + candidates.len())?;
            }
        }
        Some(())
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        for pair in &self.0 {
            for half in &pair.halves {
                half.buckets.write(out)?;
                out.array(&half.tags)?;
            }
            pair.rows.write(out)?;
        }
        Ok(())
    }

    pub fn read(input: &mut Reader, len: usize) -> Result<Tables, BadFile> {
        let half = |input: &mut Reader| -> Result<Half, BadFile> {
            Ok(Half { buckets: Buckets::read(input, len)?, tags: input.sized(len + LANES)? })
        };
        let pair =
            |_| Ok(Pair { halves: [half(input)?, half(input)?], rows: Packed::read(input, len)? });
        (0..PAIRS).map(pair).collect::<Result<_, _>>().map(Tables)
    }
}

impl Pair {
    fn build(values: &[[u16; 2]]) -> Pair {
        let (bits, mut rows) = (key_bits(values.len()), vec![0; values.len()]);
        let halves = [0, 1].map(|half| {
            let keys: Vec<u16> = values.iter().map(|halves| halves[half] >> (16 - bits)).collect();
            let (buckets, mut tags) = (Buckets::count(&keys), vec![0; values.len() + LANES]);
            for (row, place) in buckets.places(&keys).enumerate() {
                tags[place] = values[row][1 - half];
                if half == 0 {
                    rows[place] = row as u32;
                }
            }
            Half { buckets, tags: tags.into() }
        });
        Pair { halves, rows: Packed::new(&rows) }
    }
}

/// The mask of the 32 tags that differ from `own` in at most `slack` bits.
#[inline(always)]
fn tags_within<S: Simd>(simd: S, tags: &[u16], own: u16, slack: u32) -> u32 {
    let vectors = bytemuck::cast_slice::<u16, u8>(tags).as_chunks().0;
    let mut sums = [simd.splat(0); 2];
    for half in 0..2 {
        let differing = simd.count_bits(simd.xor(simd.load(&vectors[half]), simd.splat_pair(own)));
        sums[half] = simd.dot_pairs(differing, simd.splat(1));
    }
    simd.pairs_within(sums, simd.splat_pair(slack as u16))
}

/// Every number of `bits` bits that has `set` of them set, by Gosper's method.
#[inline(always)]
fn masks(bits: usize, set: u32) -> impl Iterator<Item = u16> {
    let next = |&mask: &u32| {
        let carried = mask + (mask & mask.wrapping_neg());
        (mask != 0).then(|| carried | (mask ^ carried) >> (mask.trailing_zeros() + 2))
    };
    std::iter::successors(Some((1 << set) - 1), next)
        .take_while(move |mask| mask >> bits == 0)
        .map(|mask| mask as u16)
}

/// What a query would cost on `len` random rows, in rows of a batched scan.
fn expected_cost(len: usize, bits: usize, limit: u32) -> f64 {
    // The number of ways for `bits` bits to differ in fewer than `budget`.
    let ball = |bits: usize, budget: u32| {
        let next = |(sum, ways): (f64, f64), set| {
            (sum + ways, ways * (bits as f64 - f64::from(set)) / f64::from(set + 1))
        };
        (0..budget).fold((0.0, 1.0), next).0
    };
    let pair = |budget: u32| {
        let buckets = ball(bits, share(budget, 2, 0)) + ball(bits, share(budget, 2, 1));
        let candidates = len as f64 * ball(bits + 16, budget) / (1_u64 << (bits + 16)) as f64;
        buckets * (BUCKET_COST + (len >> bits) / 4) as f64 + candidates * CANDIDATE_COST as f64
    };
    let (budget, larger) = ((limit + 1) / PAIRS as u32, f64::from((limit + 1) % PAIRS as u32));
    pair(budget + 1) * larger + pair(budget) * (PAIRS as f64 - larger)
}
