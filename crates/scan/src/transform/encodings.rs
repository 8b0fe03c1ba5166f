//! Base64 and hex. The decoders are our own because SecLang defines their output for bad input.

use base64::{Engine, engine::general_purpose::STANDARD};

use super::rewrite::{hex_digits, keep, rewrite};
use crate::bytes::{find_byte, hex};

const NOT_BASE64: u8 = 0xff;

static SEXTETS: [u8; 256] = {
    let alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut table = [NOT_BASE64; 256];
    let mut value = 0;
    while value < alphabet.len() {
        table[alphabet[value] as usize] = value as u8;
        value += 1;
    }
    table
};

pub(super) fn base64_encode(input: &[u8], out: &mut Vec<u8>) -> bool {
    out.resize(input.len().div_ceil(3) * 4, 0);
    STANDARD.encode_slice(input, out).is_ok_and(|length| length > 0)
}

pub(super) fn base64_decode(input: &[u8], out: &mut Vec<u8>) -> bool {
    if decode_groups(input, out).is_none() {
        out.clear();
    }
    !input.is_empty()
}

/// Decodes each complete group of four characters. Returns `None` at the first invalid byte.
fn decode_groups(input: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let (mut group, mut count, mut padding, mut after_blank) = (0u32, 0usize, 0, false);
    for (at, &byte) in input.iter().enumerate() {
        let sextet = match (byte, SEXTETS[usize::from(byte)]) {
            (_, sextet @ ..64) if padding == 0 && !after_blank => sextet,
            (b'=', _) if padding < 2 && !after_blank => {
                padding += 1;
                0
            }
            (0, _) => break,
            (b'\r', _) if input.get(at + 1) == Some(&b'\n') => continue,
            (b' ' | b'\n', _) => {
                after_blank = byte == b' ';
                continue;
            }
            _ => return None,
        };
        group = group << 6 | u32::from(sextet);
        count += 1;
        if count % 4 == 0 {
            out.extend_from_slice(&group.to_be_bytes()[1..]);
            out.truncate(out.len() - padding);
        }
    }
    Some(())
}

pub(super) fn base64_decode_forgiving(input: &[u8], out: &mut Vec<u8>) -> bool {
    let (mut pending, mut bits) = (0u32, 0);
    for sextet in
        input.iter().map(|&byte| SEXTETS[usize::from(byte)]).filter(|&sextet| sextet != NOT_BASE64)
    {
        pending = pending << 6 | u32::from(sextet);
        bits += 6;
        if bits >= 8 {
            bits -= 8;
            out.push((pending >> bits) as u8);
        }
    }
    !input.is_empty()
}

pub(super) fn hex_encode(input: &[u8], out: &mut Vec<u8>) -> bool {
    out.extend(input.iter().flat_map(|&byte| hex_digits(byte)));
    !input.is_empty()
}

/// ModSecurity does not check the digits, and its arithmetic gives every byte some value.
pub(super) fn hex_decode(input: &[u8], out: &mut Vec<u8>) -> bool {
    let digit = |byte: u8| {
        if byte >= b'A' { (byte & 0xdf).wrapping_sub(b'A' - 10) } else { byte.wrapping_sub(b'0') }
    };
    out.extend(
        input.chunks_exact(2).map(|pair| (digit(pair[0]) << 4).wrapping_add(digit(pair[1]))),
    );
    !input.is_empty()
}

pub(super) fn sql_hex_decode(input: &[u8], out: &mut Vec<u8>) -> bool {
    rewrite(input, out, find_byte(b'0'), |rest, out| {
        let [_, b'x' | b'X', digits @ ..] = rest else { return keep(rest, out) };
        let start = out.len();
        out.extend(digits.chunks(2).map_while(|pair| Some(hex(pair, 2)? as u8)));
        match out.len() - start {
            0 => keep(rest, out),
            pairs => 2 + 2 * pairs,
        }
    })
}
