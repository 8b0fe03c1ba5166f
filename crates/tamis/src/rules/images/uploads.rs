//! What one transaction has learnt of its uploads.

use std::hash::{BuildHasher, RandomState};

use tamis_filter::expr::Context;
use tamis_http::{Limit, Limits, Notice, NoticeCode};

use super::pixels::PixelLease;
use crate::hash::pdq::{ImageDecoder, Pdq, is_picture};

/// Why an upload has no hash. `image_status` gives its name.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Unhashed {
    NotImage,
    LowQuality,
    Undecodable,
    TooMany,
}

/// The pictures that have been decoded, so that each is decoded once however many rules ask.
#[derive(Default)]
struct Uploads {
    /// Its random key keeps a client from making two uploads with one digest.
    hasher: RandomState,
    /// The digest of each picture's bytes, with its hash or why it has none.
    pictures: Vec<(u64, Result<Pdq, Unhashed>)>,
    /// How many pixels they have together.
    pixels: u64,
    has_too_many: bool,
}

/// The hash of an upload. The first time that a picture cannot be hashed, that is a notice.
pub(super) fn hash(bytes: &[u8], context: &mut Context) -> Result<Pdq, Unhashed> {
    if !is_picture(bytes) {
        return Err(Unhashed::NotImage);
    }
    let limits = &context.limits.clone();
    let uploads: &mut Uploads = context.memo();
    let digest = uploads.hasher.hash_one(bytes);
    if let Some((_, known)) = uploads.pictures.iter().find(|(known, _)| *known == digest) {
        return known.clone();
    }
    if uploads.has_too_many {
        return Err(Unhashed::TooMany);
    }
    let max_pixels = limits.get(Limit::ImagePixels) as u64;
    let decoder = ImageDecoder::new().max_pixels(max_pixels);
    let pixels = decoder.pixels_to_decode(bytes);
    let totals = [
        (Limit::Images, uploads.pictures.len() as u64 + 1),
        (Limit::RequestPixels, uploads.pixels + pixels),
    ];
    let passed = totals.into_iter().find(|&(limit, total)| total > limits.get(limit) as u64);
    if let Some((limit, _)) = passed {
        uploads.has_too_many = true;
        let cause = limits.exceeded(limit, "the request has too many");
        context.notices.push(unchecked(NoticeCode::TooManyImages, cause));
        return Err(Unhashed::TooMany);
    }
    uploads.pixels += pixels;
    let _lease = PixelLease::wait_for(pixels, max_pixels);
    let (result, notice) = match decode(&decoder, bytes, limits) {
        Ok(pdq) => (Ok(pdq), None),
        Err((status, notice)) => (Err(status), Some(notice)),
    };
    uploads.pictures.push((digest, result.clone()));
    context.notices.extend(notice);
    result
}

fn decode(
    decoder: &ImageDecoder,
    bytes: &[u8],
    limits: &Limits,
) -> Result<Pdq, (Unhashed, Notice)> {
    Err(match decoder.hash_bytes(bytes) {
        Ok(pdq) if pdq.quality() >= Pdq::MIN_QUALITY => return Ok(pdq),
        Ok(_) => (
            Unhashed::LowQuality,
            unchecked(NoticeCode::ImageLowQuality, "it has too little detail"),
        ),
        Err(error) if error.has_too_many_pixels() => {
            let cause = limits.exceeded(Limit::ImagePixels, error);
            (Unhashed::Undecodable, unchecked(NoticeCode::ImageTooLarge, cause))
        }
        Err(error) => (Unhashed::Undecodable, unchecked(NoticeCode::ImageUndecodable, error)),
    })
}

fn unchecked(code: NoticeCode, cause: impl std::fmt::Display) -> Notice {
    // Whether to refuse depends on all the rules, so that is settled once they have run.
    Notice {
        is_refusable: false,
        ..Notice::new(code, format!("a picture could not be checked: {cause}"))
    }
}
