//! Converts a document to UTF-8.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::tokens::{declaration, is_allowed};
use crate::body::Error;
use crate::body::cursor::Cursor;

pub(super) fn decode(body: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
    let (encoding, body) = match body {
        [0xff, 0xfe, rest @ ..] | rest @ [b'<', 0, b'?', 0, ..] => (UTF_16LE, rest),
        [0xfe, 0xff, rest @ ..] | rest @ [0, b'<', 0, b'?', ..] => (UTF_16BE, rest),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            let label = declaration(&mut Cursor::new(rest))?.encoding.unwrap_or(b"utf-8");
            match Encoding::for_label(label).filter(|encoding| encoding.is_ascii_compatible()) {
                None => return Err(Error::at(0, "the XML's encoding is not supported")),
                Some(encoding) if encoding == UTF_8 => return Ok(rest.into()),
                // Browsers read ISO 8859-1 as Windows-1252; XML parsers do not.
                Some(encoding) if encoding == WINDOWS_1252 && !label.ends_with(b"1252") => {
                    return Ok(into_bytes(encoding_rs::mem::decode_latin1(rest)));
                }
                Some(encoding) => (encoding, rest),
            }
        }
    };
    let decoded = encoding.decode_without_bom_handling_and_without_replacement(body);
    decoded.map(into_bytes).ok_or(Error::at(0, "the XML is not in its declared encoding"))
}

fn into_bytes(text: Cow<'_, str>) -> Cow<'_, [u8]> {
    match text {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    }
}

/// Returns the offset of the first character that is malformed or that XML does not allow.
pub(super) fn valid_length(text: &[u8]) -> usize {
    // Without an early exit, this compiles to vector instructions.
    let is_plain = |byte: &u8| matches!(byte, b' '..0xef | b'\t' | b'\n' | b'\r');
    if text.iter().fold(true, |plain, byte| plain & is_plain(byte)) && str::from_utf8(text).is_ok()
    {
        return text.len();
    }
    let valid = text.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    valid.find(|character| !is_allowed(character)).unwrap_or(valid.len())
}
