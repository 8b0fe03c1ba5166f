//! From pixels to the sampled grid: luma, then box filters along rows, columns, rows and columns.
//!
//! A box filter is one running sum, which cannot be split without changing its rounding. Separate
//! lines are independent, though, so rows are filtered [`LANES`] at a time and columns all at once,
//! in loops that compile to vector code. Rows stream through the first three passes, so the picture
//! is never held as floats, and the last pass runs only on the columns that are sampled.

use std::{array, ops::Range};

use crate::{GRID, Grid};

const LANES: usize = 8;

/// [`LANES`] rows, stored column by column.
type Strip = [[f32; LANES]];

pub(crate) fn sample<const CHANNELS: usize>(pixels: &[[u8; CHANNELS]], width: usize) -> Grid {
    let height = pixels.len() / width;
    if (width, height) == (GRID, GRID) {
        return array::from_fn(|y| array::from_fn(|x| luma(pixels[y * GRID + x])));
    }
    let (across, down) = (Window::new(width), Window::new(height));
    let mut rows = BlurredRows::new(pixels, across, down);
    let mut sums = vec![0.0; width];
    let mut means = vec![0.0; LANES * width];
    let mut strip = vec![[0.0; LANES]; width];
    let mut sampled_columns = Vec::with_capacity(height.next_multiple_of(LANES));

    for y in 0..down.ahead {
        sums.iter_mut().zip(rows.get(y)).for_each(|(sum, value)| *sum += value);
    }
    for top in (0..height).step_by(LANES) {
        for (y, means) in (top..height).zip(means.chunks_exact_mut(width)) {
            if let Some(entering) = down.entering(y) {
                sums.iter_mut().zip(rows.get(entering)).for_each(|(sum, value)| *sum += value);
            }
            if let Some(leaving) = down.leaving(y) {
                sums.iter_mut().zip(rows.get(leaving)).for_each(|(sum, value)| *sum -= value);
            }
            let count = down.count(y);
            means.iter_mut().zip(&sums).for_each(|(mean, sum)| *mean = sum / count);
        }
        interleave(array::from_fn(|lane| &means[lane * width..]), &mut strip, |mean| mean);
        let samples = across.sampled_means(&strip);
        sampled_columns.extend((0..LANES).map(|lane| samples.map(|column| column[lane])));
    }
    down.sampled_means(&sampled_columns[..height])
}

fn luma<const CHANNELS: usize>(pixel: [u8; CHANNELS]) -> f32 {
    static WEIGHTED: [[f32; 256]; 3] = [multiples(0.299), multiples(0.587), multiples(0.114)];
    let weighted = |channel: usize| WEIGHTED[channel][usize::from(pixel[channel])];
    if CHANNELS < 3 { f32::from(pixel[0]) } else { weighted(0) + weighted(1) + weighted(2) }
}

const fn multiples(weight: f32) -> [f32; 256] {
    let mut table = [0.0; 256];
    let mut value = 0;
    while value < 256 {
        table[value] = weight * value as f32;
        value += 1;
    }
    table
}

fn interleave<T: Copy>(rows: [&[T]; LANES], strip: &mut Strip, convert: impl Fn(T) -> f32) {
    let rows = rows.map(|row| &row[..strip.len()]);
    for (x, column) in strip.iter_mut().enumerate() {
        for (value, row) in column.iter_mut().zip(rows) {
            *value = convert(row[x]);
        }
    }
}

/// The box filter for lines of one length.
#[derive(Clone, Copy)]
struct Window {
    length: usize,
    ahead: usize,
    behind: usize,
}

impl Window {
    fn new(length: usize) -> Self {
        let size = length.div_ceil(2 * GRID);
        Self { length, ahead: size / 2, behind: size - 1 - size / 2 }
    }

    fn entering(self, at: usize) -> Option<usize> {
        Some(at + self.ahead).filter(|&entering| entering < self.length)
    }

    fn leaving(self, at: usize) -> Option<usize> {
        at.checked_sub(self.behind + 1)
    }

    fn count(self, at: usize) -> f32 {
        ((at + self.ahead + 1).min(self.length) - at.saturating_sub(self.behind)) as f32
    }

    /// The sums of `N` lines just before the window reaches their first place.
    fn start<const N: usize>(self, lines: &[[f32; N]]) -> [f32; N] {
        let add = |sums: [f32; N], values: &[f32; N]| array::from_fn(|i| sums[i] + values[i]);
        lines[..self.ahead].iter().fold([0.0; N], add)
    }

    /// Moves the window over `places`, showing `visit` the sums at each.
    fn slide<const N: usize>(
        self,
        lines: &[[f32; N]],
        mut sums: [f32; N],
        places: Range<usize>,
        mut visit: impl FnMut(usize, [f32; N]),
    ) -> [f32; N] {
        for at in places {
            if let Some(entering) = self.entering(at) {
                sums = array::from_fn(|i| sums[i] + lines[entering][i]);
            }
            if let Some(leaving) = self.leaving(at) {
                sums = array::from_fn(|i| sums[i] - lines[leaving][i]);
            }
            visit(at, sums);
        }
        sums
    }

    /// Filters `N` lines, dividing only at the places that the grid samples.
    fn sampled_means<const N: usize>(self, lines: &[[f32; N]]) -> [[f32; N]; GRID] {
        let (mut sums, mut next) = (self.start(lines), 0);
        array::from_fn(|point| {
            let at = (2 * point + 1) * self.length / (2 * GRID);
            sums = self.slide(lines, sums, next..at + 1, |_, _| ());
            next = at + 1;
            let count = self.count(at);
            sums.map(|sum| sum / count)
        })
    }
}

/// The first pass, computed on demand and kept while the column window can still reach it.
struct BlurredRows<'a, const CHANNELS: usize> {
    pixels: &'a [[u8; CHANNELS]],
    across: Window,
    strip: Vec<[f32; LANES]>,
    ring: Vec<Vec<f32>>,
    done: usize,
}

impl<'a, const CHANNELS: usize> BlurredRows<'a, CHANNELS> {
    fn new(pixels: &'a [[u8; CHANNELS]], across: Window, down: Window) -> Self {
        let kept = (down.ahead + down.behind + 1 + LANES).next_multiple_of(LANES);
        let strip = vec![[0.0; LANES]; across.length];
        Self { pixels, across, strip, ring: vec![vec![0.0; across.length]; kept], done: 0 }
    }

    fn get(&mut self, y: usize) -> &[f32] {
        while self.done <= y {
            self.blur_next_strip();
        }
        &self.ring[y % self.ring.len()]
    }

    fn blur_next_strip(&mut self) {
        let (across, width) = (self.across, self.across.length);
        // Lanes past the bottom repeat the last row; nothing reads what they give.
        let start = |lane: usize| ((self.done + lane) * width).min(self.pixels.len() - width);
        interleave(array::from_fn(|lane| &self.pixels[start(lane)..]), &mut self.strip, luma);

        let slot = self.done % self.ring.len() / LANES;
        let mut rows =
            self.ring.as_chunks_mut::<LANES>().0[slot].each_mut().map(|row| &mut row[..width]);
        across.slide(&self.strip, across.start(&self.strip), 0..width, |x, sums| {
            let count = across.count(x);
            for (row, mean) in rows.iter_mut().zip(sums.map(|sum| sum / count)) {
                row[x] = mean;
            }
        });
        self.done += LANES;
    }
}
