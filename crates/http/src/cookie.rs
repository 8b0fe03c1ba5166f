//! The value that an application takes from a cookie.

use std::borrow::Cow;

/// Trims a cookie's value. One in quotes loses them, and the escapes that Python reads within them.
pub fn unquoted(value: &[u8]) -> Cow<'_, [u8]> {
    let value = value.trim_ascii();
    let [b'"', quoted @ .., b'"'] = value else { return value.into() };
    let (mut rest, mut text) = (quoted, Vec::new());
    loop {
        let byte;
        (byte, rest) = match rest {
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', after @ ..] => {
                ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), after)
            }
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
            [] => return text.into(),
        };
        text.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::unquoted;

    #[test]
    fn quotes_and_their_escapes_are_undone() {
        for (value, expected) in
            [(" a ", "a"), (r#""a b""#, "a b"), (r#""\141\"\9\""#, r#"a"9\"#), ("\"", "\"")]
        {
            assert_eq!(&*unquoted(value.as_bytes()), expected.as_bytes());
        }
    }
}
