//! Small searches and conversions that the decoders share.

/// Finds either byte. Escapes come in bursts, so it looks at a few bytes before it calls `memchr`.
#[inline]
pub(crate) fn find_either(a: u8, b: u8) -> impl Fn(&[u8]) -> Option<usize> {
    const NEAR: usize = 8;
    move |text| {
        let near = text.iter().take(NEAR).position(|&byte| byte == a || byte == b);
        near.or_else(|| Some(NEAR + memchr::memchr2(a, b, text.get(NEAR..)?)?))
    }
}

#[inline]
pub(crate) fn find_byte(byte: u8) -> impl Fn(&[u8]) -> Option<usize> {
    find_either(byte, byte)
}

/// Parses the first `count` bytes as a number, if they are all hex digits.
#[inline]
pub(crate) fn hex(text: &[u8], count: usize) -> Option<u32> {
    text.get(..count)?
        .iter()
        .try_fold(0, |value, &byte| Some(value << 4 | char::from(byte).to_digit(16)?))
}
