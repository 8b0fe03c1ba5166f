//! Internal to tamis: the module `tamis._native`, which the Python package wraps.
//!
//! Arguments arrive checked and normalised by that package. `_native.pyi` has the signatures.

mod analysis;
mod arrow;
mod compiler;
mod errors;
mod hash;
mod rules;
mod traffic;
mod verdicts;
mod workers;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        analysis::{diff, explain, profile},
        arrow::ArrowStream,
        compiler::Compiler,
        hash::{Index, Search, pdq_of_bytes, pdq_of_files, pdq_of_pixels},
        rules::{Filter, RuleSet, transform, transformations},
        traffic::Traffic,
        verdicts::Labels,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_PIXELS: u64 = tamis::hash::pdq::ImageDecoder::DEFAULT_MAX_PIXELS;
    #[pymodule_export]
    const MIN_QUALITY: u8 = tamis::hash::pdq::Pdq::MIN_QUALITY;
}
