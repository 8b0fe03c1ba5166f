//! Unpacks gzipped lists, and refuses one that unpacks to far more than hashes could.

use std::io::{self, BufRead, Read};

use flate2::bufread::MultiGzDecoder;

/// The greatest ratio of unpacked to packed bytes. Hashes barely compress, so no real list nears it.
const MAX_RATIO: u64 = 200;

/// This many bytes may be unpacked at any ratio.
const FREE_BYTES: u64 = 16 << 20;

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

/// Counts the packed bytes that have been read.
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
