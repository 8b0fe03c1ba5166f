//! From a stream of bytes to the parser for it: decompression, binary formats and text encodings.

use std::{fs::File, io::Read, path::Path};

use crate::{
    BoxedParser, Format, ListError, ListReader,
    binary::{NPY_MAGIC, Rows},
    detect,
    error::{Fault, Place, fatal},
    limits::Gunzip,
    spelling::HashReader,
    text::{Source, Text},
};
use tamis_hash::{Kind};
use tamis_picture::{Pdq};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";

/// Files that are mistaken for lists, and what to do about each.
const OTHER_FILES: [(&[u8], &str); 8] = [
    (b"PK\x03\x04", "a zip archive or a workbook; unpack it or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook; save it as CSV"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it or use gzip"),
    (b"\xfd7zXZ", "compressed with xz; unpack it or use gzip"),
    (b"PAR1\x15", "a Parquet file; export it as CSV"),
    (b"SQLite format", "an SQLite database; export it as CSV"),
    (b"\x89PNG", "a picture"),
    (b"\xff\xd8\xff", "a picture"),
];

/// How to read a list. By default its format and kind are detected, and a bad record is an error.
#[derive(Clone, Debug)]
pub struct ListOptions {
    format: Option<Format>,
    format_if_unsure: Option<Format>,
    kind: Option<Kind>,
    expected_kind: Option<Kind>,
    interactive: bool,
    max_record_bytes: usize,
    pub(crate) skip_invalid: bool,
    pub(crate) min_quality: u8,
}

impl Default for ListOptions {
    fn default() -> Self {
        Self {
            format: None,
            format_if_unsure: None,
            kind: None,
            expected_kind: None,
            interactive: false,
            max_record_bytes: Self::DEFAULT_MAX_RECORD_BYTES,
            skip_invalid: false,
            min_quality: Pdq::MIN_QUALITY,
        }
    }
}

/// How a list will be read.
pub(crate) struct Opened<'a> {
    pub parser: BoxedParser<'a>,
    pub format: Format,
    /// Lines above the records that are neither header nor comment.
    pub titles: usize,
}

impl ListOptions {
    /// The limit unless [`max_record_bytes`](Self::max_record_bytes) sets another: 1 MiB.
    pub const DEFAULT_MAX_RECORD_BYTES: usize = 1 << 20;

    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the list in this format instead of detecting one.
    #[must_use]
    pub fn format(self, format: impl Into<Option<Format>>) -> Self {
        Self { format: format.into(), ..self }
    }

    /// Takes this format if it is one of several that fit, instead of failing.
    #[must_use]
    pub fn format_if_unsure(self, format: impl Into<Option<Format>>) -> Self {
        Self { format_if_unsure: format.into(), ..self }
    }

    /// Says what kind raw bytes are, and which hashes to take from a list that has both kinds.
    #[must_use]
    pub fn kind(self, kind: impl Into<Option<Kind>>) -> Self {
        Self { kind: kind.into(), ..self }
    }

    /// Names the kind of the index that the hashes are for. It chooses from a list that has both
    /// kinds, but unlike [`kind`](Self::kind) leaves a `.bin` file `l2-144`.
    #[must_use]
    pub fn expected_kind(self, kind: impl Into<Option<Kind>>) -> Self {
        Self { expected_kind: kind.into(), ..self }
    }

    /// Detects the format from the first record alone, for a writer that waits for each answer.
    #[must_use]
    pub fn interactive(self, interactive: bool) -> Self {
        Self { interactive, ..self }
    }

    /// Counts malformed records and goes on. Damage that hides where records end is still an error.
    #[must_use]
    pub fn skip_invalid(self, skip_invalid: bool) -> Self {
        Self { skip_invalid, ..self }
    }

    /// Leaves out entries whose PDQ quality is known and below this. The default is 50.
    #[must_use]
    pub fn min_quality(self, min_quality: u8) -> Self {
        Self { min_quality, ..self }
    }

    /// Refuses a longer line or row, or a record whose id, hash and labels are longer together. JSON
    /// and XML may take 64 times as many bytes to reach the end of a record.
    #[must_use]
    pub fn max_record_bytes(self, max_record_bytes: usize) -> Self {
        Self { max_record_bytes, ..self }
    }

    pub(crate) fn named_kind(&self) -> Option<Kind> {
        self.kind.or(self.expected_kind)
    }

    /// Opens a file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<ListReader<'static>, ListError> {
        let name = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|error| ListError::unopened(&name, error))?;
        let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        self.read(&name, file, size)
    }

    /// Starts on a stream. Errors cite `name`, which marks raw bytes if it ends in `.bin`. Other
    /// raw bytes are recognised if their `size` fits one kind only.
    pub fn read<'a>(
        &self,
        name: &str,
        source: impl Read + Send + 'a,
        size: Option<u64>,
    ) -> Result<ListReader<'a>, ListError> {
        let mut hashes = HashReader::new(self.named_kind(), self.max_record_bytes);
        let mut place = None;
        match self.choose_parser(
            &name.to_lowercase(),
            Box::new(source),
            size,
            &mut hashes,
            &mut place,
        ) {
            Ok(opened) => Ok(ListReader::new(name, opened, hashes, self)),
            Err(fault) => Err(ListError::new(name, place, fault)),
        }
    }

    fn choose_parser<'a>(
        &self,
        name: &str,
        source: Source<'a>,
        mut size: Option<u64>,
        hashes: &mut HashReader,
        place: &mut Option<Place>,
    ) -> Result<Opened<'a>, Fault> {
        // With no bytes left, only its name tells an index from an empty list.
        if size == Some(0) && [".idx", "index", ".tamis"].iter().any(|end| name.ends_with(end)) {
            return fatal("the file is empty; if it was an index, it is truncated");
        }
        let is_bin = name.ends_with(".bin") || name.ends_with(".bin.gz");
        let is_raw = self.format.map_or(is_bin, |format| format == Format::Raw);
        let enough = if self.interactive { 8 } else { 1024 };
        let mut bytes = Text::new(source);
        // Raw hashes can start with any bytes, so only their name says that they are gzipped.
        if !is_raw || name.ends_with(".gz") {
            bytes.fill_to(enough)?;
            if bytes.buffered().starts_with(GZIP_MAGIC) {
                (bytes, size) = (Text::new(Box::new(Gunzip::new(bytes))), None);
            }
        }
        if is_raw {
            let expected = self.format.and(self.expected_kind);
            return raw(bytes, self.kind.or(expected).unwrap_or(Kind::L2), hashes);
        }
        bytes.fill_to(enough)?;
        let start = bytes.buffered();
        if self.format.map_or(start.starts_with(NPY_MAGIC), |format| format == Format::Npy) {
            return rows(Rows::npy(Box::new(bytes))?, Format::Npy, hashes);
        }
        if let Some((_, what)) = OTHER_FILES.iter().find(|(magic, _)| start.starts_with(magic)) {
            return fatal(format!("not a list of hashes: this is {what}"));
        }
        if tamis_hash::HashIndex::is_index(start) {
            return fatal("not a list of hashes: this is an index");
        }
        if self.format.is_none() && is_binary(start) {
            return raw(bytes, self.kind_of_binary(size)?, hashes);
        }
        let mut text = Text::decoded(bytes, self.max_record_bytes);
        detect::fill_sample(&mut text, self.interactive)?;
        *place = Some(Place::Line(text.lines_read() + 1));
        detect::parser_for(text, self.format, self.format_if_unsure, hashes)
    }

    fn kind_of_binary(&self, size: Option<u64>) -> Result<Kind, Fault> {
        let fits = |kind: Kind| size.is_some_and(|size| size.is_multiple_of(kind.width() as u64));
        match (self.kind, fits(Kind::L2), fits(Kind::Pdq)) {
            (Some(kind), ..) => Ok(kind),
            (None, true, false) => Ok(Kind::L2),
            (None, false, true) => Ok(Kind::Pdq),
            _ if self.format_if_unsure == Some(Format::Raw) => {
                Ok(self.expected_kind.unwrap_or(Kind::L2))
            }
            _ => Err(Fault::Unsure(
                "the list is not text, and may be raw hashes".into(),
                &[Format::Raw],
            )),
        }
    }
}

fn raw<'a>(bytes: Text<'a>, kind: Kind, hashes: &mut HashReader) -> Result<Opened<'a>, Fault> {
    rows(Rows::raw(bytes.into_source(), kind), Format::Raw, hashes)
}

fn rows<'a>(rows: Rows<'a>, format: Format, hashes: &mut HashReader) -> Result<Opened<'a>, Fault> {
    match hashes.kind.replace(rows.kind()) {
        Some(expected) if expected != rows.kind() => {
            let advice =
                if format == Format::Raw { "; --kind says what raw bytes are" } else { "" };
            fatal(format!("the hashes are {}, expected {expected}{advice}", rows.kind()))
        }
        _ => Ok(Opened { parser: Box::new(rows), format, titles: 0 }),
    }
}

/// Damaged text, and text in any encoding, must not pass for raw hashes.
fn is_binary(start: &[u8]) -> bool {
    let has_utf16_mark = start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff");
    let is_control = |byte: &&u8| matches!(byte, 1..=8 | 14..=31 | 127);
    !has_utf16_mark && start.iter().filter(is_control).count() * 25 > start.len()
}
