//! Unpacks gzipped lists, and refuses one that unpacks to far more than hashes could.

use std::io::{self, BufRead, Read, Take};

use flate2::bufread::MultiGzDecoder;

/// The greatest ratio of unpacked to packed bytes. Hashes barely compress, so no real list nears it.
const MAX_RATIO: u64 = 200;

/// This many bytes may be unpacked at any ratio.
const FREE_BYTES: u64 = 16 << 20;

pub(crate) struct Gunzip<R> {
    /// The limit of the `Take` counts down the packed bytes that have been read.
    decoder: MultiGzDecoder<Take<R>>,
    unpacked: u64,
}

impl<R: BufRead> Gunzip<R> {
    pub fn new(source: R) -> Self {
        Self { decoder: MultiGzDecoder::new(source.take(u64::MAX)), unpacked: 0 }
    }
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(into)?;
        self.unpacked += count as u64;
        let packed = u64::MAX - self.decoder.get_ref().limit();
        if self.unpacked > FREE_BYTES.max(MAX_RATIO * packed) {
            return Err(io::Error::other(format!(
                "it unpacks to over {MAX_RATIO} times its size; if you trust it, unpack it first"
            )));
        }
        Ok(count)
    }
}
