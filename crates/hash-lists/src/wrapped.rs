//! Lists whose 144-byte hashes each run over several lines.

use crate::{
    Format, Item, Parser,
    error::{Fault, Place},
    spelling::{HashReader, Spelling, kind_of},
    text::{Text, content_lines, has_content},
};
use tamis_hash::{Kind};

pub(crate) struct Wrapped<'a> {
    text: Text<'a>,
    spelling: Spelling,
    first_line: u64,
}

impl<'a> Wrapped<'a> {
    pub fn new(text: Text<'a>, spelling: Spelling) -> Self {
        Self { text, spelling, first_line: 0 }
    }
}

/// The characters of a 144-byte hash.
fn wrapped_length(spelling: Spelling) -> usize {
    if spelling == Spelling::Hex { 288 } else { 192 }
}

fn without_separators(line: &str) -> impl Iterator<Item = char> {
    line.chars().filter(|&c| !c.is_whitespace() && c != ':')
}

impl Parser for Wrapped<'_> {
    fn next(&mut self, reader: &mut HashReader) -> Result<Option<Item>, Fault> {
        let first = self.text.content_line();
        let first = first.map(|line| line.map(|line| String::from_iter(without_separators(&line))));
        self.first_line = self.text.lines_read();
        let Some(mut joined) = first? else { return Ok(None) };
        let (width, length) = (joined.len(), wrapped_length(self.spelling));
        while joined.len() < length {
            let Some(line) = self.text.line()?.filter(|line| has_content(line.as_bytes())) else {
                break;
            };
            let before = joined.len();
            joined.extend(without_separators(&line));
            // A short line ends its hash, so that a damaged one takes nothing from the next.
            if joined.len() - before < width {
                break;
            }
        }
        Ok(Some(Item::Entry(reader.read_as(self.spelling, &joined)?.into(), None)))
    }

    fn place(&self) -> Place {
        Place::Line(self.first_line)
    }
}

/// The wrapped format, if the first lines add up to one 144-byte hash.
pub(crate) fn wrapping(sample: &str, kind: Option<Kind>) -> Result<Option<Format>, Fault> {
    let mut lines = sample.lines().take_while(|line| has_content(line.as_bytes()));
    let Some(first) = lines.next() else { return Ok(None) };
    let mut joined: String = without_separators(first).collect();
    let width = joined.len();
    if width == 0 {
        return Ok(None);
    }
    let (spelling, format, readings): (_, _, &[Format]) =
        if joined.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            (Spelling::Hex, Format::WrappedHex, &[Format::WrappedHex, Format::Hex])
        } else {
            (Spelling::Base64, Format::WrappedBase64, &[Format::WrappedBase64])
        };
    let (length, mut last) = (wrapped_length(spelling), width);
    while joined.len() < length && last == width {
        let before = joined.len();
        joined.extend(without_separators(lines.next().unwrap_or_default()));
        last = joined.len() - before;
    }
    let is_one_line = kind_of(first) == Some(Kind::L2) || width == length;
    if is_one_line || last > width || joined.len() != length || kind_of(&joined).is_none() {
        return Ok(None);
    }
    if spelling == Spelling::Base64 && is_damaged_hex(&joined) {
        return Ok(None);
    }
    let stands_apart =
        lines.next().is_none() && content_lines(sample).nth(length.div_ceil(width)).is_some();
    let bytes = width * Kind::L2.width() / length;
    let is_like_md5 = bytes == 16 && first.trim().len() == width;
    if kind_of(first) == Some(Kind::Pdq) && spelling == Spelling::Hex && kind != Some(Kind::L2) {
        let cause = "the lines may be PDQ hashes, or 144-byte hashes wrapped at 64 digits";
        Err(Fault::Unsure(cause.into(), readings))
    } else if (bytes == 72 || is_like_md5) && !stands_apart {
        let cause =
            format!("{bytes} bytes, expected 144, unless each hash runs over several lines");
        Err(Fault::Unsure(cause, &readings[..1]))
    } else {
        Ok(Some(format))
    }
}

/// Hex with a slip in it is valid base64, of which only a third is hex digits. `A` does not count,
/// since it is also how base64 writes zeros.
fn is_damaged_hex(text: &str) -> bool {
    let digits = text.bytes().filter(|&byte| byte.is_ascii_hexdigit() && byte != b'A');
    3 * digits.count() > 2 * text.len()
}
