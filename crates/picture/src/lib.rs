//! Internal to tamis: decoding pictures, and their PDQ hashes.
//!
//! The hash is defined in `f32`, rounded after every operation, so nothing here reorders a sum or
//! fuses a multiplication with an addition. Speed comes from working on many lines at once.

#![forbid(unsafe_code)]

mod blur;
#[cfg(feature = "decode")]
mod decode;
mod error;
#[cfg(feature = "decode")]
mod folder;
#[cfg(feature = "decode")]
mod limit;
#[cfg(test)]
mod tests;
#[cfg(feature = "decode")]
mod tiff;
mod transform;

use std::array;

pub use self::error::ImageError;
#[cfg(feature = "decode")]
pub use self::{
    decode::{ImageDecoder, is_picture},
    folder::ImageFiles,
};

/// The blurred picture, sampled on a square of this many points a side.
const GRID: usize = 64;

type Grid = [[f32; GRID]; GRID];

/// The PDQ hash of a picture, with its quality. `Debug` shows only the quality.
#[derive(Clone, derive_more::Debug)]
#[debug("Pdq {{ quality: {quality}, .. }}")]
pub struct Pdq {
    /// The lowest frequencies, of which each gives one bit.
    spectrum: [[f32; 16]; 16],
    quality: u8,
}

impl Pdq {
    /// The least quality at which a hash says enough about its picture to be matched.
    pub const MIN_QUALITY: u8 = 50;

    /// Hashes 8-bit pixels, given row by row from the top with no padding.
    ///
    /// The picture is not resized first. One under five pixels wide or high gives a hash of zeros
    /// and a quality of 0.
    pub fn from_pixels(
        pixels: &[u8],
        width: usize,
        height: usize,
        layout: PixelLayout,
    ) -> Result<Self, ImageError> {
        let needed = width.checked_mul(height).and_then(|area| area.checked_mul(layout as usize));
        if needed != Some(pixels.len()) {
            let (found, channels) = (pixels.len(), layout as usize);
            let message =
                format!("{found} bytes of pixels, expected {width} x {height} x {channels}");
            return Err(ImageError::new(message));
        }
        if width < 5 || height < 5 {
            return Ok(Self { spectrum: [[0.0; 16]; 16], quality: 0 });
        }
        let grid = match layout {
            PixelLayout::Gray => blur::sample::<1>(pixels.as_chunks().0, width),
            PixelLayout::GrayAlpha => blur::sample::<2>(pixels.as_chunks().0, width),
            PixelLayout::Rgb => blur::sample::<3>(pixels.as_chunks().0, width),
            PixelLayout::Rgba => blur::sample::<4>(pixels.as_chunks().0, width),
        };
        Ok(Self { spectrum: transform::spectrum(&grid), quality: transform::quality(&grid) })
    }

    /// The 32 bytes that an index of PDQ hashes takes.
    pub fn to_bytes(&self) -> [u8; 32] {
        transform::bits(&self.spectrum)
    }

    /// The 64 lower-case hex digits that PDQ tools exchange.
    pub fn to_hex(&self) -> String {
        const_hex::encode(self.to_bytes())
    }

    /// How much detail the picture has, from 0 to 100. Pictures under 50 resemble each other.
    pub fn quality(&self) -> u8 {
        self.quality
    }

    /// The hash of the picture turned or mirrored, derived without going back to its pixels.
    pub fn oriented(&self, orientation: Orientation) -> Self {
        use Orientation::*;
        let transposed =
            matches!(orientation, Rotate90 | Rotate270 | FlipDiagonal | FlipAntidiagonal);
        let cell = |row: usize, column: usize| {
            let (i, j) = if transposed { (column, row) } else { (row, column) };
            let negated = match orientation {
                Original | FlipDiagonal => false,
                Rotate90 | FlipLeftRight => j % 2 == 0,
                Rotate270 | FlipTopBottom => i % 2 == 0,
                Rotate180 | FlipAntidiagonal => (i + j) % 2 == 1,
            };
            if negated { -self.spectrum[i][j] } else { self.spectrum[i][j] }
        };
        Self { spectrum: array::from_fn(|i| array::from_fn(|j| cell(i, j))), quality: self.quality }
    }
}

/// The bytes of one pixel, numbered by how many they are. Alpha is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PixelLayout {
    /// Brightness.
    Gray = 1,
    /// Brightness, alpha.
    GrayAlpha = 2,
    /// Red, green, blue.
    Rgb = 3,
    /// Red, green, blue, alpha.
    Rgba = 4,
}

/// One of the eight ways to turn or mirror a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Orientation {
    /// Unchanged.
    Original,
    /// A quarter turn anticlockwise.
    Rotate90,
    /// A half turn.
    Rotate180,
    /// A quarter turn clockwise.
    Rotate270,
    /// Top and bottom swapped.
    FlipTopBottom,
    /// Left and right swapped.
    FlipLeftRight,
    /// Mirrored on the diagonal from the top left.
    FlipDiagonal,
    /// Mirrored on the diagonal from the top right.
    FlipAntidiagonal,
}

impl Orientation {
    /// All eight, in the order that PDQ tools print them.
    pub const ALL: [Self; 8] = [
        Self::Original,
        Self::Rotate90,
        Self::Rotate180,
        Self::Rotate270,
        Self::FlipTopBottom,
        Self::FlipLeftRight,
        Self::FlipDiagonal,
        Self::FlipAntidiagonal,
    ];

    /// The name that PDQ tools use, such as `rot90`.
    pub fn name(self) -> &'static str {
        ["orig", "rot90", "rot180", "rot270", "flipx", "flipy", "flipp", "flipm"][self as usize]
    }
}
