//! A rough model of how often bytes occur in web traffic. It affects speed, never results.

use crate::ByteSet;

/// The chance that `literal` starts at a given place of a lower-cased text.
pub(crate) fn chance_of(literal: &[u8]) -> f32 {
    literal.iter().map(|&byte| chance_of_byte(byte)).product::<f32>().max(f32::MIN_POSITIVE)
}

/// The chance that a given byte of a lower-cased text is in `bytes`.
pub(crate) fn chance_of_any(bytes: ByteSet) -> f32 {
    if bytes.is_empty() {
        return 0.0;
    }
    bytes.iter().filter(|byte| !byte.is_ascii_uppercase()).map(chance_of_byte).sum()
}

/// Letters get more than their true frequency, since they come in common words, not at random.
fn chance_of_byte(byte: u8) -> f32 {
    match byte {
        b'e' | b't' | b'a' | b'o' | b'i' | b'n' | b's' | b'r' => 0.14,
        b'j' | b'k' | b'q' | b'v' | b'w' | b'x' | b'y' | b'z' => 0.05,
        b'a'..=b'z' => 0.09,
        b' ' | b'/' | b'.' | b'0'..=b'9' => 0.05,
        b'-' | b'_' | b'=' | b',' | b';' | b':' | b'&' | b'%' | b'+' | b'"' => 0.02,
        b'(' | b')' | b'*' | b'?' | b'@' | b'!' | b'\'' | b'\n' | b'\r' => 0.005,
        b'!'..=b'~' | b'\t' => 0.002,
        _ => 0.0002,
    }
}
