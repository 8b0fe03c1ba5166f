//! `application/x-www-form-urlencoded`, and query strings.

use memchr::{memchr, memchr_iter, memchr2};

/// The names and values of a form, not decoded. A piece without `=` has an empty value, and an
/// empty piece counts unless it is the last.
fn form_pairs(text: &[u8], separator: u8) -> impl Iterator<Item = (&[u8], &[u8])> {
    let last = text.last().filter(|&&last| last != separator).map(|_| text.len());
    let mut start = 0;
    memchr_iter(separator, text).chain(last).map(move |end| {
        let piece = &text[std::mem::replace(&mut start, end + 1)..end];
        memchr(b'=', piece).map_or((piece, &[][..]), |at| (&piece[..at], &piece[at + 1..]))
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormReport {
    /// A `%` without two hex digits was left as it is.
    pub bad_escape: bool,
    /// There were more pairs than the limit.
    pub truncated: bool,
}

#[derive(Debug, Default)]
pub struct Form {
    name: Vec<u8>,
    value: Vec<u8>,
}

impl Form {
    /// Gives `sink` the first `limit` names and values, with `+` and `%HH` decoded.
    pub fn parse(
        &mut self,
        text: &[u8],
        separator: u8,
        limit: usize,
        mut sink: impl FnMut(&[u8], &[u8]),
    ) -> FormReport {
        let mut pairs = form_pairs(text, separator);
        let mut bad_escape = false;
        for (name, value) in pairs.by_ref().take(limit) {
            let name = decode(name, &mut self.name, &mut bad_escape);
            sink(name, decode(value, &mut self.value, &mut bad_escape));
        }
        FormReport { bad_escape, truncated: pairs.next().is_some() }
    }
}

fn decode<'t>(text: &'t [u8], buffer: &'t mut Vec<u8>, bad_escape: &mut bool) -> &'t [u8] {
    let Some(first) = memchr2(b'%', b'+', text) else { return text };
    buffer.clear();
    buffer.extend(text.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }));
    // Decoding only shortens, so the runs between escapes move down in place.
    let (mut read, mut written) = (0, 0);
    let digit = |at: usize| char::from(*text.get(at)?).to_digit(16);
    for at in memchr_iter(b'%', &text[first..]).map(|at| first + at) {
        let Some((high, low)) = digit(at + 1).zip(digit(at + 2)) else {
            *bad_escape = true;
            continue;
        };
        if at > read {
            buffer.copy_within(read..at, written);
            written += at - read;
        }
        buffer[written] = (high << 4 | low) as u8;
        (read, written) = (at + 3, written + 1);
    }
    buffer.drain(written..read);
    buffer
}
