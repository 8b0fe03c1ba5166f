//! A part's `Content-Disposition`.

use std::ops::Range;

use tamis_scan::percent::leading_escape;

use crate::body::cursor::Cursor;

/// The spans of the field's name and file name.
pub(super) type Names = (Range<usize>, Option<Range<usize>>);

/// Appends the unquoted names to `out`. `None` if the header is invalid.
pub(super) fn parse(value: &[u8], out: &mut Vec<u8>, invalid_quoting: &mut bool) -> Option<Names> {
    let is_blank = |byte| matches!(byte, b' ' | b'\t');
    let text = &mut Cursor::new(value.strip_prefix(b"form-data")?);
    let (mut name, mut filename, mut encoded_filename) = (None, None, None);
    loop {
        text.take_while(is_blank);
        match text.next() {
            None => break,
            Some(b';') if text.peek().is_none() => break,
            Some(b';') => text.take_while(is_blank),
            Some(_) => {
                *invalid_quoting |= matches!(text.since(0), [.., b'"' | b'\'', _]);
                return None;
            }
        };
        let parameter = text.take_while(|byte| byte != b'=' && !is_blank(byte));
        text.take_while(is_blank);
        text.eat(b"=").then_some(())?;
        text.take_while(is_blank);
        let start = out.len();
        match text.peek()? {
            _ if parameter == b"filename*" => skip_encoded(text)?,
            quote @ (b'"' | b'\'') => {
                *invalid_quoting |= quote == b'\'';
                unquote(text, out)?;
            }
            _ => out.extend_from_slice(text.take_while(is_token)),
        }
        let slot = match parameter {
            b"name" => &mut name,
            b"filename" => &mut filename,
            b"filename*" => &mut encoded_filename,
            _ => return None,
        };
        slot.replace(start..out.len()).is_none().then_some(())?;
    }
    // With `filename*` alone, a file would pass for a field.
    let is_ambiguous = encoded_filename.is_some() && filename.as_ref().is_none_or(Range::is_empty);
    name.filter(|name| !name.is_empty() && !is_ambiguous).map(|name| (name, filename))
}

fn is_token(byte: u8) -> bool {
    byte.is_ascii_graphic() && !br#"()<>@,;:\"/[]?="#.contains(&byte)
}

fn unquote(text: &mut Cursor, out: &mut Vec<u8>) -> Option<()> {
    let quote = text.next()?;
    loop {
        match text.next()? {
            byte if byte == quote => return Some(()),
            b'\\' if [quote, b'\\'].contains(&text.peek()?) => out.push(text.next()?),
            byte => out.push(byte),
        }
    }
}

/// Skips `charset'language'value`, as in RFC 8187.
fn skip_encoded(text: &mut Cursor) -> Option<()> {
    let charset =
        text.take_while(|byte| byte.is_ascii_alphanumeric() || b"!#$%&+-^_`{}~".contains(&byte));
    (!charset.is_empty() && text.eat(b"'")).then_some(())?;
    text.take_until(b"'", "").ok()?;
    loop {
        match text.rest() {
            [] | [b';', ..] => return Some(()),
            escape if leading_escape(escape).is_some() => text.take(3),
            [byte, ..] if byte.is_ascii_alphanumeric() || b"!#$&+-.^_`|~".contains(byte) => {
                text.take(1)
            }
            _ => return None,
        };
    }
}
