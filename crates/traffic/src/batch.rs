//! Records that have been split from a file but not parsed, so that any thread can parse them.

use std::{ops::Range, sync::Arc};

use tamis_filter::Scheme;

use super::{Error, Format, Record, access_log, har, logpush, raw};

/// Consecutive records of a file, not yet parsed.
#[derive(derive_more::Debug)]
#[debug("Batch of {} records from {name:?}", pieces.len())]
pub struct Batch {
    pub(super) name: Arc<str>,
    pub(super) scheme: Arc<Scheme>,
    pub(super) format: Option<Format>,
    pub(super) text: Vec<u8>,
    pub(super) pieces: Vec<Result<RawRecord, Error>>,
}

pub(super) struct RawRecord {
    pub(super) span: Range<usize>,
    pub(super) line: u64,
    pub(super) entry: Option<u64>,
}

impl Batch {
    /// The file's format, or `None` if no record has revealed it yet.
    pub fn format(&self) -> Option<Format> {
        self.format
    }

    /// Parses each record in turn.
    pub fn records(&self) -> impl Iterator<Item = Result<Record, Error>> {
        self.pieces.iter().filter_map(|piece| match piece {
            Ok(piece) => self.parse(piece).transpose(),
            Err(error) => Some(Err(error.clone())),
        })
    }

    /// What is left of a line of the proxy's log that was cut short, or `None` if it is no such line.
    #[cold]
    fn parse_torn(&self, line: &[u8]) -> Option<Result<Record, Error>> {
        const START: &[u8] = br#"{"outcome":""#;
        let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(line).is_ok();
        // A writer that knew nothing of the tear went on with its next line.
        let (torn, next) = match memchr::memmem::rfind(line, START) {
            None | Some(0) => (line, &[][..]),
            Some(at) => line.split_at(at),
        };
        if is_json || !(torn.starts_with(START) || START.starts_with(torn)) {
            return None;
        }
        let next = Record::from_json(next, &self.scheme).map_err(|_| Error::torn());
        Some(next.map(|mut record| {
            record.warnings.push("a torn line of the log comes before this record".into());
            record
        }))
    }

    fn parse(&self, piece: &RawRecord) -> Result<Option<Record>, Error> {
        let text = &self.text[piece.span.clone()];
        let trimmed = text.trim_ascii_end();
        let parsed = match self.format.unwrap_or(Format::JsonLines) {
            Format::JsonLines => Record::from_json(trimmed, &self.scheme)
                .or_else(|error| self.parse_torn(trimmed).unwrap_or(Err(error)))
                .map(Some),
            Format::Har => har::parse(trimmed),
            Format::AccessLog => access_log::parse(trimmed).map(Some),
            Format::Logpush => logpush::parse(trimmed, &self.scheme).map(Some),
            Format::RawHttp => raw::parse(text).map(Some),
        };
        match parsed {
            Ok(record) => {
                Ok(record.map(|it| Record { line: piece.entry.unwrap_or(piece.line), ..it }))
            }
            Err(error) => Err(error.in_record(piece.line, piece.entry).in_file(&self.name)),
        }
    }
}
