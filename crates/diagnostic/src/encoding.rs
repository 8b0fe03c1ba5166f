//! From the bytes of a file to text.

use encoding_rs::{Encoding, UTF_8};

/// Drops a byte-order mark, and converts the text if that mark says UTF-16. Other bytes stay.
pub fn to_utf8(mut bytes: Vec<u8>) -> Vec<u8> {
    match Encoding::for_bom(&bytes) {
        Some((encoding, mark)) if encoding == UTF_8 => _ = bytes.drain(..mark),
        Some((encoding, _)) => bytes = encoding.decode(&bytes).0.into_owned().into(),
        None => {}
    }
    bytes
}

/// What is wrong with a file that starts so, if that shows it to be something other than text.
pub fn why_not_text(start: &[u8]) -> Option<&'static str> {
    Some(match start {
        [0x1f, 0x8b, ..]
        | [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => "the file is compressed; unpack it first",
        [b'P', b'K', 3, 4, ..] => {
            "the file is a zip archive, a workbook or a document; unpack it, or save it as plain text"
        }
        [b'{', b'\\', b'r', b't', b'f', ..] => "the file is rich text; save it as plain text",
        [1..0x80, 0, 1..0x80, 0, ..] | [0, 1..0x80, 0, 1..0x80, ..] => {
            "the file seems to be UTF-16 with no byte-order mark; save it as UTF-8"
        }
        _ => return None,
    })
}
