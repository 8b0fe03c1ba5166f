//! Lists whose 144-byte hashes each run over several lines.

use crate::{
    Format, ListSetting,
    error::{ParseError, Place},
    parser::{Parser, Record},
    spelling::{HashReader, Spelling, is_hex, kind_of},
    text::{Text, content_lines, has_content},
};
use tamis_hash::Kind;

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

/// How many characters a 144-byte hash has.
fn wrapped_length(spelling: Spelling) -> usize {
    if spelling == Spelling::Hex { 288 } else { 192 }
}

fn without_separators(line: &str) -> impl Iterator<Item = char> {
    line.chars().filter(|&c| !c.is_whitespace() && c != ':')
}

impl Parser for Wrapped<'_> {
    fn next(&mut self, reader: &mut HashReader) -> Result<Option<Record>, ParseError> {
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
        Ok(Some(Record::Entry(reader.read_as(self.spelling, &joined)?.into(), None)))
    }

    fn place(&self) -> Place {
        Place::Line(self.first_line)
    }
}

/// The wrapped format, if the first lines add up to one 144-byte hash.
pub(crate) fn wrapped_format(
    sample: &str,
    kind: Option<Kind>,
) -> Result<Option<Format>, ParseError> {
    let block = Vec::from_iter(sample.lines().take_while(|line| has_content(line.as_bytes())));
    let lines = || block.iter().map(|line| String::from_iter(without_separators(line)));
    // Hex with a wrong character in it is valid base64, so one line of hex digits settles it.
    let is_hex = lines().take(2).any(|line| is_hex(&line) && line.contains(|c| c != 'A'));
    let spelling = if is_hex { Spelling::Hex } else { Spelling::Base64 };
    let (width, length) = (lines().next().map_or(0, |line| line.len()), wrapped_length(spelling));
    if !(1..length).contains(&width) || kind_of(block[0]) == Some(Kind::L2) {
        return Ok(None);
    }
    let count = length.div_ceil(width);
    let joined = String::from_iter(lines().take(count));
    if joined.len() != length || kind_of(&joined).is_none() {
        return Ok(None);
    }
    let formats: &[Format] =
        if is_hex { &[Format::WrappedHex, Format::Hex] } else { &[Format::WrappedBase64] };
    let has_gap_after = block.len() == count && content_lines(sample).count() > count;
    let ask = |formats, cause: &str| Err(ParseError::needs(ListSetting::Format(formats), cause));
    match width * Kind::L2.width() / length {
        32 if is_hex && kind != Some(Kind::L2) => {
            ask(formats, "the lines may be PDQ hashes, or 144-byte hashes wrapped at 64 digits")
        }
        // These lines may as well be halves of hashes or, if their bytes are not spaced, MD5 digests.
        bytes @ (72 | 16) if !has_gap_after && (bytes == 72 || block[0].trim().len() == width) => {
            ask(
                &formats[..1],
                &format!("{bytes} bytes, expected 144, unless each hash runs over several lines"),
            )
        }
        _ => Ok(Some(formats[0])),
    }
}
