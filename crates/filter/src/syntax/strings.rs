//! Quoted strings, raw strings and quoted regexes.

use nom::{
    Parser,
    branch::alt,
    bytes::complete::{is_not, take_while, take_while_m_n},
    character::complete::{anychar, char, one_of},
    sequence::{delimited, preceded},
};

use super::tokens::{Parsed, fault};

const MAX_HASHES: usize = 255;

pub(super) fn string(input: &str) -> Parsed<'_, Vec<u8>> {
    alt((raw, quoted)).parse(input)
}

/// Parses a regex literal, and returns its pattern.
pub(super) fn regex(input: &str) -> Parsed<'_, Vec<u8>> {
    alt((raw, quoted_regex)).parse(input)
}

fn unclosed<T>(start: &str) -> Parsed<'_, T> {
    let fault = fault(start, start.len(), "this string is never closed");
    let is_curly = start.contains(['“', '”']);
    Err(if is_curly { fault.help("a curly quote does not close it") } else { fault }.into())
}

fn raw(input: &str) -> Parsed<'_, Vec<u8>> {
    let (body, hashes) = delimited(char('r'), take_while(|c| c == '#'), char('"')).parse(input)?;
    if hashes.len() > MAX_HASHES {
        let message = format!("a raw string can have at most {MAX_HASHES} `#`");
        return Err(fault(input, 1 + hashes.len(), message).into());
    }
    match body.split_once(&format!("\"{hashes}")) {
        Some((text, rest)) => Ok((rest, text.into())),
        None => unclosed(input),
    }
}

fn quoted(input: &str) -> Parsed<'_, Vec<u8>> {
    let (mut rest, _) = char('"').parse(input)?;
    let mut bytes = Vec::new();
    loop {
        rest = match rest.as_bytes() {
            [] | [b'\\'] => return unclosed(input),
            [b'"', ..] => return Ok((&rest[1..], bytes)),
            [b'\\', ..] => escape(rest, &mut bytes)?.0,
            _ => is_not("\"\\").map(|text: &str| bytes.extend(text.bytes())).parse(rest)?.0,
        };
    }
}

fn escape<'s>(input: &'s str, bytes: &mut Vec<u8>) -> Parsed<'s, ()> {
    let number = |digits, radix| {
        take_while_m_n(digits, digits, move |c: char| c.is_digit(radix))
            .map_res(move |digits| u32::from_str_radix(digits, radix))
    };
    let named = one_of("\"\\'nrtabfv").map(|c| match c {
        'n' => 0x0a,
        'r' => 0x0d,
        't' => 0x09,
        'a' => 0x07,
        'b' => 0x08,
        'f' => 0x0c,
        'v' => 0x0b,
        _ => c.into(),
    });
    let mut byte =
        alt((named, preceded(char('x'), number(2, 16)), number(3, 8))).map_res(u8::try_from);
    let code = alt((preceded(char('u'), number(4, 16)), preceded(char('U'), number(8, 16))));

    let after = &input[1..];
    let as_byte: Parsed<'_, u8> = byte.parse(after);
    if let Ok((rest, byte)) = as_byte {
        bytes.push(byte);
        return Ok((rest, ()));
    }
    if let Ok((rest, c)) = code.map_opt(char::from_u32).parse(after) {
        bytes.extend(c.encode_utf8(&mut [0; 4]).bytes());
        return Ok((rest, ()));
    }
    let help = match after.as_bytes() {
        [b'x', ..] => r"`\x` takes exactly two hex digits",
        [b'0'..=b'7', ..] => "an octal escape takes exactly three digits, up to 377",
        [b'u' | b'U', ..] => r"`\u` takes a code point in four hex digits, and `\U` in eight",
        _ => r#"for a backslash write `\\`, or use a raw string: r"...""#,
    };
    Err(fault(input, 1 + after.ceil_char_boundary(1), "this is not a valid escape")
        .help(help)
        .into())
}

/// Keeps every backslash except one before a quote. Inside a class, a quote needs no backslash.
fn quoted_regex(input: &str) -> Parsed<'_, Vec<u8>> {
    let (mut rest, _) = char('"').parse(input)?;
    let (mut pattern, mut is_in_class) = (String::new(), false);
    let mut next =
        alt((preceded(char('\\'), anychar).map(|c| (true, c)), anychar.map(|c| (false, c))));
    loop {
        let step: Parsed<'_, _> = next.parse(rest);
        let Ok((after, (is_escaped, c))) = step else { return unclosed(input) };
        rest = after;
        match (is_escaped, c) {
            (false, '"') if !is_in_class => return Ok((rest, pattern.into())),
            (false, '[' | ']') => is_in_class = c == '[',
            (true, _) if c != '"' => pattern.push('\\'),
            _ => {}
        }
        pattern.push(c);
    }
}
