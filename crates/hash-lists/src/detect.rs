//! Chooses the parser for a text, from its first lines.
//!
//! JSON and XML are told by their first character. In any other text, the first two hashes in a
//! row that are written alike decide. Lines above them are a title, a header or bad records.

use serde::de::IgnoredAny;
use tamis_hash::Kind;

use crate::{
    Format, ListOptions, ListSetting,
    cells::Cells,
    error::{ParseError, bad_list},
    json::{Document, json_lines},
    layout::{Layout, row_delimiter},
    lines::{self, LineStart::*, parser},
    ncmec::Ncmec,
    parser::{BoxedParser, Opened},
    spelling::{HashReader, Spelling, hex_or_decimal, is_hex, kind_of},
    table::read_row,
    text::{SAMPLE_BYTES, Text, content_lines},
    tools::{self, PdqTool},
    wrapped::{read_wrapped, wrapped_format},
};

/// What a line that holds a hash looks like.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// Only a hash. Its spelling is unknown if it may be hex or decimal.
    Bare(Kind, Option<Spelling>),
    NamedDecimals,
    PdqTool,
    Signals,
    /// A row of a table with this delimiter.
    Row(u8),
}

impl Shape {
    fn of(line: &str) -> Option<Self> {
        if let Some(kind) = kind_of(line) {
            Some(Self::Bare(kind, Spelling::of(line)))
        } else if tools::is_signal_line(line) && !is_title(line) {
            Some(Self::Signals)
        } else if tools::is_pdq_tool_line(line) {
            Some(Self::PdqTool)
        } else {
            match row_delimiter(line) {
                None | Some(b' ') if lines::is_named_decimals(line) => Some(Self::NamedDecimals),
                delimiter => delimiter.map(Self::Row),
            }
        }
    }
}

/// The first line that has the same shape as the next line with a hash, or else the first with any.
/// One line is not enough, since a damaged hash can look like a whole one of another shape.
fn first_record(lines: &[&str]) -> Option<(usize, Shape)> {
    let shapes = || lines.iter().enumerate().filter_map(|(at, line)| Some((at, Shape::of(line)?)));
    let certain = || shapes().filter(|(_, shape)| !matches!(shape, Shape::Bare(_, None)));
    let repeated = certain().zip(certain().skip(1)).find(|(one, next)| one.1 == next.1);
    repeated.map(|(one, _)| one).or_else(|| certain().next()).or_else(|| shapes().next())
}

/// Whether a line above the records may be passed over. It must have a word, and nothing that
/// could be a piece of a hash, so that a damaged first record is reported like any other.
fn is_title(line: &str) -> bool {
    let words = || line.split(|c: char| c.is_whitespace() || ",;:|=.\"".contains(c));
    let is_word = |word: &str| word.chars().all(char::is_alphabetic) && !is_hex(word);
    let is_base64 = |word: &str| word.len() >= 20 && word.matches(char::is_uppercase).count() > 2;
    let joined = String::from_iter(words()).replace('+', "");
    let has_hex = joined.split(|c: char| !c.is_ascii_hexdigit()).any(|digits| digits.len() >= 24);
    words().any(is_word)
        && !line.chars().all(char::is_lowercase)
        && !words().any(is_base64)
        && !has_hex
}

/// Reads enough to detect from: the whole sample, or one record if the writer waits for answers.
pub(crate) fn fill_sample(text: &mut Text, interactive: bool) -> Result<(), ParseError> {
    let has_record = |sample: &str| {
        let is_record = |line: &str| line.starts_with(['{', '[', '<']) || Shape::of(line).is_some();
        content_lines(sample).any(|line| is_record(line) || line.len() > 144 && !is_title(line))
            || content_lines(sample).count() >= 32
            || !matches!(wrapped_format(sample, None), Ok(None))
    };
    loop {
        text.skip_to_content()?;
        let is_enough =
            text.buffered().len() >= SAMPLE_BYTES || interactive && has_record(&text.sample());
        if is_enough || !text.read_more()? {
            return Ok(());
        }
    }
}

pub(crate) fn parser_for<'a>(
    mut text: Text<'a>,
    options: &ListOptions,
    hashes: &mut HashReader,
) -> Result<Opened<'a>, ParseError> {
    let sample = text.sample();
    let mut detected = detect(&sample, options.format, hashes.kind);
    if let Err(ParseError { setting: Some(ListSetting::Format(formats)), .. }) = detected
        && options.format_if_ambiguous.is_some_and(|format| formats.contains(&format))
    {
        detected = detect(&sample, options.format_if_ambiguous, hashes.kind);
    }
    let Detected { format, titles, layout, shape } = detected?;
    for _ in 0..titles + usize::from(layout.as_ref().is_some_and(|it| it.header.is_some())) {
        text.content_line()?;
    }
    hashes.spelling = options.format.or(shape.and(Some(format))).and_then(Format::spelling);
    if let Some(Shape::Bare(kind, _)) = shape {
        hashes.kind.get_or_insert(kind);
    }
    let parser: BoxedParser = match (layout, format) {
        (Some(layout), _) => {
            let mut row = Cells::new(layout.delimiter);
            parser(text, AnyText, move |text, hashes| read_row(text, hashes, &layout, &mut row))
        }
        (_, Format::Ncmec) => Box::new(Ncmec::new(text)),
        _ if format.is_json() && is_json_lines(&sample) => {
            parser(text.for_markup(), Other, json_lines(format))
        }
        _ if format.is_json() => {
            let lines_before = text.lines_read;
            Box::new(Document::new(text.for_markup(), format, lines_before))
        }
        (_, Format::WrappedHex | Format::WrappedBase64) => {
            let spelling =
                if format == Format::WrappedHex { Spelling::Hex } else { Spelling::Base64 };
            parser(text, Other, move |text, hashes| read_wrapped(text, hashes, spelling))
        }
        (_, Format::PdqTool) => {
            let mut tool = PdqTool::default();
            parser(text, Other, move |text, hashes| tool.read(text, hashes))
        }
        (_, Format::Signals) => parser(text, AnyText, tools::read_signal),
        _ if shape == Some(Shape::NamedDecimals) => parser(text, AnyText, lines::named_decimals),
        _ => parser(text, BareHash, lines::bare_hash),
    };
    Ok(Opened { parser, format, titles })
}

struct Detected {
    format: Format,
    titles: usize,
    layout: Option<Layout>,
    /// The shape of the line that decided the format, if one did.
    shape: Option<Shape>,
}

/// `named` is the format that the caller gave, and `kind` the kind of hash.
fn detect(sample: &str, named: Option<Format>, kind: Option<Kind>) -> Result<Detected, ParseError> {
    let plain = |format, titles, shape| Ok(Detected { format, titles, layout: None, shape });
    let table = |titles, layout| Ok(Detected { format: Format::Csv, titles, layout, shape: None });
    let lines = Vec::from_iter(content_lines(sample));
    let Some(&first) = lines.first() else { return plain(named.unwrap_or(Format::Hex), 0, None) };
    let titles =
        lines.iter().take_while(|line| is_title(line) && Shape::of(line).is_none()).count();
    match named {
        Some(Format::Hex | Format::Base64 | Format::Decimal | Format::Csv) => {}
        Some(format) if format.is_json() || format == Format::Ncmec => {
            return plain(format, 0, None);
        }
        Some(format) => return plain(format, titles.min(lines.len() - 1), None),
        None if first.starts_with('<') => return plain(Format::Ncmec, 0, None),
        None if first.starts_with(['{', '[']) && kind_of(first).is_none() => {
            return plain(json_format(sample), 0, None);
        }
        None => {
            let from = lines.get(titles).and_then(|line| sample.find(line)).unwrap_or(0);
            if let Some(format) = wrapped_format(&sample[from..], kind)? {
                return plain(format, titles, None);
            }
        }
    }
    let above = &lines[..lines.iter().take_while(|line| Shape::of(line).is_none()).count()];
    if let Some((titles, layout)) = Layout::from_known_header(above) {
        layout.refuse_unordered_values()?;
        return table(titles, Some(layout));
    }
    Layout::refuse_digests(above.last().copied())?;
    let (at, shape) = first_record(&lines).unzip();
    let format = match (shape, named) {
        (None, Some(Format::Csv)) => return bad_list("no column is named as a hash or holds one"),
        // No line holds a hash, so the parser will report the first.
        (None, _) => {
            let likeliest = Spelling::of(first).map_or(Format::Hex, Spelling::format);
            return plain(named.unwrap_or(likeliest), 0, None);
        }
        (Some(Shape::Row(_)), _) | (_, Some(Format::Csv)) => {
            let rows = &lines[at.unwrap_or(0)..];
            let delimiter = row_delimiter(rows[0]).unwrap_or(b',');
            let layout = Layout::from_rows(above[..titles].last().copied(), rows, delimiter)?;
            return table(titles - usize::from(layout.header.is_some()), Some(layout));
        }
        (_, Some(format)) => format,
        (Some(Shape::Bare(_, spelling)), _) => spelling.ok_or_else(hex_or_decimal)?.format(),
        (Some(Shape::NamedDecimals), _) => Format::Decimal,
        (Some(Shape::PdqTool), _) => Format::PdqTool,
        (Some(Shape::Signals), _) => Format::Signals,
    };
    plain(format, titles, shape)
}

fn json_format(sample: &str) -> Format {
    let sample = sample.to_ascii_lowercase();
    let has = |text: &str| sample.contains(text);
    if has("odata.") && has("projectvic") {
        Format::ProjectVic
    } else if has("\"hashrecords\"") {
        Format::StopNcii
    } else if has("\"indicator\"") || has("\"should_delete\"") {
        Format::ThreatExchange
    } else {
        Format::Json
    }
}

/// Whether the first line is a whole JSON value, or a broken object followed by a whole value.
fn is_json_lines(sample: &str) -> bool {
    let is_whole = |line: &str| serde_json::from_str::<IgnoredAny>(line).is_ok();
    let mut lines = content_lines(sample);
    let Some(first) = lines.next() else { return true };
    let is_broken = first.starts_with('{') && !first.ends_with(['{', '[', ',', ':']);
    is_whole(first) || is_broken && lines.next().is_some_and(is_whole)
}
