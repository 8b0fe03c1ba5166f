//! The parts of a multipart body, read as leniently as any application might read them.
//!
//! ModSecurity's parser drops what is irregular and raises a flag. Wireshark-syntax rules have no
//! such flag, so a part that was dropped would pass unseen.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memmem};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Part<'a> {
    head: &'a [u8],
    pub content: &'a [u8],
}

/// Yields the parts of a body. The last may have been cut short.
pub struct Parts<'a> {
    body: &'a [u8],
    /// `--` and the boundary, of which RFC 2046 allows 70 bytes.
    delimiter: SmallVec<[u8; 128]>,
    searched: usize,
    /// Where the current part starts, unless it is the preamble or the epilogue.
    part_start: Option<usize>,
    is_closed: bool,
    has_stray_delimiter: bool,
}

impl<'a> Parts<'a> {
    pub fn new(boundary: &[u8], body: &'a [u8]) -> Self {
        let delimiter = b"--".iter().chain(boundary).copied().collect();
        Self {
            body,
            delimiter,
            searched: 0,
            part_start: None,
            is_closed: false,
            has_stray_delimiter: false,
        }
    }

    /// Whether the closing delimiter has come.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Whether something has come that some applications take for the start of a part, and some not.
    pub fn has_stray_delimiter(&self) -> bool {
        self.has_stray_delimiter
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = Part<'a>;

    fn next(&mut self) -> Option<Part<'a>> {
        let body = self.body;
        while let Some(found) = memmem::find(&body[self.searched..], &self.delimiter) {
            let at = self.searched + found;
            self.searched = at + self.delimiter.len();
            let rest = &body[self.searched..];
            let is_last = rest.starts_with(b"--");
            let padding = &rest[2 * usize::from(is_last)..];
            let blanks =
                padding.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
            let ends_line = matches!(padding.get(blanks), None | Some(b'\n'));
            if !ends_line || (at > 0 && body[at - 1] != b'\n') {
                // Django splits at the boundary wherever it stands, and Werkzeug at a bare CR.
                self.has_stray_delimiter = self.has_stray_delimiter || self.precedes_part(rest);
                continue;
            }
            self.has_stray_delimiter |= self.is_closed && !is_last;
            self.is_closed |= is_last;
            let next_start = (!is_last).then_some(self.searched + blanks + 1);
            if let Some(start) = std::mem::replace(&mut self.part_start, next_start) {
                return Some(Part::new(without_line_end(&body[start.min(at)..at])));
            }
        }
        self.searched = body.len();
        body.get(self.part_start.take()?..).filter(|rest| !rest.is_empty()).map(Part::new)
    }
}

impl Parts<'_> {
    /// Whether a part's head could stand between here and the next delimiter.
    fn precedes_part(&self, rest: &[u8]) -> bool {
        const NAME: &[u8] = b"content-disposition";
        let text = &rest[..memmem::find(rest, &self.delimiter).unwrap_or(rest.len())];
        text.windows(NAME.len()).any(|window| window.eq_ignore_ascii_case(NAME))
    }
}

fn without_line_end(text: &[u8]) -> &[u8] {
    text.strip_suffix(b"\r\n").or(text.strip_suffix(b"\n")).unwrap_or(text)
}

/// What stands before and after the first `separator`; with none, the text and nothing.
#[inline]
pub fn cut(text: &[u8], separator: u8) -> (&[u8], &[u8]) {
    memchr(separator, text).map_or((text, &[]), |at| (&text[..at], &text[at + 1..]))
}

/// A `Content-Type` without its parameters.
pub fn media_type(content_type: &[u8]) -> &[u8] {
    cut(content_type, b';').0.trim_ascii()
}

/// Whether a `Content-Type` starts with this media type. PHP ends it at a comma or a space too.
#[inline]
pub fn is_of_type(content_type: &[u8], media_type: &str) -> bool {
    let start = content_type.trim_ascii_start().get(..media_type.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(media_type.as_bytes()))
}

impl<'a> Part<'a> {
    fn new(text: &'a [u8]) -> Self {
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        let head =
            lines.take_while(|line| !without_line_end(line).is_empty()).map(<[u8]>::len).sum();
        let (head, rest) = text.split_at(head);
        Self { head, content: cut(rest, b'\n').1 }
    }

    /// Whether its head has a CR with no LF after it, at which some parsers end a line.
    pub fn has_bare_carriage_return(self) -> bool {
        self.head.windows(2).any(|pair| pair[0] == b'\r' && pair[1] != b'\n')
    }

    /// The values of the headers with this name. A folded one keeps its line breaks.
    pub fn headers(self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        let is_folded = move |at: usize| matches!(self.head.get(at + 1), Some(b' ' | b'\t'));
        let ends = memchr_iter(b'\n', self.head).filter(move |&at| !is_folded(at));
        let mut start = 0;
        ends.chain([self.head.len()]).filter_map(move |end| {
            let (own, value) =
                cut(self.head.get(std::mem::replace(&mut start, end + 1)..end)?, b':');
            own.trim_ascii().eq_ignore_ascii_case(name.as_bytes()).then(|| value.trim_ascii())
        })
    }
}

/// A `name=value` after a semicolon in a header.
#[derive(Clone, Copy)]
pub struct Parameter<'h> {
    pub name: &'h [u8],
    /// Without its quotes, but with any escapes.
    pub value: &'h [u8],
    is_quoted: bool,
}

impl<'h> Parameter<'h> {
    pub fn is_named(self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name.as_bytes())
    }

    /// Only `\"` and `\\` are escapes, since browsers leave the backslashes of a Windows path alone.
    pub fn unescaped(self) -> Cow<'h, [u8]> {
        if !self.is_quoted || !self.value.contains(&b'\\') {
            return self.value.into();
        }
        let (mut rest, mut text) = (self.value, Vec::new());
        while let [b'\\', byte @ (b'"' | b'\\'), after @ ..] | [byte, after @ ..] = rest {
            text.push(*byte);
            rest = after;
        }
        text.into()
    }
}

pub fn parameters(header: &[u8]) -> impl Iterator<Item = Parameter<'_>> {
    let mut rest = cut(header, b';').1;
    std::iter::from_fn(move || {
        let equals = memchr(b'=', rest)?;
        let name = rest[..equals].rsplit(|&byte| byte == b';').next()?.trim_ascii();
        let text = rest[equals + 1..].trim_ascii_start();
        let quoted = text.strip_prefix(b"\"");
        let mut after = quoted.unwrap_or(text);
        let value = match quoted {
            None => cut(text, b';').0.trim_ascii_end(),
            Some(quoted) => {
                while let [b'\\', b'"' | b'\\', more @ ..] | [..=b'!' | b'#'.., more @ ..] = after {
                    after = more;
                }
                &quoted[..quoted.len() - after.len()]
            }
        };
        rest = cut(after, b';').1;
        Some(Parameter { name, value, is_quoted: quoted.is_some() })
    })
}
