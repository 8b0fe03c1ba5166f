//! The small productions of XML 1.0.

use crate::body::Error;
use crate::body::cursor::Cursor;

pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

pub(super) fn is_allowed(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..)
}

pub(super) fn push(character: char, out: &mut Vec<u8>) {
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}

/// Skips white space, and returns whether there was any.
pub(super) fn blanks(text: &mut Cursor) -> bool {
    !text.take_while(is_blank).is_empty()
}

pub(super) fn equals(text: &mut Cursor) -> Result<(), Error> {
    blanks(text);
    text.expect(b"=", "expected `=` after an XML attribute's name")?;
    blanks(text);
    Ok(())
}

pub(super) fn quoted<'t>(text: &mut Cursor<'t>) -> Result<&'t [u8], Error> {
    let Some(quote @ (b'"' | b'\'')) = text.next() else {
        return text.fail("expected a quoted XML value");
    };
    text.take_until(&[quote], "a quoted XML value is never closed")
}

pub(super) fn name<'t>(text: &mut Cursor<'t>) -> Result<&'t [u8], Error> {
    let name = text.take_while(|byte| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b':' | b'-' | b'.' | 0x80..)
    });
    let is_valid = match name {
        [] | [b'0'..=b'9' | b'-' | b'.', ..] => false,
        _ if name.is_ascii() => true,
        _ => str::from_utf8(name).is_ok_and(|name| {
            name.char_indices().all(|(at, letter)| is_name_letter(letter, at == 0))
        }),
    };
    if is_valid { Ok(name) } else { text.fail("expected an XML name") }
}

fn is_name_letter(letter: char, is_first: bool) -> bool {
    match u32::from(letter) {
        0xb7 | 0x300..=0x36f | 0x203f..=0x2040 => !is_first,
        0xd7 | 0xf7 | 0x37e => false,
        ..0x80 | 0xc0..=0x1fff | 0x200c..=0x200d | 0x2070..=0x218f | 0x2c00..=0x2fef => true,
        0x3001..=0xd7ff | 0xf900..=0xfdcf | 0xfdf0..=0xfffd | 0x1_0000..=0xe_ffff => true,
        _ => false,
    }
}

pub(super) enum Reference<'t> {
    Character(char),
    Entity(&'t [u8]),
}

pub(super) fn reference<'t>(text: &mut Cursor<'t>) -> Result<Reference<'t>, Error> {
    text.take(1);
    let reference = if text.eat(b"#") {
        let radix = if text.eat(b"x") { 16 } else { 10 };
        let digits =
            str::from_utf8(text.take_while(|byte| byte.is_ascii_hexdigit())).unwrap_or_default();
        match u32::from_str_radix(digits, radix).ok().and_then(char::from_u32) {
            Some(character) if is_allowed(character) => Reference::Character(character),
            _ => return text.fail("bad XML character reference"),
        }
    } else {
        match name(text)? {
            b"lt" => Reference::Character('<'),
            b"gt" => Reference::Character('>'),
            b"amp" => Reference::Character('&'),
            b"apos" => Reference::Character('\''),
            b"quot" => Reference::Character('"'),
            name => Reference::Entity(name),
        }
    };
    text.expect(b";", "expected `;` after an XML reference").map(|()| reference)
}

/// Skips a comment or a processing instruction, and returns whether there was one.
pub(super) fn comment_or_instruction(text: &mut Cursor) -> Result<bool, Error> {
    if text.eat(b"<!--") {
        text.take_until(b"--", "an XML comment is never closed")?;
        text.expect(b">", "`--` is not allowed in an XML comment")?;
    } else if text.eat(b"<?") {
        if name(text)?.eq_ignore_ascii_case(b"xml") {
            return text.fail("an XML declaration must come first");
        } else if !blanks(text) && !text.rest().starts_with(b"?>") {
            return text.fail("expected a blank in an XML processing instruction");
        }
        text.take_until(b"?>", "an XML processing instruction is never closed")?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

#[derive(Default)]
pub(super) struct Declaration<'t> {
    pub encoding: Option<&'t [u8]>,
    pub standalone: bool,
}

/// Reads `<?xml ...?>`, if it is there.
pub(super) fn declaration<'t>(text: &mut Cursor<'t>) -> Result<Declaration<'t>, Error> {
    const MALFORMED: &str = "malformed XML declaration";
    if !matches!(text.rest().strip_prefix(b"<?xml"), Some([next, ..]) if is_blank(*next)) {
        return Ok(Declaration::default());
    }
    text.take(5);
    let mut field = |name: &[u8]| {
        let mut ahead = *text;
        if !(blanks(&mut ahead) && ahead.eat(name)) {
            return Ok(None);
        }
        *text = ahead;
        equals(text).and_then(|()| quoted(text)).map(Some)
    };
    let (version, encoding, standalone) =
        (field(b"version")?, field(b"encoding")?, field(b"standalone")?);
    let minor = version.and_then(|version| version.strip_prefix(b"1."));
    if encoding.is_some_and(|label| !label.iter().all(u8::is_ascii_graphic))
        || !minor.is_some_and(|minor| minor.iter().all(u8::is_ascii_digit))
        || !matches!(standalone, None | Some(b"yes" | b"no"))
    {
        return text.fail(MALFORMED);
    }
    blanks(text);
    text.expect(b"?>", MALFORMED)?;
    Ok(Declaration { encoding, standalone: standalone == Some(b"yes") })
}
