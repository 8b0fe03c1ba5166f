//! The TIFF pixel modes that `image` leaves out: palettes, YCbCr, Lab, CMYK with alpha, and grey that
//! has alpha, few bits, or samples that are signed, 32-bit or floating-point.

use std::io::Cursor;

use image::{DynamicImage, GrayImage, ImageFormat, RgbImage};
use tiff::{
    ColorType,
    decoder::{Decoder, DecodingResult, Limits},
    tags::Tag,
};

use crate::{ImageError, limit::PixelLimit};

/// The tag that says how to interpret samples, and some of its values.
const PHOTOMETRIC: u16 = 262;
const BLACK_IS_ZERO: u16 = 1;
const RGB: u16 = 2;
const PALETTE: u16 = 3;
const CIELAB: u16 = 8;

pub(crate) fn decode_other_mode(
    bytes: &[u8],
    limit: PixelLimit,
) -> Result<DynamicImage, ImageError> {
    let unsupported = || ImageError::new("this TIFF pixel mode is not supported");
    let mut decoder = Decoder::new(Cursor::new(bytes)).map_err(damaged)?;
    let (width, height) = decoder.dimensions().map_err(damaged)?;
    limit.check_size((width, height))?;

    let mut bytes = bytes.to_vec();
    let directory = decoder.ifd_pointer().ok_or_else(unsupported)?.0;
    let is_lab = relabel(&mut bytes, directory, CIELAB, RGB).is_some();
    let palette = match relabel(&mut bytes, directory, PALETTE, BLACK_IS_ZERO) {
        Some(()) => decoder.get_tag_u16_vec(Tag::ColorMap).map_err(damaged)?,
        None => Vec::new(),
    };
    let mut limits = Limits::default();
    limits.decoding_buffer_size =
        usize::try_from(limit.max_bytes(ImageFormat::Tiff)).unwrap_or(usize::MAX);
    let mut decoder = Decoder::new(Cursor::new(bytes)).map_err(damaged)?.with_limits(limits);
    let mode = decoder.colortype().map_err(damaged)?;
    let planar = decoder.get_tag_u32(Tag::PlanarConfiguration).is_ok_and(|layout| layout == 2);
    let samples = match decoder.read_image().map_err(damaged)? {
        DecodingResult::U8(samples) => samples,
        DecodingResult::U16(samples) if palette.is_empty() => {
            samples.into_iter().map(narrow).collect()
        }
        DecodingResult::I16(samples) => scale_to_bytes(&samples),
        DecodingResult::I32(samples) => scale_to_bytes(&samples),
        DecodingResult::U32(samples) => scale_to_bytes(&samples),
        DecodingResult::F32(samples) => scale_to_bytes(&samples),
        DecodingResult::F64(samples) => scale_to_bytes(&samples),
        _ => return Err(unsupported()),
    };

    let rgb =
        |pixels| Ok(RgbImage::from_vec(width, height, pixels).ok_or_else(unsupported)?.into());
    let (values, depth) = match mode {
        ColorType::Gray(depth @ (1 | 2 | 4 | 8)) => {
            (unpack(&samples, width as usize, depth), depth)
        }
        ColorType::Gray(16 | 32 | 64) => (samples, 8),
        _ if planar => return Err(unsupported()),
        ColorType::Multiband { bit_depth: 8 | 16, num_samples: 2 } => {
            (samples.into_iter().step_by(2).collect(), 8)
        }
        ColorType::YCbCr(8) => {
            return rgb(samples.as_chunks().0.iter().flat_map(from_ycbcr).collect());
        }
        ColorType::RGB(8) if is_lab => {
            return rgb(samples.as_chunks().0.iter().flat_map(from_lab).collect());
        }
        ColorType::CMYKA(8 | 16) => {
            return rgb(samples.as_chunks().0.iter().flat_map(from_cmyka).collect());
        }
        _ => return Err(unsupported()),
    };
    let levels = 1 << depth;
    if palette.is_empty() {
        let pixels = values.into_iter().map(|value| value * (255 / (levels - 1)) as u8).collect();
        Ok(GrayImage::from_vec(width, height, pixels).ok_or_else(unsupported)?.into())
    } else if palette.len() == 3 * levels {
        let colour =
            |value| [0, 1, 2].map(|i| (palette[i * levels + usize::from(value)] >> 8) as u8);
        rgb(values.into_iter().flat_map(colour).collect())
    } else {
        Err(unsupported())
    }
}

fn damaged(error: tiff::TiffError) -> ImageError {
    ImageError::new(format!("cannot decode the picture: {error}"))
}

/// The `tiff` crate refuses palette and Lab pictures, but reads the same bytes as grey and RGB ones.
/// This makes such a change in the file's first directory, if that has the interpretation `from`.
fn relabel(bytes: &mut [u8], directory: u64, from: u16, to: u16) -> Option<()> {
    let short = if bytes.starts_with(b"II") { u16::to_le_bytes } else { u16::to_be_bytes };
    let big = bytes.get(2..4)? == short(43);
    let (count_size, entry_size, value_at) = if big { (8, 20, 12) } else { (2, 12, 8) };
    let entries = bytes.get_mut(usize::try_from(directory).ok()? + count_size..)?;
    let entry =
        entries.chunks_exact_mut(entry_size).find(|entry| entry[..2] == short(PHOTOMETRIC))?;
    let value = &mut entry[value_at..value_at + 2];
    (*value == short(from)).then(|| value.copy_from_slice(&short(to)))
}

/// One byte for each sample of rows that are packed from the high bit and end on a byte.
fn unpack(packed: &[u8], width: usize, depth: u8) -> Vec<u8> {
    let depth = usize::from(depth);
    let sample = move |row: &[u8], x: usize| row[x * depth / 8] << (x * depth % 8) >> (8 - depth);
    let rows = packed.chunks_exact((width * depth).div_ceil(8).max(1));
    rows.flat_map(|row| (0..width).map(move |x| sample(row, x))).collect()
}

fn narrow(sample: u16) -> u8 {
    ((u32::from(sample) + 128) / 257) as u8
}

/// Signed, 32-bit and floating-point samples have no agreed white, so white is taken to be the
/// first of 1, 255 and 65,535 that no sample exceeds by half, or else the greatest sample.
fn scale_to_bytes<T: Copy + Into<f64>>(samples: &[T]) -> Vec<u8> {
    let values = || samples.iter().map(|&sample| sample.into());
    let greatest = values().filter(|value| value.is_finite()).fold(0.0, f64::max);
    let white =
        [1.0, 255.0, 65_535.0].into_iter().find(|white| greatest < white * 1.5).unwrap_or(greatest);
    values().map(|value| (value * 255.0 / white).round() as u8).collect()
}

fn from_ycbcr(&[y, cb, cr]: &[u8; 3]) -> [u8; 3] {
    let (y, cb, cr) = (f32::from(y), f32::from(cb) - 128.0, f32::from(cr) - 128.0);
    [y + 1.402 * cr, y - 0.344_136 * cb - 0.714_136 * cr, y + 1.772 * cb].map(|v| v.round() as u8)
}

fn from_cmyka(&[c, m, y, k, _]: &[u8; 5]) -> [u8; 3] {
    [c, m, y].map(|ink| (u16::from(255 - ink) * u16::from(255 - k) / 255) as u8)
}

/// To sRGB, from Lab with a D50 white.
fn from_lab(&[lightness, a, b]: &[u8; 3]) -> [u8; 3] {
    const FROM_XYZ: [[f32; 3]; 3] =
        [[3.1339, -1.6169, -0.4906], [-0.9788, 1.9161, 0.0335], [0.0719, -0.229, 1.4052]];
    let middle = (f32::from(lightness) / 2.55 + 16.0) / 116.0;
    let expand = |t: f32| if t > 6.0 / 29.0 { t.powi(3) } else { (116.0 * t - 16.0) / 903.3 };
    let x = 0.9642 * expand(middle + f32::from(a as i8) / 500.0);
    let (y, z) = (expand(middle), 0.8251 * expand(middle - f32::from(b as i8) / 200.0));
    FROM_XYZ.map(|[i, j, k]| {
        let linear = i * x + j * y + k * z;
        let encoded = if linear > 0.003_130_8 {
            1.055 * linear.powf(1.0 / 2.4) - 0.055
        } else {
            12.92 * linear
        };
        (encoded * 255.0).round() as u8
    })
}
