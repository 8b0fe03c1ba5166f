//! Builds the tree. A poor choice here can make a search slow, but never wrong.

use std::sync::atomic::{AtomicUsize, Ordering};

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::{
    Boxes, GROUP, LAYER_AXES, LAYERS, LEAF, Leaf, NODE, Tree,
    grid::{BOX_AXES, Coarse, Codes, Grid},
    rotation::{Point, Rotation},
};
use crate::{
    find::{Progress, l2::Row, sample_evenly},
    simd::{Level, array_of, with_simd},
    store::{Column, large_filled, large_vec},
};

/// A row with its coarse coordinates, which decide its place in the tree.
#[derive(Clone, Copy, Default)]
struct RowPoint {
    coarse: Coarse,
    row: u32,
}

impl Tree {
    pub fn build(rows: &[Row], progress: Progress) -> Tree {
        let level = Level::best();
        let sample: Vec<Row> =
            sample_evenly(rows, (rows.len() / 8).clamp(512, 16_384)).copied().collect();
        let rotation = Box::new(with_simd!(level, |_simd| Rotation::fit(&sample)));
        let points: Vec<Point> = sample
            .iter()
            .map(|row| with_simd!(level, |simd| rotation.project(simd, row)))
            .collect();
        let grid = Box::new(Grid::fit(&points));

        // Each row counts once when it is encoded and once when it has found its place.
        let done = AtomicUsize::new(0);
        let advance = |more| {
            progress(
                (done.fetch_add(more, Ordering::Relaxed) + more) as f64 / rows.len() as f64 / 2.2,
            )
        };
        let (mut items, mut codes) = (
            large_filled(RowPoint::default(), rows.len()),
            large_filled(Codes::default(), rows.len()),
        );
        items.par_chunks_mut(GROUP).zip(codes.par_chunks_mut(GROUP)).enumerate().for_each(
            |(chunk, (items, codes))| {
                with_simd!(level, |simd| {
                    for ((item, codes), row) in items.iter_mut().zip(codes).zip(chunk * GROUP..) {
                        let point = rotation.project(simd, &rows[row]);
                        (*item, *codes) = (
                            RowPoint { coarse: grid.coarse(&point), row: row as u32 },
                            grid.codes(&point),
                        );
                    }
                });
                advance(items.len());
            },
        );
        split_into_groups(&mut items, &advance);

        let mut layers: [_; LAYERS] = std::array::from_fn(|_| large_vec(rows.len().div_ceil(LEAF)));
        for items in items.chunks(LEAF) {
            layers.iter_mut().zip(leaf(items, &codes)).for_each(|(layer, leaf)| layer.push(leaf));
        }
        Tree {
            rotation,
            grid,
            groups: items
                .par_chunks(GROUP)
                .map(|items| boxes(items, NODE))
                .collect::<Vec<_>>()
                .into(),
            nodes: items
                .par_chunks(NODE)
                .map(|items| boxes(items, LEAF))
                .collect::<Vec<_>>()
                .into(),
            layers: layers.map(Column::from),
            rows: items.iter().map(|item| item.row).collect::<Vec<_>>().into(),
        }
    }
}

fn split_into_groups(items: &mut [RowPoint], advance: &(dyn Fn(usize) + Sync)) {
    if items.len() > GROUP {
        let (low, high) = halve(items, GROUP);
        rayon::join(|| split_into_groups(low, advance), || split_into_groups(high, advance));
    } else {
        split_into_leaves(items);
        advance(items.len());
    }
}

fn split_into_leaves(items: &mut [RowPoint]) {
    if items.len() > LEAF {
        let (low, high) = halve(items, if items.len() > NODE { NODE } else { LEAF });
        split_into_leaves(low);
        split_into_leaves(high);
    }
}

/// Splits on the axis of greatest variance, at the multiple of `whole` that is nearest the middle.
fn halve(items: &mut [RowPoint], whole: usize) -> (&mut [RowPoint], &mut [RowPoint]) {
    let (mut count, mut sums, mut squares) = (0, [0_u32; BOX_AXES], [0_u32; BOX_AXES]);
    for item in items.iter().step_by(items.len().div_ceil(1024)) {
        count += 1;
        for axis in 0..BOX_AXES {
            sums[axis] += u32::from(item.coarse[axis]);
            squares[axis] += u32::from(item.coarse[axis]).pow(2);
        }
    }
    let variance = |&axis: &usize| count * u64::from(squares[axis]) - u64::from(sums[axis]).pow(2);
    let axis = (0..BOX_AXES).max_by_key(variance).unwrap_or(0);
    let middle = items.len().div_ceil(whole) / 2 * whole;
    items.select_nth_unstable_by_key(middle, |item| item.coarse[axis]);
    items.split_at_mut(middle)
}

fn boxes(items: &[RowPoint], child: usize) -> Boxes {
    let mut boxes = Boxes::zeroed();
    for (lane, items) in items.chunks(child).enumerate() {
        let (mut least, mut greatest) = ([u8::MAX; BOX_AXES], [0; BOX_AXES]);
        for item in items {
            least = array_of(|axis| least[axis].min(item.coarse[axis]));
            greatest = array_of(|axis| greatest[axis].max(item.coarse[axis]));
        }
        for (pair, sides) in boxes.0.iter_mut().enumerate() {
            (sides[0][lane], sides[1][lane]) =
                (least.as_chunks().0[pair], greatest.as_chunks().0[pair]);
        }
    }
    boxes
}

fn leaf(items: &[RowPoint], codes: &[Codes]) -> [Leaf; LAYERS] {
    let mut gathered = [Codes::default(); LEAF];
    for (gathered, item) in gathered.iter_mut().zip(items) {
        *gathered = codes[item.row as usize];
    }
    array_of(|layer| {
        Leaf(array_of(|pair| array_of(|lane| gathered[lane][layer * LAYER_AXES / 2 + pair])))
    })
}
