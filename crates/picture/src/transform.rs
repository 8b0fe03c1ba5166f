//! From the sampled grid to quality and bits.

use std::{array, f64::consts::PI, sync::LazyLock};

use crate::{GRID, Grid};

/// The cosine transform's rows for frequencies 1 to 16.
static COSINES: LazyLock<[[f32; GRID]; 16]> = LazyLock::new(|| {
    let scale = f64::from((2.0 / GRID as f64).sqrt() as f32);
    let angle = |i: usize, k: usize| PI / (2 * GRID) as f64 * (i + 1) as f64 * (2 * k + 1) as f64;
    array::from_fn(|i| array::from_fn(|k| (scale * angle(i, k).cos()) as f32))
});

static TRANSPOSED_COSINES: LazyLock<[[f32; 16]; GRID]> =
    LazyLock::new(|| array::from_fn(|k| array::from_fn(|i| COSINES[i][k])));

pub(crate) fn spectrum(grid: &Grid) -> [[f32; 16]; 16] {
    product(&product(&COSINES, grid), &TRANSPOSED_COSINES)
}

/// A matrix product whose every sum adds its terms in order, a whole row of sums at a time.
fn product<const N: usize>(left: &[[f32; GRID]; 16], right: &[[f32; N]; GRID]) -> [[f32; N]; 16] {
    left.each_ref().map(|factors| {
        let mut sums = [0.0; N];
        for (factor, row) in factors.iter().zip(right) {
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
        }
        sums
    })
}

pub(crate) fn quality(grid: &Grid) -> u8 {
    let steps = |from: &[f32], to: &[f32]| -> u32 {
        from.iter().zip(to).map(|(u, v)| ((u - v) * 100.0 / 255.0).abs() as u32).sum()
    };
    let down = grid.windows(2).map(|rows| steps(&rows[0], &rows[1]));
    let across = grid.iter().map(|row| steps(row, &row[1..]));
    // Most pictures reach the top of the scale long before the last row.
    let sum =
        down.chain(across).try_fold(0, |sum, steps| Some(sum + steps).filter(|&sum| sum < 9000));
    sum.map_or(100, |sum| (sum / 90) as u8)
}

/// One bit for each frequency above the lower median, the last frequency first.
pub(crate) fn bits(spectrum: &[[f32; 16]; 16]) -> [u8; 32] {
    let mut ranked = *spectrum;
    let median = *ranked.as_flattened_mut().select_nth_unstable_by(127, f32::total_cmp).1;
    let mut bytes = [0; 32];
    for (bit, &value) in spectrum.as_flattened().iter().enumerate() {
        bytes[31 - bit / 8] |= u8::from(value > median) << (bit % 8);
    }
    bytes
}
