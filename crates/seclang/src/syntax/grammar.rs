//! The grammar of one directive: its words, and the targets, operator, actions and macros in them.

use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take, take_till, take_till1, take_while, take_while1};
use nom::character::complete::{char, multispace0, multispace1, one_of, satisfy};
use nom::combinator::{consumed, cut, eof, not, opt, peek, recognize, rest};
use nom::error::{ErrorKind, ParseError};
use nom::multi::{many_till, many0_count};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::{Fault, Parsed};

/// `[!|&]VARIABLE[:key]`
#[derive(Debug, PartialEq)]
pub(crate) struct TargetSyntax<'a> {
    pub excluded: bool,
    pub counted: bool,
    pub name: &'a [u8],
    pub key: Option<KeySyntax<'a>>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum KeySyntax<'a> {
    Name(&'a [u8]),
    Pattern(&'a [u8]),
}

/// `[!][@name ]argument`
#[derive(Debug, PartialEq)]
pub(crate) struct OperatorSyntax<'a> {
    pub negated: bool,
    pub name: Option<&'a [u8]>,
    pub argument: &'a [u8],
}

/// `name[:value]`
#[derive(Debug, PartialEq)]
pub(crate) struct ActionSyntax<'a> {
    pub name: &'a [u8],
    pub value: Option<&'a [u8]>,
}

/// A stretch of text that may hold macros.
#[derive(Debug, PartialEq)]
pub(crate) enum Piece<'a> {
    Text(&'a [u8]),
    Macro { name: &'a [u8], key: Option<&'a [u8]> },
}

/// A directive's name and arguments, without their double quotes.
pub(crate) fn words(line: &[u8]) -> Parsed<'_, Vec<&[u8]>> {
    let word = alt((enclosed('"', "this quote is never closed"), take_till1(is_blank)));
    let gap = expect(
        alt((multispace1, eof)),
        "expected a blank after the closing quote; write a quote inside as \\\"",
    );
    let end = alt((eof, preceded(char('#'), rest)));
    finish(preceded(multispace0, many_till(terminated(word, gap), end)).parse(line))
        .map(|(words, _)| words)
}

pub(crate) fn targets(text: &[u8]) -> Parsed<'_, Vec<TargetSyntax<'_>>> {
    list(text, target, "|,", "expected `|` before the next variable")
}

pub(crate) fn actions(text: &[u8]) -> Parsed<'_, Vec<ActionSyntax<'_>>> {
    if text.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    list(text, action, ",", "expected `,` before the next action")
}

pub(crate) fn operator(text: &[u8]) -> Parsed<'_, OperatorSyntax<'_>> {
    let negation = preceded(opt((multispace0, peek(tag("!@")))), opt(char('!')));
    let name = delimited((multispace0, char('@')), take_while1(is_name), multispace0);
    let (negation, name, argument) = finish((negation, opt(name), rest).parse(text))?;
    Ok(OperatorSyntax { negated: negation.is_some(), name, argument })
}

/// Cuts `text` at its macros. A `%{` that opens no macro, as in the regex `%{2}`, is text.
pub(crate) fn pieces(mut text: &[u8]) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut searched = 0;
    while let Some(start) = memchr::memmem::find(&text[searched..], b"%{").map(|at| searched + at) {
        searched = start + 2;
        if let Ok((after, found)) = macro_call(&text[start..]) {
            pieces.extend((start > 0).then(|| Piece::Text(&text[..start])));
            pieces.push(found);
            (text, searched) = (after, 0);
        }
    }
    pieces.extend((!text.is_empty()).then_some(Piece::Text(text)));
    pieces
}

fn macro_call(input: &[u8]) -> NomResult<'_, Piece<'_>> {
    let name = recognize((satisfy(|first| first.is_ascii_alphabetic()), take_while(is_name)));
    let key = preceded(one_of(".:"), is_not("{}"));
    delimited(tag("%{"), (name, opt(key)), char('}'))
        .map(|(name, key)| Piece::Macro { name, key })
        .parse(input)
}

fn target(input: &[u8]) -> NomResult<'_, TargetSyntax<'_>> {
    let head = (opt(one_of("!&")), expect(take_while1(is_name), "expected a variable"));
    let (after, (mark, name)) = { head }.parse(input)?;
    let is_xpath = name.eq_ignore_ascii_case(b"XML");
    let (after, key) =
        opt(preceded(one_of(":."), cut(|input| key(input, is_xpath)))).parse(after)?;
    let (excluded, counted) = (mark == Some('!'), mark == Some('&'));
    Ok((after, TargetSyntax { excluded, counted, name, key }))
}

fn key(input: &[u8], is_xpath: bool) -> NomResult<'_, KeySyntax<'_>> {
    if let (after, Some(text)) = opt(enclosed('\'', "this quote is never closed")).parse(input)? {
        return Ok(match text {
            [b'/', pattern @ .., b'/'] if !is_xpath => (after, KeySyntax::Pattern(pattern)),
            _ => (after, KeySyntax::Name(text)),
        });
    }
    if input.starts_with(b"/") && !is_xpath {
        // A regex may hold `|` and `/`: it ends at the slash that ends the target.
        let close = || (char('/'), peek((multispace0, alt((eof, recognize(one_of("|,")))))));
        let pattern = recognize(many0_count(alt((escape, preceded(not(close()), take(1usize))))));
        let whole = expect(delimited(char('/'), pattern, close()), "this regex has no closing `/`");
        return whole.map(KeySyntax::Pattern).parse(input);
    }
    let name = take_till1(|byte| byte == b'|' || byte == b',');
    expect(name, "expected a key after `:`")
        .map(|name| KeySyntax::Name(name.trim_ascii_end()))
        .parse(input)
}

fn action(input: &[u8]) -> NomResult<'_, ActionSyntax<'_>> {
    // Quotes may also open inside a value, as in `setvar:tx.a='b,c'`.
    let inner_quotes = recognize((tag("='"), take_till(|byte| byte == b'\''), char('\'')));
    let bare = recognize(many0_count(alt((inner_quotes, preceded(not(char(',')), take(1usize))))));
    let value =
        alt((enclosed('\'', "this quote is never closed"), bare.map(<[u8]>::trim_ascii_end)));
    let name = expect(take_while1(is_name), "expected an action");
    (name, opt(preceded((multispace0, char(':'), multispace0), value)))
        .map(|(name, value)| ActionSyntax { name, value })
        .parse(input)
}

/// One or more items, with blanks around them and perhaps a separator after the last.
fn list<'a, T>(
    text: &'a [u8],
    item: fn(&'a [u8]) -> NomResult<'a, T>,
    separators: &'static str,
    message: &'static str,
) -> Parsed<'a, Vec<T>> {
    let end = expect(alt((eof, recognize(one_of(separators)))), message);
    let mut item = delimited(multispace0, item, (multispace0, end, multispace0));
    let (mut text, mut items) = (text, Vec::new());
    while items.is_empty() || !text.is_empty() {
        let (read, next) = finish(consumed(|input| item.parse(input)).parse(text))?;
        text = &text[read.len()..];
        items.push(next);
    }
    Ok(items)
}

/// The text between two quotes, where a backslash keeps the next byte from closing it.
fn enclosed<'a>(
    quote: char,
    message: &'static str,
) -> impl Parser<&'a [u8], Output = &'a [u8], Error = Stop<'a>> {
    let plain = take_till1(move |byte| byte == quote as u8 || byte == b'\\');
    let text = recognize(many0_count(alt((plain, escape))));
    preceded(peek(char(quote)), expect(delimited(char(quote), text, char(quote)), message))
}

fn escape(input: &[u8]) -> NomResult<'_, &[u8]> {
    recognize((char('\\'), take(1usize))).parse(input)
}

fn is_blank(byte: u8) -> bool {
    b" \t\r\n".contains(&byte)
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

type NomResult<'a, T> = IResult<&'a [u8], T, Stop<'a>>;

/// Where parsing stopped, and why.
#[derive(Debug)]
struct Stop<'a> {
    rest: &'a [u8],
    message: &'static str,
}

impl<'a> ParseError<&'a [u8]> for Stop<'a> {
    fn from_error_kind(rest: &'a [u8], _: ErrorKind) -> Self {
        Self { rest, message: "unexpected text" }
    }

    fn append(_: &'a [u8], _: ErrorKind, first: Self) -> Self {
        first
    }
}

/// Makes the failure of `parser` final, and gives its cause.
fn expect<'a, T>(
    mut parser: impl Parser<&'a [u8], Output = T, Error = Stop<'a>>,
    message: &'static str,
) -> impl Parser<&'a [u8], Output = T, Error = Stop<'a>> {
    move |rest| parser.parse(rest).map_err(|_| nom::Err::Failure(Stop { rest, message }))
}

fn finish<T>(result: NomResult<'_, T>) -> Parsed<'_, T> {
    nom::Finish::finish(result)
        .map(|(_, value)| value)
        .map_err(|stop| Fault::new(&stop.rest[..stop.rest.len().min(1)], stop.message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_keep_their_backslashes() {
        let found = words(br#" SecRule A "x \" \\" "" # why"#).unwrap();
        assert_eq!(found, [b"SecRule".as_slice(), b"A", br#"x \" \\"#, b""]);
        assert_eq!(words(br#"a "b"#).unwrap_err().message, "this quote is never closed");
        assert_eq!(words(br#"a "b"c""#).unwrap_err().at, b"c");
    }

    #[test]
    fn a_regex_key_may_hold_separators_but_an_xpath_is_no_regex() {
        let found = targets(br"&A:/x|y\/|z/|!B:'/a|b/'| XML://@*,C:d.e").unwrap();
        let keys: Vec<_> = found.iter().map(|target| target.key.as_ref().unwrap()).collect();
        use KeySyntax::{Name, Pattern};
        assert_eq!(keys, [&Pattern(br"x|y\/|z"), &Pattern(b"a|b"), &Name(b"//@*"), &Name(b"d.e")]);
        assert!(found[0].counted && found[1].excluded);
        assert_eq!(targets(b"A:/x").unwrap_err().message, "this regex has no closing `/`");
        assert_eq!(targets(b"A||B").unwrap_err().message, "expected a variable");
    }

    #[test]
    fn commas_in_quotes_do_not_end_an_action() {
        let found = actions(br" id:'1', deny ,msg:'a, \'b\'',setvar:tx.a='b,c',t:none ").unwrap();
        let values: Vec<_> = found.iter().map(|action| action.value.unwrap_or_default()).collect();
        assert_eq!(values, [b"1".as_slice(), b"", br"a, \'b\'", b"tx.a='b,c'", b"none"]);
        assert_eq!(actions(b"deny log").unwrap_err().at, b"l");
    }

    #[test]
    fn an_operator_needs_no_name() {
        let named = OperatorSyntax { negated: true, name: Some(b"streq"), argument: b"a b " };
        assert_eq!(operator(b"!@streq a b ").unwrap(), named);
        assert_eq!(
            operator(b"!^a").unwrap(),
            OperatorSyntax { negated: true, name: None, argument: b"^a" }
        );
    }

    #[test]
    fn only_a_name_opens_a_macro() {
        let call = Piece::Macro { name: b"tx", key: Some(b"a.b") };
        assert_eq!(pieces(b"%{2}%{tx.a.b}%{x"), [Piece::Text(b"%{2}"), call, Piece::Text(b"%{x")]);
    }
}
