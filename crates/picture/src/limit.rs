//! How large a picture may be, and how much memory decoding it may take.

use image::ImageFormat;

use crate::{ImageError, ImageErrorKind::*};

const MAX_SIDE: u32 = 65_535;

/// Room for colour profiles, thumbnails and a decoder's own tables.
pub(crate) const METADATA_BYTES: u64 = 64 << 20;

/// The most pixels in a picture. The limits on bytes follow from it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PixelLimit(pub u64);

impl PixelLimit {
    pub fn check_size(self, (width, height): (u32, u32)) -> Result<(), ImageError> {
        let (kind, limit) = if u64::from(width) * u64::from(height) > self.0 {
            (TooManyPixels, format!("{} pixels", self.0))
        } else if width.max(height) > MAX_SIDE {
            (TooLarge, format!("{MAX_SIDE} pixels a side"))
        } else {
            return Ok(());
        };
        Err(ImageError::new(
            kind,
            format!("{width} x {height} pixels is over the limit of {limit}"),
        ))
    }

    /// The limit on a file, and on a decoder's buffers: a GIF's frame can be larger than its screen.
    pub fn max_bytes(self, format: ImageFormat) -> u64 {
        // A TIFF may have four channels of `f32`, uncompressed.
        let per_pixel = if format == ImageFormat::Tiff { 16 } else { 4 };
        self.0.saturating_mul(per_pixel).saturating_add(METADATA_BYTES)
    }
}
