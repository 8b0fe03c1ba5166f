//! The transposed scan, which needs no index, and a plain scan for limits that are too wide for it.
//!
//! A tile holds 16 dimensions of 32 rows, so that one instruction serves many rows. Those 16
//! dimensions, the first layer, rule out most tiles. Three more layers test the tiles that remain.

use std::io;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::{Query, Row, WIDTH};
use crate::{
    BadFile,
    simd::{LANES, Level, Simd, array_of, first_lanes, lanes, with_simd},
    store::{Column, Reader, Writer, large_filled},
};

const LAYERS: usize = 4;
const PAIRS: usize = 8;

/// The tiles that a whole batch of queries visits before the next: 16 KiB, to stay in the
/// first-level cache.
const BLOCK: usize = 32;

/// For each pair of dimensions, its two bytes in each row, halved.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Tile([[u16; LANES]; PAIRS]);

#[derive(Clone)]
pub(crate) struct Tiles([Column<Tile>; LAYERS]);

/// The 16 bytes of a hash that a layer holds, halved. Neighbouring dimensions tend to be alike, so
/// the pairs are taken from all over the hash.
#[inline(always)]
fn halved(hash: &Row, layer: usize) -> [u16; PAIRS] {
    let pairs = hash.as_chunks().0;
    array_of(|pair| {
        u16::from_le_bytes(pairs[(layer * PAIRS + pair) * 19 % (WIDTH / 2)]) >> 1 & 0x7F7F
    })
}

/// The greatest sum of squared gaps between halved bytes that a row within `limit` can have, if it
/// fits 16 bits.
///
/// Halving drops a bit, so `x - q = 2h + e`, where `h` is the gap between the halves and
/// `|e| <= 1`. Over at most 64 distinct dimensions `‖e‖ <= 8`, so
/// `2‖h‖ <= ‖x - q‖ + 8 < isqrt(limit) + 9`. Saturation only lowers a sum.
pub(super) fn cutoff(limit: u32) -> Option<u16> {
    u16::try_from((limit.isqrt() + 9).pow(2) / 4).ok()
}

impl Tiles {
    pub fn build(rows: &[Row]) -> Tiles {
        let mut layers: [_; LAYERS] =
            std::array::from_fn(|_| large_filled(Tile::zeroed(), rows.len().div_ceil(LANES)));
        let fill = |(rows, tiles): (&[Row], (&mut Tile, &mut Tile, &mut Tile, &mut Tile))| {
            let mut tiles: [_; LAYERS] = tiles.into();
            for (lane, row) in rows.iter().enumerate() {
                for (layer, tile) in tiles.iter_mut().enumerate() {
                    tile.0
                        .iter_mut()
                        .zip(halved(row, layer))
                        .for_each(|(pairs, pair)| pairs[lane] = pair);
                }
            }
        };
        let [a, b, c, d] = &mut layers;
        // A short list is not worth starting threads for.
        if rows.len() < super::SMALLEST_TREE {
            (0..a.len()).zip(rows.chunks(LANES)).for_each(|(at, rows)| {
                fill((rows, (&mut a[at], &mut b[at], &mut c[at], &mut d[at])))
            });
        } else {
            rows.par_chunks(LANES).zip((a, b, c, d)).for_each(fill);
        }
        Tiles(layers.map(Column::from))
    }

    pub fn answer(&self, level: Level, rows: &[Row], queries: &mut [Query]) {
        if !queries.is_empty() {
            with_simd!(level, |simd| self.scan(simd, rows, queries));
        }
    }

    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S, rows: &[Row], queries: &mut [Query]) {
        let probes: Vec<[_; LAYERS]> =
            queries.iter().map(|query| array_of(|at| halved(query.hash, at))).collect();
        let mut filter =
            TileFilter { sums: [[simd.splat(0); 2]; BLOCK], remaining: [(0, 0); BLOCK] };
        for (block, rows) in rows.chunks(BLOCK * LANES).enumerate() {
            let first = block * BLOCK * LANES;
            let layers = std::array::from_fn(|layer| {
                &self.0[layer][block * BLOCK..][..rows.len().div_ceil(LANES)]
            });
            for (query, probe) in queries.iter_mut().zip(&probes) {
                let Some(limit) = query.hits.limit() else { continue };
                let Some(cutoff) = cutoff(limit) else {
                    offer_all(simd, rows, first, query);
                    continue;
                };
                for &(tile, mask) in filter.run(simd, layers, probe, cutoff) {
                    for lane in lanes(mask & first_lanes(rows.len() - tile * LANES)) {
                        let row = tile * LANES + lane;
                        query
                            .hits
                            .offer(first + row, simd.squared_distance(query.hash, &rows[row]));
                    }
                }
            }
        }
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        self.0.iter().try_for_each(|layer| out.array(layer))
    }

    pub fn read(input: &mut Reader, len: usize) -> Result<Tiles, BadFile> {
        let mut layers: [_; LAYERS] = Default::default();
        for layer in &mut layers {
            *layer = input.sized(len.div_ceil(LANES))?;
        }
        Ok(Tiles(layers))
    }
}

/// Tests a block of tiles against each layer in turn. It keeps a list of the tiles that remain
/// instead of branching on each, which avoids mispredictions.
struct TileFilter<S: Simd> {
    sums: [[S::Vector; 2]; BLOCK],
    /// Tiles, each with the mask of its rows that are within the cutoff.
    remaining: [(usize, u32); BLOCK],
}

impl<S: Simd> TileFilter<S> {
    #[inline(always)]
    fn run(
        &mut self,
        simd: S,
        layers: [&[Tile]; LAYERS],
        probe: &[[u16; PAIRS]; LAYERS],
        cutoff: u16,
    ) -> &[(usize, u32)] {
        let (cutoff, mut count) = (simd.splat_pair(cutoff), 0);
        let pairs = splat_all(simd, &probe[0]);
        for (at, (tile, sums)) in layers[0].iter().zip(&mut self.sums).enumerate() {
            *sums = add_tile(simd, [simd.splat(0); 2], tile, &pairs);
            let mask = simd.pairs_within(*sums, cutoff);
            self.remaining[count % BLOCK] = (at, mask);
            count += usize::from(mask != 0);
        }
        for layer in 1..LAYERS {
            if count == 0 {
                break;
            }
            let pairs = splat_all(simd, &probe[layer]);
            for entry in 0..std::mem::take(&mut count) {
                let at = self.remaining[entry].0;
                self.sums[at] = add_tile(simd, self.sums[at], &layers[layer][at], &pairs);
                let mask = simd.pairs_within(self.sums[at], cutoff);
                self.remaining[count % BLOCK] = (at, mask);
                count += usize::from(mask != 0);
            }
        }
        &self.remaining[..count]
    }
}

#[inline(always)]
fn splat_all<S: Simd>(simd: S, pairs: &[u16; PAIRS]) -> [S::Vector; PAIRS] {
    let mut vectors = [simd.splat(0); PAIRS];
    for pair in 0..PAIRS {
        vectors[pair] = simd.splat_pair(pairs[pair]);
    }
    vectors
}

#[inline(always)]
fn add_tile<S: Simd>(
    simd: S,
    mut sums: [S::Vector; 2],
    tile: &Tile,
    query: &[S::Vector; PAIRS],
) -> [S::Vector; 2] {
    let tile: &[[[u8; LANES]; 2]; PAIRS] = bytemuck::cast_ref(tile);
    for pair in 0..PAIRS {
        for half in 0..2 {
            let gap = simd.small_gap(simd.load(&tile[pair][half]), query[pair]);
            sums[half] = simd.saturating_add_pairs(sums[half], simd.dot_pairs(gap, gap));
        }
    }
    sums
}

/// Offers `rows[from..]` with their full distances.
pub(crate) fn scan_from(level: Level, rows: &[Row], from: usize, queries: &mut [Query]) {
    const CACHED: usize = 128;
    for (block, rows) in rows[from..].chunks(CACHED).enumerate() {
        for query in queries.iter_mut().filter(|query| query.hits.limit().is_some()) {
            with_simd!(level, |simd| offer_all(simd, rows, from + block * CACHED, query));
        }
    }
}

#[inline(always)]
fn offer_all<S: Simd>(simd: S, rows: &[Row], first: usize, query: &mut Query) {
    let hash = *query.hash;
    for (at, row) in rows.iter().enumerate() {
        query.hits.offer(first + at, simd.squared_distance(&hash, row));
    }
}
