//! What the PDQ reference tools and the `threatexchange` command print.

use std::borrow::Cow;

use tamis_hash::Kind;
use tamis_picture::Orientation;

use crate::{
    error::{Result, invalid},
    fields::{Fields, Role, is_digest, kind_named},
    record::{Record, Sink},
    spelling::{HashReader, is_number, kind_of},
    text::Text,
};

/// A line has at most eight hashes. The limit bounds memory, since each copies the file's name.
const MAX_HASHES_A_LINE: usize = 16;

/// One line of a PDQ tool: `HASH,100,cat.jpg` or `hash=HASH,quality=100,filename=cat.jpg`.
#[derive(Default)]
struct ToolLine<'a> {
    /// Each hash, with the name of its orientation if the line gives it.
    hashes: Vec<(&'a str, Option<&'a str>)>,
    quality: &'a str,
    file: &'a str,
}

impl<'a> ToolLine<'a> {
    fn parse(line: &'a str) -> Self {
        if is_detailed(line) { Self::detailed(line) } else { Self::plain(line) }
    }

    fn plain(line: &'a str) -> Self {
        let cut = |text: &'a str| text.split_once(',').unwrap_or((text, ""));
        let (first, mut rest) = cut(line);
        let mut hashes = vec![(first, None)];
        while kind_of(cut(rest).0) == Some(Kind::Pdq) {
            hashes.push((cut(rest).0, None));
            rest = cut(rest).1;
        }
        match rest.split_once(',') {
            Some((quality, file)) if is_number(quality.trim()) => Self { hashes, quality, file },
            _ => Self { hashes, quality: "", file: rest },
        }
    }

    fn detailed(line: &'a str) -> Self {
        let (mut parsed, mut rest) = (Self::default(), line);
        while !rest.is_empty() {
            let (pair, after) = rest.split_once(',').unwrap_or((rest, ""));
            let (key, value) = pair.split_once('=').unwrap_or_default();
            match &*key.trim().to_ascii_lowercase() {
                "hash" => parsed.hashes.push((value, None)),
                "quality" => parsed.quality = value,
                "xform" => parsed.hashes[0].1 = Some(value),
                // A file's name may hold commas.
                "filename" => return Self { file: &rest[key.len() + 1..], ..parsed },
                key => {
                    // `orig` repeats `hash`.
                    let turn = Orientation::ALL[1..].iter().find(|turn| turn.name() == key);
                    parsed.hashes.extend(turn.map(|turn| (value, Some(turn.name()))));
                }
            }
            rest = after;
        }
        parsed
    }
}

fn is_detailed(line: &str) -> bool {
    line.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("hash="))
}

pub(crate) fn is_pdq_tool_line(line: &str) -> bool {
    let ToolLine { hashes, file, .. } = ToolLine::parse(line);
    let is_extension = |end: &str| {
        end.starts_with(char::is_alphabetic)
            && end.len() <= 4
            && end.chars().all(char::is_alphanumeric)
    };
    let names_a_file =
        file.trim_end_matches(',').rsplit_once('.').is_some_and(|(_, end)| is_extension(end));
    let is_pdq = hashes[0].0.len() == 64 && kind_of(hashes[0].0).is_some();
    is_detailed(line) || is_pdq && (names_a_file || hashes.len() == 8)
}

pub(crate) fn read_pdq_tool(text: &mut Text, sink: &mut Sink) -> Result<()> {
    // `run` counts the hashes in a row that have named `last_file`.
    let (mut last_file, mut run) = (String::new(), 0);
    while let Some(line) = text.content_line()?.map(Cow::into_owned) {
        let ToolLine { hashes, quality, file } = ToolLine::parse(line.trim());
        let file = file.trim().trim_end_matches(',');
        if hashes.len() > MAX_HASHES_A_LINE {
            let cause = format!("{} hashes on one line, expected 1 or 8", hashes.len());
            sink.take(text.place(), invalid(cause))?;
            continue;
        }
        if file != last_file {
            (last_file, run) = (file.into(), 0);
        }
        for (hash, orientation) in hashes {
            // An id holds one hash, so each orientation of a picture needs its own.
            let id = match orientation.or(Orientation::ALL.get(run).map(|turn| turn.name())) {
                Some(name) if name != "orig" && !file.is_empty() => format!("{file}#{name}"),
                None if !file.is_empty() => format!("{file}#{run}"),
                _ => file.into(),
            };
            let mut fields = Fields::new(&sink.hashes);
            fields.set(Role::Id, "", &id);
            fields.set(Role::Quality, "quality", quality);
            fields.set(Role::Hash(None), "", hash);
            let record = match fields.into_record(&mut sink.hashes) {
                Ok(Record::Other | Record::EmptyHash(_)) => invalid("the hash is missing"),
                record => record,
            };
            sink.take(text.place(), record)?;
            run += 1;
        }
    }
    Ok(())
}

fn is_signal_type(word: &str) -> bool {
    const OTHERS: [&str; 6] = ["url", "raw_text", "trend_query", "vpdq", "pdq_ocr", "tlsh_text"];
    let is_word = word.len() < 24 && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_word
        && (kind_named(word).is_some()
            || is_digest(word)
            || OTHERS.iter().any(|other| other.eq_ignore_ascii_case(word)))
}

/// Splits a line at spaces, except inside quotes.
fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = line.trim();
    while let Some(first) = rest.chars().next() {
        let quoted = matches!(first, '\'' | '"').then(|| rest[1..].split_once(first)).flatten();
        let (word, after) = quoted.or(rest.split_once(char::is_whitespace)).unwrap_or((rest, ""));
        words.push(word);
        rest = after.trim_start();
    }
    words
}

pub(crate) fn is_signal_line(line: &str) -> bool {
    const OPINIONS: [&str; 4] =
        ["POSITIVE_CLASS", "NEGATIVE_CLASS", "INVESTIGATION_SEED", "DISPUTED"];
    match &*words(line) {
        _ if line.contains('\t') => false,
        [first, _, ..] if is_signal_type(first) => true,
        [_, second, _, ..] if is_signal_type(second) => true,
        [first, rest @ ..] => {
            kind_of(first).is_some()
                && rest.iter().any(|word| OPINIONS.iter().any(|it| it.eq_ignore_ascii_case(word)))
        }
        [] => false,
    }
}

/// Reads a line of the form `[PREPROCESSING] [TYPE] HASH [LABEL...]`.
pub(crate) fn read_signal(line: &str, reader: &mut HashReader) -> Result<Record> {
    let words = words(line);
    let mut fields = Fields::new(reader);
    let typed = words.iter().take(2).position(|word| is_signal_type(word));
    let hash_at = typed.map_or(0, |at| at + 1);
    if words.get(hash_at).is_none_or(|hash| hash.is_empty()) {
        return invalid("the hash is missing");
    }
    for (at, word) in words.into_iter().enumerate() {
        match at {
            _ if at == hash_at => fields.set(Role::Hash(None), "", word),
            _ if Some(at) == typed => fields.set(Role::HashType, "", word),
            _ => word.split(',').for_each(|tag| fields.set(Role::Tags, "", tag)),
        }
    }
    fields.into_record(reader)
}
