//! Percent escapes.

use std::collections::BTreeMap;

use super::{
    Transform,
    escapes::fold,
    rewrite::{hex_digits, rewrite},
};
use crate::{
    ByteSet,
    bytes::{find_either, hex},
    percent::{self, Plus},
};

pub(super) const UNRESERVED: ByteSet = ByteSet::of(b"*").union(ByteSet::ALPHANUMERIC);

pub(super) const CHANGED_BY_UTF8_TO_UNICODE: ByteSet =
    ByteSet::of(b"\0").union(ByteSet::range(0xc0, 0xf7));

/// The bytes that `%uHHHH` escapes stand for in one code page, as `SecUnicodeMapFile` sets them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct UnicodeMap(BTreeMap<u16, u8>);

impl UnicodeMap {
    /// [`Transform::apply`], with [`Transform::UrlDecodeUni`] consulting this map first.
    pub fn apply(&self, transform: Transform, input: &[u8], out: &mut Vec<u8>) -> bool {
        if transform != Transform::UrlDecodeUni {
            return transform.apply(input, out);
        }
        out.clear();
        decode_folding(input, out, |code| {
            self.0.get(&(code as u16)).copied().unwrap_or_else(|| fold(code))
        })
    }
}

impl FromIterator<(u16, u8)> for UnicodeMap {
    fn from_iter<I: IntoIterator<Item = (u16, u8)>>(pairs: I) -> Self {
        Self(pairs.into_iter().collect())
    }
}

/// Decodes `+` and `%HH`. `other` may decode further escapes, as in [`percent::decode_with`].
#[inline]
pub(super) fn decode(
    input: &[u8],
    out: &mut Vec<u8>,
    other: impl Fn(&[u8], &mut Vec<u8>) -> Option<usize>,
) -> bool {
    memchr::memchr2(b'%', b'+', input).is_some() && {
        percent::decode_with(input, Plus::Space, out, other);
        out != input
    }
}

pub(super) fn decode_folding(input: &[u8], out: &mut Vec<u8>, fold: impl Fn(u32) -> u8) -> bool {
    decode(input, out, |rest, out| {
        let [b'%', b'u' | b'U', digits @ ..] = rest else { return None };
        out.push(fold(hex(digits, 4)?));
        Some(6)
    })
}

pub(super) fn decode_to_utf8(input: &[u8], out: &mut Vec<u8>) -> bool {
    decode(input, out, |rest, out| {
        let (character, used) = utf16_escape(rest)?;
        push_utf8(character, out);
        Some(used)
    })
}

/// Reads `%uHHHH`, or two of them that make a surrogate pair.
fn utf16_escape(text: &[u8]) -> Option<(char, usize)> {
    let units =
        text.chunks(6).map_while(|escape| Some(hex(escape.strip_prefix(b"%u")?, 4)? as u16));
    let character = char::decode_utf16(units).next()?.ok()?;
    Some((character, 6 * character.len_utf16()))
}

fn push_utf8(character: char, out: &mut Vec<u8>) {
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}

/// Decodes until no escape is left, in one pass however deeply they are nested: each is decoded as
/// soon as its last byte reaches `out`. Escapes cannot overlap, so the order does not matter.
pub(super) fn decode_repeatedly(input: &[u8], out: &mut Vec<u8>, utf16: bool) -> bool {
    rewrite(input, out, find_either(b'%', b'+'), |rest, out| {
        let run = rest
            .iter()
            .take_while(|byte| matches!(byte, b'%' | b'+' | b'u') || byte.is_ascii_hexdigit());
        let used = run.count();
        for &byte in &rest[..used] {
            out.push(byte);
            while decode_last_escape(out, utf16).is_some() {}
        }
        used
    })
}

fn decode_last_escape(text: &mut Vec<u8>, utf16: bool) -> Option<()> {
    match text.as_mut_slice() {
        [.., last @ b'+'] => *last = b' ',
        &mut [.., b'%', high, low] => {
            let byte = percent::leading_escape(&[b'%', high, low])?;
            text.truncate(text.len() - 3);
            text.push(byte);
        }
        [.., b'%', b'u', _, _, _, _] if utf16 => {
            let (character, start) = [6, 12].into_iter().find_map(|length| {
                let start = text.len().checked_sub(length)?;
                let (character, used) = utf16_escape(&text[start..])?;
                (used == length).then_some((character, start))
            })?;
            text.truncate(start);
            push_utf8(character, text);
        }
        _ => return None,
    }
    Some(())
}

pub(super) fn encode(input: &[u8], out: &mut Vec<u8>) -> bool {
    let find = |text: &[u8]| text.iter().position(|&byte| !UNRESERVED.contains(byte));
    rewrite(input, out, find, |rest, out| {
        match (rest[0], hex_digits(rest[0])) {
            (b' ', _) => out.push(b'+'),
            (_, [high, low]) => out.extend_from_slice(&[b'%', high, low]),
        }
        1
    })
}

pub(super) fn utf8_to_unicode(input: &[u8], out: &mut Vec<u8>) -> bool {
    let find = |text: &[u8]| text.iter().position(|byte| matches!(byte, 0 | 0xc0..=0xf7));
    rewrite(input, out, find, |rest, out| {
        let lead = rest[0];
        let (length, least) = match lead {
            0 => return 1,
            1..0xe0 => (2, 0x80),
            0xe0..0xf0 => (3, 0x800),
            0xf0.. => (4, 0x1_0000),
        };
        if lead >= 0xf5 {
            out.push(lead);
        }
        let Some(tail) =
            rest.get(1..length).filter(|tail| tail.iter().all(|byte| byte & 0xc0 == 0x80))
        else {
            return 1;
        };
        let code = tail.iter().fold(u32::from(lead & 0x7f >> length), |code, byte| {
            code << 6 | u32::from(byte & 0x3f)
        });
        let digits = code.to_be_bytes().map(hex_digits);
        out.extend_from_slice(b"%u");
        out.extend_from_slice(&digits.as_flattened()[(code.leading_zeros() as usize / 4).min(4)..]);
        if code < least || (0xd800..0xe000).contains(&code) {
            out.push(lead);
        }
        length
    })
}
