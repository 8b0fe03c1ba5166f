//! Vectors as arrays: the definition of each operation, in loops that compilers can vectorise.

use bytemuck::cast;

use super::{L2_WIDTH, LANES, Simd, array_of};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Portable;

type Bytes = [u8; LANES];

#[inline(always)]
fn each<T: Copy, const N: usize>(
    mut a: [T; N],
    b: [T; N],
    operation: impl Fn(T, T) -> T,
) -> [T; N] {
    for lane in 0..N {
        a[lane] = operation(a[lane], b[lane]);
    }
    a
}

#[inline(always)]
fn within<T: Copy + Ord, const N: usize>(a: [T; N], limit: [T; N]) -> u32 {
    (0..N).fold(0, |mask, lane| mask | u32::from(a[lane] <= limit[lane]) << lane)
}

impl Simd for Portable {
    type Vector = Bytes;

    #[inline(always)]
    fn or(self, a: Bytes, b: Bytes) -> Bytes {
        each(a, b, |a, b| a | b)
    }

    #[inline(always)]
    fn xor(self, a: Bytes, b: Bytes) -> Bytes {
        each(a, b, |a, b| a ^ b)
    }

    #[inline(always)]
    fn nibbles(self, a: Bytes) -> [Bytes; 2] {
        [array_of(|lane| a[lane] & 15), array_of(|lane| a[lane] >> 4)]
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 16], a: Bytes) -> Bytes {
        array_of(|lane| table[usize::from(a[lane] & 15)])
    }

    #[inline(always)]
    fn min(self, a: Bytes, b: Bytes) -> Bytes {
        each(a, b, u8::min)
    }

    #[inline(always)]
    fn saturating_add(self, a: Bytes, b: Bytes) -> Bytes {
        each(a, b, u8::saturating_add)
    }

    #[inline(always)]
    fn saturating_sub(self, a: Bytes, b: Bytes) -> Bytes {
        each(a, b, u8::saturating_sub)
    }

    #[inline(always)]
    fn small_gap(self, a: Bytes, b: Bytes) -> Bytes {
        each(a, b, u8::abs_diff)
    }

    #[inline(always)]
    fn dot_pairs(self, a: Bytes, b: Bytes) -> Bytes {
        cast(each::<u16, 16>(cast(a), cast(b), |a, b| {
            (a & 127) * (b & 127) + (a >> 8 & 127) * (b >> 8 & 127)
        }))
    }

    #[inline(always)]
    fn saturating_add_pairs(self, a: Bytes, b: Bytes) -> Bytes {
        cast(each::<u16, 16>(cast(a), cast(b), u16::saturating_add))
    }

    #[inline(always)]
    fn sum_gaps(self, a: Bytes, b: Bytes) -> Bytes {
        let gaps: [[u8; 8]; 4] = cast(each(a, b, u8::abs_diff));
        cast::<[u64; 4], _>(array_of(|word| gaps[word].into_iter().map(u64::from).sum()))
    }

    #[inline(always)]
    fn bytes_within(self, a: Bytes, limit: Bytes) -> u32 {
        within(a, limit)
    }

    #[inline(always)]
    fn pairs_within(self, [a, b]: [Bytes; 2], limit: Bytes) -> u32 {
        within::<u16, 16>(cast(a), cast(limit)) | within::<u16, 16>(cast(b), cast(limit)) << 16
    }

    #[inline(always)]
    fn words_within(self, [a, b]: [Bytes; 2], limit: Bytes) -> u32 {
        within::<u64, 4>(cast(a), cast(limit)) | within::<u64, 4>(cast(b), cast(limit)) << 4
    }

    #[inline(always)]
    fn squared_distance(self, a: &[u8; L2_WIDTH], b: &[u8; L2_WIDTH]) -> u32 {
        a.iter().zip(b).map(|(&a, &b)| i32::from(i16::from(a) - i16::from(b)).pow(2)).sum::<i32>()
            as u32
    }

    #[inline(always)]
    fn dot(self, a: &[i16; L2_WIDTH], b: &[i16; L2_WIDTH]) -> i32 {
        a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
    }

    #[inline(always)]
    fn prefetch_line(self, _: *const u8) {}

    #[inline(always)]
    fn count_bits(self, a: Bytes) -> Bytes {
        array_of(|lane| a[lane].count_ones() as u8)
    }
}
