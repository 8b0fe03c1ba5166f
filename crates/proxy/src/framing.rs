//! Follows the requests on an HTTP/1 connection, for what hyper keeps to itself: a head's length, the
//! case of header names, and a `Content-Length` beside a `Transfer-Encoding`, which it drops.
//!
//! Only hyper frames what is forwarded. This can add a refusal or respell a name, and nothing else.

use std::collections::VecDeque;

use bytes::Bytes;
use memchr::memchr;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub bytes: usize,
    pub names: Vec<Bytes>,
    pub has_two_lengths: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Expecting {
    #[default]
    RequestLine,
    Header,
    ChunkSize,
    ChunkEnd,
    Trailer,
    Nothing,
}

#[derive(Default)]
pub struct Framing {
    /// The most that is kept of a head. hyper ends a connection before that.
    capacity: usize,
    expecting: Expecting,
    /// The bytes of body before the next line.
    to_skip: u64,
    /// The start of a line that a read cut in two.
    line: Vec<u8>,
    /// Those of this head so far, each followed by a colon.
    names: Vec<u8>,
    head_bytes: usize,
    length: Option<u64>,
    is_chunked: bool,
    heads: VecDeque<Head>,
}

impl Framing {
    pub fn new(max_head_len: usize) -> Self {
        // hyper checks its limit only between reads, and its buffer grows by doubling.
        Self { capacity: 4 * max_head_len, ..Self::default() }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) {
        while self.expecting != Expecting::Nothing {
            let skipped = self.to_skip.min(bytes.len() as u64);
            (bytes, self.to_skip) = (&bytes[skipped as usize..], self.to_skip - skipped);
            if self.line.len() + self.names.len() > self.capacity {
                return self.stop();
            }
            let Some(end) = memchr(b'\n', bytes) else { return self.line.extend_from_slice(bytes) };
            if self.line.is_empty() {
                self.take(&bytes[..end]);
            } else {
                let line = [&std::mem::take(&mut self.line), &bytes[..end]].concat();
                self.take(&line);
            }
            bytes = &bytes[end + 1..];
        }
    }

    /// The head of the earliest request that has not been asked about.
    pub fn next_head(&mut self) -> Option<Head> {
        self.heads.pop_front()
    }

    /// What follows is not HTTP/1.
    pub fn stop(&mut self) {
        *self = Self { expecting: Expecting::Nothing, ..Self::default() };
    }

    /// Whether the client has more of a request to send.
    pub fn is_inside_request(&self) -> bool {
        self.to_skip > 0 || !matches!(self.expecting, Expecting::RequestLine | Expecting::Nothing)
    }

    fn take(&mut self, line: &[u8]) {
        use Expecting::*;
        self.head_bytes =
            line.len() + 1 + if self.expecting == Header { self.head_bytes } else { 0 };
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        self.expecting = match self.expecting {
            RequestLine if line.is_empty() => RequestLine,
            RequestLine if line == b"PRI * HTTP/2.0" => Nothing,
            RequestLine => Header,
            Header if line.is_empty() => self.end_head(),
            Header => self.header(line),
            ChunkSize => {
                let digits = line.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
                self.to_skip = number(&line[..digits], 16);
                if self.to_skip == 0 { Trailer } else { ChunkEnd }
            }
            ChunkEnd => ChunkSize,
            Trailer if line.is_empty() => RequestLine,
            same @ (Trailer | Nothing) => same,
        };
    }

    fn header(&mut self, line: &[u8]) -> Expecting {
        let Some(colon) = memchr(b':', line) else { return Expecting::Nothing };
        self.names.extend_from_slice(&line[..=colon]);
        if line[..colon].eq_ignore_ascii_case(b"content-length") {
            self.length = Some(number(line[colon + 1..].trim_ascii(), 10));
        }
        self.is_chunked |= line[..colon].eq_ignore_ascii_case(b"transfer-encoding");
        Expecting::Header
    }

    fn end_head(&mut self) -> Expecting {
        let (length, is_chunked) = (self.length.take(), std::mem::take(&mut self.is_chunked));
        let all = Bytes::copy_from_slice(&self.names);
        self.names.clear();
        let names = all.split_inclusive(|&byte| byte == b':');
        self.heads.push_back(Head {
            bytes: self.head_bytes,
            names: names.map(|name| all.slice_ref(&name[..name.len() - 1])).collect(),
            has_two_lengths: is_chunked && length.is_some(),
        });
        self.to_skip = length.filter(|_| !is_chunked).unwrap_or(0);
        if is_chunked { Expecting::ChunkSize } else { Expecting::RequestLine }
    }
}

/// hyper ends the connection at a number that is none, so any value will do for one.
fn number(digits: &[u8], radix: u32) -> u64 {
    str::from_utf8(digits).ok().and_then(|it| u64::from_str_radix(it, radix).ok()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_same_heads_however_the_stream_is_cut() {
        let decoy = "GET / HTTP/1.1\r\nDecoy: 1\r\n\r\n";
        let stream = format!(
            "\r\nGET / HTTP/1.1\nhOst: a\n\n\
             POST / HTTP/1.1\r\nContent-Length: {len}\r\n\r\n{decoy}\
             POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{len:x} ;a=b\r\n{decoy}\r\n0\r\nSum: 1\r\n\r\n\
             POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\ncontent-length: 0\r\n\r\n0\r\n\r\n",
            len = decoy.len()
        );
        let head = |bytes, names: &[&'static str], has_two_lengths| Head {
            bytes,
            names: names.iter().map(|&name| name.into()).collect(),
            has_two_lengths,
        };
        for size in 1..=stream.len() {
            let mut framing = Framing::new(10_000);
            stream.as_bytes().chunks(size).for_each(|piece| framing.feed(piece));
            assert!(!framing.is_inside_request());
            assert_eq!(
                framing.heads,
                [
                    head(24, &["hOst"], false),
                    head(39, &["Content-Length"], false),
                    head(47, &["Transfer-Encoding"], false),
                    head(66, &["Transfer-Encoding", "content-length"], true),
                ]
            );
        }
    }

    #[test]
    fn keeps_little_of_an_endless_line() {
        let mut framing = Framing::new(10_000);
        (0..1000).for_each(|_| framing.feed(&[b'a'; 1000]));
        assert_eq!((framing.expecting, framing.line.len()), (Expecting::Nothing, 0));
    }
}
