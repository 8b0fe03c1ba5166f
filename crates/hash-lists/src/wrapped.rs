//! Lists whose 144-byte hashes each run over several lines.

use tamis_hash::Kind;

use crate::{
    Format, ListError, ListSetting,
    error::Result,
    record::{Record, Sink},
    spelling::{Spelling, is_hex, kind_of},
    text::{Text, content_lines, has_content},
};

/// How many characters a 144-byte hash has.
fn wrapped_length(spelling: Spelling) -> usize {
    if spelling == Spelling::Hex { 288 } else { 192 }
}

fn without_separators(line: &str) -> impl Iterator<Item = char> {
    line.chars().filter(|&c| !c.is_whitespace() && c != ':')
}

pub(crate) fn read_wrapped(text: &mut Text, spelling: Spelling, sink: &mut Sink) -> Result<()> {
    while let Some(first) = text.content_line()? {
        let mut joined = String::from_iter(without_separators(&first));
        let width = joined.len();
        // A short line ends its hash, so that a damaged hash takes nothing from the next.
        let mut last_width = width;
        while joined.len() < wrapped_length(spelling)
            && last_width >= width
            && let Some(line) = text.line()?.filter(|line| has_content(line.as_bytes()))
        {
            let before = joined.len();
            joined.extend(without_separators(&line));
            last_width = joined.len() - before;
        }
        let hash = sink.hashes.read_as(spelling, &joined);
        sink.take(text.place(), hash.map(|hash| Record::Entry(hash.into(), None)))?;
    }
    Ok(())
}

/// The wrapped format, if the first lines add up to one 144-byte hash.
pub(crate) fn wrapped_format(sample: &str, kind: Option<Kind>) -> Result<Option<Format>> {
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
    let ask = |formats, cause: &str| Err(ListError::needs(ListSetting::Format(formats), cause));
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
