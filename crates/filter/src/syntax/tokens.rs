//! The tokens of an expression, and the errors from parsing them.

use nom::{
    IResult, Parser,
    branch::alt,
    bytes::complete::{tag, take_while1},
    character::complete::{char, multispace0, multispace1, satisfy},
    combinator::{not, recognize, value},
    error::{ErrorKind, ParseError},
    multi::many1_count,
    sequence::{preceded, terminated},
};
use tamis_diagnostic::quoted;

use super::{Comparison, Operator, Quantifier};
use crate::Fault;

pub(super) type Parsed<'s, T> = IResult<&'s str, T, Stop>;

/// Why a parser failed: a fault, or `None` if it did not match and another may be tried.
///
/// The fault's span counts back from the end of the text, since a parser sees only what remains.
#[derive(Debug)]
pub(super) struct Stop(pub Option<Box<Fault>>);

impl ParseError<&str> for Stop {
    fn from_error_kind(_: &str, _: ErrorKind) -> Self {
        Self(None)
    }

    fn append(_: &str, _: ErrorKind, other: Self) -> Self {
        other
    }
}

/// A fault in the first `len` bytes of `rest`.
pub(super) fn fault(rest: &str, len: usize, message: impl Into<String>) -> Fault {
    Fault::new(&(rest.len()..rest.len() - len.min(rest.len())), message)
}

impl From<Fault> for nom::Err<Stop> {
    fn from(fault: Fault) -> Self {
        Self::Failure(Stop(Some(Box::new(fault))))
    }
}

/// Reports that `what` was expected, and quotes the token that `rest` starts with.
pub(super) fn expected(what: &str, rest: &str) -> Fault {
    let rest = rest.trim_ascii_start();
    let symbols = rest.find(|c| !"=<>~!&|^".contains(c)).unwrap_or(rest.len());
    let one = rest.ceil_char_boundary(1);
    let found = word(rest).map_or(&rest[..symbols.max(one)], |(_, word)| word);
    let shown = if found.is_empty() { "the end of the expression".into() } else { quoted(found) };
    let fault = fault(rest, found.len(), format!("expected {what}, found {shown}"));
    match found {
        "'" => fault.help("strings take double quotes"),
        "`" if rest.starts_with("```") => fault.help("remove the lines of Markdown's code fence"),
        "#" | "//" => fault.help("an expression cannot hold comments"),
        "=" => fault.help("write `eq` or `==`"),
        "<>" => fault.help("write `ne` or `!=`"),
        "=~" => fault.help("write `matches` or `~`"),
        "starts_with" | "ends_with" => {
            fault.help(format!("it is a function: `{found}(field, \"text\")`"))
        }
        _ => fault.suggest(found, KEYWORDS.into_iter().filter(|&keyword| keyword != found)),
    }
    .hint_pasted(found)
}

/// Turns a mismatch of `parser` into a fault that says that `what` was expected.
pub(super) fn expect<'s, T>(
    what: &'static str,
    mut parser: impl Parser<&'s str, Output = T, Error = Stop>,
) -> impl FnMut(&'s str) -> Parsed<'s, T> {
    move |input| match parser.parse(input) {
        Err(nom::Err::Error(_)) => Err(expected(what, input).into()),
        other => other,
    }
}

pub(super) const KEYWORDS: [&str; 15] = [
    "and", "or", "xor", "not", "eq", "ne", "lt", "le", "gt", "ge", "contains", "matches",
    "wildcard", "strict", "in",
];

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.')
}

/// A name or an unquoted literal. It stops before `..`.
pub(super) fn word(input: &str) -> Parsed<'_, &str> {
    let part = take_while1(|c: char| c.is_ascii_alphanumeric() || "_:/-".contains(c));
    recognize(many1_count(alt((part, terminated(tag("."), not(char('.'))))))).parse(input)
}

pub(super) fn keyword<'s>(
    text: &'static str,
) -> impl Parser<&'s str, Output = &'s str, Error = Stop> {
    preceded(multispace0, terminated(tag(text), not(satisfy(is_name_char))))
}

pub(super) fn symbol<'s>(
    text: &'static str,
) -> impl Parser<&'s str, Output = &'s str, Error = Stop> {
    preceded(multispace0, tag(text))
}

pub(super) fn operator(input: &str) -> Parsed<'_, (Option<Quantifier>, Operator)> {
    use {Comparison::*, Operator::*, Quantifier::*};
    let spelled = preceded(multispace0, alt((take_while1(is_name_char), operator_symbol)));
    let mut one_word = spelled.map_opt(|spelling| {
        Some(match spelling {
            "eq" | "==" => (None, Compare(Eq)),
            "ne" | "!=" => (None, Compare(Ne)),
            "lt" | "<" => (None, Compare(Lt)),
            "le" | "<=" => (None, Compare(Le)),
            "gt" | ">" => (None, Compare(Gt)),
            "ge" | ">=" => (None, Compare(Ge)),
            "all_eq" | "===" => (Some(All), Compare(Eq)),
            "any_ne" | "!==" => (Some(Any), Compare(Ne)),
            "any_eq" => (Some(Any), Compare(Eq)),
            "all_ne" => (Some(All), Compare(Ne)),
            "contains" => (None, Contains),
            "matches" | "~" => (None, Matches),
            "wildcard" => (None, Wildcard),
            "bitwise_and" | "bitand" | "&" => (None, BitwiseAnd),
            "in" => (None, In),
            _ => return None,
        })
    });
    let strict = (keyword("strict"), expect("`wildcard`", (multispace1, keyword("wildcard"))));
    let two_words =
        alt((value(StrictWildcard, strict), value(NotIn, (keyword("not"), keyword("in")))));
    one_word.parse(input).or_else(|_| two_words.map(|operator| (None, operator)).parse(input))
}

fn operator_symbol(input: &str) -> Parsed<'_, &str> {
    alt((take_while1(|c| "=<>~!".contains(c)), take_while1(|c| c == '&'))).parse(input)
}

/// Reads a decimal, `0x` hex, `0b` binary or `0` octal integer.
pub(crate) fn integer(word: &str) -> Result<i64, &'static str> {
    let (sign, digits) = word.strip_prefix('-').map_or((1, word), |digits| (-1, digits));
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => (10, digits),
    };
    if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
        let is_decimal = radix == 8 && digits.chars().all(|c| c.is_ascii_digit());
        let octal = "a leading 0 makes a number octal";
        return Err(if is_decimal { octal } else { "expected an integer" });
    }
    let magnitude = i128::from_str_radix(digits, radix).ok();
    magnitude.and_then(|it| (sign * it).try_into().ok()).ok_or("the number does not fit in 64 bits")
}

impl<E> nom::error::FromExternalError<&str, E> for Stop {
    fn from_external_error(_: &str, _: ErrorKind, _: E) -> Self {
        Self(None)
    }
}
