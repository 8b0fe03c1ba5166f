//! What one transaction has learnt of its uploads.

use std::{
    cell::Cell,
    hash::{BuildHasher, RandomState},
};

use tamis_http::{Limit, Limits};

use super::ImageIndex;
use crate::{
    ImageHit,
    hash::pdq::{ImageDecoder, Pdq},
};

thread_local! {
    /// Those of the transaction whose rules are running. A function is told nothing of its caller.
    static CURRENT: Cell<Option<Uploads>> = const { Cell::new(None) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Checked,
    NotImage,
    LowQuality,
    Undecodable,
    TooMany,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Checked => "checked",
            Self::NotImage => "not_image",
            Self::LowQuality => "low_quality",
            Self::Undecodable => "undecodable",
            Self::TooMany => "too_many",
        }
    }

    pub fn is_unchecked(self) -> bool {
        !matches!(self, Self::Checked | Self::NotImage)
    }
}

#[derive(Default)]
pub(in crate::rules) struct Uploads {
    /// Its random key keeps a client from making two uploads with one digest.
    hasher: RandomState,
    /// By digest, the hash of each picture or why it has none.
    pictures: Vec<(u64, Result<Pdq, Status>)>,
    has_too_many: bool,
    hits: Vec<ImageHit>,
    notices: Vec<String>,
}

impl Uploads {
    /// Lends `kept` to the functions that `run` calls, and adds what they find to its verdict.
    pub fn lend(
        kept: &mut Option<Box<Self>>,
        verdict: &mut tamis_http::Verdict,
        run: impl FnOnce(&mut tamis_http::Verdict),
    ) {
        /// Another transaction's, if one of its host's functions evaluates these rules.
        struct Outer(Option<Uploads>);
        impl Drop for Outer {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }

        let kept = &mut **kept.get_or_insert_default();
        let _outer = Outer(CURRENT.replace(Some(std::mem::take(kept))));
        run(verdict);
        *kept = CURRENT.take().unwrap_or_default();
        verdict.notices.append(&mut kept.notices);
        for hit in kept.hits.drain(..) {
            if !verdict.image_hits.contains(&hit) {
                verdict.image_hits.push(hit);
            }
        }
    }

    /// A lone [`Filter`](crate::Filter) has no transaction, and so remembers nothing.
    pub(super) fn with_current<T>(run: impl FnOnce(&mut Self) -> T) -> T {
        let mut current = CURRENT.take();
        let result = run(current.as_mut().unwrap_or(&mut Self::default()));
        CURRENT.set(current);
        result
    }

    pub(super) fn status(&mut self, bytes: &[u8], limits: &Limits) -> Status {
        self.hash(bytes, limits).err().unwrap_or(Status::Checked)
    }

    pub(super) fn is_listed(
        &mut self,
        bytes: &[u8],
        limits: &Limits,
        name: &str,
        index: &ImageIndex,
    ) -> bool {
        let hit = self.hash(bytes, limits).ok().and_then(|pdq| index.nearest(name, &pdq));
        hit.map(|hit| self.hits.push(hit)).is_some()
    }

    fn hash(&mut self, bytes: &[u8], limits: &Limits) -> Result<Pdq, Status> {
        if !looks_like_picture(bytes) {
            return Err(Status::NotImage);
        }
        let digest = self.hasher.hash_one(bytes);
        if let Some((_, known)) = self.pictures.iter().find(|(known, _)| *known == digest) {
            return known.clone();
        }
        if self.pictures.len() >= limits.get(Limit::Images) {
            if !std::mem::replace(&mut self.has_too_many, true) {
                self.unchecked(limits.refusal(Limit::Images, "the request has too many"));
            }
            return Err(Status::TooMany);
        }
        let pixels = limits.get(Limit::ImagePixels) as u64;
        let hashed = match ImageDecoder::new().max_pixels(pixels).hash_bytes(bytes) {
            Ok(pdq) if pdq.quality() >= Pdq::MIN_QUALITY => Ok(pdq),
            Ok(_) => {
                self.unchecked("it has too little detail");
                Err(Status::LowQuality)
            }
            Err(error) => {
                match error.to_string().contains(&format!("the limit of {pixels} pixels")) {
                    true => self.unchecked(limits.refusal(Limit::ImagePixels, error)),
                    false => self.unchecked(error),
                }
                Err(Status::Undecodable)
            }
        };
        self.pictures.push((digest, hashed.clone()));
        hashed
    }

    fn unchecked(&mut self, cause: impl std::fmt::Display) {
        self.notices.push(format!("a picture could not be checked: {cause}"));
    }
}

/// Also true of formats with no decoder here, such as HEIC.
fn looks_like_picture(bytes: &[u8]) -> bool {
    // A form's field can start with "BM" or "GIF", but no picture is all text.
    let is_text = || !bytes.contains(&0) && str::from_utf8(bytes).is_ok();
    let is_tiff = matches!(bytes, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..]);
    (is_tiff || infer::is_image(bytes)) && !is_text()
}
