//! The loops that transformations are built from. Each returns whether `out` differs from `input`.

use crate::ByteSet;

/// What C's `isspace` accepts.
pub(super) const SPACE: ByteSet = ByteSet::of(b" \t\n\x0b\x0c\r");

pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Copies `input` to `out`, but calls `step` at each position that `find` returns. `step` gets the
/// rest of the input, writes its replacement, and returns how many bytes it read, at least one.
#[inline]
pub(super) fn rewrite(
    input: &[u8],
    out: &mut Vec<u8>,
    find: impl Fn(&[u8]) -> Option<usize>,
    mut step: impl FnMut(&[u8], &mut Vec<u8>) -> usize,
) -> bool {
    let mut rest = input;
    while let Some(at) = find(rest) {
        if at > 0 {
            out.extend_from_slice(&rest[..at]);
        }
        rest = &rest[at + step(&rest[at..], out)..];
    }
    if rest.len() == input.len() {
        return false;
    }
    out.extend_from_slice(rest);
    out != input
}

/// A step of [`rewrite`] that keeps the first byte as it is.
pub(super) fn keep(rest: &[u8], out: &mut Vec<u8>) -> usize {
    out.push(rest[0]);
    1
}

#[inline]
pub(super) fn map_bytes(input: &[u8], out: &mut Vec<u8>, map: impl Fn(u8) -> u8) -> bool {
    out.extend(input.iter().map(|&byte| map(byte)));
    out != input
}

pub(super) fn replace_with(input: &[u8], out: &mut Vec<u8>, result: &[u8]) -> bool {
    let changed = result != input;
    if changed {
        out.extend_from_slice(result);
    }
    changed
}

/// Parses up to `max_digits` leading digits, saturating. Returns the number and their count.
pub(super) fn leading_number(text: &[u8], radix: u32, max_digits: usize) -> (u64, usize) {
    let digits = text.iter().take(max_digits).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| {
        (value.saturating_mul(radix.into()).saturating_add(digit.into()), count + 1)
    })
}

pub(super) fn hex_digits(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)])
}
