//! Scans PDQ hashes, counting the differing bits of eight rows at a time.

use super::{Query, Row, distance, words};
use crate::simd::{LANES, Level, Simd, lanes, with_simd};

/// How many rows are tested at once.
const CHUNK: usize = 8;

/// How many chunks a whole batch of queries visits before the next, to stay in the first-level cache.
const BLOCK: usize = 64;

/// Up to this limit, half of a hash rules out nearly every unrelated row: 128 random bits differ in
/// 64 ± 6.
const HALF_SUFFICES: u32 = 44;

/// For each of a hash's four words, that word of every row in a chunk.
type Chunk = [[u64; CHUNK]; 4];

/// Offers every row of `rows[from..]` that is within a query's limit.
pub(crate) fn scan_from(level: Level, rows: &[Row], from: usize, queries: &mut [Query]) {
    if from < rows.len() && !queries.is_empty() {
        with_simd!(level, |simd| scan(simd, rows, from, queries));
    }
}

#[inline(always)]
fn scan<S: Simd>(simd: S, rows: &[Row], from: usize, queries: &mut [Query]) {
    let mut chunks = [Chunk::default(); BLOCK];
    for (block, rows) in rows[from..].chunks(BLOCK * CHUNK).enumerate() {
        for (chunk, rows) in chunks.iter_mut().zip(rows.chunks(CHUNK)) {
            for (lane, row) in rows.iter().enumerate() {
                chunk.iter_mut().zip(words(row)).for_each(|(lanes, word)| lanes[lane] = word);
            }
        }
        let (chunks, first) = (&chunks[..rows.len().div_ceil(CHUNK)], from + block * BLOCK * CHUNK);
        for query in &mut *queries {
            match query.hits.limit() {
                None => {}
                Some(limit @ ..=HALF_SUFFICES) => {
                    filter_rows::<S, 2>(simd, chunks, rows, first, query, limit)
                }
                Some(limit) => filter_rows::<S, 4>(simd, chunks, rows, first, query, limit),
            }
        }
    }
}

/// Offers the rows whose first `WORDS` words are within `limit`, as they must be if the whole is.
#[inline(always)]
fn filter_rows<S: Simd, const WORDS: usize>(
    simd: S,
    chunks: &[Chunk],
    rows: &[Row],
    first: usize,
    query: &mut Query,
    limit: u32,
) {
    let (own, limit, zero) = (words(query.hash), simd.splat_word(limit.into()), simd.splat(0));
    for (at, chunk) in chunks.iter().enumerate() {
        let chunk: &[[[u8; LANES]; 2]; 4] = bytemuck::cast_ref(chunk);
        let mut sums = [zero; 2];
        for (half, sum) in sums.iter_mut().enumerate() {
            for word in 0..WORDS {
                let differing = simd.xor(simd.load(&chunk[word][half]), simd.splat_word(own[word]));
                *sum = simd.saturating_add(*sum, simd.count_bits(differing));
            }
            *sum = simd.sum_gaps(*sum, zero);
        }
        for lane in lanes(simd.words_within(sums, limit)) {
            if let Some(row) = rows.get(at * CHUNK + lane) {
                query.hits.offer(first + at * CHUNK + lane, distance(query.hash, row));
            }
        }
    }
}
