//! One request of a traffic file.

use tamis_http::{Request, Response};

use super::{Error, Omitted, url::Url};

/// A recorded request, and its response if that was recorded too.
///
/// It serialises as a line of JSON Lines traffic, so `#[serde(flatten)]` can add members to one.
#[derive(Clone, Debug, PartialEq, Eq)]
// Keeps `response` and `omitted` next to the start of `request`, since evaluation reads them first.
#[repr(C)]
pub struct Record {
    pub(super) response: Option<Response>,
    pub(super) omitted: Vec<Omitted>,
    pub(super) request: Request,
    pub(super) line: u64,
    pub(super) warnings: Vec<String>,
}

impl Record {
    /// A record on line 1.
    pub fn new(request: Request, response: Option<Response>) -> Self {
        Self { line: 1, request, response, warnings: Vec::new(), omitted: Vec::new() }
    }

    /// Resets it to `GET /` on `line`, with no response, and keeps the buffers of its request.
    #[inline]
    pub fn clear(&mut self, line: u64) {
        self.request.clear();
        self.warnings.clear();
        self.omitted.clear();
        (self.response, self.line) = (None, line);
    }

    /// The request that a client would send for `url`, with `Host` as its only header.
    /// Like curl, it takes a URL with no scheme for HTTP; a bare path gives no `Host`.
    pub fn from_url(method: impl AsRef<[u8]>, url: impl AsRef<[u8]>) -> Result<Self, Error> {
        let url = Url::parse(url.as_ref())
            .ok_or_else(|| Error::new("expected a URL that starts with http:// or https://"))?;
        let mut request = url.request(method.as_ref());
        if !url.host.is_empty() {
            request.add_header("Host", url.host);
        }
        Ok(Self::new(request, None))
    }

    /// The line that it starts on, from 1. In a HAR file or a JSON array, which may be one long
    /// line, this is its position among the entries.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The request.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The request, to add what the file could not tell.
    pub fn request_mut(&mut self) -> &mut Request {
        &mut self.request
    }

    /// The response.
    pub fn response(&self) -> Option<&Response> {
        self.response.as_ref()
    }

    /// What was ignored or assumed in reading it, such as a member with a mistyped name. Like an
    /// error, each is safe to print.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The parts that it is known to lack, as a line of the proxy's log does.
    #[inline]
    pub fn omitted(&self) -> &[Omitted] {
        &self.omitted
    }

    /// Says that it lacks these parts, so that a replay does not take it for whole.
    pub fn omit(&mut self, parts: impl IntoIterator<Item = Omitted>) -> &mut Self {
        self.omitted.extend(parts);
        self
    }

    /// The request and the response.
    pub fn into_parts(self) -> (Request, Option<Response>) {
        (self.request, self.response)
    }
}
