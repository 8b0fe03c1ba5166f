//! Vectors as two NEON registers.

use std::arch::{aarch64::*, asm};

use bytemuck::cast;

use super::{L2_WIDTH, Simd};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Neon;

type Halves = [uint8x16_t; 2];

/// Evaluates intrinsics that touch no memory.
macro_rules! neon {
    ($intrinsics:expr) => {
        // SAFETY: such intrinsics need only NEON, and this module is compiled only for targets that
        // have it.
        unsafe { $intrinsics }
    };
}

/// Evaluates intrinsics on the first halves of the named vectors, then on the second.
macro_rules! halves {
    (|$($vector:ident),+| $intrinsics:expr) => {
        neon!([{ $(let $vector = $vector[0];)+ cast($intrinsics) }, { $(let $vector = $vector[1];)+ cast($intrinsics) }])
    };
}

/// One bit from each byte, all of which are 0 or 255.
#[inline(always)]
fn mask(flags: Halves) -> u32 {
    let [a, b]: Halves = halves!(|flags| vandq_u8(flags, cast([0x8040_2010_0804_0201_u64; 2])));
    neon!({
        let by_two = vpaddq_u8(a, b);
        let by_four = vpaddq_u8(by_two, by_two);
        vgetq_lane_u32::<0>(cast(vpaddq_u8(by_four, by_four)))
    })
}

impl Simd for Neon {
    type Vector = Halves;

    #[inline(always)]
    fn or(self, a: Halves, b: Halves) -> Halves {
        halves!(|a, b| vorrq_u8(a, b))
    }

    #[inline(always)]
    fn xor(self, a: Halves, b: Halves) -> Halves {
        halves!(|a, b| veorq_u8(a, b))
    }

    #[inline(always)]
    fn nibbles(self, a: Halves) -> [Halves; 2] {
        [halves!(|a| vandq_u8(a, vdupq_n_u8(15))), halves!(|a| vshrq_n_u8::<4>(a))]
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 16], a: Halves) -> Halves {
        halves!(|a| vqtbl1q_u8(cast(*table), a))
    }

    #[inline(always)]
    fn min(self, a: Halves, b: Halves) -> Halves {
        halves!(|a, b| vminq_u8(a, b))
    }

    #[inline(always)]
    fn saturating_add(self, a: Halves, b: Halves) -> Halves {
        halves!(|a, b| vqaddq_u8(a, b))
    }

    #[inline(always)]
    fn saturating_sub(self, a: Halves, b: Halves) -> Halves {
        halves!(|a, b| vqsubq_u8(a, b))
    }

    #[inline(always)]
    fn small_gap(self, a: Halves, b: Halves) -> Halves {
        halves!(|a, b| vabdq_u8(a, b))
    }

    #[inline(always)]
    fn dot_pairs(self, a: Halves, b: Halves) -> Halves {
        halves!(|a, b| vpaddq_u16(vmull_u8(vget_low_u8(a), vget_low_u8(b)), vmull_high_u8(a, b)))
    }

    #[inline(always)]
    fn saturating_add_pairs(self, a: Halves, b: Halves) -> Halves {
        halves!(|a, b| vqaddq_u16(cast(a), cast(b)))
    }

    #[inline(always)]
    fn sum_gaps(self, a: Halves, b: Halves) -> Halves {
        halves!(|a, b| vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vabdq_u8(a, b)))))
    }

    #[inline(always)]
    fn bytes_within(self, a: Halves, limit: Halves) -> u32 {
        mask(halves!(|a, limit| vcleq_u8(a, limit)))
    }

    #[inline(always)]
    fn pairs_within(self, [a, b]: [Halves; 2], limit: Halves) -> u32 {
        let a: Halves = halves!(|a, limit| vcleq_u16(cast(a), cast(limit)));
        let b: Halves = halves!(|b, limit| vcleq_u16(cast(b), cast(limit)));
        mask(neon!([vuzp1q_u8(a[0], a[1]), vuzp1q_u8(b[0], b[1])]))
    }

    #[inline(always)]
    fn words_within(self, [a, b]: [Halves; 2], limit: Halves) -> u32 {
        neon!({
            let limit = vuzp1q_u32(cast(limit[0]), cast(limit[1]));
            let a = vcleq_u32(vuzp1q_u32(cast(a[0]), cast(a[1])), limit);
            let b = vcleq_u32(vuzp1q_u32(cast(b[0]), cast(b[1])), limit);
            vaddvq_u16(vandq_u16(
                vuzp1q_u16(cast(a), cast(b)),
                cast([1_u16, 2, 4, 8, 16, 32, 64, 128]),
            ))
            .into()
        })
    }

    #[inline(always)]
    fn squared_distance(self, a: &[u8; L2_WIDTH], b: &[u8; L2_WIDTH]) -> u32 {
        neon!({
            let (mut low, mut high) = (vdupq_n_u32(0), vdupq_n_u32(0));
            for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
                let gap = vabdq_u8(cast(*a), cast(*b));
                low = vpadalq_u16(low, vmull_u8(vget_low_u8(gap), vget_low_u8(gap)));
                high = vpadalq_u16(high, vmull_high_u8(gap, gap));
            }
            vaddvq_u32(vaddq_u32(low, high))
        })
    }

    #[inline(always)]
    fn dot(self, a: &[i16; L2_WIDTH], b: &[i16; L2_WIDTH]) -> i32 {
        neon!({
            let (mut low, mut high) = (vdupq_n_s32(0), vdupq_n_s32(0));
            for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
                low = vmlal_s16(low, vget_low_s16(cast(*a)), vget_low_s16(cast(*b)));
                high = vmlal_high_s16(high, cast(*a), cast(*b));
            }
            vaddvq_s32(vaddq_s32(low, high))
        })
    }

    #[inline(always)]
    fn prefetch_line(self, address: *const u8) {
        // SAFETY: a prefetch is a hint that never faults, whatever the address.
        unsafe {
            asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
        }
    }

    #[inline(always)]
    fn count_bits(self, a: Halves) -> Halves {
        halves!(|a| vcntq_u8(a))
    }
}
