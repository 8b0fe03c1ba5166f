//! Follows the requests on a connection, for what hyper keeps to itself: a head's length, the case of
//! header names, and a `Content-Length` beside a `Transfer-Encoding`, which it drops. It also
//! percent-encodes the bytes for which hyper would refuse an HTTP/1 target that other servers take.
//!
//! Only hyper frames what is forwarded. This changes no byte outside a request line.

use std::{collections::VecDeque, io::Write, mem::take};

use bytes::Bytes;
use memchr::memchr;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub bytes: usize,
    pub names: Vec<Bytes>,
    pub has_two_lengths: bool,
    /// The target as it was sent, if hyper was given it percent-encoded.
    pub target: Option<Bytes>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Expecting {
    #[default]
    RequestLine,
    Header,
    ChunkSize,
    ChunkEnd,
    Trailer,
    /// The header of an HTTP/2 frame.
    Frame,
    Nothing,
}

#[derive(Default)]
pub struct Framing {
    /// The most that is kept of a head. hyper ends a connection before that.
    capacity: usize,
    expecting: Expecting,
    /// The bytes of body before the next line.
    to_skip: u64,
    /// The start of a line, or of a frame's header, that a read cut in two.
    line: Vec<u8>,
    /// Those of this head so far, each followed by a colon.
    names: Vec<u8>,
    /// The length of the unfinished head, less `line`.
    head_bytes: usize,
    longest_head: usize,
    target: Option<Bytes>,
    length: Option<u64>,
    is_chunked: bool,
    heads: VecDeque<Head>,
}

impl Framing {
    pub fn new(max_head_len: usize) -> Self {
        // hyper checks its limit only between reads, and its buffer grows by doubling.
        Self { capacity: 4 * max_head_len, ..Self::default() }
    }

    /// Returns what hyper is to read in place of `input`, if that differs.
    pub fn feed(&mut self, input: &[u8]) -> Option<Vec<u8>> {
        let (mut at, mut escaped, mut copied) = (0, Vec::new(), 0);
        while self.expecting != Expecting::Nothing {
            let skipped = self.to_skip.min((input.len() - at) as u64);
            (at, self.to_skip) = (at + skipped as usize, self.to_skip - skipped);
            let rest = &input[at..];
            if self.line.len() + self.names.len() > self.capacity {
                self.stop();
            } else if rest.is_empty() {
                break;
            } else if self.expecting == Expecting::Frame {
                at += self.frame(rest);
            } else {
                let end = memchr(b'\n', rest);
                let piece = &rest[..end.unwrap_or(rest.len())];
                if self.expecting == Expecting::RequestLine && piece.iter().any(needs_escape) {
                    escaped.extend_from_slice(&input[copied..at]);
                    escape(piece, self.line.contains(&b' '), &mut escaped);
                    copied = at + piece.len();
                }
                at += end.map_or(rest.len(), |end| end + 1);
                if end.is_none() {
                    self.line.extend_from_slice(piece);
                } else if self.line.is_empty() {
                    self.take(piece);
                } else {
                    let line = [&take(&mut self.line), piece].concat();
                    self.take(&line);
                }
            }
        }
        (copied > 0).then(|| [&escaped, &input[copied..]].concat())
    }

    /// The length of the longest head, finished or not, since this was last called.
    pub fn take_longest_head(&mut self) -> usize {
        take(&mut self.longest_head).max(self.head_bytes + self.line.len())
    }

    /// The head of the earliest request that has not been asked about.
    pub fn next_head(&mut self) -> Option<Head> {
        self.heads.pop_front()
    }

    /// What follows is not HTTP.
    pub fn stop(&mut self) {
        *self = Self { expecting: Expecting::Nothing, ..Self::default() };
    }

    /// Whether the client has more of an HTTP/1 request to send.
    pub fn is_inside_request(&self) -> bool {
        use Expecting::*;
        match self.expecting {
            Frame | Nothing => false,
            RequestLine => self.to_skip > 0,
            _ => true,
        }
    }

    /// Whether the client has more of a head to send.
    pub fn is_inside_head(&self) -> bool {
        self.head_bytes + self.line.len() > 0
    }

    /// Takes the start of an HTTP/2 frame's header, and returns how many bytes that was.
    fn frame(&mut self, bytes: &[u8]) -> usize {
        const HEADER_LEN: usize = 9;
        const HEADERS: u8 = 1;
        const CONTINUATION: u8 = 9;
        const END_HEADERS: u8 = 4;
        let taken = bytes.len().min(HEADER_LEN - self.line.len());
        self.line.extend_from_slice(&bytes[..taken]);
        if let [a, b, c, kind, flags, _, _, _, _] = self.line[..] {
            self.to_skip = u32::from_be_bytes([0, a, b, c]).into();
            self.line.clear();
            if matches!(kind, HEADERS | CONTINUATION) {
                self.head_bytes += self.to_skip as usize;
                if flags & END_HEADERS != 0 {
                    self.longest_head = self.longest_head.max(take(&mut self.head_bytes));
                }
            }
        }
        taken
    }

    fn take(&mut self, line: &[u8]) {
        use Expecting::*;
        let len = line.len() + 1;
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        self.head_bytes += if self.expecting == Header { len } else { 0 };
        self.expecting = match self.expecting {
            RequestLine if line.is_empty() => RequestLine,
            RequestLine if line == b"PRI * HTTP/2.0" => {
                self.to_skip = "\r\nSM\r\n\r\n".len() as u64;
                Frame
            }
            RequestLine => {
                let target = line.split(|&byte| byte == b' ').nth(1);
                let target = target.filter(|it| it.iter().any(needs_escape));
                (self.target, self.head_bytes) = (target.map(Bytes::copy_from_slice), len);
                Header
            }
            Header if line.is_empty() => self.end_head(),
            Header => self.header(line),
            ChunkSize => {
                let digits = line.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
                self.to_skip = number(&line[..digits], 16);
                if self.to_skip == 0 { Trailer } else { ChunkEnd }
            }
            ChunkEnd => ChunkSize,
            Trailer if line.is_empty() => RequestLine,
            same @ (Trailer | Frame | Nothing) => same,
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
        let (length, is_chunked) = (self.length.take(), take(&mut self.is_chunked));
        let all = Bytes::copy_from_slice(&self.names);
        self.names.clear();
        let names = all.split_inclusive(|&byte| byte == b':');
        self.longest_head = self.longest_head.max(self.head_bytes);
        self.heads.push_back(Head {
            bytes: take(&mut self.head_bytes),
            target: self.target.take(),
            names: names.map(|name| all.slice_ref(&name[..name.len() - 1])).collect(),
            has_two_lengths: is_chunked && length.is_some(),
        });
        self.to_skip = length.filter(|_| !is_chunked).unwrap_or(0);
        if is_chunked { Expecting::ChunkSize } else { Expecting::RequestLine }
    }
}

fn needs_escape(byte: &u8) -> bool {
    matches!(byte, b'"' | b'<' | b'>' | b'`' | 0x80..)
}

/// Escapes a piece of a request line. A method is left as it is, for hyper to refuse.
fn escape(piece: &[u8], mut is_past_method: bool, out: &mut Vec<u8>) {
    for byte in piece {
        is_past_method |= *byte == b' ';
        match is_past_method && needs_escape(byte) {
            true => _ = write!(out, "%{byte:02X}"),
            false => out.push(*byte),
        }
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
            target: None,
        };
        for size in 1..=stream.len() {
            let mut framing = Framing::new(10_000);
            stream.as_bytes().chunks(size).for_each(|it| assert_eq!(framing.feed(it), None));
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
    fn escapes_targets_and_nothing_else_however_the_stream_is_cut() {
        let request = |target: &[u8]| {
            let rest = b" HTTP/1.1\r\nA: \"\xe9\r\nContent-Length: 8\r\n\r\nGET /<>\n";
            [b"P`T ", target, rest].concat().repeat(2)
        };
        let (sent, expected) = (request(b"/<?q=\"\xe9"), request(b"/%3C?q=%22%E9"));
        for size in 1..=sent.len() {
            let mut framing = Framing::new(10_000);
            let read = sent.chunks(size).flat_map(|it| framing.feed(it).unwrap_or(it.to_vec()));
            assert_eq!(Vec::from_iter(read), expected);
            assert_eq!(framing.heads[1].target.as_deref(), Some(&b"/<?q=\"\xe9"[..]));
        }
    }

    #[test]
    fn measures_http2_heads_however_the_stream_is_cut() {
        let frame = |kind, flags, len: u8| {
            [&[0, 0, len, kind, flags, 0, 0, 0, 1][..], &vec![b'"'; len.into()]].concat()
        };
        let frames = [frame(1, 0, 10), frame(9, 4, 20), frame(0, 0, 99), frame(1, 0, 5)];
        let sent = [b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", &frames.concat()[..]].concat();
        for size in 1..=sent.len() {
            let mut framing = Framing::new(10_000);
            sent.chunks(size).for_each(|it| assert_eq!(framing.feed(it), None));
            assert_eq!([framing.take_longest_head(), framing.take_longest_head()], [30, 5]);
            assert!(framing.is_inside_head());
        }
    }

    #[test]
    fn keeps_little_of_an_endless_line() {
        let mut framing = Framing::new(10_000);
        (0..1000).for_each(|_| _ = framing.feed(&[b'a'; 1000]));
        assert_eq!((framing.expecting, framing.line.len()), (Expecting::Nothing, 0));
    }
}
