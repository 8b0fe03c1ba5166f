//! Projects hashes onto the directions in which the list varies most, so that a few coordinates tell
//! rows apart.
//!
//! Floating point only chooses the directions. They are rounded to an integer matrix `W`, and the
//! bound below holds for any such matrix, however poorly chosen.

use bytemuck::{Pod, Zeroable};

use crate::{
    find::l2::{Row, WIDTH},
    simd::{Simd, array_of},
};

/// How many coordinates a projected hash has.
pub(super) const AXES: usize = 64;

/// A unit vector is stored at this length.
const SCALE: f32 = 16_384.0;

/// The bits dropped from each product, which leaves coordinates in quarters.
const SHIFT: u32 = 12;

pub(super) type Point = [i16; AXES];

type Vector = [f32; WIDTH];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Rotation {
    axes: [[i16; WIDTH]; AXES],
    /// No vector's squared length grows by more than this factor.
    stretch: u64,
}

impl Rotation {
    /// Approaches the principal axes of `sample`, the widest first, by orthogonal iteration.
    #[inline(always)]
    pub fn fit(sample: &[Row]) -> Rotation {
        let covariance = covariance(sample);
        let mut random = fastrand::Rng::with_seed(1);
        let mut axes: Vec<Vector> = (0..AXES).map(|_| array_of(|_| random.f32() - 0.5)).collect();
        for _ in 0..24 {
            for at in 0..AXES {
                let mut axis = [0.0; WIDTH];
                for (column, &weight) in covariance.iter().zip(&axes[at]) {
                    add_scaled(&mut axis, column, weight);
                }
                for earlier in &axes[..at] {
                    let overlap = dot(&axis, earlier);
                    add_scaled(&mut axis, earlier, -overlap);
                }
                let length = dot(&axis, &axis).sqrt();
                axes[at] = axis.map(|value| value / length);
            }
        }
        let axes: [[i16; WIDTH]; AXES] =
            array_of(|at| axes[at].map(|value| (value * SCALE).round() as i16));

        // ‖Wv‖² <= λ‖v‖², where λ is the greatest eigenvalue of WWᵀ. By Gershgorin's theorem, λ is
        // at most the greatest sum of absolute values in a row of WWᵀ, which integers give exactly.
        let overlap = |a: &[i16], b: &[i16]| {
            a.iter().zip(b).map(|(&a, &b)| i64::from(a) * i64::from(b)).sum::<i64>()
        };
        let row_sums = axes.iter().map(|a| axes.iter().map(|b| overlap(a, b).unsigned_abs()).sum());
        Rotation { stretch: row_sums.max().unwrap_or(0), axes }
    }

    /// `floor(W * hash / 2^SHIFT)`, clamped.
    #[inline(always)]
    pub fn project<S: Simd>(&self, simd: S, hash: &Row) -> Point {
        let (hash, mut point): ([i16; WIDTH], _) = (array_of(|dim| hash[dim].into()), [0; AXES]);
        for (coordinate, axis) in point.iter_mut().zip(&self.axes) {
            *coordinate =
                (simd.dot(axis, &hash) >> SHIFT).clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        }
        point
    }

    /// A bound on the sum of squared *gaps* between the points of two hashes within `limit`, where
    /// the gap between two coordinates is the number of integers strictly between them.
    ///
    /// Flooring moves each product by less than `2^SHIFT`, both the same way, and clamping never
    /// widens a gap. So `gap * 2^SHIFT <= |W(x - q)|` on each axis, and
    /// `Σ gap² * 4^SHIFT <= ‖W(x - q)‖² <= stretch * limit`.
    #[inline(always)]
    pub fn reach(&self, limit: u32) -> u64 {
        ((u128::from(self.stretch) * u128::from(limit)) >> (2 * SHIFT))
            .min(u128::from(u64::MAX / 2)) as u64
    }
}

/// The covariance, scaled to a trace of about 1, plus a ridge that keeps it well conditioned for a
/// flat list.
#[inline(always)]
fn covariance(sample: &[Row]) -> Vec<Vector> {
    let mean: Vector = array_of(|dim| {
        sample.iter().map(|row| f32::from(row[dim])).sum::<f32>() / sample.len() as f32
    });
    let mut sums = vec![[0.0; WIDTH]; WIDTH];
    for row in sample {
        let centred: Vector = array_of(|dim| f32::from(row[dim]) - mean[dim]);
        for (sum, &weight) in sums.iter_mut().zip(&centred) {
            add_scaled(sum, &centred, weight);
        }
    }
    let trace = (0..WIDTH).map(|dim| sums[dim][dim]).sum::<f32>() + 1.0;
    for (dim, sum) in sums.iter_mut().enumerate() {
        *sum = sum.map(|value| value / trace);
        sum[dim] += 1e-4;
    }
    sums
}

#[inline(always)]
fn add_scaled(sum: &mut Vector, vector: &Vector, weight: f32) {
    for dim in 0..WIDTH {
        sum[dim] += vector[dim] * weight;
    }
}

/// Keeps eight partial sums, since the compiler may not reorder floating-point additions itself.
#[inline(always)]
fn dot(a: &Vector, b: &Vector) -> f32 {
    let mut sums = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        sums = array_of(|at| sums[at] + a[at] * b[at]);
    }
    sums.iter().sum()
}
