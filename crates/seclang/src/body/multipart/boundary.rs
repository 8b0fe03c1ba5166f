//! The `boundary` parameter. Anything that two parsers could read differently is refused.

use super::MultipartReport;
use crate::body::cursor::{Cursor, is_space};

const MAX_LENGTH: usize = 1024;
const MEDIA_TYPE: &[u8] = b"multipart/form-data";
const PARAMETER: &[u8] = b"boundary";

pub(super) fn from_content_type<'h>(
    header: &'h [u8],
    report: &mut MultipartReport,
) -> Result<&'h [u8], &'static str> {
    if header.len() > MAX_LENGTH {
        return Err("the multipart Content-Type is too long");
    } else if !header.get(..MEDIA_TYPE.len()).is_some_and(|it| it.eq_ignore_ascii_case(MEDIA_TYPE))
    {
        return Err("the Content-Type is not multipart/form-data");
    }
    let before_a_value = &header[..memchr::memrchr(b'=', header).unwrap_or(0)];
    let words = before_a_value.windows(PARAMETER.len());
    if words.filter(|word| word.eq_ignore_ascii_case(PARAMETER)).count() > 1 {
        return Err("the Content-Type has more than one boundary");
    }
    let mut text = Cursor::new(&header[MEDIA_TYPE.len()..]);
    text.take_while(is_space);
    let semicolon = text.eat(b";");
    text.take_while(is_space);
    if !text.eat(PARAMETER) {
        return Err("the Content-Type's first parameter is not `boundary`");
    }
    report.missing_semicolon = !semicolon;
    report.boundary_whitespace = !text.take_while(is_space).is_empty();
    if !text.eat(b"=") {
        return Err("the Content-Type's boundary has no value");
    }
    report.boundary_whitespace |= text.peek().is_some_and(is_space);
    let value = match text.rest() {
        [b'"', value @ .., b'"'] => {
            report.boundary_quoted = true;
            value
        }
        [b'"', ..] | [.., b'"'] => return Err("the Content-Type's boundary is badly quoted"),
        value => value,
    };
    // Some clients put a charset after it.
    let boundary = &value[..memchr::memchr(b';', value).unwrap_or(value.len())];
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"'()+_,-./:=? ".contains(byte);
    match boundary {
        [] => Err("the Content-Type's boundary is empty"),
        [.., last] if *last != b' ' && boundary.iter().all(is_allowed) => Ok(boundary),
        _ => Err("the Content-Type's boundary has a character that is not allowed"),
    }
}
