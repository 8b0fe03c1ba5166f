//! Vectors as AVX2 registers.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::{L2_WIDTH, LANES, Simd};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx2(());

/// Evaluates intrinsics that touch no memory.
macro_rules! avx2 {
    ($proof:expr, $intrinsics:expr) => {{
        let _: Avx2 = $proof;
        // SAFETY: such intrinsics need only that the processor has them, and only `detect` makes an
        // `Avx2`.
        unsafe { $intrinsics }
    }};
}

impl Avx2 {
    pub(super) fn detect() -> Option<Avx2> {
        let bits = is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("popcnt");
        (bits && is_x86_feature_detected!("avx2")).then_some(Avx2(()))
    }

    /// Calls `kernel` from a function that may use AVX2, as may whatever is inlined into it.
    pub fn enter<T>(self, kernel: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,bmi1,popcnt")]
        fn enabled<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        // SAFETY: `detect` found all three features.
        unsafe { enabled(kernel) }
    }

    #[inline(always)]
    fn total(self, sums: __m256i) -> i32 {
        avx2!(self, {
            let sums =
                _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256::<1>(sums));
            let sums = _mm_add_epi32(sums, _mm_shuffle_epi32::<0b1110>(sums));
            _mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_shuffle_epi32::<1>(sums)))
        })
    }

    /// Eight sums that add up to the squared distance between two vectors.
    #[inline(always)]
    fn squared_gaps(self, a: __m256i, b: __m256i) -> __m256i {
        avx2!(self, {
            let gap = _mm256_or_si256(_mm256_subs_epu8(a, b), _mm256_subs_epu8(b, a));
            let (even, odd) =
                (_mm256_and_si256(gap, _mm256_set1_epi16(0xFF)), _mm256_srli_epi16::<8>(gap));
            _mm256_add_epi32(_mm256_madd_epi16(even, even), _mm256_madd_epi16(odd, odd))
        })
    }
}

impl Simd for Avx2 {
    type Vector = __m256i;

    #[inline(always)]
    fn splat(self, byte: u8) -> __m256i {
        avx2!(self, _mm256_set1_epi8(byte as i8))
    }

    #[inline(always)]
    fn splat_pair(self, pair: u16) -> __m256i {
        avx2!(self, _mm256_set1_epi16(pair as i16))
    }

    #[inline(always)]
    fn splat_word(self, word: u64) -> __m256i {
        avx2!(self, _mm256_set1_epi64x(word as i64))
    }

    #[inline(always)]
    fn or(self, a: __m256i, b: __m256i) -> __m256i {
        avx2!(self, _mm256_or_si256(a, b))
    }

    #[inline(always)]
    fn xor(self, a: __m256i, b: __m256i) -> __m256i {
        avx2!(self, _mm256_xor_si256(a, b))
    }

    #[inline(always)]
    fn nibbles(self, a: __m256i) -> [__m256i; 2] {
        let mask = self.splat(15);
        avx2!(self, [_mm256_and_si256(a, mask), _mm256_and_si256(_mm256_srli_epi16::<4>(a), mask)])
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 16], a: __m256i) -> __m256i {
        avx2!(self, _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(*table)), a))
    }

    #[inline(always)]
    fn min(self, a: __m256i, b: __m256i) -> __m256i {
        avx2!(self, _mm256_min_epu8(a, b))
    }

    #[inline(always)]
    fn saturating_add(self, a: __m256i, b: __m256i) -> __m256i {
        avx2!(self, _mm256_adds_epu8(a, b))
    }

    #[inline(always)]
    fn saturating_sub(self, a: __m256i, b: __m256i) -> __m256i {
        avx2!(self, _mm256_subs_epu8(a, b))
    }

    #[inline(always)]
    fn small_gap(self, a: __m256i, b: __m256i) -> __m256i {
        avx2!(self, _mm256_abs_epi8(_mm256_sub_epi8(a, b)))
    }

    #[inline(always)]
    fn dot_pairs(self, a: __m256i, b: __m256i) -> __m256i {
        avx2!(self, _mm256_maddubs_epi16(a, b))
    }

    #[inline(always)]
    fn saturating_add_pairs(self, a: __m256i, b: __m256i) -> __m256i {
        avx2!(self, _mm256_adds_epu16(a, b))
    }

    #[inline(always)]
    fn sum_gaps(self, a: __m256i, b: __m256i) -> __m256i {
        avx2!(self, _mm256_sad_epu8(a, b))
    }

    #[inline(always)]
    fn bytes_within(self, a: __m256i, limit: __m256i) -> u32 {
        avx2!(
            self,
            _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_max_epu8(a, limit), limit)) as u32
        )
    }

    #[inline(always)]
    fn pairs_within(self, [a, b]: [__m256i; 2], limit: __m256i) -> u32 {
        avx2!(self, {
            let a = _mm256_cmpeq_epi16(_mm256_max_epu16(a, limit), limit);
            let b = _mm256_cmpeq_epi16(_mm256_max_epu16(b, limit), limit);
            // Packing interleaves the halves of its inputs.
            _mm256_movemask_epi8(_mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi16(
                a, b,
            ))) as u32
        })
    }

    #[inline(always)]
    fn words_within(self, [a, b]: [__m256i; 2], limit: __m256i) -> u32 {
        avx2!(self, {
            let a = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_sub_epi64(limit, a)));
            let b = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_sub_epi64(limit, b)));
            (a | b << 4) as u32 ^ 0xFF
        })
    }

    #[inline(always)]
    fn squared_distance(self, a: &[u8; L2_WIDTH], b: &[u8; L2_WIDTH]) -> u32 {
        let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
        let [a_tail, b_tail]: [__m128i; 2] =
            [pod_read_unaligned(a_tail), pod_read_unaligned(b_tail)];
        avx2!(self, {
            let gap = _mm256_sub_epi16(_mm256_cvtepu8_epi16(a_tail), _mm256_cvtepu8_epi16(b_tail));
            let mut sums = _mm256_madd_epi16(gap, gap);
            for (a, b) in a.iter().zip(b) {
                sums = _mm256_add_epi32(sums, self.squared_gaps(self.load(a), self.load(b)));
            }
            self.total(sums) as u32
        })
    }

    #[inline(always)]
    fn dot(self, a: &[i16; L2_WIDTH], b: &[i16; L2_WIDTH]) -> i32 {
        avx2!(self, {
            let mut sums = _mm256_setzero_si256();
            for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
                sums = _mm256_add_epi32(sums, _mm256_madd_epi16(cast(*a), cast(*b)));
            }
            self.total(sums)
        })
    }

    #[inline(always)]
    fn prefetch_line(self, address: *const u8) {
        #[allow(unused_unsafe)]
        // SAFETY: a prefetch is a hint that never faults, whatever the address.
        unsafe {
            _mm_prefetch::<_MM_HINT_T1>(address.cast())
        }
    }
}
