//! How large a picture may be, and how much memory decoding it may take.

use image::ImageFormat;

use crate::ImageError;

const MAX_SIDE: u32 = 65_535;

/// Room for colour profiles, thumbnails and a decoder's own tables.
pub(crate) const METADATA_BYTES: u64 = 64 << 20;

/// The most pixels in a picture. The limits on bytes follow from it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PixelLimit(pub u64);

impl PixelLimit {
    pub fn check_size(self, (width, height): (u32, u32)) -> Result<(), ImageError> {
        let has_too_many_pixels = u64::from(width) * u64::from(height) > self.0;
        let limit = match width.max(height) {
            _ if has_too_many_pixels => format!("{} pixels", self.0),
            ..=MAX_SIDE => return Ok(()),
            _ => format!("{MAX_SIDE} pixels a side"),
        };
        let message = format!("{width} x {height} pixels is over the limit of {limit}");
        Err(ImageError { message, has_too_many_pixels })
    }

    /// The limit on a file, and on a decoder's buffers: a GIF's frame can be larger than its screen.
    pub fn max_bytes(self, format: ImageFormat) -> u64 {
        // A TIFF may have four channels of `f32`, uncompressed.
        let per_pixel = if format == ImageFormat::Tiff { 16 } else { 4 };
        self.0.saturating_mul(per_pixel).saturating_add(METADATA_BYTES)
    }
}
