//! `application/x-www-form-urlencoded`, and query strings.

use memchr::{memchr, memchr_iter, memchr2};
use tamis_scan::percent::{self, Plus};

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
    /// Some `%` had no two hex digits after it, and was left as it is.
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
    if memchr2(b'%', b'+', text).is_none() {
        return text;
    }
    buffer.clear();
    percent::decode_with(text, Plus::Space, buffer, |escape, _| {
        *bad_escape |= percent::leading_escape(escape).is_none();
        None
    });
    buffer
}
