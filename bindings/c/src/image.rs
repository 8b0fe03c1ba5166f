//! PDQ hashes of pictures.

use std::mem::MaybeUninit;

use tamis::hash::pdq::{self, ImageDecoder, PixelLayout};

use crate::{
    index::TAMIS_PDQ_SIZE,
    pointers::Bytes,
    status::{Failure, Status, output},
};

/// The least quality at which a hash says enough about its picture to be matched.
pub const TAMIS_PDQ_MIN_QUALITY: u8 = 50;

const _: () = assert!(TAMIS_PDQ_MIN_QUALITY == pdq::Pdq::MIN_QUALITY);

/// The PDQ hash of a picture.
#[repr(C)]
pub struct Pdq {
    hash: [u8; TAMIS_PDQ_SIZE],
    /// How much detail the picture has, from 0 to 100.
    quality: u8,
}

impl From<pdq::Pdq> for Pdq {
    fn from(pdq: pdq::Pdq) -> Self {
        Self { hash: pdq.to_bytes(), quality: pdq.quality() }
    }
}

/// Hashes a JPEG, PNG, GIF, WebP, BMP or TIFF file that is in memory. One of more than `max_pixels`
/// is refused from its header; 0 means 120 million.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_pdq_from_image(
    file: Bytes<'_>,
    max_pixels: u64,
    out: Option<&mut MaybeUninit<Pdq>>,
) -> Status {
    output(out, || {
        let limit = if max_pixels == 0 { ImageDecoder::DEFAULT_MAX_PIXELS } else { max_pixels };
        let decoder = ImageDecoder::new().max_pixels(limit);
        Ok(decoder.hash_bytes(file.get("file")?)?.into())
    })
}

/// Hashes 8-bit pixels, row by row from the top with no padding. They have 1 to 4 `channels`: grey,
/// grey and alpha, RGB or RGBA.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_pdq_from_pixels(
    pixels: Bytes<'_>,
    width: usize,
    height: usize,
    channels: usize,
    out: Option<&mut MaybeUninit<Pdq>>,
) -> Status {
    output(out, || {
        let layout = match channels {
            1 => PixelLayout::Gray,
            2 => PixelLayout::GrayAlpha,
            3 => PixelLayout::Rgb,
            4 => PixelLayout::Rgba,
            _ => {
                return Err(Failure::invalid(format!("`channels` is {channels}, expected 1 to 4")));
            }
        };
        let pdq = pdq::Pdq::from_pixels(pixels.get("pixels")?, width, height, layout);
        Ok(pdq.map_err(Failure::invalid)?.into())
    })
}
