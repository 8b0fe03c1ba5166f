//! Boundary lines, and the headers and contents between them.

use crate::body::Cause;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use super::{Multipart, MultipartLimits, MultipartReport, Spans, disposition};
use crate::body::Error;
use crate::body::cursor::is_space;

const MAX_HEADER_LENGTH: usize = 4096;

static DASHED_LINE: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\n--"));

struct Reader<'r> {
    out: &'r mut Multipart,
    body: &'r [u8],
    /// The part of `body` in which boundaries are sought.
    lines: &'r [u8],
    boundary: &'r [u8],
    /// What remains of each limit.
    limits: MultipartLimits,
    report: &'r mut MultipartReport,
}

struct BoundaryLine {
    span: Range<usize>,
    is_final: bool,
}

pub(super) fn read(
    out: &mut Multipart,
    body: &[u8],
    boundary: &[u8],
    limits: MultipartLimits,
    report: &mut MultipartReport,
) {
    // Ignore an unfinished last line, unless it is the final boundary, which needs no line end.
    let last_line = memchr::memrchr(b'\n', body).map_or(0, |at| at + 1);
    let is_final = body[last_line..].strip_prefix(b"--").and_then(|line| line.strip_suffix(b"--"))
        == Some(boundary);
    let lines = if is_final { body } else { &body[..last_line] };
    if let Err(error) = (Reader { out, body, lines, boundary, limits, report }).parts() {
        report.error = Some(error);
    }
}

impl Reader<'_> {
    fn parts(&mut self) -> Result<(), Error> {
        let first = self.next_boundary(0);
        self.report.data_before = match &first {
            Ok(line) => line.as_ref().map_or(self.lines.len(), |line| line.span.start) > 0,
            Err(error) => error.offset > Some(0),
        };
        let mut line = first?.ok_or(Error::at(0, "the multipart body has no boundary line"))?;
        while !line.is_final {
            let start = line.span.end;
            let next = self.next_boundary(start)?;
            let end = next.as_ref().map_or(self.body.len(), |next| next.span.start);
            let is_valid = self.part(start..end, next.is_some())?;
            line =
                next.ok_or(Error::at(self.body.len(), "the multipart body has no final boundary"))?;
            self.report.invalid_part |= !is_valid;
            if !is_valid && line.is_final {
                let empty = Error::at(start, "the last part has no content line");
                return Err(self.report.error.unwrap_or(empty));
            } else if is_valid && self.body[line.span.end - 1] == b'\n' {
                self.report.unmatched_boundary = 2;
            }
        }
        self.report.complete = true;
        self.report.data_after = line.span.end < self.body.len();
        Ok(())
    }

    /// Finds the first boundary line from `start`, which must be the start of a line.
    fn next_boundary(&mut self, start: usize) -> Result<Option<BoundaryLine>, Error> {
        let rest = &self.lines[start..];
        let later = DASHED_LINE.find_iter(rest).map(|at| start + at + 1);
        for at in rest.starts_with(b"--").then_some(start).into_iter().chain(later) {
            let line =
                self.boundary_line(at).inspect_err(|_| self.report.invalid_boundary = true)?;
            if line.is_some() {
                return Ok(line);
            }
            self.report.unmatched_boundary = 1;
        }
        if memmem::find_iter(rest, self.boundary).any(|at| rest[..at].ends_with(b"--")) {
            self.report.unmatched_boundary = 1;
        }
        Ok(None)
    }

    /// Reads a line that starts with `--`.
    fn boundary_line(&mut self, start: usize) -> Result<Option<BoundaryLine>, Error> {
        let name = &self.lines[start + 2..];
        let Some(after) = name.strip_prefix(self.boundary) else {
            let padding = match name {
                [b'"', ..] if self.report.boundary_quoted => 1,
                _ => name.iter().take_while(|&&byte| is_space(byte) && byte != b'\n').count(),
            };
            return match name[padding..].starts_with(self.boundary) {
                true => {
                    Err(Error::at(start, "a multipart boundary line has text before the boundary"))
                }
                false => Ok(None),
            };
        };
        let is_final = after.starts_with(b"--");
        let after = &after[if is_final { 2 } else { 0 }..];
        let line_end = match after {
            [b'\r', b'\n', ..] => 2,
            [b'\n', ..] => 1,
            [] => 0,
            _ => {
                let message = "a multipart boundary line has text after the boundary";
                return Err(Error::at(start, message));
            }
        };
        self.strip_line_end(&after[..line_end]);
        Ok(Some(BoundaryLine { span: start..self.lines.len() - after.len() + line_end, is_final }))
    }

    /// Removes a CRLF or an LF, and records in the report which it was.
    fn strip_line_end<'l>(&mut self, line: &'l [u8]) -> &'l [u8] {
        let (line, seen) = match line {
            [line @ .., b'\r', b'\n'] => (line, &mut self.report.crlf_line),
            [line @ .., b'\n'] => (line, &mut self.report.lf_line),
            _ => return line,
        };
        *seen = true;
        line
    }

    fn note(&mut self, offset: usize, cause: impl Into<Cause>) {
        self.report.error.get_or_insert(Error::at(offset, cause));
    }

    fn spend(&mut self, bytes: usize, offset: usize) -> Result<(), Error> {
        let left = self.limits.bytes_outside_files.checked_sub(bytes);
        self.limits.bytes_outside_files = left.ok_or(Error::at(offset, Cause::TooLarge))?;
        Ok(())
    }

    /// Reads a part. Returns whether it has a name and a line of content, maybe empty.
    fn part(&mut self, span: Range<usize>, is_closed: bool) -> Result<bool, Error> {
        let first_header = self.out.headers.len();
        let start = self.headers(span.clone())?;
        let headers = first_header..self.out.headers.len();
        let names = start.and_then(|_| self.names(headers.clone(), span.start));
        let (Some(start), Some((name, filename))) = (start, names) else {
            self.out.headers.truncate(first_header);
            return Ok(false);
        };
        let content = &self.body[start..span.end];
        let length = if is_closed { self.strip_line_end(content).len() } else { content.len() };
        if filename.as_ref().is_none_or(Range::is_empty) {
            self.spend(length, start)?;
        } else {
            self.report.file_limit_exceeded |= self.limits.files == 0;
            self.limits.files = self.limits.files.saturating_sub(1);
        }
        self.out.parts.push(Spans { name, filename, headers, content: start..start + length });
        Ok(!content.is_empty())
    }

    /// Returns where the content starts, if a blank line ends the headers.
    fn headers(&mut self, span: Range<usize>) -> Result<Option<usize>, Error> {
        let (first, mut at) = (self.out.headers.len(), span.start);
        while let Some(length) = memchr::memchr(b'\n', &self.body[at..span.end]) {
            let line = self.strip_line_end(&self.body[at..=at + length]);
            self.spend(length + 1, at)?;
            if line.is_empty() {
                return Ok(Some(at + length + 1));
            }
            if let Err(cause) = self.header(line, first) {
                self.note(at, cause);
            }
            at += length + 1;
        }
        Ok(None)
    }

    /// Reads one header line. `first` is the index of the part's first header.
    fn header(&mut self, line: &[u8], first: usize) -> Result<(), Cause> {
        const TOO_LONG: &str = "a part's header is too long";
        let Multipart { text, headers, .. } = self.out;
        if line.len() + 2 >= MAX_HEADER_LENGTH {
            return Err(TOO_LONG.into());
        } else if line.contains(&0) {
            return Err("a part's header has a NUL byte".into());
        }
        let indent = line.iter().take_while(|&&byte| is_space(byte)).count();
        if indent > 0 {
            self.report.header_folding = true;
            self.report.invalid_header_folding |= !matches!(line[0], b' ' | b'\t');
            let header = headers[first..].last_mut().ok_or("a part's first header is indented")?;
            if header.len() + line.len() > MAX_HEADER_LENGTH {
                return Err(TOO_LONG.into());
            }
            text.push(b' ');
            text.extend_from_slice(&line[indent..]);
            header.end = text.len();
            return Ok(());
        }
        let name = &line[..memchr::memchr(b':', line).ok_or("a part's header has no colon")?];
        if name.is_empty() {
            return Err("a part's header has no name".into());
        } else if headers.len() - first == self.limits.headers {
            return Err(Cause::TooManyHeaders);
        } else if headers[first..]
            .iter()
            .any(|other| header_value(&text[other.clone()], name).is_some())
        {
            return Err("a part's header is repeated".into());
        }
        headers.push(text.len()..text.len() + line.len());
        text.extend_from_slice(line);
        Ok(())
    }

    fn names(&mut self, headers: Range<usize>, offset: usize) -> Option<disposition::Names> {
        let Multipart { text, headers: lines, unquoted, .. } = self.out;
        let value = lines[headers]
            .iter()
            .find_map(|line| header_value(&text[line.clone()], b"content-disposition"));
        let names = value.and_then(|value| {
            disposition::parse(value, unquoted, &mut self.report.invalid_quoting)
        });
        if names.is_none() {
            self.note(offset, "a part has no valid Content-Disposition with a name");
        }
        names
    }
}

fn header_value<'l>(line: &'l [u8], name: &[u8]) -> Option<&'l [u8]> {
    let (own, rest) = line.split_at_checked(name.len())?;
    rest.strip_prefix(b":").filter(|_| own.eq_ignore_ascii_case(name)).map(<[u8]>::trim_ascii_start)
}
