//! What keeps the memory that a list takes in proportion to its hashes.

use std::io::{self, BufRead, Read};

use flate2::bufread::MultiGzDecoder;

/// How deep JSON and XML may nest. Providers' files go six deep.
pub(crate) const MAX_DEPTH: usize = 128;

/// JSON and XML hold much that is not kept, and a line of JSON can be a whole page, so they may take
/// this many times the bytes of a record to reach the end of one.
pub(crate) const MARKUP_FACTOR: usize = 64;

/// Hashes do not compress, so that even the wordiest list packs less than this many times.
const MAX_RATIO: u64 = 200;

/// What may be unpacked at any ratio.
const FREE_BYTES: u64 = 16 << 20;

pub(crate) const HOW_TO_RAISE: &str = "; --max-record-bytes raises it";

pub(crate) fn too_long(what: &str, limit: usize) -> String {
    format!("{what} is over the limit of {limit} bytes{HOW_TO_RAISE}")
}

pub(crate) fn too_deep(what: &str) -> String {
    format!("the {what} is nested over the limit of {MAX_DEPTH} deep")
}

/// Unpacks gzip, and refuses a bomb.
pub(crate) struct Gunzip<R> {
    decoder: MultiGzDecoder<Counted<R>>,
    unpacked: u64,
}

impl<R: BufRead> Gunzip<R> {
    pub fn new(source: R) -> Self {
        Self { decoder: MultiGzDecoder::new(Counted { source, count: 0 }), unpacked: 0 }
    }
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(into)?;
        self.unpacked += count as u64;
        if self.unpacked > FREE_BYTES.max(MAX_RATIO * self.decoder.get_ref().count) {
            return Err(io::Error::other(format!(
                "it unpacks to over {MAX_RATIO} times its size; if you trust it, unpack it first"
            )));
        }
        Ok(count)
    }
}

struct Counted<R> {
    source: R,
    count: u64,
}

impl<R: BufRead> Read for Counted<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.source.read(into).inspect(|&count| self.count += count as u64)
    }
}

impl<R: BufRead> BufRead for Counted<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.source.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.count += count as u64;
        self.source.consume(count);
    }
}
