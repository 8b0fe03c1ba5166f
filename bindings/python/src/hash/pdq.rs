//! PDQ hashes of pictures.

use std::path::PathBuf;

use numpy::{PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rayon::prelude::*;
use tamis::hash::pdq::{self, ImageDecoder, Orientation, Pdq, PixelLayout};

use crate::{
    errors::ImageError,
    workers::{self, Threads},
};

/// The hashes of the eight orientations, end to end, and the quality.
type Parts = (Vec<u8>, u8);

fn parts(hashed: Result<Pdq, pdq::ImageError>) -> Result<Parts, String> {
    let pdq = hashed.map_err(|error| error.to_string())?;
    let hashes = Orientation::ALL.into_iter().flat_map(|it| pdq.oriented(it).to_bytes());
    Ok((hashes.collect(), pdq.quality()))
}

#[pyfunction]
pub fn pdq_of_bytes(py: Python<'_>, file: &[u8], max_pixels: u64) -> PyResult<Parts> {
    let decoder = ImageDecoder::new().max_pixels(max_pixels);
    py.detach(|| parts(decoder.hash_bytes(file))).map_err(ImageError::new_err)
}

#[pyfunction]
pub fn pdq_of_pixels(pixels: PyReadonlyArray3<'_, u8>) -> PyResult<Parts> {
    let ([height, width, channels], bytes) =
        ([0, 1, 2].map(|it| pixels.shape()[it]), pixels.as_slice()?);
    let layout = match channels {
        1 => PixelLayout::Gray,
        2 => PixelLayout::GrayAlpha,
        3 => PixelLayout::Rgb,
        _ => PixelLayout::Rgba,
    };
    let hash = || parts(Pdq::from_pixels(bytes, width, height, layout));
    pixels.py().detach(hash).map_err(ImageError::new_err)
}

#[derive(IntoPyObject)]
pub enum HashedFile {
    Hashed(Parts),
    Failed(String),
}

#[pyfunction]
pub fn pdq_of_files(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    max_pixels: u64,
    threads: Threads,
) -> PyResult<Vec<HashedFile>> {
    let decoder = ImageDecoder::new().max_pixels(max_pixels);
    workers::run(py, threads, |interrupt| {
        let hash = |path| {
            interrupt.check();
            parts(decoder.hash_file(path)).map_or_else(HashedFile::Failed, HashedFile::Hashed)
        };
        paths.par_iter().with_max_len(1).map(hash).collect()
    })
}
