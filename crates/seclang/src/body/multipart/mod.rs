//! `multipart/form-data`.

mod boundary;
mod disposition;
mod reader;

use std::ops::Range;

use super::Error;

#[derive(Clone, Copy, Debug)]
pub struct MultipartLimits {
    /// More files than this set [`MultipartReport::file_limit_exceeded`].
    pub files: usize,
    /// Headers and fields beyond this many bytes are an error, at which parsing stops.
    pub bytes_outside_files: usize,
    /// The number of headers in one part. It bounds the quadratic check for repeats.
    pub headers: usize,
}

impl MultipartLimits {
    pub const NONE: Self =
        Self { files: usize::MAX, bytes_outside_files: usize::MAX, headers: usize::MAX };
}

/// What was irregular about a body: SecLang's `MULTIPART_` variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MultipartReport {
    /// The first fault, or else the one that stopped parsing.
    pub error: Option<Error>,
    /// The final boundary was reached.
    pub complete: bool,
    /// The `Content-Type`, or a line with the boundary, was invalid.
    pub invalid_boundary: bool,
    /// 1 after a line that only looks like a boundary, 2 after a real one other than the first.
    pub unmatched_boundary: u8,
    pub boundary_quoted: bool,
    pub boundary_whitespace: bool,
    pub missing_semicolon: bool,
    pub data_before: bool,
    pub data_after: bool,
    pub header_folding: bool,
    pub invalid_header_folding: bool,
    pub lf_line: bool,
    pub crlf_line: bool,
    pub invalid_quoting: bool,
    pub invalid_part: bool,
    pub file_limit_exceeded: bool,
}

impl MultipartReport {
    pub fn crlf_lf_lines(&self) -> bool {
        self.lf_line && self.crlf_line
    }

    pub fn strict_error(&self) -> bool {
        self.invalid_boundary
            || self.boundary_quoted
            || self.boundary_whitespace
            || self.missing_semicolon
            || self.data_before
            || self.data_after
            || self.header_folding
            || self.invalid_header_folding
            || self.lf_line
            || self.invalid_quoting
            || self.invalid_part
            || self.file_limit_exceeded
    }
}

#[derive(Debug, Default)]
pub struct Multipart {
    /// The unfolded header lines of all the parts. `headers` has the span of each.
    text: Vec<u8>,
    headers: Vec<Range<usize>>,
    /// The names of the fields and files.
    unquoted: Vec<u8>,
    parts: Vec<Spans>,
}

#[derive(Debug, Default)]
struct Spans {
    name: Range<usize>,
    filename: Option<Range<usize>>,
    /// A range of [`Multipart::headers`].
    headers: Range<usize>,
    /// A range of the body.
    content: Range<usize>,
}

impl Multipart {
    pub fn parse(
        &mut self,
        content_type: &[u8],
        body: &[u8],
        limits: MultipartLimits,
    ) -> MultipartReport {
        self.text.clear();
        self.headers.clear();
        self.unquoted.clear();
        self.parts.clear();
        let mut report = MultipartReport::default();
        match boundary::from_content_type(content_type, &mut report) {
            Ok(_) if body.is_empty() => {}
            Ok(boundary) => reader::read(self, body, boundary, limits, &mut report),
            Err(cause) => {
                (report.invalid_boundary, report.error) =
                    (true, Some(Error { cause: cause.into(), offset: None }))
            }
        }
        report
    }

    /// Returns the valid parts. `body` must be the one last parsed. The last part may be cut short.
    pub fn parts<'p>(&'p self, body: &'p [u8]) -> impl ExactSizeIterator<Item = Part<'p>> + Clone {
        self.parts.iter().map(move |spans| Part { multipart: self, spans, body })
    }
}

#[derive(Clone, Copy)]
pub struct Part<'p> {
    multipart: &'p Multipart,
    spans: &'p Spans,
    body: &'p [u8],
}

impl<'p> Part<'p> {
    pub fn name(self) -> &'p [u8] {
        &self.multipart.unquoted[self.spans.name.clone()]
    }

    pub fn filename(self) -> Option<&'p [u8]> {
        self.spans.filename.clone().map(|span| &self.multipart.unquoted[span])
    }

    /// A file input that was left empty sends an empty file name, and counts as a field.
    pub fn is_file(self) -> bool {
        self.filename().is_some_and(|filename| !filename.is_empty())
    }

    /// Each `Name: value` line as it was sent, unfolded, without its line end.
    pub fn headers(self) -> impl Iterator<Item = &'p [u8]> {
        let Multipart { text, headers, .. } = self.multipart;
        headers[self.spans.headers.clone()].iter().map(|span| &text[span.clone()])
    }

    pub fn content(self) -> &'p [u8] {
        &self.body[self.spans.content.clone()]
    }
}
