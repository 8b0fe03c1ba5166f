//! Maps a span in a string's value back to the file, allowing for quotes, escapes and folded lines.

use crate::{Fault, Span};

/// Moves a fault in a scalar's `value` to the file, where the scalar is `written` from `start` on.
pub(crate) fn place_in_file(fault: Fault, value: &str, written: &str, start: usize) -> Fault {
    let span =
        if written == value { fault.span } else { place_in_scalar(written, value, &fault.span) };
    Fault { span: start + span.start..start + span.end, ..fault }
}

/// Returns the span in `written`, a scalar's source, that corresponds to `part` of its `value`.
fn place_in_scalar(written: &str, value: &str, part: &Span) -> Span {
    let quote = written.chars().next().filter(|c| matches!(c, '"' | '\''));
    let mut at = block_header(written).unwrap_or(quote.map_or(0, char::len_utf8));
    let mut start = None;
    for (offset, c) in
        value.char_indices().take_while(|&(offset, _)| offset < part.end || offset == part.start)
    {
        let (skipped, len) = next_spelling(&written[at..], c, quote);
        at += skipped;
        if offset >= part.start {
            start.get_or_insert(at);
        }
        at += if offset < part.end { len } else { 0 };
    }
    start.unwrap_or(at)..at
}

/// The length of the line that opens a block scalar, if `written` is one.
pub(crate) fn block_header(written: &str) -> Option<usize> {
    written.find(['\r', '\n']).filter(|_| written.starts_with(['|', '>']))
}

/// Returns how many bytes of layout precede the source of `c`, and the length of that source.
fn next_spelling(written: &str, c: char, quote: Option<char>) -> (usize, usize) {
    let mut rest = written;
    loop {
        let len = match (quote, rest.as_bytes()) {
            (Some('"'), [b'\\', b'\r' | b'\n', ..]) => None,
            (Some('"'), [b'\\', b'x', ..]) => Some(4),
            (Some('"'), [b'\\', b'u', ..]) => Some(6 * c.len_utf16()),
            (Some('"'), [b'\\', b'U', ..]) => Some(10),
            (Some('"'), [b'\\', ..]) | (Some('\''), [b'\'', b'\'', ..]) => Some(2),
            (_, [first, ..]) if first.is_ascii_whitespace() => c.is_ascii_whitespace().then_some(1),
            // The line break that a block scalar ends with need not be written.
            _ if c.is_ascii_whitespace() => Some(0),
            _ => Some(1),
        };
        match len {
            Some(len) => return (written.len() - rest.len(), rest.ceil_char_boundary(len)),
            None => rest = &rest[1..],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_word_however_the_string_is_written() {
        let value = "a eq \"é'\" and hots eq 1";
        let part = value.find("hots").unwrap()..value.find(" eq 1").unwrap();
        for written in [
            value,
            "|- # note\n  a eq \"é'\" and hots eq 1\n",
            r#""a eq \"\u00e9'\" and hots eq 1""#,
            r#"'a eq "é''" and hots eq 1'"#,
            "a eq \"é'\"\r\n      and\n   hots eq 1",
            "\"a eq \\\"\\xe9'\\\" a\\\n  nd hots eq 1\"",
        ] {
            assert_eq!(&written[place_in_scalar(written, value, &part)], "hots", "{written}");
        }
        assert_eq!(place_in_scalar(r#""a eq""#, "a eq", &(4..4)), 5..5);
    }
}
