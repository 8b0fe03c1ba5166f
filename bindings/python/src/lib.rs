//! Internal to tamis: the module `tamis._native`, which the Python package wraps.
//!
//! Arguments arrive checked and normalised by that package. `_native.pyi` has the signatures.

mod analysis;
mod arrow;
mod compiler;
mod errors;
mod hash;
mod labels;
mod rules;
mod traffic;
mod verdict;
mod workers;

// The interpreter lock keeps a dict from changing while it is read, and makes forking safe.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::{
        analysis::{diff, explain, profile},
        arrow::ArrowStream,
        compiler::Compiler,
        hash::{Index, Search, pdq_of_bytes, pdq_of_files, pdq_of_pixels},
        labels::Labels,
        rules::{Filter, RuleSet, transform, transformations},
        traffic::Traffic,
        verdict::Verdict,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_PIXELS: u64 = tamis::hash::pdq::ImageDecoder::DEFAULT_MAX_PIXELS;
    #[pymodule_export]
    const MAX_LIST_RECORD_BYTES: usize = tamis::hash::list::ListOptions::DEFAULT_MAX_RECORD_BYTES;
    #[pymodule_export]
    const MAX_TRAFFIC_RECORD_BYTES: usize = tamis::traffic::Reader::DEFAULT_MAX_RECORD_BYTES;
    #[pymodule_export]
    const MIN_QUALITY: u8 = tamis::hash::pdq::Pdq::MIN_QUALITY;
}
