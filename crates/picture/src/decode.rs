//! Picture files to pixels.

use std::{
    fs::File,
    io::{Cursor, Read},
    panic,
    path::{Path, PathBuf},
};

use image::{DynamicImage, ImageDecoder as _, ImageFormat, ImageReader, Limits};
use rayon::prelude::*;

use crate::{
    ImageError, Pdq, PixelLayout,
    limit::{METADATA_BYTES, PixelLimit},
    tiff,
};

/// Hashes JPEG, PNG, WebP, GIF, BMP and TIFF files, which it tells apart by content.
///
/// It hashes the first frame or page, converted to 8-bit grey or RGB. Alpha, colour profiles and
/// EXIF orientation are ignored.
#[derive(Clone, Debug)]
pub struct ImageDecoder {
    limit: PixelLimit,
}

impl Default for ImageDecoder {
    fn default() -> Self {
        Self { limit: PixelLimit(Self::DEFAULT_MAX_PIXELS) }
    }
}

impl ImageDecoder {
    /// The largest picture decoded unless [`max_pixels`](Self::max_pixels) says otherwise.
    pub const DEFAULT_MAX_PIXELS: u64 = 120_000_000;

    /// A decoder with the default limit.
    pub fn new() -> Self {
        Self::default()
    }

    /// Refuses, from its header, a picture of more pixels than this. No side may pass 65,535.
    #[must_use]
    pub fn max_pixels(mut self, pixels: u64) -> Self {
        self.limit = PixelLimit(pixels);
        self
    }

    /// Hashes the picture in a file.
    pub fn hash_file(&self, path: impl AsRef<Path>) -> Result<Pdq, ImageError> {
        self.hash_reader(File::open(path).map_err(unreadable)?)
    }

    /// Hashes files on all the threads of the current rayon pool, and gives them in order.
    pub fn hash_files(
        &self,
        paths: impl IntoIterator<Item = PathBuf>,
    ) -> impl Iterator<Item = (PathBuf, Result<Pdq, ImageError>)> {
        let mut paths = paths.into_iter();
        let batches = std::iter::from_fn(move || {
            let batch: Vec<_> = paths.by_ref().take(32 * rayon::current_num_threads()).collect();
            let hashed: Vec<_> =
                batch.par_iter().with_max_len(1).map(|path| self.hash_file(path)).collect();
            (!batch.is_empty()).then(|| batch.into_iter().zip(hashed))
        });
        batches.flatten()
    }

    /// Hashes the picture that a stream holds.
    pub fn hash_reader(&self, mut reader: impl Read) -> Result<Pdq, ImageError> {
        let mut bytes = Vec::new();
        reader.by_ref().take(32).read_to_end(&mut bytes).map_err(unreadable)?;
        let limit = self.limit.max_bytes(format_of(&bytes)?);
        reader
            .take(limit.saturating_add(1) - bytes.len() as u64)
            .read_to_end(&mut bytes)
            .map_err(unreadable)?;
        if bytes.len() as u64 > limit {
            return Err(ImageError::new(format!("the file is over the limit of {limit} bytes")));
        }
        self.hash_bytes(&bytes)
    }

    /// Hashes a picture file that is in memory.
    pub fn hash_bytes(&self, bytes: &[u8]) -> Result<Pdq, ImageError> {
        // Uploads are untrusted, so a panic in a decoder must fail only this picture.
        let picture = panic::catch_unwind(|| self.decode(bytes))
            .unwrap_or_else(|_| Err(ImageError::new("the decoder failed on this picture")))?;
        let (width, height) = (picture.width() as usize, picture.height() as usize);
        let (pixels, layout) = match picture {
            DynamicImage::ImageRgba8(pixels) => (pixels.into_raw(), PixelLayout::Rgba),
            other if other.color().has_color() => (other.into_rgb8().into_raw(), PixelLayout::Rgb),
            other => (other.into_luma8().into_raw(), PixelLayout::Gray),
        };
        Pdq::from_pixels(&pixels, width, height, layout)
    }

    /// How many pixels [`Self::hash_bytes`] would decode at most, going by the picture's header.
    pub fn pixels_to_decode(&self, bytes: &[u8]) -> u64 {
        let Ok(format) = format_of(bytes) else { return 0 };
        match panic::catch_unwind(|| self.reader(bytes, format).into_dimensions()) {
            Ok(Ok(size)) if self.limit.check_size(size).is_ok() => {
                u64::from(size.0) * u64::from(size.1)
            }
            Ok(Err(image::ImageError::Unsupported(_))) if format == ImageFormat::Tiff => {
                self.limit.0
            }
            _ => 0,
        }
    }

    fn reader<'b>(&self, bytes: &'b [u8], format: ImageFormat) -> ImageReader<Cursor<&'b [u8]>> {
        let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
        let mut limits = Limits::no_limits();
        // The PNG decoder counts everything except the pixels against this limit, which stops a
        // colour profile that inflates to a huge size.
        limits.max_alloc = Some(if format == ImageFormat::Png {
            METADATA_BYTES
        } else {
            self.limit.max_bytes(format)
        });
        reader.limits(limits);
        reader
    }

    fn decode(&self, bytes: &[u8]) -> Result<DynamicImage, ImageError> {
        let format = format_of(bytes)?;
        let decoder = match self.reader(bytes, format).into_decoder() {
            Err(image::ImageError::Unsupported(_)) if format == ImageFormat::Tiff => {
                return tiff::decode_other_mode(bytes, self.limit);
            }
            decoder => decoder.map_err(undecodable)?,
        };
        self.limit.check_size(decoder.dimensions())?;
        // The JPEG decoder would fill the missing part with grey, which then matches nothing.
        if format == ImageFormat::Jpeg && !is_whole_jpeg(bytes) {
            return Err(ImageError::new("the JPEG file is cut short"));
        }
        DynamicImage::from_decoder(decoder).map_err(undecodable)
    }
}

/// Whether `bytes` start as a picture file does, even in a format that cannot be decoded, such as
/// HEIC.
///
/// Text is never a picture, although a form's field can start with `BM` or `GIF`.
pub fn is_picture(bytes: &[u8]) -> bool {
    let is_text = || !bytes.contains(&0) && str::from_utf8(bytes).is_ok();
    (infer::is_image(bytes) || is_tiff(bytes)) && !is_text()
}

/// Includes BigTIFF, which neither `infer` nor `image` recognises.
fn is_tiff(start: &[u8]) -> bool {
    matches!(start, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
}

fn format_of(start: &[u8]) -> Result<ImageFormat, ImageError> {
    use ImageFormat::*;
    match image::guess_format(start) {
        Ok(format @ (Jpeg | Png | WebP | Gif | Bmp | Tiff)) => Ok(format),
        _ if is_tiff(start) => Ok(Tiff),
        _ if start.is_empty() => Err(ImageError::new("the file is empty")),
        _ => Err(ImageError::new("not a JPEG, PNG, WebP, GIF, BMP or TIFF picture")),
    }
}

/// Whether an end marker follows the first scan. Segments are stepped over, since a thumbnail
/// inside one has markers of its own.
fn is_whole_jpeg(bytes: &[u8]) -> bool {
    let mut rest = &bytes[2..];
    loop {
        rest = match rest {
            [0xff, 0xda, scans @ ..] => return memchr::memmem::find(scans, b"\xff\xd9").is_some(),
            [0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([*high, *low]))..).unwrap_or_default()
            }
            [_, after_padding @ ..] => after_padding,
            [] => return false,
        };
    }
}

fn unreadable(error: std::io::Error) -> ImageError {
    ImageError::new(format!("cannot read the file: {error}"))
}

fn undecodable(error: image::ImageError) -> ImageError {
    ImageError::new(format!("cannot decode the picture: {}", error.to_string().trim()))
}
