//! The escapes of HTML, JavaScript, CSS and C.

use super::rewrite::{is_space, keep, leading_number, rewrite};
use crate::bytes::{find_byte, hex};

/// Reduces a code point to one byte, full-width ASCII to its narrow form.
pub(super) fn fold(code: u32) -> u8 {
    match code {
        0xff01..=0xff5e => code as u8 + 0x20,
        _ => code as u8,
    }
}

pub(super) fn html_decode(input: &[u8], out: &mut Vec<u8>) -> bool {
    rewrite(input, out, find_byte(b'&'), |rest, out| {
        let Some((byte, end)) = entity(rest) else { return keep(rest, out) };
        out.push(byte);
        end + usize::from(rest.get(end) == Some(&b';'))
    })
}

/// Returns the byte for the entity that starts `text`, and the entity's length without any `;`.
fn entity(text: &[u8]) -> Option<(u8, usize)> {
    const NAMED: [(&[u8], u8); 5] =
        [(b"quot", b'"'), (b"amp", b'&'), (b"lt", b'<'), (b"gt", b'>'), (b"nbsp", 0xa0)];
    let (start, radix) = match text {
        [_, b'#', b'x' | b'X', ..] => (3, 16),
        [_, b'#', ..] => (2, 10),
        _ => {
            let length =
                text[1..].iter().take(5).take_while(|it| it.is_ascii_alphanumeric()).count();
            let named = NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(&text[1..=length]));
            return named.map(|&(_, byte)| (byte, 1 + length));
        }
    };
    let (number, digits) = leading_number(&text[start..], radix, usize::MAX);
    // C's `strtol` stops at the largest signed number.
    (digits > 0).then_some((number.min(i64::MAX as u64) as u8, start + digits))
}

pub(super) fn js_decode(input: &[u8], out: &mut Vec<u8>) -> bool {
    decode_backslashes(input, out, |escape| match escape[0] {
        b'u' => Some((fold(hex(&escape[1..], 4)?), 5)),
        b'x' => Some((hex(&escape[1..], 2)? as u8, 3)),
        b'0'..=b'3' => Some(octal(escape, 3)),
        b'4'..=b'7' => Some(octal(escape, 2)),
        _ => None,
    })
}

pub(super) fn c_decode(input: &[u8], out: &mut Vec<u8>) -> bool {
    decode_backslashes(input, out, |escape| match escape[0] {
        b'x' | b'X' => Some((hex(&escape[1..], 2)? as u8, 3)),
        b'0'..=b'7' => Some(octal(escape, 3)),
        _ => None,
    })
}

fn octal(text: &[u8], max_digits: usize) -> (u8, usize) {
    let (number, digits) = leading_number(text, 8, max_digits);
    (number as u8, digits)
}

/// `numeric` is given what follows each backslash, and returns a byte and the length that it read.
fn decode_backslashes(
    input: &[u8],
    out: &mut Vec<u8>,
    numeric: impl Fn(&[u8]) -> Option<(u8, usize)>,
) -> bool {
    rewrite(input, out, find_byte(b'\\'), |rest, out| {
        let escape @ &[letter, ..] = &rest[1..] else { return keep(rest, out) };
        let (byte, used) = numeric(escape).unwrap_or((control(letter), 1));
        out.push(byte);
        1 + used
    })
}

fn control(letter: u8) -> u8 {
    match letter {
        b'a' => 0x07,
        b'b' => 0x08,
        b't' => b'\t',
        b'n' => b'\n',
        b'v' => 0x0b,
        b'f' => 0x0c,
        b'r' => b'\r',
        _ => letter,
    }
}

pub(super) fn css_decode(input: &[u8], out: &mut Vec<u8>) -> bool {
    rewrite(input, out, find_byte(b'\\'), |rest, out| {
        match (rest.get(1), leading_number(&rest[1..], 16, 6)) {
            (None, _) => 1,
            (Some(b'\n'), _) => 2,
            (_, (_, 0)) => 1 + keep(&rest[1..], out),
            (_, (code, digits)) => {
                out.push(fold(code as u32));
                1 + digits + usize::from(rest.get(1 + digits).is_some_and(|&byte| is_space(byte)))
            }
        }
    })
}
