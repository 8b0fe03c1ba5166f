//! From the bytes of a file to text, and what to say of a file that is not text.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use crate::{Diagnostic, Source};

/// Drops a byte-order mark, and converts the text if that mark says UTF-16. Other bytes stay.
pub fn to_utf8(mut bytes: Vec<u8>) -> Vec<u8> {
    match Encoding::for_bom(&bytes) {
        Some((encoding, mark)) if encoding == UTF_8 => _ = bytes.drain(..mark),
        Some((encoding, _)) => bytes = encoding.decode(&bytes).0.into_owned().into(),
        None => {}
    }
    bytes
}

impl Source {
    /// Reads a file's bytes as UTF-8, or as what its byte-order mark says. The error marks the
    /// first byte that is not text.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Arc<Self>, Diagnostic> {
        if let Some(cause) = why_not_text(bytes) {
            return Err(Diagnostic::error(&Self::new(name, ""), 0..0, cause));
        }
        let (text, _, is_faulty) = UTF_8.decode(bytes);
        let source = Self::new(name, text);
        match source.text().find(|c| c == '\0' || (is_faulty && c == char::REPLACEMENT_CHARACTER)) {
            Some(at) => Err(Diagnostic::error(&source, at..at + 1, "this is not UTF-8 text")
                .with_help("save the file as UTF-8, or as UTF-16 with a byte-order mark")),
            None => Ok(source),
        }
    }
}

/// What is wrong with a file that starts with these bytes, if they show that it is not plain text.
pub fn why_not_text(start: &[u8]) -> Option<&'static str> {
    other_file_type(start).or(match start {
        [1..0x80, 0, 1..0x80, 0, ..] | [0, 1..0x80, 0, 1..0x80, ..] => {
            Some("the file seems to be UTF-16 with no byte-order mark; save it as UTF-8")
        }
        _ => None,
    })
}

/// Names the type of a file that is often given in place of text, and says what to do with it.
pub fn other_file_type(start: &[u8]) -> Option<&'static str> {
    let start = &start[..start.len().min(1024)];
    if infer::archive::is_rtf(start) {
        return Some("the file is rich text; save it as plain text");
    }
    // Text can start with a signature too, such as `SQLi` or `BZh`.
    if start.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace()) {
        return None;
    }
    Some(match infer::get(start).map_or("", |found| found.extension()) {
        "gz" | "zst" | "xz" | "bz2" | "lz4" | "7z" => "the file is compressed; unpack it first",
        "zip" | "xlsx" | "docx" | "ods" | "odt" | "xls" | "doc" | "msi" => {
            "the file is a zip archive, a workbook or a document; unpack it, or save it as plain text"
        }
        "png" | "jpg" => "the file is a picture",
        "sqlite" => "the file is an SQLite database; export it as plain text",
        // `infer` does not know this one.
        _ if start.starts_with(b"PAR1") => "the file is a Parquet file; export it as plain text",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_other_files_but_not_text_that_starts_like_one() {
        for (start, expected) in [
            (&b"\x1f\x8b\x08\0"[..], "compressed"),
            (b"\x28\xb5\x2f\xfd\x04", "compressed"),
            (b"BZh91AY&SY\x01", "compressed"),
            (b"PK\x03\x04\x14\0", "zip archive"),
            (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "workbook"),
            (b"{\\rtf1", "rich text"),
            (b"\x89PNG\r\n\x1a\n", "picture"),
            (b"SQLite format 3\0", "SQLite"),
            (b"PAR1\x15", "Parquet"),
            (b"a\0b\0", "UTF-16"),
        ] {
            assert!(why_not_text(start).is_some_and(|it| it.contains(expected)), "{expected}");
        }
        for text in ["SQLi rules\n", "BZh9", "PAR1,a\r\n", ""] {
            assert_eq!(why_not_text(text.as_bytes()), None, "{text}");
        }
    }
}
