//! Spacing, quoting and parity.

use super::rewrite::{SPACE, is_space, rewrite};
use crate::{ByteSet, bytes::find_byte};

/// Includes the two bytes of a UTF-8 no-break space, which are removed even when they are apart.
pub(super) const REMOVED_AS_WHITESPACE: ByteSet = SPACE.union(ByteSet::of(b"\xc2\xa0"));

const SHELL_QUOTES: ByteSet = ByteSet::of(b"\"'\\^");
const SHELL_SEPARATORS: ByteSet = ByteSet::of(b" \t\r\n,;");
pub(super) const CHANGED_BY_COMMAND_LINE: ByteSet =
    SHELL_QUOTES.union(SHELL_SEPARATORS).union(ByteSet::range(b'A', b'Z'));

/// Maps and filters bytes: `step` returns the byte to write and whether to keep it. The loop has no
/// branch, since prose has a space every few bytes and a branch would often be mispredicted.
#[inline]
fn compact(input: &[u8], out: &mut Vec<u8>, mut step: impl FnMut(u8) -> (u8, bool)) {
    out.resize(input.len(), 0);
    let slots = out.as_mut_slice();
    let mut length = 0;
    for &byte in input {
        let (byte, kept) = step(byte);
        slots[length] = byte;
        length += usize::from(kept);
    }
    out.truncate(length);
}

pub(super) fn remove_nulls(input: &[u8], out: &mut Vec<u8>) -> bool {
    rewrite(input, out, find_byte(0), |_, _| 1)
}

pub(super) fn remove_whitespace(input: &[u8], out: &mut Vec<u8>) -> bool {
    static KEPT: [bool; 256] = REMOVED_AS_WHITESPACE.complement().table();
    compact(input, out, |byte| (byte, KEPT[usize::from(byte)]));
    out.len() != input.len()
}

pub(super) fn compress_whitespace(input: &[u8], out: &mut Vec<u8>) -> bool {
    let mut in_run = false;
    compact(input, out, |byte| {
        let byte = if is_space(byte) { b' ' } else { byte };
        let repeated = in_run & (byte == b' ');
        in_run = byte == b' ';
        (byte, !repeated)
    });
    out != input
}

pub(super) fn command_line(input: &[u8], out: &mut Vec<u8>) -> bool {
    /// Each byte lower-cased, with `"` standing for every quote and a blank for every separator.
    static PLAIN: [u8; 256] = {
        let mut table = [0; 256];
        let mut at = 0;
        while at < table.len() {
            table[at] = match at as u8 {
                byte if SHELL_QUOTES.contains(byte) => b'"',
                byte if SHELL_SEPARATORS.contains(byte) => b' ',
                byte => byte.to_ascii_lowercase(),
            };
            at += 1;
        }
        table
    };
    out.resize(input.len(), 0);
    let slots = out.as_mut_slice();
    let (mut length, mut after_blank) = (0, false);
    for byte in input.iter().map(|&byte| PLAIN[usize::from(byte)]).filter(|&byte| byte != b'"') {
        // A space, `/` or `(` overwrites a space that comes before it.
        length -= usize::from(after_blank & ((byte == b' ') | (byte == b'/') | (byte == b'(')));
        slots[length] = byte;
        length += 1;
        after_blank = byte == b' ';
    }
    out.truncate(length);
    out != input
}

pub(super) fn trim_start(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|&&byte| is_space(byte)).count()..]
}

pub(super) fn trim_end(text: &[u8]) -> &[u8] {
    &text[..text.len() - text.iter().rev().take_while(|&&byte| is_space(byte)).count()]
}

/// Sets the top bit to the parity of all eight bits: ModSecurity counts the old top bit too.
pub(super) fn even_parity(byte: u8) -> u8 {
    byte & 0x7f | (byte.count_ones() as u8) << 7
}
