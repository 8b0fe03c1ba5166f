//! Content codings: which ones tamis can undo, and undoing them within a limit.

use std::io::Read;

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;

/// The largest window that RFC 9659 lets `zstd` have in HTTP.
const MAX_ZSTD_WINDOW: u64 = 8 << 20;

/// A `Content-Encoding` that can be undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

/// Why decoding stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeEnd {
    Complete,
    /// There is more than the limit.
    OverLimit,
    /// `reserve` refused.
    NoRoom,
    /// The input is cut short, is not in this coding, or goes on after its end.
    Damaged,
}

/// The items of headers that are comma-separated lists.
pub fn list_items<'h>(values: impl Iterator<Item = &'h [u8]>) -> impl Iterator<Item = &'h [u8]> {
    let items = values.flat_map(|value| value.split(|&byte| byte == b','));
    items.map(<[u8]>::trim_ascii).filter(|item| !item.is_empty())
}

/// The names of the codings that `Content-Encoding` headers list, in the order they were applied.
pub fn applied<'h>(values: impl Iterator<Item = &'h [u8]>) -> impl Iterator<Item = &'h [u8]> {
    list_items(values).filter(|name| !name.eq_ignore_ascii_case(b"identity"))
}

/// The value of `Accept-Encoding` headers without the codings that would hide a response from the
/// rules, if it has any. `zstd` is one, since the start of such a body cannot be inflated alone.
pub fn accept_only_known<'h>(values: impl Iterator<Item = &'h [u8]>) -> Option<Vec<u8>> {
    let is_known = |item: &&[u8]| {
        let name = item.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii();
        name.eq_ignore_ascii_case(b"identity")
            || Coding::named(name).is_some_and(|it| it != Coding::Zstd)
    };
    let (kept, dropped): (Vec<_>, Vec<_>) = list_items(values).partition(is_known);
    let value = if kept.is_empty() { b"identity".into() } else { kept.join(&b", "[..]) };
    (!dropped.is_empty()).then_some(value)
}

impl Coding {
    pub fn named(name: &[u8]) -> Option<Self> {
        let names = [
            ("gzip", Self::Gzip),
            ("x-gzip", Self::Gzip),
            ("deflate", Self::Deflate),
            ("br", Self::Brotli),
            ("zstd", Self::Zstd),
        ];
        names.into_iter().find(|it| name.eq_ignore_ascii_case(it.0.as_bytes())).map(|it| it.1)
    }

    /// Gives up to `limit` bytes of what `input` stands for. It asks `reserve` before it keeps more.
    pub fn decode(
        self,
        mut input: &[u8],
        limit: usize,
        mut reserve: impl FnMut(usize) -> bool,
    ) -> (Vec<u8>, DecodeEnd) {
        let (mut output, mut block) = (Vec::new(), [0; 32 << 10]);
        loop {
            let Some(mut decoder) = self.decoder(&mut input) else {
                return (output, DecodeEnd::Damaged);
            };
            loop {
                let Ok(read) = decoder.read(&mut block) else {
                    return (output, DecodeEnd::Damaged);
                };
                let kept = read.min(limit - output.len());
                if !reserve(kept) {
                    return (output, DecodeEnd::NoRoom);
                }
                output.extend_from_slice(&block[..kept]);
                match read {
                    // The Brotli decoder reads ahead, and tells of trailing bytes only when asked again.
                    0 if decoder.read(&mut block).is_err() => return (output, DecodeEnd::Damaged),
                    0 => break,
                    _ if kept < read => return (output, DecodeEnd::OverLimit),
                    _ => {}
                }
            }
            drop(decoder);
            match input {
                [] => return (output, DecodeEnd::Complete),
                // Another frame may follow.
                _ if self == Self::Zstd => {}
                _ => return (output, DecodeEnd::Damaged),
            }
        }
    }

    fn decoder<'d>(self, input: &'d mut &[u8]) -> Option<Box<dyn Read + 'd>> {
        Some(match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(input)),
            Self::Deflate if has_zlib_header(input) => Box::new(ZlibDecoder::new(input)),
            // Some clients leave out the zlib wrapper.
            Self::Deflate => Box::new(DeflateDecoder::new(input)),
            // This header asks for a window of up to 1 GiB, which is no part of RFC 7932.
            Self::Brotli if input.first()? & 0x7f == 0x11 => return None,
            Self::Brotli => Box::new(brotli_decompressor::Decompressor::new(input, 32 << 10)),
            Self::Zstd => {
                Box::new(StreamingDecoder::new_with_max_window_size(input, MAX_ZSTD_WINDOW).ok()?)
            }
        })
    }
}

fn has_zlib_header(bytes: &[u8]) -> bool {
    matches!(*bytes, [method, flags, ..]
        if method & 15 == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31))
}
