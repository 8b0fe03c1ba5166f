//! Undoes `Content-Encoding`, within a limit.

use std::{borrow::Cow, io::Read};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Whole,
    OverLimit,
    Damaged,
    UnknownCoding,
    TooManyCodings,
}

/// Gives up to `limit` bytes of what `body` stands for, or `None` if it stands for itself.
/// `headers` are the values of its `Content-Encoding` headers, each of which can cost as much work
/// as the limit allows.
pub(super) fn inflate<'h>(
    body: &[u8],
    headers: impl Iterator<Item = &'h [u8]>,
    limit: usize,
    most_codings: usize,
) -> Option<(Vec<u8>, Outcome)> {
    let codings: Vec<Vec<u8>> = headers
        .flat_map(|value| value.split(|&byte| byte == b','))
        .map(|coding| coding.trim_ascii().to_ascii_lowercase())
        .filter(|coding| !matches!(&**coding, b"" | b"identity"))
        .collect();
    if codings.is_empty() || body.is_empty() {
        return None;
    }
    if codings.len() > most_codings {
        return Some((Vec::new(), Outcome::TooManyCodings));
    }
    let (mut bytes, mut worst) = (Cow::from(body), Outcome::Whole);
    for coding in codings.iter().rev() {
        let (inflated, outcome) = undo(coding, &bytes, limit);
        // What follows a cut looks damaged, so the first fault is the true one.
        if worst == Outcome::Whole || outcome == Outcome::UnknownCoding {
            worst = outcome;
        }
        bytes = inflated.into();
    }
    Some((bytes.into_owned(), worst))
}

fn undo(coding: &[u8], mut input: &[u8], limit: usize) -> (Vec<u8>, Outcome) {
    let decoder: Box<dyn Read> = match coding {
        b"gzip" | b"x-gzip" => Box::new(MultiGzDecoder::new(&mut input)),
        b"deflate" if has_zlib_header(input) => Box::new(ZlibDecoder::new(&mut input)),
        // Some clients leave out the zlib wrapper.
        b"deflate" => Box::new(DeflateDecoder::new(&mut input)),
        _ => return (Vec::new(), Outcome::UnknownCoding),
    };
    let mut bytes = Vec::new();
    let result = decoder.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes);
    let outcome = match result {
        _ if bytes.len() > limit => Outcome::OverLimit,
        Ok(_) if input.is_empty() => Outcome::Whole,
        _ => Outcome::Damaged,
    };
    bytes.truncate(limit);
    (bytes, outcome)
}

fn has_zlib_header(bytes: &[u8]) -> bool {
    matches!(*bytes, [method, flags, ..]
        if method & 15 == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31))
}
