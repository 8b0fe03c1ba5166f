//! The parts of a multipart body, read as leniently as any application might read them.
//!
//! ModSecurity's parser drops what is irregular and raises a flag. Wireshark-syntax rules have no
//! such flag, so a part that was dropped would pass unseen.

use memchr::memmem;

use super::text::{cut, percent_decoded};
use crate::expr::{Arena, ArenaVec};

#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    head: &'a [u8],
    pub content: &'a [u8],
}

/// Splits a multipart body into its parts. The last may have been cut short.
pub(super) fn parts<'a>(content_type: &[u8], body: &'a [u8], arena: &'a Arena) -> &'a [Part<'a>] {
    let Some(boundary) = parameter(content_type, "boundary", arena).filter(|it| !it.is_empty())
    else {
        return &[];
    };
    let mut delimiter = ArenaVec::new_in(arena);
    delimiter.extend_from_slices_copy(&[b"--", boundary]);
    let (mut parts, mut open) = (ArenaVec::new_in(arena), None);
    for at in memmem::find_iter(body, &delimiter).filter(|&at| at == 0 || body[at - 1] == b'\n') {
        let after = at + delimiter.len();
        let rest_of_line = cut(&body[after..], b'\n').0;
        let is_last = rest_of_line.trim_ascii() == b"--";
        if is_last || rest_of_line.trim_ascii().is_empty() {
            parts.extend(
                open.map(|start: usize| Part::new(without_line_end(&body[start.min(at)..at]))),
            );
            open = (!is_last).then_some(after + rest_of_line.len() + 1);
        }
    }
    parts.extend(
        open.and_then(|start| body.get(start..)).filter(|it| !it.is_empty()).map(Part::new),
    );
    parts.into_bump_slice()
}

fn without_line_end(text: &[u8]) -> &[u8] {
    text.strip_suffix(b"\r\n").or(text.strip_suffix(b"\n")).unwrap_or(text)
}

impl<'a> Part<'a> {
    fn new(text: &'a [u8]) -> Self {
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        let head =
            lines.take_while(|line| !without_line_end(line).is_empty()).map(<[u8]>::len).sum();
        let (head, rest) = text.split_at(head);
        Self { head, content: cut(rest, b'\n').1 }
    }

    /// The value of the first header with this name. A folded one keeps its line breaks.
    pub fn header(self, name: &str) -> Option<&'a [u8]> {
        let is_folded = |at: usize| matches!(self.head.get(at + 1), Some(b' ' | b'\t'));
        let ends = memchr::memchr_iter(b'\n', self.head).filter(|&at| !is_folded(at));
        let mut start = 0;
        ends.chain([self.head.len()]).find_map(|end| {
            let (own, value) =
                cut(self.head.get(std::mem::replace(&mut start, end + 1)..end)?, b':');
            own.trim_ascii().eq_ignore_ascii_case(name.as_bytes()).then(|| value.trim_ascii())
        })
    }

    pub fn name(self, arena: &'a Arena) -> Option<&'a [u8]> {
        parameter(self.header("content-disposition")?, "name", arena)
    }

    /// Returns the `filename` parameter, or else the decoded `filename*=charset'language'escaped`.
    pub fn filename(self, arena: &'a Arena) -> Option<&'a [u8]> {
        let disposition = self.header("content-disposition")?;
        parameter(disposition, "filename", arena).or_else(|| {
            let escaped =
                parameter(disposition, "filename*", arena)?.splitn(3, |&it| it == b'\'').last()?;
            Some(percent_decoded(escaped, arena, |_, _| None))
        })
    }
}

/// The value of the first `name=value` after a semicolon, unquoted.
fn parameter<'a>(header: &[u8], name: &str, arena: &'a Arena) -> Option<&'a [u8]> {
    let (mut rest, mut value) = (cut(header, b';').1, ArenaVec::new_in(arena));
    while let Some(equals) = memchr::memchr(b'=', rest) {
        let own = rest[..equals].rsplit(|&byte| byte == b';').next().unwrap_or_default();
        rest = rest[equals + 1..].trim_ascii_start();
        value.clear();
        match rest.strip_prefix(b"\"") {
            None => value.extend_from_slice_copy(cut(rest, b';').0.trim_ascii_end()),
            Some(mut quoted) => {
                // Browsers leave the backslashes of a Windows path as they are.
                while let [b'\\', byte @ (b'"' | b'\\'), after @ ..]
                | [byte @ (..=b'!' | b'#'..), after @ ..] = quoted
                {
                    value.push(*byte);
                    quoted = after;
                }
                rest = quoted;
            }
        }
        if own.trim_ascii().eq_ignore_ascii_case(name.as_bytes()) {
            return Some(value.into_bump_slice());
        }
        rest = cut(rest, b';').1;
    }
    None
}
