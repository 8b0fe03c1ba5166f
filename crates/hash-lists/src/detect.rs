//! Telling the format of a text from its first lines.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use crate::{
    BoxedParser, Format,
    error::{Fault, fatal},
    json::{Document, JsonLines},
    layout::{Layout, row_delimiter},
    lines::{self, BareLines, Lines, ParseLine},
    ncmec::Ncmec,
    open::Opened,
    spelling::{HashReader, Spelling, hex_or_decimal, is_prose, kind_of},
    table::Table,
    text::{Text, content_lines},
    tools::{self, PdqTool},
    wrapped::{Wrapped, wrapping},
};
use tamis_hash::{Kind};

const SAMPLE_BYTES: usize = 64 << 10;

/// How many records vote on the format, so that one damaged record does not decide it.
const VOTERS: usize = 32;

/// Reads enough to detect from: a good sample, or for a writer that waits, one record.
pub(crate) fn fill_sample(text: &mut Text, interactive: bool) -> Result<(), Fault> {
    let has_record = |text: &Text| {
        let sample = sample(text);
        let lines: Vec<_> = content_lines(&sample).collect();

        lines.iter().any(|line| line.starts_with(['{', '[', '<']) || Shape::of(line).is_some())
            || lines.len() >= VOTERS
            || !matches!(wrapping(&sample, None), Ok(None))
            || lines.first().is_some_and(|line| line.len() > 144 && !is_prose(line))
    };
    loop {
        text.skip_to_content()?;
        let is_enough = text.buffered().len() >= SAMPLE_BYTES || interactive && has_record(text);
        if is_enough || !text.read_more()? {
            return Ok(());
        }
    }
}

/// The whole lines at the start of `text`, or what there is of a very long first one.
fn sample<'t>(text: &'t Text) -> Cow<'t, str> {
    let buffered = text.buffered();
    let start = &buffered[..buffered.len().min(SAMPLE_BYTES)];
    let end = match memchr::memrchr2(b'\n', b'\r', start) {
        _ if text.has_ended() && start.len() == buffered.len() => start.len(),
        Some(last) => last + 1,
        None if start.len() == SAMPLE_BYTES => SAMPLE_BYTES,
        None => 0,
    };
    let sample = String::from_utf8_lossy(&start[..end]);
    if sample.contains('\r') {
        sample.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        sample
    }
}

/// What a line that holds a hash looks like.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Bare(Kind, Option<Spelling>),
    NamedDecimals,
    PdqTool,
    Signals,
    Row(u8),
}

impl Shape {
    fn of(line: &str) -> Option<Self> {
        if let Some(kind) = kind_of(line) {
            Some(Self::Bare(kind, Spelling::of(line)))
        } else if tools::is_signal_line(line) && !is_prose(line) {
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

    /// The commonest shape, and the first line that has it.
    fn vote(lines: &[&str]) -> Option<(usize, Self)> {
        let shapes = lines.iter().enumerate().filter_map(|(at, line)| Some((at, Self::of(line)?)));
        let shapes: Vec<_> = shapes.take(VOTERS).collect();
        let votes = |shape: Self| match shape {
            Self::Bare(_, None) => 0,
            _ => shapes.iter().filter(|(_, other)| *other == shape).count(),
        };
        shapes.iter().rev().copied().max_by_key(|&(_, shape)| votes(shape))
    }
}

pub(crate) fn parser_for<'a>(
    mut text: Text<'a>,
    named: Option<Format>,
    if_unsure: Option<Format>,
    hashes: &mut HashReader,
) -> Result<Opened<'a>, Fault> {
    let sample = sample(&text).into_owned();
    if sample.lines().next().is_some_and(|line| line.matches('\0').count() > line.len() / 3) {
        return fatal("not a list of hashes: text must be UTF-8, or UTF-16 with a byte-order mark");
    }
    let plan = match Plan::new(&sample, named, hashes.kind) {
        Err(Fault::Unsure(_, formats))
            if if_unsure.is_some_and(|format| formats.contains(&format)) =>
        {
            Plan::new(&sample, if_unsure, hashes.kind)
        }
        plan => plan,
    }?;
    for _ in 0..plan.titles + usize::from(plan.layout.as_ref().is_some_and(Layout::has_header)) {
        text.content_line()?;
    }
    hashes.spelling = plan.spelling;
    hashes.kind = hashes.kind.or(plan.kind);
    let by_line = |text, parse: ParseLine| Box::new(Lines { text, parse });
    let parser: BoxedParser = match (plan.layout, plan.format) {
        (Some(layout), _) => Box::new(Table::new(text, layout)),
        (_, Format::Ncmec) => Box::new(Ncmec::new(text)),
        (
            _,
            format
            @ (Format::Json | Format::ThreatExchange | Format::StopNcii | Format::ProjectVic),
        ) => {
            if is_json_lines(&sample) {
                Box::new(JsonLines::new(text, format))
            } else {
                let lines_before = text.lines_read();
                Box::new(Document::new(text.of_markup(), format, lines_before))
            }
        }
        (_, Format::WrappedHex) => Box::new(Wrapped::new(text, Spelling::Hex)),
        (_, Format::WrappedBase64) => Box::new(Wrapped::new(text, Spelling::Base64)),
        (_, Format::PdqTool) => Box::new(PdqTool::new(text)),
        (_, Format::Signals) => by_line(text, tools::signal),
        _ if plan.has_names => by_line(text, lines::named_decimals),
        _ => Box::new(BareLines(text)),
    };
    Ok(Opened { parser, format: plan.format, titles: plan.titles })
}

struct Plan {
    format: Format,
    spelling: Option<Spelling>,
    kind: Option<Kind>,
    titles: usize,
    layout: Option<Layout>,
    has_names: bool,
}

impl Plan {
    fn of(format: Format) -> Self {
        Self {
            format,
            spelling: format.spelling(),
            kind: None,
            titles: 0,
            layout: None,
            has_names: false,
        }
    }

    fn new(sample: &str, named: Option<Format>, kind: Option<Kind>) -> Result<Self, Fault> {
        let lines: Vec<&str> = content_lines(sample).collect();
        let Some(first) = lines.first() else { return Ok(Self::of(named.unwrap_or(Format::Hex))) };
        match named {
            Some(Format::Hex | Format::Base64 | Format::Decimal | Format::Csv) => {}
            Some(format) => return Ok(Self::of(format)),
            None if first.starts_with('<') && Shape::of(first).is_none() => {
                return Ok(Self::of(Format::Ncmec));
            }
            None if is_json(first) => return Ok(Self::of(json_format(sample))),
            None => {
                if let Some(plan) = Self::wrapped(sample, &lines, kind)? {
                    return Ok(plan);
                }
            }
        }
        let spelling = named.and_then(Format::spelling);
        let vote = Shape::vote(&lines);
        let (above, rows) = lines.split_at(vote.map_or(lines.len(), |(at, _)| at));
        let table = |titles, layout| Self {
            titles,
            layout: Some(layout),
            spelling,
            ..Self::of(Format::Csv)
        };
        // Anything else above the records is a damaged record, which its parser will report.
        let prose = &above[..above.iter().take_while(|line| is_prose(line)).count()];
        if let Some((titles, layout)) = Layout::from_known_header(prose) {
            return Ok(table(titles, layout));
        }
        let shape = vote.map(|(_, shape)| shape);
        let delimiter = match shape {
            Some(Shape::Row(delimiter)) => Some(delimiter),
            Some(Shape::Bare(_, Some(Spelling::Decimal))) if !prose.is_empty() => {
                row_delimiter(rows[0])
            }
            Some(_) if named == Some(Format::Csv) => row_delimiter(rows[0]).or(Some(b',')),
            _ => None,
        };
        let titles = prose.iter().take_while(|line| is_title(line)).count();
        let titles = if shape.is_some() { titles } else { 0 };
        if let Some(delimiter) = delimiter {
            let layout = Layout::from_rows(prose.last().copied(), rows, delimiter)?;
            return Ok(table(
                if layout.has_header() { prose.len() - 1 } else { prose.len() },
                layout,
            ));
        }
        Layout::refuse_digests(prose.last().copied())?;
        let format = match (named, shape) {
            (Some(Format::Csv), _) => return fatal("no column is named as a hash or holds one"),
            (Some(format), _) => format,
            (_, Some(Shape::Bare(_, None))) => return Err(hex_or_decimal()),
            (_, Some(Shape::Bare(_, Some(spelling)))) => spelling.format(),
            (_, Some(Shape::NamedDecimals)) => Format::Decimal,
            (_, Some(Shape::PdqTool)) => Format::PdqTool,
            (_, Some(Shape::Signals)) => Format::Signals,
            // No line holds a hash, so each is read as best it can be, for the sake of its error.
            (_, _) => {
                let format = Spelling::of(first).map_or(Format::Hex, Spelling::format);
                return Ok(Self { spelling: None, ..Self::of(format) });
            }
        };
        let kind = if let Some(Shape::Bare(kind, _)) = shape { Some(kind) } else { None };
        Ok(Self {
            titles,
            kind,
            has_names: shape == Some(Shape::NamedDecimals),
            ..Self::of(format)
        })
    }

    fn wrapped(sample: &str, lines: &[&str], kind: Option<Kind>) -> Result<Option<Self>, Fault> {
        let titles = lines.iter().take_while(|line| is_prose(line) && is_title(line)).count();
        let from = lines.get(titles).and_then(|line| sample.find(line)).unwrap_or(0);
        Ok(wrapping(&sample[from..], kind)?.map(|format| Self { titles, ..Self::of(format) }))
    }
}

/// Whether prose above bare hashes is a title. A lone word that is not capitalised may as well be
/// what is left of a hash.
fn is_title(line: &str) -> bool {
    let mut letters = line.chars();
    let is_word = letters.next().is_some_and(char::is_uppercase) && letters.all(char::is_lowercase);
    let is_hex = line.chars().all(|c| c.is_ascii_hexdigit() || " :".contains(c));
    !is_hex && (is_word || line.contains([' ', ',', ';', '\t']))
}

fn is_json(line: &str) -> bool {
    let is_decimals = kind_of(line).is_some();
    match line.strip_prefix('[').map(|rest| rest.trim_start().chars().next()) {
        Some(next) => !is_decimals && next.is_none_or(|next| !next.is_alphabetic() || next == 'n'),
        None => line.starts_with('{'),
    }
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

fn is_json_lines(sample: &str) -> bool {
    let is_whole = |line: &str| serde_json::from_str::<IgnoredAny>(line).is_ok();
    let mut lines = content_lines(sample);
    let Some(first) = lines.next() else { return true };
    let is_damaged_record = first.starts_with('{') && !first.ends_with(['{', '[', ',', ':']);
    is_whole(first) || is_damaged_record && lines.next().is_some_and(is_whole)
}
