//! A buffered reader that counts lines and lets its buffer be examined. It reads only when it must,
//! so that a line from a pipe is answered before the next is written.

use std::{
    borrow::Cow,
    io::{self, BufRead, Read},
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{
    ListError,
    error::{Place, Result},
    spelling::may_be_record,
};

type Source<'a> = Box<dyn Read + Send + 'a>;

/// How much of a list its format is detected from.
pub(crate) const SAMPLE_BYTES: usize = 64 << 10;

/// JSON and XML hold much that is not kept, and one line of JSON can be a whole page. So they may
/// take this many times the limit on a record to reach the end of one.
const MARKUP_FACTOR: usize = 64;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(crate) struct Text<'a> {
    source: Source<'a>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    ended: bool,
    pub lines_read: u64,
    /// The line on which the last record started.
    pub record_line: u64,
    /// How many of the comments passed over have a hash in them.
    pub commented_out: u64,
    after_carriage_return: bool,
    /// The most bytes in a line, or in what is read as a stream for one record.
    limit: usize,
    /// The bytes read as a stream since the record started.
    streamed: usize,
}

impl<'a> Text<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self {
            source,
            buffer: vec![0; 128 << 10],
            start: 0,
            end: 0,
            ended: false,
            lines_read: 0,
            record_line: 1,
            commented_out: 0,
            after_carriage_return: false,
            limit: usize::MAX,
            streamed: 0,
        }
    }

    /// The text of UTF-8, or of UTF-16 that has a byte-order mark.
    pub fn decoded(bytes: impl Read + Send + 'a, limit: usize) -> Self {
        let decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Self { limit, ..Self::new(Box::new(decoded)) }
    }

    /// Raises the limit, for JSON or XML.
    pub fn allow_markup(&mut self) {
        self.limit = self.limit.saturating_mul(MARKUP_FACTOR);
    }

    pub fn place(&self) -> Place {
        Place::Line(self.record_line)
    }

    pub fn start_record(&mut self) {
        self.streamed = 0;
    }

    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// The whole lines that start the buffer, each ended by LF, or the start of a very long one.
    pub fn sample(&self) -> String {
        let start = &self.buffered()[..self.buffered().len().min(SAMPLE_BYTES)];
        let end = match memchr::memrchr2(b'\n', b'\r', start) {
            _ if self.ended && start.len() == self.buffered().len() => start.len(),
            Some(last) => last + 1,
            None if start.len() == SAMPLE_BYTES => SAMPLE_BYTES,
            None => 0,
        };
        decode(&start[..end]).replace("\r\n", "\n").replace('\r', "\n")
    }

    /// Waits for more bytes, and says whether any came.
    pub fn read_more(&mut self) -> io::Result<bool> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.end == self.buffer.len() {
            self.buffer.resize(2 * self.end, 0);
        }
        while !self.ended {
            match self.source.read(&mut self.buffer[self.end..]) {
                Ok(0) => self.ended = true,
                Ok(count) => {
                    self.end += count;
                    return Ok(true);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }

    /// Waits until `count` bytes are buffered or the stream ends, and gives all that are.
    pub fn fill_to(&mut self, count: usize) -> Result<&[u8]> {
        while self.buffered().len() < count && self.read_more()? {}
        Ok(self.buffered())
    }

    /// Takes `count` of the buffered bytes.
    pub fn take_bytes(&mut self, count: usize) -> &[u8] {
        self.start += count;
        &self.buffer[self.start - count..self.start]
    }

    /// Takes the blank lines and comments that are buffered, up to the first other line.
    pub fn skip_to_content(&mut self) -> Result<()> {
        loop {
            self.finish_line_end();
            match memchr::memchr2(b'\n', b'\r', self.buffered()) {
                Some(end) if !has_content(&self.buffered()[..end]) => {
                    self.take_line()?.inspect(|&line| self.pass_over(line));
                }
                _ => return Ok(()),
            }
        }
    }

    /// Decodes buffered lines for as long as each is `width` bytes in hex and nothing else.
    pub fn take_hex_lines(&mut self, width: usize) -> Vec<u8> {
        self.finish_line_end();
        let (mut bytes, mut hash) = (Vec::with_capacity(self.buffered().len() / 2), [0; 144]);
        while let Some((digits, after)) = self.buffered().split_at_checked(2 * width)
            && let Some(ending) = [&b"\n"[..], b"\r\n"].iter().find(|it| after.starts_with(it))
            && const_hex::decode_to_slice(digits, &mut hash[..width]).is_ok()
        {
            bytes.extend_from_slice(&hash[..width]);
            self.start += 2 * width + ending.len();
            self.lines_read += 1;
        }
        bytes
    }

    /// Takes the LF of a CRLF, if it has come.
    fn finish_line_end(&mut self) {
        if self.after_carriage_return && self.start < self.end {
            self.after_carriage_return = false;
            self.start += usize::from(self.buffered()[0] == b'\n');
        }
    }

    /// The next line, without its LF, CRLF or CR.
    pub fn line(&mut self) -> Result<Option<Cow<'_, str>>> {
        Ok(self.take_line()?.map(|(from, to)| decode(&self.buffer[from..to])))
    }

    /// The next line that is neither blank nor a comment, which starts a record.
    pub fn content_line(&mut self) -> Result<Option<Cow<'_, str>>> {
        loop {
            self.record_line = self.lines_read + 1;
            let Some((from, to)) = self.take_line()? else { return Ok(None) };
            if has_content(&self.buffer[from..to]) {
                return Ok(Some(decode(&self.buffer[from..to])));
            }
            self.pass_over((from, to));
        }
    }

    fn pass_over(&mut self, (from, to): (usize, usize)) {
        self.commented_out += u64::from(may_be_record(&decode(&self.buffer[from..to])));
    }

    fn take_line(&mut self) -> Result<Option<(usize, usize)>> {
        if std::mem::take(&mut self.after_carriage_return) && self.fill_buf()?.starts_with(b"\n") {
            self.start += 1;
        }
        let mut searched = 0;
        let length = loop {
            if let Some(at) = memchr::memchr2(b'\n', b'\r', &self.buffered()[searched..]) {
                self.after_carriage_return = self.buffered()[searched + at] == b'\r';
                break searched + at;
            }
            searched = self.buffered().len();
            if searched > self.limit {
                break searched;
            }
            match self.read_more()? {
                true => {}
                false if searched == 0 => return Ok(None),
                false => break searched,
            }
        };
        let from = self.start;
        self.start = (from + length + 1).min(self.end);
        self.lines_read += 1;
        if length > self.limit {
            return Err(ListError::too_long("the line", self.limit));
        }
        // Files joined end to end keep their byte-order marks.
        let is_marked = self.buffer[from..from + length].starts_with(BYTE_ORDER_MARK);
        Ok(Some((from + if is_marked { BYTE_ORDER_MARK.len() } else { 0 }, from + length)))
    }
}

/// False for comments, blank lines and a spreadsheet's empty rows.
pub(crate) fn has_content(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    // A spreadsheet writes such an error in place of a cell that it could not compute.
    const ERRORS: [&str; 6] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#DIV/0!"];
    let is_comment =
        line.starts_with(b"#") && !ERRORS.iter().any(|it| line.starts_with(it.as_bytes()));
    !is_comment && !line.iter().all(|byte| b",;|\" \t".contains(byte))
}

pub(crate) fn content_lines(sample: &str) -> impl Iterator<Item = &str> {
    let lines = sample.lines().map(|line| line.trim_matches([' ', '\u{feff}']));
    lines.filter(|line| has_content(line.as_bytes()))
}

fn decode(line: &[u8]) -> Cow<'_, str> {
    // Several times faster than going straight to the lossy conversion.
    str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed)
}

impl Read for Text<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Text<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.streamed > self.limit {
            let error = ListError::too_long("the markup of one record", self.limit);
            return Err(io::Error::other(error));
        }
        if self.start == self.end {
            self.read_more()?;
        }
        Ok(self.buffered())
    }

    fn consume(&mut self, count: usize) {
        self.lines_read += memchr::memchr_iter(b'\n', &self.buffered()[..count]).count() as u64;
        self.start += count;
        self.streamed = self.streamed.saturating_add(count);
    }
}
