//! Streams a traffic file as batches of unparsed records.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    ops::Range,
    path::Path,
    sync::Arc,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use memchr::{memchr, memchr_iter};
use tamis_filter::Scheme;
use tamis_http::{Interface, Setting};

use super::{
    Batch, Error, Format, Record,
    batch::RawRecord,
    detect::{BARE_RETURNS, Detection, detect, has_bare_returns},
    logpush,
    split::{Split, Splitter, is_blank_or_comment, without_bom},
};

/// The size of one read, and so roughly of one batch. A batch this size stays in a core's cache.
const READ_SIZE: usize = 64 << 10;
/// Bounds a batch of very short records, which take many times more memory once parsed.
const MAX_BATCH_RECORDS: usize = 512;

/// Reads traffic in any [`Format`], gzipped or not, in constant memory.
///
/// As an iterator it gives each record or the reason why it is faulty, and goes on after any
/// error that is not [fatal](Error::is_fatal). To parse on other threads, take [`Batch`]es.
#[derive(derive_more::Debug)]
#[debug("Reader of {name:?} as {format:?}, at line {line}")]
pub struct Reader {
    name: Arc<str>,
    scheme: Arc<Scheme>,
    input: Box<dyn Read + Send>,
    max_record_bytes: usize,
    interface: Interface,
    is_decoding: bool,
    is_at_end: bool,
    has_failed: bool,
    /// `buffer[unread]` has been read from the input, but not yet split into records.
    buffer: Vec<u8>,
    unread: Range<usize>,
    line: u64,
    entries: u64,
    splitter: Option<Splitter>,
    /// While the format is unknown, how many unread bytes are known to contain no line end.
    scanned: usize,
    format: Option<Format>,
    parsed: std::vec::IntoIter<Result<Record, Error>>,
}

impl Reader {
    /// 128 MiB.
    pub const DEFAULT_MAX_RECORD_BYTES: usize = 128 << 20;

    /// Opens a file. `scheme` gives the types of the fields that records may set.
    pub fn open(path: impl AsRef<Path>, scheme: &Scheme) -> Result<Self, Error> {
        let name = path.as_ref().display().to_string();
        match File::open(path) {
            Ok(file) => Ok(Self::new(&name, file, scheme)),
            Err(error) => Err(Error::io(&error).in_file(&name.into())),
        }
    }

    /// Reads from `input`, which errors call `name`. Nothing is read until a record is asked for.
    pub fn new(name: &str, input: impl Read + Send + 'static, scheme: &Scheme) -> Self {
        Self {
            name: name.into(),
            scheme: Arc::new(scheme.clone()),
            input: Box::new(input),
            interface: Interface::default(),
            max_record_bytes: Self::DEFAULT_MAX_RECORD_BYTES,
            is_decoding: false,
            is_at_end: false,
            has_failed: false,
            buffer: Vec::new(),
            unread: 0..0,
            line: 1,
            entries: 0,
            splitter: None,
            scanned: 0,
            format: None,
            parsed: Vec::new().into_iter(),
        }
    }

    /// How many bytes one record may have, unpacked and as UTF-8. A longer one is a fatal error.
    #[must_use]
    pub fn max_record_bytes(self, bytes: usize) -> Self {
        Self { max_record_bytes: bytes, ..self }
    }

    /// Has errors name each setting as this interface spells it, not as Rust does.
    #[must_use]
    pub fn interface(self, interface: Interface) -> Self {
        Self { interface, ..self }
    }

    /// The format, once a record has shown it.
    pub fn format(&self) -> Option<Format> {
        self.format
    }

    /// Returns the records that have arrived, blocking only if there is none. `None` at the end.
    pub fn next_batch(&mut self) -> Option<Batch> {
        let mut batch = Batch {
            name: self.name.clone(),
            scheme: self.scheme.clone(),
            format: None,
            text: Vec::with_capacity(READ_SIZE),
            pieces: Vec::new(),
        };
        if !self.has_failed
            && let Err(error) = self.fill_batch(&mut batch)
        {
            self.has_failed = true;
            batch.pieces.push(Err(error.fatal().in_file(&self.name)));
        }
        batch.format = self.format;
        (!batch.pieces.is_empty()).then_some(batch)
    }

    fn fill_batch(&mut self, batch: &mut Batch) -> Result<(), Error> {
        loop {
            while !self.unread.is_empty()
                && batch.pieces.len() < MAX_BATCH_RECORDS
                && self.split_once(batch)?
            {}
            if !batch.pieces.is_empty() {
                return Ok(());
            }
            if self.is_at_end {
                let fault = self.splitter.as_ref().and_then(Splitter::fault_at_end);
                return fault.map_or(Ok(()), |cause| Err(self.error_here(cause)));
            }
            // Some records are only known to have ended once the next has begun.
            if self.unread.len() > self.max_record_bytes.saturating_add(READ_SIZE) {
                return Err(self.too_long());
            }
            self.read_more().map_err(|error| match self.line {
                1 => Error::io(&error),
                line => Error::io(&error).on_line(line),
            })?;
        }
    }

    /// Splits one record or gap off the unread text. Returns false if it needs more.
    fn split_once(&mut self, batch: &mut Batch) -> Result<bool, Error> {
        let text = &self.buffer[self.unread.clone()];
        let Some(splitter) = &mut self.splitter else { return self.detect_once(batch) };
        let length = match splitter.split(text, self.is_at_end) {
            Split::NeedsMore => return Ok(false),
            Split::Broken(cause) => return Err(self.error_here(cause)),
            Split::Gap(length) => length,
            Split::Record(length) => {
                let record = without_bom(&text[..length]);
                if record.trim_ascii_end().len() > self.max_record_bytes {
                    return Err(self.too_long());
                }
                self.format = self.format.or_else(|| match logpush::recognises(record)? {
                    true => Some(Format::Logpush),
                    false => Some(Format::JsonLines),
                });
                self.entries += 1;
                let span = batch.text.len()..batch.text.len() + record.len();
                let entry = splitter.is_in_array().then_some(self.entries);
                batch.text.extend_from_slice(record);
                batch.pieces.push(Ok(RawRecord { span, line: self.line, entry }));
                length
            }
        };
        self.advance(length);
        Ok(true)
    }

    /// Detects the format, or skips a line that reveals none. Returns false if it needs more text.
    fn detect_once(&mut self, batch: &mut Batch) -> Result<bool, Error> {
        let text = &self.buffer[self.unread.clone()];
        let line_length = memchr(b'\n', &text[self.scanned..]).map(|end| self.scanned + end + 1);
        let is_unfinished = line_length.is_none() && !self.is_at_end;
        // If the start of a long line did not reveal the format, wait for its end.
        let is_long = self.scanned > READ_SIZE;
        self.scanned = if is_unfinished { text.len() } else { 0 };
        if is_unfinished && is_long {
            return Ok(false);
        }
        let line = &text[..line_length.unwrap_or(text.len())];
        if !is_blank_or_comment(line) {
            match detect(text.trim_ascii_start(), self.is_at_end) {
                Detection::NeedsMore => return Ok(false),
                Detection::Unreadable(cause) => return Err(self.error_here(cause)),
                Detection::Found(splitter, format) => {
                    (self.splitter, self.format) = (Some(splitter), format);
                    return Ok(true);
                }
                Detection::Unknown => {
                    let cause = "expected a JSON object, a HAR file, a log line or an HTTP request";
                    batch.pieces.push(Err(self.error_here(cause).in_file(&self.name)));
                }
            }
        } else if is_unfinished {
            return Ok(false);
        } else if line_length.is_none() && has_bare_returns(line) {
            return Err(self.error_here(BARE_RETURNS));
        }
        self.advance(line.len());
        Ok(true)
    }

    fn advance(&mut self, length: usize) {
        self.line += memchr_iter(b'\n', &self.buffer[self.unread.clone()][..length]).count() as u64;
        self.unread.start += length;
    }

    fn error_here(&self, cause: &str) -> Error {
        Error::new(cause).on_line(self.line)
    }

    fn too_long(&self) -> Error {
        let limit = self.max_record_bytes;
        let cause = format!("the record is longer than the limit of {limit} bytes");
        let how = self.interface.spell(Setting::MaxRecordBytes);
        self.error_here(&format!("{cause}; raise it, as with {how}"))
    }

    fn read_more(&mut self) -> io::Result<()> {
        if !self.is_decoding {
            self.is_decoding = true;
            self.input = decoded(std::mem::replace(&mut self.input, Box::new(io::empty())))?;
        }
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        // Read more at a time as a record grows. If the whole record is scanned again after each
        // read, also wait for the read to fill, or a pipe's small reads would take quadratic time.
        let wanted = self.unread.end + READ_SIZE.max(self.unread.end / 4);
        let wanted = wanted.min(self.max_record_bytes.saturating_add(2 * READ_SIZE));
        let rescans = match self.splitter {
            Some(Splitter::Http) => true,
            Some(_) => false,
            None => self.scanned == 0,
        };
        let is_filled = rescans && self.unread.len() > READ_SIZE;
        self.buffer.resize(self.buffer.len().max(wanted), 0);
        loop {
            match self.input.read(&mut self.buffer[self.unread.end..wanted]) {
                Ok(0) => self.is_at_end = true,
                Ok(count) => self.unread.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
            if !is_filled || self.is_at_end || self.unread.end == wanted {
                return Ok(());
            }
        }
    }
}

/// Undoes gzip, and turns text with a byte-order mark into UTF-8.
fn decoded(input: Box<dyn Read + Send>) -> io::Result<Box<dyn Read + Send>> {
    let mut input = BufReader::with_capacity(READ_SIZE / 2, input);
    // Test only gzip's first byte: no text starts with it, and a pipe may have sent no more.
    let input: Box<dyn Read + Send> = match input.fill_buf()? {
        [0x1f, ..] => Box::new(MultiGzDecoder::new(input)),
        _ => Box::new(input),
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)))
}

impl Iterator for Reader {
    type Item = Result<Record, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(record) = self.parsed.next() {
                return Some(record);
            }
            self.parsed = self.next_batch()?.records().collect::<Vec<_>>().into_iter();
        }
    }
}
