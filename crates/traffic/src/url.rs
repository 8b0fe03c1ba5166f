//! URLs and protocol names, as browsers and people write them.

use memchr::{memchr, memchr2, memmem, memrchr};
use tamis_http::Request;

/// The parts of a URL that reach a server.
pub struct Url<'a> {
    pub https: bool,
    /// The host, with its port.
    pub host: &'a [u8],
    /// The path and query. The path may be empty.
    target: &'a [u8],
}

impl<'a> Url<'a> {
    /// `None` for a scheme that is not carried by HTTP.
    pub fn parse(url: &'a [u8]) -> Option<Self> {
        let url = &url[..memchr(b'#', url).unwrap_or(url.len())];
        let scheme_end =
            memmem::find(url, b"://").filter(|&end| memchr2(b'/', b'?', &url[..end]).is_none());
        let (https, rest) = match scheme_end {
            Some(end) => match &*url[..end].to_ascii_lowercase() {
                b"http" | b"ws" => (false, &url[end + 3..]),
                b"https" | b"wss" => (true, &url[end + 3..]),
                _ => return None,
            },
            None if [&b"data:"[..], b"about:"].iter().any(|it| url.starts_with(it)) => return None,
            None => (false, url),
        };
        let (authority, target) = rest.split_at(memchr2(b'/', b'?', rest).unwrap_or(rest.len()));
        let host = &authority[memrchr(b'@', authority).map_or(0, |at| at + 1)..];
        Some(Self { https, host, target })
    }

    /// A request for it, with no header.
    pub fn request(&self, method: &[u8]) -> Request {
        let mut request = match self.target {
            [b'/', ..] => Request::new(method, self.target),
            query => Request::new(method, [b"/", query].concat()),
        };
        request.set_https(self.https);
        request
    }
}

/// Sets the protocol under the name that rules know it by. An unknown one stays HTTP/1.1.
pub fn set_protocol(request: &mut Request, name: &[u8]) {
    let is = |names: &[&str]| names.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(name));
    if is(&["HTTP/1.1", "", "unknown"]) {
        return;
    }
    request.set_version(match name {
        _ if is(&["HTTP/1.0"]) => &b"HTTP/1.0"[..],
        _ if is(&["HTTP/2", "HTTP/2.0", "h2", "h2c"]) => b"HTTP/2",
        _ if is(&["HTTP/3", "HTTP/3.0", "h3"]) || name.starts_with(b"h3-") => b"HTTP/3",
        other => other,
    });
}

/// Adds a header unless the request has one of that name, or the value is empty.
pub fn add_default_header(request: &mut Request, name: &str, value: &[u8]) {
    let is_named = |(known, _): (&[u8], _)| known.eq_ignore_ascii_case(name.as_bytes());
    if !value.is_empty() && !request.headers().any(is_named) {
        request.add_header(name, value);
    }
}
