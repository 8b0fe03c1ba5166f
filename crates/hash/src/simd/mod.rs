//! One small interface over 32-byte vectors, with a version for each instruction set.
//!
//! Kernels are safe code, generic over [`Simd`], and entered through [`with_simd!`]. They and all
//! that they call on a hot path must be `#[inline(always)]` functions, not closures: only inlined
//! code gets the wider instructions.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2;
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
#[allow(unsafe_code)]
mod neon;
mod portable;
#[cfg(test)]
mod tests;

use std::{env, sync::LazyLock};

use bytemuck::{Pod, Zeroable, cast};

use crate::kind::L2_WIDTH;

/// The bytes in a vector.
pub(crate) const LANES: usize = 32;

/// Operations on vectors. A value of an implementing type is proof that the processor has its
/// instructions.
///
/// A vector is read as 32 bytes, 16 little-endian *pairs* or 4 *words*, all unsigned. In a mask,
/// bit `i` is lane `i`.
pub(crate) trait Simd: Copy {
    type Vector: Pod;

    #[inline(always)]
    fn load(self, bytes: &[u8; LANES]) -> Self::Vector {
        cast(*bytes)
    }

    #[inline(always)]
    fn splat(self, byte: u8) -> Self::Vector {
        cast([byte; LANES])
    }

    #[inline(always)]
    fn splat_pair(self, pair: u16) -> Self::Vector {
        cast([pair; LANES / 2])
    }

    #[inline(always)]
    fn splat_word(self, word: u64) -> Self::Vector {
        cast([word; LANES / 8])
    }

    fn or(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The low and the high four bits of each byte, both as numbers below 16.
    fn nibbles(self, a: Self::Vector) -> [Self::Vector; 2];
    /// `table[i]` for each byte `i`, which must be below 16.
    fn look_up(self, table: &[u8; 16], a: Self::Vector) -> Self::Vector;

    fn min(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn saturating_add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn saturating_sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `|a - b|` for bytes below 128.
    fn small_gap(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// For each pair, the dot product of its two bytes in `a` and in `b`. All must be below 128.
    fn dot_pairs(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn saturating_add_pairs(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// For each word, the sum of `|a - b|` over its eight bytes.
    fn sum_gaps(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// The mask of the bytes of `a` that do not exceed those of `limit`.
    fn bytes_within(self, a: Self::Vector, limit: Self::Vector) -> u32;
    /// The same for the 32 pairs of two vectors.
    fn pairs_within(self, a: [Self::Vector; 2], limit: Self::Vector) -> u32;
    /// The same for the 8 words of two vectors, all below 2³¹.
    fn words_within(self, a: [Self::Vector; 2], limit: Self::Vector) -> u32;

    fn squared_distance(self, a: &[u8; L2_WIDTH], b: &[u8; L2_WIDTH]) -> u32;

    /// The dot product, where `b` holds bytes. It cannot overflow: 144 × 2¹⁵ × 255 is below 2³¹.
    fn dot(self, a: &[i16; L2_WIDTH], b: &[i16; L2_WIDTH]) -> i32;

    /// Starts to fetch the line that holds `address`, which need not be valid, into the
    /// second-level cache. That can have more fetches under way than the first.
    fn prefetch_line(self, address: *const u8);

    /// The number of set bits in each byte.
    #[inline(always)]
    fn count_bits(self, a: Self::Vector) -> Self::Vector {
        const BITS: [u8; 16] = [0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4];
        let [low, high] = self.nibbles(a);
        self.saturating_add(self.look_up(&BITS, low), self.look_up(&BITS, high))
    }

    /// Starts to fetch `items[at]`, if there is such an item.
    #[inline(always)]
    fn prefetch<T>(self, items: &[T], at: usize) {
        let start = items.as_ptr().wrapping_add(at).cast::<u8>();
        for line in 0..size_of::<T>().div_ceil(64) {
            self.prefetch_line(start.wrapping_add(line * 64));
        }
    }
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Level {
    Portable(portable::Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    Neon(neon::Neon),
}

impl Level {
    pub const PORTABLE: Level = Level::Portable(portable::Portable);

    /// The best that `TAMIS_SIMD` allows.
    pub fn best() -> Level {
        static BEST: LazyLock<Level> = LazyLock::new(|| {
            let portable =
                env::var_os("TAMIS_SIMD").is_some_and(|cap| cap.eq_ignore_ascii_case("portable"));
            Level::native().filter(|_| !portable).unwrap_or(Level::PORTABLE)
        });
        *BEST
    }

    #[cfg(test)]
    pub fn all() -> impl Iterator<Item = Level> {
        [Level::PORTABLE].into_iter().chain(Level::native())
    }

    #[allow(unreachable_code)]
    fn native() -> Option<Level> {
        #[cfg(target_arch = "x86_64")]
        return avx2::Avx2::detect().map(Level::Avx2);
        #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
        return Some(Level::Neon(neon::Neon));
        None
    }
}

/// Compiles an expression once for each instruction set, and evaluates the one for a [`Level`].
macro_rules! with_simd {
    ($level:expr, |$simd:ident| $body:expr) => {
        match $level {
            $crate::simd::Level::Portable($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx2($simd) => $simd.enter(
                #[inline(always)]
                || $body,
            ),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            $crate::simd::Level::Neon($simd) => $body,
        }
    };
}
pub(crate) use with_simd;

/// The lanes that are set in a mask, in ascending order.
#[inline(always)]
pub(crate) fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The mask of the first `count` lanes.
#[inline(always)]
pub(crate) fn first_lanes(count: usize) -> u32 {
    ((1u64 << count.min(LANES)) - 1) as u32
}

/// `std::array::from_fn` as a plain loop, which is reliably inlined into a kernel and vectorised
/// there.
#[inline(always)]
pub(crate) fn array_of<T: Zeroable, const N: usize>(mut item: impl FnMut(usize) -> T) -> [T; N] {
    let mut items: [T; N] = Zeroable::zeroed();
    for (at, slot) in items.iter_mut().enumerate() {
        *slot = item(at);
    }
    items
}
