//! Searches the tree. A batch finishes with each group before the next, so the group is read from
//! memory once.

use super::{
    Boxes, GROUP, LAYER_AXES, LAYERS, LEAF, Leaf, NODE, Tree,
    grid::{BOX_AXES, Bounds, ByteScale},
};
use crate::{
    find::l2::{Query, Row, verify},
    simd::{LANES, Level, Simd, array_of, first_lanes, lanes, with_simd},
};

/// How many leaves ahead to prefetch.
const AHEAD: usize = 20;

/// A query, projected and rounded as the tree's rows are.
struct Probe {
    bounds: Bounds,
    byte_scale: ByteScale,
    /// For each pair of axes, the coarse coordinates just above the query's, and just below.
    neighbours: [[u16; 2]; BOX_AXES / 2],
}

impl Tree {
    /// Answers and removes each query for which a sample shows that no more than the share
    /// `max_share` of the rows would need verifying.
    pub fn answer(&self, level: Level, rows: &[Row], queries: &mut Vec<Query>, max_share: f32) {
        if !queries.is_empty() {
            with_simd!(level, |simd| self.walk(simd, rows, queries, max_share));
        }
    }

    #[inline(always)]
    fn walk<S: Simd>(&self, simd: S, rows: &[Row], queries: &mut Vec<Query>, max_share: f32) {
        let mut walk = Walk::new(simd, self);
        let (mut taken, mut candidates) = (Vec::with_capacity(queries.len()), Vec::new());
        for query in std::mem::take(queries) {
            let Some(limit) = query.hits.limit() else { continue };
            let (probe, reach) = self.probe(simd, query.hash, limit);
            if walk.share_to_verify(&probe, reach, &mut candidates) <= max_share {
                taken.push((query, probe))
            } else {
                queries.push(query)
            }
        }
        for group in 0..self.groups.len() {
            for (query, probe) in &mut taken {
                let Some(limit) = query.hits.limit() else { continue };
                let reach = self.rotation.reach(limit);
                walk.find_leaves(group, probe, self.grid.coarse_reach(reach));
                if walk.count == 0 {
                    continue;
                }
                walk.filter_rows(probe, reach, &mut candidates);
                candidates.retain_mut(|place| {
                    self.rows.get(*place as usize).map(|&row| *place = row).is_some()
                });
                verify(simd, rows, &candidates, query.hash, query.hits);
            }
        }
    }

    #[inline(always)]
    fn probe<S: Simd>(&self, simd: S, hash: &Row, limit: u32) -> (Probe, u64) {
        let (point, reach) = (self.rotation.project(simd, hash), self.rotation.reach(limit));
        let (coarse, byte_scale) = (self.grid.coarse(&point), ByteScale::new(reach));
        let beside = |pair: usize, step| {
            u16::from_le_bytes(array_of(|at| coarse[2 * pair + at].saturating_add_signed(step)))
        };
        let neighbours = array_of(|pair| [beside(pair, 1), beside(pair, -1)]);
        (Probe { bounds: self.grid.bounds(&point, byte_scale), byte_scale, neighbours }, reach)
    }
}

/// The leaves of one group that have not yet been ruled out for one query.
struct Walk<'t, S: Simd> {
    simd: S,
    len: usize,
    groups: &'t [Boxes],
    nodes: &'t [Boxes],
    layers: [&'t [Leaf]; LAYERS],
    count: usize,
    /// Longer than a group has leaves, so that writes and prefetches may run past `count`.
    leaves: [u32; GROUP / LEAF + LANES],
    /// For each of the leaves, its rows' lower bounds so far.
    sums: Vec<S::Vector>,
}

impl<'t, S: Simd> Walk<'t, S> {
    #[inline(always)]
    fn new(simd: S, tree: &'t Tree) -> Self {
        let (groups, nodes, layers) =
            (&*tree.groups, &*tree.nodes, std::array::from_fn(|layer| &*tree.layers[layer]));
        let (len, leaves) = (tree.rows.len(), [0; GROUP / LEAF + LANES]);
        Walk {
            simd,
            len,
            groups,
            nodes,
            layers,
            count: 0,
            leaves,
            sums: vec![simd.splat(0); layers[0].len().min(GROUP / LEAF)],
        }
    }

    /// The share of the rows in a few scattered leaves that the codes fail to rule out.
    #[inline(always)]
    fn share_to_verify(&mut self, probe: &Probe, reach: u64, places: &mut Vec<u32>) -> f32 {
        self.count = self.layers[0].len().min(32);
        let count = self.count;
        for at in 0..count {
            self.leaves[at] = ((2 * at + 1) * self.layers[0].len() / (2 * count)) as u32;
        }
        self.filter_rows(probe, reach, places);
        places.len() as f32 / (count * LEAF) as f32
    }

    #[inline(always)]
    fn find_leaves(&mut self, group: usize, probe: &Probe, cutoff: u16) {
        let (simd, mut count) = (self.simd, 0);
        let cutoff = simd.splat_pair(cutoff);
        let present = first_lanes((self.len - group * GROUP).div_ceil(NODE));
        let near = boxes_within(simd, &self.groups[group], probe, cutoff) & present;
        for lane in lanes(near) {
            simd.prefetch(self.nodes, group * LANES + lane);
        }
        for lane in lanes(near) {
            let node = group * LANES + lane;
            let present = first_lanes((self.len - node * NODE).div_ceil(LEAF));
            let near = boxes_within(simd, &self.nodes[node], probe, cutoff) & present;
            // Eight leaves at a time from a table, since a loop over the bits would end
            // unpredictably.
            for (at, byte) in near.to_le_bytes().into_iter().enumerate() {
                let (first, set) = ((node * LANES + at * 8) as u32, &SET_BITS[usize::from(byte)]);
                self.leaves[count..][..8].copy_from_slice(&array_of::<_, 8>(|at| first + set[at]));
                count += byte.count_ones() as usize;
            }
        }
        self.count = count;
    }

    /// Lists the places of the rows whose bounds, over all layers, sum to no more than the reach.
    /// The last leaf may give places past the end.
    #[inline(always)]
    fn filter_rows(&mut self, probe: &Probe, reach: u64, places: &mut Vec<u32>) {
        let simd = self.simd;
        let cutoff = simd.splat(probe.byte_scale.scale(reach));
        let bounds = probe.bounds.as_chunks::<LAYER_AXES>().0;
        self.filter_layer::<true>(self.layers[0], &bounds[0], cutoff);
        for (codes, bounds) in self.layers.into_iter().zip(bounds).skip(1) {
            if self.count > 0 {
                self.filter_layer::<false>(codes, bounds, cutoff);
            }
        }
        places.clear();
        for (&leaf, &sums) in self.leaves[..self.count].iter().zip(&self.sums) {
            places.extend(
                lanes(simd.bytes_within(sums, cutoff)).map(|lane| leaf * LEAF as u32 + lane as u32),
            );
        }
    }

    #[inline(always)]
    fn filter_layer<const FIRST: bool>(
        &mut self,
        codes: &[Leaf],
        bounds: &[[u8; 16]; LAYER_AXES],
        cutoff: S::Vector,
    ) {
        let (simd, count, mut kept) = (self.simd, self.count, 0);
        let (leaves, all_sums) = (&mut self.leaves[..count + AHEAD], &mut self.sums[..count]);
        leaves[count..].fill(0);
        for &leaf in &leaves[..AHEAD] {
            simd.prefetch(codes, leaf as usize);
        }
        for at in 0..count {
            simd.prefetch(codes, leaves[at + AHEAD] as usize);
            let leaf = leaves[at];
            let mut sums = sum_bounds(simd, &codes[leaf as usize], bounds);
            if !FIRST {
                sums = simd.saturating_add(sums, all_sums[at]);
            }
            if simd.bytes_within(sums, cutoff) != 0 {
                (leaves[kept], all_sums[kept]) = (leaf, sums);
                kept += 1;
            }
        }
        self.count = kept;
    }
}

/// The positions of the set bits of each byte.
static SET_BITS: [[u32; 8]; 256] = {
    let (mut table, mut at) = ([[0; 8]; 256], 0);
    while at < 256 * 8 {
        let (byte, bit) = (at / 8, at % 8);
        if byte >> bit & 1 == 1 {
            table[byte][(byte & ((1_usize << bit) - 1)).count_ones() as usize] = bit as u32;
        }
        at += 1;
    }
    table
};

/// The mask of the boxes whose squared coarse gaps from the query sum to no more than `cutoff`. No
/// row is nearer than its box, and capping a gap or a sum only lowers it.
#[inline(always)]
fn boxes_within<S: Simd>(simd: S, boxes: &Boxes, probe: &Probe, cutoff: S::Vector) -> u32 {
    let boxes: &[[[[u8; LANES]; 2]; 2]; BOX_AXES / 2] = bytemuck::cast_ref(boxes);
    let mut sums = [simd.splat(0); 2];
    for ([least, greatest], &[above, below]) in boxes.iter().zip(&probe.neighbours) {
        let (above, below) = (simd.splat_pair(above), simd.splat_pair(below));
        for half in 0..2 {
            let up = simd.saturating_sub(simd.load(&least[half]), above);
            let down = simd.saturating_sub(below, simd.load(&greatest[half]));
            let gap = simd.min(simd.or(up, down), simd.splat(127));
            sums[half] = simd.saturating_add_pairs(sums[half], simd.dot_pairs(gap, gap));
        }
    }
    simd.pairs_within(sums, cutoff)
}

#[inline(always)]
fn sum_bounds<S: Simd>(simd: S, leaf: &Leaf, bounds: &[[u8; 16]; LAYER_AXES]) -> S::Vector {
    let mut sums = [simd.splat(0); 2];
    for pair in 0..LAYER_AXES / 2 {
        let codes = simd.nibbles(simd.load(&leaf.0[pair]));
        for axis in 0..2 {
            sums[axis] = simd
                .saturating_add(sums[axis], simd.look_up(&bounds[2 * pair + axis], codes[axis]));
        }
    }
    simd.saturating_add(sums[0], sums[1])
}
