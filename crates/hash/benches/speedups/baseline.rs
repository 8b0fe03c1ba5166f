//! Three simple searches that the benchmark compares the index with, to show how much each
//! technique gains.
//!
//! Each gives the squared distance and position of the nearest row within `limit`.

use crate::{
    kind::L2_WIDTH,
    simd::{Level, Simd, with_simd},
};

type Row = [u8; L2_WIDTH];

const PREFIX: usize = 32;

#[inline(always)]
fn squared_distance(a: &[u8], b: &[u8]) -> u32 {
    a.iter().zip(b).map(|(&a, &b)| (i32::from(a) - i32::from(b)).pow(2)).sum::<i32>() as u32
}

#[inline(always)]
fn keep_nearest(best: &mut Option<(u32, usize)>, hit: (u32, usize), limit: u32) {
    if hit.0 <= limit && best.is_none_or(|best| hit < best) {
        *best = Some(hit);
    }
}

/// Computes every distance in full, in a plain loop.
pub fn plain(rows: &[Row], query: &Row, limit: u32) -> Option<(u32, usize)> {
    rows.iter().map(|row| squared_distance(query, row)).zip(0..).filter(|hit| hit.0 <= limit).min()
}

/// Computes every distance in full, with vector instructions.
pub fn vector(rows: &[Row], query: &Row, limit: u32) -> Option<(u32, usize)> {
    let mut best = None;
    with_simd!(Level::best(), |simd| {
        for (at, row) in rows.iter().enumerate() {
            keep_nearest(&mut best, (simd.squared_distance(query, row), at), limit);
        }
    });
    best
}

/// Compares the first 32 bytes of every row, which are stored apart, and computes the full
/// distance only where those are within the limit.
pub fn prefix(
    rows: &[Row],
    prefixes: &[[u8; PREFIX]],
    query: &Row,
    limit: u32,
) -> Option<(u32, usize)> {
    let mut best = None;
    with_simd!(Level::best(), |simd| {
        for (at, prefix) in prefixes.iter().enumerate() {
            if squared_distance(&query[..PREFIX], prefix) <= limit {
                keep_nearest(&mut best, (simd.squared_distance(query, &rows[at]), at), limit);
            }
        }
    });
    best
}
