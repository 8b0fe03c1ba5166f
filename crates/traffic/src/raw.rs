//! HTTP/1.1 requests as they are sent, or as people paste and then edit them.

use memchr::{memchr, memrchr};
use tamis_diagnostic::quoted;
use tamis_http::Request;

use super::{Error, Record};

/// The method, target and protocol of a line such as `GET / HTTP/1.1`.
pub fn request_line(line: &[u8]) -> Option<[&[u8]; 3]> {
    let line = line.trim_ascii();
    let (first, last) = (memchr(b' ', line)?, memrchr(b' ', line)?);
    let (method, protocol) = (&line[..first], &line[last + 1..]);
    let target = line[first..last].trim_ascii();
    let is_method = method.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte));
    let is_protocol = matches!(
        protocol.strip_prefix(b"HTTP/"),
        Some([b'0'..=b'9'] | [b'0'..=b'9', b'.', b'0'..=b'9'])
    );
    (is_method && is_protocol && !target.is_empty()).then_some([method, target, protocol])
}

/// Whether a line begins another message, or is the `###` that editors put between two.
fn is_boundary(line: &[u8]) -> bool {
    request_line(line).is_some() || line.starts_with(b"HTTP/") || line.starts_with(b"###")
}

/// A cursor over the lines of a text, of which more may yet arrive.
#[derive(Clone, Copy)]
struct Lines<'a> {
    text: &'a [u8],
    at: usize,
    is_whole: bool,
}

/// The answer depends on text that has not arrived.
pub struct Incomplete;

impl<'a> Lines<'a> {
    /// The next line, without its end.
    fn next(&mut self) -> Result<Option<&'a [u8]>, Incomplete> {
        let rest = &self.text[self.at..];
        let (line, length) = match memchr(b'\n', rest) {
            Some(end) => (&rest[..end], end + 1),
            None if !self.is_whole => return Err(Incomplete),
            None if rest.is_empty() => return Ok(None),
            None => (rest, rest.len()),
        };
        self.at += length;
        Ok(Some(line.strip_suffix(b"\r").unwrap_or(line)))
    }

    fn take(&mut self, length: usize) -> Result<Option<&'a [u8]>, Incomplete> {
        match self.text[self.at..].get(..length) {
            None if !self.is_whole => Err(Incomplete),
            bytes => Ok(bytes.inspect(|_| self.at += length)),
        }
    }

    /// Whether only blank lines come before the next message or the end.
    fn is_at_boundary(mut self) -> Result<bool, Incomplete> {
        while let Some(line) = self.next()? {
            if !line.trim_ascii().is_empty() {
                return Ok(is_boundary(line));
            }
        }
        Ok(true)
    }

    /// Takes everything up to the next message, without the line ends just before it.
    fn take_to_boundary(&mut self) -> Result<&'a [u8], Incomplete> {
        let (start, mut end) = (self.at, self.at);
        let mut ahead = *self;
        while let Some(line) = ahead.next()?.filter(|line| !is_boundary(line)) {
            if !line.is_empty() {
                end = self.at + line.len();
            }
            *self = ahead;
        }
        Ok(&self.text[start..end])
    }

    /// Takes a chunked body. Returns `None` if what follows is not valid chunked encoding.
    fn take_chunks(&mut self) -> Result<Option<Vec<&'a [u8]>>, Incomplete> {
        let mut chunks = Vec::new();
        loop {
            let size = self.next()?.and_then(|line| line.split(|&byte| byte == b';').next());
            match size.and_then(|size| number(size, 16)) {
                None => return Ok(None),
                Some(0) => break,
                Some(size) => match (self.take(size)?, self.next()?) {
                    (Some(chunk), Some([])) => chunks.push(chunk),
                    _ => return Ok(None),
                },
            }
        }
        self.take_headers()?;
        Ok(Some(chunks))
    }

    /// Takes lines up to a blank one or, since pasted text may lack that, up to the next request.
    fn take_headers(&mut self) -> Result<&'a [u8], Incomplete> {
        let (start, mut end) = (self.at, self.at);
        let mut ahead = *self;
        while let Some(line) = ahead.next()?.filter(|line| !is_boundary(line)) {
            *self = ahead;
            if line.trim_ascii().is_empty() {
                break;
            }
            end = self.at;
        }
        Ok(&self.text[start..end])
    }
}

fn each_line(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut lines = Lines { text, at: 0, is_whole: true };
    std::iter::from_fn(move || lines.next().ok()?)
}

fn number(digits: &[u8], radix: u32) -> Option<usize> {
    usize::from_str_radix(str::from_utf8(digits.trim_ascii()).ok()?, radix).ok()
}

fn name_and_value(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let colon = memchr(b':', line)?;
    Some((&line[..colon], line[colon + 1..].trim_ascii()))
}

/// A message, cut into its parts.
struct Message<'a> {
    first_line: &'a [u8],
    headers: &'a [u8],
    body: Vec<&'a [u8]>,
    warning: Option<&'static str>,
    length: usize,
}

fn message(text: &[u8], is_whole: bool) -> Result<Message<'_>, Incomplete> {
    let mut lines = Lines { text, at: 0, is_whole };
    let first_line = lines.next()?.unwrap_or_default();
    let headers = lines.take_headers()?;
    let header = |wanted: &str| {
        let mut headers = each_line(headers).filter_map(name_and_value);
        let is_wanted =
            |name: &[u8]| name.trim_ascii_start().eq_ignore_ascii_case(wanted.as_bytes());
        headers.find(|(name, _)| is_wanted(name)).map(|(_, value)| value)
    };
    let is_chunked = header("transfer-encoding")
        .is_some_and(|value| value.to_ascii_lowercase().ends_with(b"chunked"));
    let stated_length = header("content-length").and_then(|digits| number(digits, 10));
    let expects_no_body = matches!(request_line(first_line), Some([b"GET" | b"HEAD", ..]))
        && header("content-type").is_none();

    let mut ahead = lines;
    let (framed, warning) = if is_chunked {
        (ahead.take_chunks()?, Some("the body is not in chunks; it is read up to the next request"))
    } else if let Some(length) = stated_length {
        let body = ahead.take(length)?;
        let fits = body.is_some() && ahead.is_at_boundary()?;
        let warning =
            "the body's length is not its Content-Length; it is read up to the next request";
        (body.filter(|_| fits).map(|body| vec![body]), Some(warning))
    } else {
        (expects_no_body.then(Vec::new), None)
    };
    Ok(match framed {
        Some(body) => Message { first_line, headers, body, warning: None, length: ahead.at },
        None => {
            let body = vec![lines.take_to_boundary()?];
            Message { first_line, headers, body, warning, length: lines.at }
        }
    })
}

/// The length of the message that `text` starts with. `is_whole` says that no more will come.
pub fn length(text: &[u8], is_whole: bool) -> Result<usize, Incomplete> {
    message(text, is_whole).map(|message| message.length)
}

pub fn parse(text: &[u8]) -> Result<Record, Error> {
    let message = message(text, true).map_err(|_| Error::new("the request is cut short"))?;
    let Some([method, target, protocol]) = request_line(message.first_line) else {
        let found = quoted(message.first_line);
        return Err(Error::new(format!("expected a line such as `GET / HTTP/1.1`, found {found}")));
    };
    let mut headers: Vec<(&[u8], Vec<u8>)> = Vec::new();
    // A paste may be indented as a whole, which is not the folding of a header.
    let indent = message.first_line.iter().take_while(|byte| byte.is_ascii_whitespace()).count();
    for (line, number) in each_line(message.headers).zip(2..) {
        let line = line.strip_prefix(&message.first_line[..indent]).unwrap_or(line);
        match (line, headers.last_mut(), name_and_value(line)) {
            ([b' ' | b'\t', ..], Some((_, folded)), _) => {
                folded.push(b' ');
                folded.extend_from_slice(line.trim_ascii());
            }
            (.., Some((name, value))) => headers.push((name, value.to_vec())),
            _ => {
                let found = quoted(line);
                let cause = format!("expected `Name: value` or a blank line, found {found}");
                return Err(Error::new(cause).on_line(number));
            }
        }
    }
    let mut request = Request::new(method, target);
    if protocol != b"HTTP/1.1" {
        request.set_version(protocol);
    }
    request.set_https(target.starts_with(b"https://")).set_body(message.body.concat());
    for (name, value) in headers {
        request.add_header(name, value);
    }
    let has_coding = request.header_values("content-encoding").next().is_some();
    request.set_body_encoded(has_coding);
    let warnings = message.warning.map(String::from).into_iter().collect();
    Ok(Record { warnings, ..Record::new(request, None) })
}
