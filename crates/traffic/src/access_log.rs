//! One line of an nginx or Apache access log:
//! `[host] client identity user [time] "request" status size ["referer" "agent" ["forwarded"]]`.

use std::{borrow::Cow, net::IpAddr};

use memchr::{memchr, memchr2, memmem, memrchr};
use tamis_diagnostic::quoted;
use tamis_http::{Request, Response};

use super::{
    Error, Record,
    text::hex_byte,
    time,
    url::{add_default_header, set_protocol},
};

/// A log line, split around its timestamp.
struct Parts<'a> {
    who: &'a [u8],
    time: &'a [u8],
    /// The rest of the line, from the opening quote of the request.
    rest: &'a [u8],
}

fn parts(line: &[u8]) -> Option<Parts<'_>> {
    // A client chooses its user name, but cannot put a bare quote in it.
    let close = memmem::find(line, b"] \"")?;
    let open = memrchr(b'[', &line[..close])?;
    Some(Parts { who: &line[..open], time: &line[open + 1..close], rest: &line[close + 2..] })
}

pub fn recognises(line: &[u8]) -> bool {
    parts(line).is_some_and(|parts| time::in_access_log(parts.time).is_some())
}

pub fn parse(line: &[u8]) -> Result<Record, Error> {
    // Servers escape a CR, so a bare one starts another record, which must not be dropped unseen.
    if memchr(b'\r', line).is_some() {
        return Err(Error::new("a line ends in a bare carriage return; expected LF or CRLF"));
    }
    let Parts { who, time, mut rest } = parts(line).ok_or_else(|| {
        Error::new(r#"expected a log line: client - user [time] "request" status size ..."#)
    })?;
    let time = time::in_access_log(time).ok_or_else(|| {
        Error::new(format!("{} is not a time such as 02/Jan/2026:03:04:05 +0000", quoted(time)))
    })?;
    let request_line = take_quoted(&mut rest)?.unwrap_or_default();
    let status = match word(&mut rest) {
        b"-" => None,
        digits => Some(
            parsed::<u16>(digits)
                .filter(|_| digits.len() == 3)
                .ok_or_else(|| Error::new("expected a status code after the request"))?,
        ),
    };
    let _size = word(&mut rest);

    let mut warnings = Vec::new();
    let mut request = request(&request_line, &mut warnings);
    request.set_time(time);
    set_client(&mut request, who);
    for name in ["Referer", "User-Agent"] {
        let value = take_quoted(&mut rest)?.filter(|value| **value != *b"-");
        add_default_header(&mut request, name, &value.unwrap_or_default());
    }
    // nginx's default format ends with X-Forwarded-For. Other formats may end with anything.
    if let Ok(Some(value)) = take_quoted(&mut rest)
        && value.split(|&byte| byte == b',').any(|it| parsed::<IpAddr>(it.trim_ascii()).is_some())
    {
        request.add_header("X-Forwarded-For", value);
    }
    let response = status.filter(|&status| status >= 100).map(Response::new);
    Ok(Record { warnings, ..Record::new(request, response) })
}

/// Parses a logged request line. Servers log whatever they received, even a TLS handshake.
fn request(line: &[u8], warnings: &mut Vec<String>) -> Request {
    let Some(space) = memchr(b' ', line) else {
        warnings.push("the logged request has no URI; it is judged with an empty one".into());
        return Request::new(line, "");
    };
    let (method, rest) = (&line[..space], &line[space + 1..]);
    let (uri, protocol) = match memrchr(b' ', rest) {
        Some(space) if rest[space + 1..].starts_with(b"HTTP/") => {
            (&rest[..space], &rest[space + 1..])
        }
        _ => (rest, &b"HTTP/0.9"[..]),
    };
    let mut request = Request::new(method, uri);
    set_protocol(&mut request, protocol);
    request
}

/// Reads the client's address, and the host that Apache's `vhost_combined` puts before it.
fn set_client(request: &mut Request, mut who: &[u8]) {
    let (first, second) = (word(&mut who), word(&mut who));
    let address = |word: &[u8]| parsed::<IpAddr>(word.strip_suffix(b",").unwrap_or(word));
    if let Some(ip) = address(first) {
        request.set_ip(ip);
    } else if let Some(ip) = address(second) {
        let host = first.strip_suffix(b":443").or(first.strip_suffix(b":80")).unwrap_or(first);
        request.set_ip(ip).set_https(first.ends_with(b":443")).add_header("Host", host);
    }
}

fn parsed<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn word<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let text = rest.trim_ascii();
    let word;
    (word, *rest) = text.split_at(memchr(b' ', text).unwrap_or(text.len()));
    word
}

/// Takes a quoted text, if one comes next, undoing the escapes of either server.
fn take_quoted<'a>(rest: &mut &'a [u8]) -> Result<Option<Cow<'a, [u8]>>, Error> {
    let Some(mut text) = rest.trim_ascii_start().strip_prefix(b"\"") else { return Ok(None) };
    let mut unescaped = Vec::new();
    while let Some(at) = memchr2(b'"', b'\\', text) {
        let (plain, after) = (&text[..at], &text[at + 1..]);
        if text[at] == b'"' {
            *rest = after;
            let joined = || [&unescaped, plain].concat().into();
            return Ok(Some(if unescaped.is_empty() { plain.into() } else { joined() }));
        }
        let (byte, length) = match after {
            [b'x', high, low, ..] => hex_byte(&[*high, *low]).map_or((b'\\', 0), |byte| (byte, 3)),
            [byte @ (b'"' | b'\\'), ..] => (*byte, 1),
            [b'b', ..] => (0x08, 1),
            [b'n', ..] => (b'\n', 1),
            [b'r', ..] => (b'\r', 1),
            [b't', ..] => (b'\t', 1),
            [b'v', ..] => (0x0b, 1),
            _ => (b'\\', 0),
        };
        unescaped.extend_from_slice(plain);
        unescaped.push(byte);
        text = &after[length..];
    }
    Err(Error::new("the line ends inside a quoted text"))
}
