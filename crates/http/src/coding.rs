//! Content codings: which ones tamis can undo, and undoing them within a limit.

use std::io::Read;

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

/// A `Content-Encoding` that can be undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coding {
    Gzip,
    Deflate,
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

/// The value of `Accept-Encoding` headers, less the codings that cannot be undone.
pub fn accept_only_known<'h>(values: impl Iterator<Item = &'h [u8]>) -> Vec<u8> {
    let is_known = |item: &&[u8]| {
        let name = item.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii();
        name.eq_ignore_ascii_case(b"identity") || Coding::named(name).is_some()
    };
    let kept = Vec::from_iter(list_items(values).filter(is_known));
    if kept.is_empty() { b"identity".into() } else { kept.join(&b", "[..]) }
}

impl Coding {
    pub fn named(name: &[u8]) -> Option<Self> {
        let names = [("gzip", Self::Gzip), ("x-gzip", Self::Gzip), ("deflate", Self::Deflate)];
        names.into_iter().find(|it| name.eq_ignore_ascii_case(it.0.as_bytes())).map(|it| it.1)
    }

    /// Gives up to `limit` bytes of what `input` stands for. It asks `reserve` before it keeps more.
    pub fn decode(
        self,
        mut input: &[u8],
        limit: usize,
        mut reserve: impl FnMut(usize) -> bool,
    ) -> (Vec<u8>, DecodeEnd) {
        let mut decoder: Box<dyn Read> = match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(&mut input)),
            Self::Deflate if has_zlib_header(input) => Box::new(ZlibDecoder::new(&mut input)),
            // Some clients leave out the zlib wrapper.
            Self::Deflate => Box::new(DeflateDecoder::new(&mut input)),
        };
        let (mut output, mut block) = (Vec::new(), [0; 32 << 10]);
        let end = loop {
            let Ok(read) = decoder.read(&mut block) else { break DecodeEnd::Damaged };
            let kept = read.min(limit - output.len());
            if !reserve(kept) {
                break DecodeEnd::NoRoom;
            }
            output.extend_from_slice(&block[..kept]);
            match read {
                0 => break DecodeEnd::Complete,
                _ if kept < read => break DecodeEnd::OverLimit,
                _ => {}
            }
        };
        drop(decoder);
        let has_trailing_bytes = end == DecodeEnd::Complete && !input.is_empty();
        (output, if has_trailing_bytes { DecodeEnd::Damaged } else { end })
    }
}

fn has_zlib_header(bytes: &[u8]) -> bool {
    matches!(*bytes, [method, flags, ..]
        if method & 15 == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31))
}
