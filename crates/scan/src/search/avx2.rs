//! The AVX2 kernels of the searchers.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use sliceslice::x86::DynamicAvx2Searcher;

use super::grams::{GramFilter, MULTIPLIER, STRIDE, WINDOW};
use super::simd::Avx2;

/// Tests two bytes of a needle at 32 positions at once, and compares the rest where both match.
pub(super) struct ProbeSearcher(DynamicAvx2Searcher<Box<[u8]>>);

impl ProbeSearcher {
    pub fn new(_: Avx2, needle: &[u8], second_probe: usize) -> Self {
        // SAFETY: an `Avx2` exists only if the processor has it.
        Self(unsafe { DynamicAvx2Searcher::with_position(needle.into(), second_probe) })
    }

    #[inline]
    pub fn is_in(&self, text: &[u8]) -> bool {
        // SAFETY: `new` was given proof of AVX2.
        unsafe { self.0.search_in(text) }
    }
}

impl Avx2 {
    /// The vector version of [`GramFilter::scan_portably`].
    #[inline]
    pub(super) fn scan(
        self,
        filter: &GramFilter,
        padded: &[u8],
        len: usize,
        visit: impl FnMut(usize),
    ) {
        // SAFETY: an `Avx2` exists only if the processor has it.
        unsafe { scan(filter, padded, len, visit) }
    }
}

#[target_feature(enable = "avx2")]
fn scan(filter: &GramFilter, padded: &[u8], len: usize, mut visit: impl FnMut(usize)) {
    const _: () = assert!(STRIDE == 8 && WINDOW == 16);
    let words = filter.words();
    assert!(((u32::MAX >> filter.shift()) as usize) < words.len());
    #[rustfmt::skip]
    let overlap = _mm256_setr_epi8(
        0, 1, 2, 3, 1, 2, 3, 4, 2, 3, 4, 5, 3, 4, 5, 6,
        4, 5, 6, 7, 5, 6, 7, 8, 6, 7, 8, 9, 7, 8, 9, 10,
    );
    let after = _mm256_add_epi8(overlap, _mm256_set1_epi8(filter.width() as i8));
    let splat = |value: u32| _mm256_set1_epi32(value as i32);
    let (mask, multiplier, shift) =
        (splat(filter.mask()), splat(MULTIPLIER), splat(filter.shift()));
    let [first_shift, second_shift] = [5, 10].map(|less| splat(filter.shift() - less));
    let step = |start: usize| {
        let window = &padded[start..start + WINDOW];
        // SAFETY: `window` has the 16 bytes that are read.
        let bytes = _mm256_broadcastsi128_si256(unsafe { _mm_loadu_si128(window.as_ptr().cast()) });
        let grams = _mm256_and_si256(_mm256_shuffle_epi8(bytes, overlap), mask);
        let hashes = _mm256_mullo_epi32(grams, multiplier);
        let indexes = _mm256_srlv_epi32(hashes, shift);
        // SAFETY: the assertion above puts the greatest possible index inside `words`.
        let found = unsafe { _mm256_i32gather_epi32::<4>(words.as_ptr().cast(), indexes) };
        let as_sign = |bits| _mm256_sllv_epi32(found, _mm256_andnot_si256(bits, splat(31)));
        let first = _mm256_srlv_epi32(hashes, first_shift);
        let alone = _mm256_srlv_epi32(hashes, second_shift);
        let followed = _mm256_add_epi32(first, _mm256_shuffle_epi8(bytes, after));
        let signs =
            _mm256_and_si256(as_sign(first), _mm256_or_si256(as_sign(alone), as_sign(followed)));
        _mm256_movemask_ps(_mm256_castsi256_ps(signs)) as u64
    };
    // Collect the hits of 64 positions first. A branch after every eight would be mispredicted.
    for block in (0..len).step_by(64) {
        let mut hits = 0;
        for offset in (0..(len - block).min(64)).step_by(STRIDE) {
            hits |= step(block + offset) << offset;
        }
        while hits != 0 {
            visit(block + hits.trailing_zeros() as usize);
            hits &= hits - 1;
        }
    }
}
