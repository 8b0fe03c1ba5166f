//! Checks that a text is validly encoded.

pub(super) fn has_bad_percent_escape(text: &[u8]) -> bool {
    memchr::memchr_iter(b'%', text).any(|at| crate::percent::leading_escape(&text[at..]).is_none())
}

pub(super) fn has_bad_utf8(mut text: &[u8]) -> bool {
    while let Err(error) = str::from_utf8(text) {
        match &text[error.valid_up_to()..] {
            // ModSecurity checks only the lead byte here, so it accepts code points past U+10FFFF.
            [0xf4, 0x90..0xc0, 0x80..0xc0, 0x80..0xc0, rest @ ..] => text = rest,
            _ => return true,
        }
    }
    false
}
