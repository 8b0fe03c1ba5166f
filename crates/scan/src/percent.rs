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
