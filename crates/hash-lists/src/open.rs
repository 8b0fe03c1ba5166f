//! From a stream of bytes to the parser for it: decompression, binary formats and text encodings.

use tamis_diagnostic::{other_file_type, why_not_text};
use tamis_hash::{HashIndex, Kind};

use crate::{
    Format, ListOptions, ListSetting,
    binary::{NPY_MAGIC, Rows},
    detect,
    error::{ParseError, Place, bad_list},
    gzip::Gunzip,
    parser::Opened,
    spelling::HashReader,
    text::{Source, Text},
};

/// Finds the format of the list called `name`, and sets `place` to the line that an error is on.
pub(crate) fn open<'a>(
    options: &ListOptions,
    name: &str,
    source: Source<'a>,
    mut size: Option<u64>,
    hashes: &mut HashReader,
    place: &mut Option<Place>,
) -> Result<Opened<'a>, ParseError> {
    let (name, format) = (name.to_lowercase(), options.format);
    // With no bytes left, only its name tells an index from an empty list.
    if size == Some(0) && [".idx", "index", ".tamis"].iter().any(|end| name.ends_with(end)) {
        return bad_list("the file is empty; if it was an index, it is truncated");
    }
    let is_bin = name.ends_with(".bin") || name.ends_with(".bin.gz");
    let is_raw = format.map_or(is_bin, |format| format == Format::Raw);
    let enough = if options.interactive { 8 } else { 1024 };
    let mut bytes = Text::new(source);
    // Raw hashes can start with any bytes, so only their name says that they are gzipped.
    if !is_raw || name.ends_with(".gz") {
        bytes.fill_to(enough)?;
        if infer::archive::is_gz(bytes.buffered()) {
            (bytes, size) = (Text::new(Box::new(Gunzip::new(bytes))), None);
        }
    }
    if is_raw {
        let kind = options.kind.or(format.and(options.expected_kind)).unwrap_or(Kind::L2);
        return binary(Rows::raw(bytes.into_source(), kind), Format::Raw, hashes);
    }
    bytes.fill_to(enough)?;
    let start = bytes.buffered();
    if format.map_or(start.starts_with(NPY_MAGIC), |format| format == Format::Npy) {
        return binary(Rows::npy(Box::new(bytes))?, Format::Npy, hashes);
    }
    if HashIndex::is_index(start) {
        return bad_list("not a list of hashes: this is an index");
    }
    let is_raw = format.is_none() && is_binary(start);
    if let Some(cause) = if is_raw { other_file_type(start) } else { why_not_text(start) } {
        return bad_list(format!("not a list of hashes: {cause}"));
    }
    if is_raw {
        let kind = kind_of_raw(options, size)?;
        return binary(Rows::raw(bytes.into_source(), kind), Format::Raw, hashes);
    }
    let mut text = Text::decoded(bytes, options.max_record_bytes);
    detect::fill_sample(&mut text, options.interactive)?;
    *place = Some(Place::Line(text.lines_read + 1));
    detect::parser_for(text, options, hashes)
}

fn kind_of_raw(options: &ListOptions, size: Option<u64>) -> Result<Kind, ParseError> {
    let fits = |kind: Kind| size.is_some_and(|size| size.is_multiple_of(kind.width() as u64));
    match (options.kind, fits(Kind::L2), fits(Kind::Pdq)) {
        (Some(kind), ..) => Ok(kind),
        (None, true, false) => Ok(Kind::L2),
        (None, false, true) => Ok(Kind::Pdq),
        _ if options.format_if_ambiguous == Some(Format::Raw) => {
            Ok(options.expected_kind.unwrap_or(Kind::L2))
        }
        _ => Err(ParseError::needs(
            ListSetting::Format(&[Format::Raw]),
            "the list is not text, and may be raw hashes",
        )),
    }
}

fn binary<'a>(
    rows: Rows<'a>,
    format: Format,
    hashes: &mut HashReader,
) -> Result<Opened<'a>, ParseError> {
    match hashes.kind.replace(rows.kind()) {
        Some(expected) if expected != rows.kind() => {
            let cause = format!("the hashes are {}, expected {expected}", rows.kind());
            match format {
                Format::Raw => Err(ParseError::needs(ListSetting::Kind, cause)),
                _ => bad_list(cause),
            }
        }
        _ => Ok(Opened { parser: Box::new(rows), format, titles: 0 }),
    }
}

/// Whether over one byte in 25 is a control character, which is never so in text, even if damaged.
fn is_binary(start: &[u8]) -> bool {
    let has_utf16_mark = start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff");
    let is_control = |byte: &&u8| matches!(byte, 1..=8 | 14..=31 | 127);
    !has_utf16_mark && start.iter().filter(is_control).count() * 25 > start.len()
}
