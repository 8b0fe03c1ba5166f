//! The two roundings of a point: four-bit codes for leaves, and bytes for bounding boxes.

use bytemuck::{Pod, Zeroable};

use super::rotation::{AXES, Point};
use crate::simd::array_of;

/// The axes that the tree splits on and its boxes bound.
pub(super) const BOX_AXES: usize = 16;

pub(super) type Coarse = [u8; BOX_AXES];

/// Two codes to a byte, the even axis in the low half.
pub(super) type Codes = [u8; AXES / 2];

/// For each axis and code, a lower bound on the squared gap from a query, on the scale of a
/// [`ByteScale`].
pub(super) type Bounds = [[u8; 16]; AXES];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Grid {
    /// A coordinate's code is the number of its axis's edges that it reaches. They never fall.
    edges: [Point; 15],
    /// The width of one step of a coarse coordinate.
    unit: u16,
}

/// Scales squared gaps down to bytes, so that the greatest sum of them that a match can have, the
/// query's *reach*, comes to at most 254.
#[derive(Clone, Copy)]
pub(super) struct ByteScale(u64);

impl ByteScale {
    pub fn new(reach: u64) -> ByteScale {
        ByteScale((254 << 24) / (reach + 1))
    }

    /// This rounds down, and a sum of floors never exceeds the floor of the sum. So if some squares
    /// sum to at most `reach`, their scaled values sum to at most `scale(reach)`. Capping and
    /// saturating only lower that sum.
    #[inline(always)]
    pub fn scale(self, square: u64) -> u8 {
        ((square * self.0) >> 24).min(255) as u8
    }
}

impl Grid {
    pub fn fit(sample: &[Point]) -> Grid {
        let mut edges = [[0; AXES]; 15];
        for axis in 0..AXES {
            let mut values: Vec<i16> = sample.iter().map(|point| point[axis]).collect();
            values.sort_unstable();
            for (edge, step) in edges.iter_mut().zip(1..) {
                // Quantiles along 3t² - 2t³, which cuts a bell curve into cells of about equal
                // width.
                edge[axis] = values[values.len() * step * step * (48 - 2 * step) / 4096];
            }
        }
        let widest =
            (0..BOX_AXES).map(|axis| edges[14][axis].abs_diff(edges[0][axis])).max().unwrap_or(0);
        Grid { edges, unit: widest.div_ceil(200) }
    }

    #[inline(always)]
    pub fn codes(&self, point: &Point) -> Codes {
        let mut codes = [0_u16; AXES];
        for edge in &self.edges {
            for axis in 0..AXES {
                codes[axis] += u16::from(point[axis] >= edge[axis]);
            }
        }
        array_of(|pair| (codes[2 * pair] | codes[2 * pair + 1] << 4) as u8)
    }

    /// A coordinate with code `c` lies in `edges[c - 1]..edges[c]`, and the outermost cells are
    /// open-ended. Its gap from the query is at least that of the nearer end of its cell.
    #[inline(always)]
    pub fn bounds(&self, point: &Point, byte_scale: ByteScale) -> Bounds {
        let mut by_code = [[0; AXES]; 16];
        for (below, edge) in self.edges.iter().enumerate() {
            for axis in 0..AXES {
                let (query, edge) = (i32::from(point[axis]), i32::from(edge[axis]));
                // An edge bounds the one cell that touches it on the side away from the query.
                let gap = if query < edge { edge - query - 1 } else { query - edge } as u32;
                let bound = byte_scale.scale((gap * gap).into());
                by_code[below][axis] |= if query < edge { 0 } else { bound };
                by_code[below + 1][axis] = if query < edge { bound } else { 0 };
            }
        }
        let mut bounds = [[0; 16]; AXES];
        for (axis, bounds) in bounds.iter_mut().enumerate() {
            *bounds = array_of(|code| by_code[code][axis]);
        }
        bounds
    }

    /// Steps from the median, rounded down and clamped. If two of these have `k` integers strictly
    /// between them, the coordinates have at least `k` whole steps, since clamping never widens a
    /// gap.
    #[inline(always)]
    pub fn coarse(&self, point: &Point) -> Coarse {
        let offset = |axis: usize| i32::from(point[axis]) - i32::from(self.edges[7][axis]);
        array_of(|axis| (offset(axis).div_euclid(self.unit().into()) + 128).clamp(0, 255) as u8)
    }

    /// The greatest sum of squared coarse gaps within `reach`. At the cap, every saturated sum
    /// passes.
    #[inline(always)]
    pub fn coarse_reach(&self, reach: u64) -> u16 {
        (reach / u64::from(self.unit()).pow(2)).min(u16::MAX.into()) as u16
    }

    fn unit(&self) -> u16 {
        self.unit.max(1)
    }
}
