//! Rules that look uploaded pictures up in an index.

use std::mem::MaybeUninit;

use tamis::{ImageIndex, Verdict, hash::Threshold};

use crate::{
    compiler::{Compiler, configure},
    pointers::{Bytes, Text},
    status::Status,
    threads::on_threads,
    verdict::read,
};

/// An entry that an uploaded picture matched. It is for the host's log, never for the client.
#[repr(C)]
pub struct ImageHit<'a> {
    /// The name that rules know the index by.
    index: Bytes<'a>,
    id: Bytes<'a>,
    /// In bits.
    distance: u32,
}

/// Offers an index file or a list of PDQ hashes to rules, as `image_listed(bytes, "name")`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_load_image_index(
    compiler: Option<&mut Compiler>,
    name: Text<'_>,
    path: Text<'_>,
    threshold: f64,
) -> Status {
    configure(compiler, |it| {
        let (name, path) = (name.get("name")?, path.path()?);
        let threshold = Threshold::distance(threshold)?;
        let index = on_threads(0, || Ok(ImageIndex::load(path)?.with_threshold(threshold)?))?;
        Ok(it.image_index(name, &index))
    })
}

/// The `n`th entry that `image_listed` found.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_image_hit<'a>(
    verdict: Option<&'a Verdict>,
    n: usize,
    out: Option<&mut MaybeUninit<ImageHit<'a>>>,
) -> Status {
    read(verdict, out, |it| {
        let hit = it.image_hits().nth(n)?;
        Some(ImageHit { index: hit.index().into(), id: hit.id().into(), distance: hit.distance() })
    })
}
