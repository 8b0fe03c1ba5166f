//! Percent-decoding, for transformations, URIs, cookies and forms.

use crate::bytes::{find_byte, hex};

/// What a `+` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plus {
    /// A plus sign, as in a path.
    Literal,
    /// A space, as in a form.
    Space,
}

/// Returns the byte that `text` encodes at its start, if it starts with `%HH`.
#[inline]
pub fn leading_escape(text: &[u8]) -> Option<u8> {
    hex(text.strip_prefix(b"%")?, 2).map(|byte| byte as u8)
}

/// Appends `input` to `out`, decoded. A `%` that two hex digits do not follow is copied as it is.
#[inline]
pub fn decode(input: &[u8], plus: Plus, out: &mut impl Extend<u8>) {
    decode_with(input, plus, out, |_, _| None);
}

/// Like [`decode`], but first offers each `%`, with the text after it, to `special`. If `special`
/// handles it, it writes the result and returns the number of bytes that it has read.
#[inline]
pub fn decode_with<O: Extend<u8>>(
    mut input: &[u8],
    plus: Plus,
    out: &mut O,
    mut special: impl FnMut(&[u8], &mut O) -> Option<usize>,
) {
    // Replacing `+` during the copy is vectorised, and stopping at each one would not be.
    let plus = if plus == Plus::Space { b' ' } else { b'+' };
    while !input.is_empty() {
        if input[0] != b'%' {
            let run;
            (run, input) = input.split_at(find_byte(b'%')(input).unwrap_or(input.len()));
            out.extend(run.iter().map(|&byte| if byte == b'+' { plus } else { byte }));
        } else if let Some(length) = special(input, out) {
            input = &input[length..];
        } else {
            let (byte, length) = leading_escape(input).map_or((b'%', 1), |byte| (byte, 3));
            out.extend([byte]);
            input = &input[length..];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode_plainly(text: &[u8], plus: u8) -> Vec<u8> {
        let digit = |byte: &u8| char::from(*byte).to_digit(16).unwrap() as u8;
        let (byte, rest) = match text {
            [] => return Vec::new(),
            [b'%', high, low, rest @ ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (digit(high) << 4 | digit(low), rest)
            }
            [b'+', rest @ ..] => (plus, rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        [vec![byte], decode_plainly(rest, plus)].concat()
    }

    #[test]
    fn agrees_with_decoding_byte_by_byte() {
        let pieces = ["%", "+", "2", "B", "f", "g", "%25", "%2b", "a long run of plain text"];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let text: String =
                (0..random.usize(..12)).flat_map(|_| random.choice(pieces)).collect();
            for (plus, byte) in [(Plus::Literal, b'+'), (Plus::Space, b' ')] {
                let mut out = Vec::new();
                decode(text.as_bytes(), plus, &mut out);
                assert_eq!(out, decode_plainly(text.as_bytes(), byte), "{text}");
            }
        }
    }
}
