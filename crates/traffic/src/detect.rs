//! Detects a file's format from its first record.

use memchr::memchr;
use tamis_diagnostic::why_not_text;

use super::{Format, access_log, raw, split::Splitter};

pub const BARE_RETURNS: &str = "the lines end in a bare carriage return; expected LF or CRLF";

pub enum Detection {
    /// The format is `None` for JSON objects, until their members tell JSON Lines from Logpush.
    Found(Splitter, Option<Format>),
    /// The first line is in no known format.
    Unknown,
    /// The file as a whole cannot be read, for this reason.
    Unreadable(&'static str),
    NeedsMore,
}

/// Detects the format from as little text as it can, so that a pipe need send only one line. `text`
/// must not start with white space. `is_whole` says that no more will come.
pub fn detect(text: &[u8], is_whole: bool) -> Detection {
    use Detection::{Found, NeedsMore, Unknown, Unreadable};

    // A HAR file or a JSON array may be one very long line, so look only at its start.
    let start = text.iter().filter(|byte| !byte.is_ascii_whitespace()).take(8);
    let start: Vec<u8> = start.map(u8::to_ascii_lowercase).collect();
    const HAR: &[u8] = br#"{"log":{"#;
    if start == HAR {
        return Found(Splitter::har(), Some(Format::Har));
    }
    if start.starts_with(b"[{") || start.starts_with(b"[]") {
        return Found(Splitter::json(), None);
    }
    if !is_whole && (HAR.starts_with(&start) || start == b"[") {
        return NeedsMore;
    }

    let (line, after) = match memchr(b'\n', text) {
        Some(end) => (&text[..end], &text[end + 1..]),
        None if is_whole => (text, &[][..]),
        None => return NeedsMore,
    };
    if let Some(cause) = why_not_text(line) {
        return Unreadable(cause);
    }
    if line.len() == text.len() && has_bare_returns(line) {
        return Unreadable(BARE_RETURNS);
    }
    if line.starts_with(b"{") {
        let goes_on = matches!(line.trim_ascii_end().last(), Some(b'{' | b'[' | b','));
        return match after.first() {
            None if goes_on && !is_whole => NeedsMore,
            Some(next) if goes_on && *next != b'{' => Found(Splitter::json(), None),
            _ => Found(Splitter::lines(), None),
        };
    }
    if access_log::recognises(line) {
        Found(Splitter::lines(), Some(Format::AccessLog))
    } else if raw::request_line(line).is_some() {
        Found(Splitter::Http, Some(Format::RawHttp))
    } else {
        Unknown
    }
}

pub fn has_bare_returns(line: &[u8]) -> bool {
    memchr(b'\r', line.trim_ascii()).is_some()
}
