//! Chooses the parser for a text, from its first lines.
//!
//! JSON and XML are told by their first character. In any other text, the first two hashes in a
//! row that are written alike decide. Lines above them are a title, a header or bad records.

use serde::de::IgnoredAny;
use tamis_hash::Kind;

use crate::{
    Format, ListError, ListOptions, ListSetting,
    error::{Result, invalid},
    fields::Role,
    json::{read_document, read_json_lines},
    layout::{Layout, only_digests, row_delimiter},
    lines,
    ncmec::read_ncmec,
    record::Sink,
    spelling::{Spelling, hex_or_decimal, is_hex, kind_of},
    table::read_table,
    text::{SAMPLE_BYTES, Text, content_lines},
    tools,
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

/// Whether a line above the records may be passed over. It must be too small to hold part of a hash,
/// so that a damaged first record is reported like any other.
fn is_title(line: &str) -> bool {
    let words = || line.split(|c: char| c.is_whitespace() || ",;:|=.\"".contains(c));
    let is_word = |word: &str| word.chars().all(char::is_alphabetic) && !is_hex(word);
    let numbers = words().filter(|word| !word.is_empty() && is_hex(word)).count();
    let is_short = |word: &str| word.bytes().filter(u8::is_ascii).count() < 20;
    let is_snake_case =
        |word: &str| word.contains('_') && word.bytes().all(|it| matches!(it, b'a'..=b'z' | b'_'));
    let is_small = numbers < 12 && words().all(|word| is_short(word) || is_snake_case(word));
    is_small && words().any(is_word) && !line.chars().all(char::is_lowercase)
}

/// Reads enough to detect from: the whole sample, or one record if the writer waits for answers.
fn fill_sample(text: &mut Text, interactive: bool) -> Result<()> {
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

/// Detects the format of `text`, and gives `sink` its records.
pub(crate) fn read_text(mut text: Text, options: &ListOptions, sink: &mut Sink) -> Result<()> {
    fill_sample(&mut text, options.interactive)?;
    text.record_line = text.lines_read + 1;
    parse(&mut text, options, sink).map_err(|error| error.at(text.place()))
}

fn parse(text: &mut Text, options: &ListOptions, sink: &mut Sink) -> Result<()> {
    let (sample, hashes) = (&text.sample(), &mut sink.hashes);
    let mut detected = detect(sample, options.format, hashes.kind);
    if let Err(ListError { setting: Some(ListSetting::Format(formats)), .. }) = detected
        && options.format_if_ambiguous.is_some_and(|format| formats.contains(&format))
    {
        detected = detect(sample, options.format_if_ambiguous, hashes.kind);
    }
    let Detected { format, titles, layout, shape } = detected?;
    for _ in 0..titles + usize::from(layout.as_ref().is_some_and(|it| it.header.is_some())) {
        text.content_line()?;
    }
    hashes.spelling = options.format.or(shape.and(Some(format))).and_then(Format::spelling);
    if let Some(Shape::Bare(kind, _)) = shape {
        hashes.kind.get_or_insert(kind);
    }
    (sink.report.format, sink.report.titles) = (Some(format), titles as u64);
    let first = content_lines(sample).nth(titles);
    sink.may_have_title = (shape.is_some()
        || layout.as_ref().is_some_and(|it| it.header.is_none()))
        && first.and_then(Shape::of).is_none();
    match (layout, format) {
        (Some(layout), _) => read_table(text, &layout, sink)?,
        (_, Format::Signals) => lines::each_line(text, sink, tools::read_signal)?,
        _ if shape == Some(Shape::NamedDecimals) => {
            lines::each_line(text, sink, lines::named_decimals)?
        }
        (_, Format::Ncmec) => return read_ncmec(text, sink),
        _ if format.is_json() && is_json_lines(sample) => {
            return read_json_lines(text, format, sink);
        }
        _ if format.is_json() => return read_document(text, format, sink),
        (_, Format::WrappedHex) => return read_wrapped(text, Spelling::Hex, sink),
        (_, Format::WrappedBase64) => return read_wrapped(text, Spelling::Base64, sink),
        (_, Format::PdqTool) => return tools::read_pdq_tool(text, sink),
        _ => return lines::read_bare_hashes(text, sink),
    }
    // These formats' lines may start with an id. If that starts with `#`, it looks like a comment.
    sink.report.commented_out = text.commented_out;
    Ok(())
}

struct Detected {
    format: Format,
    titles: usize,
    layout: Option<Layout>,
    /// The shape of the line that decided the format, if one did.
    shape: Option<Shape>,
}

/// `named` is the format that the caller gave, and `kind` the kind of hash.
fn detect(sample: &str, named: Option<Format>, kind: Option<Kind>) -> Result<Detected> {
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
    // Digests can look like PDQ hashes, so only their header tells them apart.
    if above.last().is_some_and(|header| !header.contains(' ') && Role::of(header) == Role::Digest)
    {
        return only_digests();
    }
    let (at, shape) = first_record(&lines).unzip();
    let format = match (shape, named) {
        (None, Some(Format::Csv)) => return invalid("no column is named as a hash or holds one"),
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
