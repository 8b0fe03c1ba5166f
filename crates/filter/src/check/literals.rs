//! Parses literals. The type that a literal has depends on what it is compared with.

use std::{net::IpAddr, ops::RangeInclusive};

use regex_syntax::ParserBuilder;
use tamis_http::{Limit, Type, Value};
use tamis_scan::{IpRange, Regex, RegexError, stack::with_stack_for};

use crate::{
    Fault, Span,
    syntax::{Expr, ExprKind, integer},
};

const MAX_REGEX_DEPTH: u32 = 250;

/// Guesses the type of a literal that is not compared with anything, such as an argument.
pub(super) fn untyped(word: &str) -> Option<(Value, Type)> {
    let ip = || Some((Value::Ip(word.parse().ok()?), Type::Ip));
    let int = || Some((Value::Int(integer(word).ok()?), Type::Int));
    ip().or_else(int).or_else(|| Some((Value::Bytes(hex_pairs(word)?), Type::Bytes)))
}

fn hex_pair(pair: &str) -> Option<u8> {
    u8::from_str_radix(pair, 16).ok().filter(|_| pair.len() == 2)
}

fn hex_pairs(word: &str) -> Option<Vec<u8>> {
    word.split([':', '-', '.']).map(hex_pair).collect::<Option<Vec<_>>>().filter(|it| it.len() > 1)
}

pub(super) fn bytes(expr: &Expr) -> Result<Vec<u8>, Fault> {
    let hex = |word: &str| match word.strip_prefix("0x") {
        Some(pair) => hex_pair(pair).map(|byte| vec![byte]),
        None => hex_pairs(word),
    };
    match &expr.kind {
        ExprKind::Word(word) => hex(word).map_or_else(|| text(expr).map(Vec::from), Ok),
        _ => text(expr).map(Vec::from),
    }
}

pub(super) fn text(expr: &Expr) -> Result<&[u8], Fault> {
    match &expr.kind {
        ExprKind::Text(text) => Ok(text),
        ExprKind::Word(_) => {
            Err(Fault::new(&expr.span, "expected a string").help("put it in double quotes"))
        }
        _ => Err(Fault::new(&expr.span, "expected a string")),
    }
}

fn word<'e>(expr: &'e Expr, what: &str) -> Result<&'e str, Fault> {
    let fault = || Fault::new(&expr.span, format!("expected {what}"));
    match &expr.kind {
        ExprKind::Word(word) => Ok(word),
        ExprKind::Text(_) => Err(fault().help("write it without quotes")),
        _ => Err(fault()),
    }
}

pub(super) fn bool(expr: &Expr) -> Result<bool, Fault> {
    match &*word(expr, "`true` or `false`")?.to_ascii_lowercase() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(Fault::new(&expr.span, "expected `true` or `false`")),
    }
}

pub(super) fn int(expr: &Expr) -> Result<i64, Fault> {
    integer(word(expr, "an integer")?).map_err(|cause| Fault::new(&expr.span, cause))
}

pub(super) fn int_range(expr: &Expr) -> Result<RangeInclusive<i64>, Fault> {
    let ExprKind::Range(first, last) = &expr.kind else { return int(expr).map(|int| int..=int) };
    match integer(first).and_then(|first| Ok(first..=integer(last)?)) {
        Ok(range) if range.is_empty() => {
            Err(Fault::new(&expr.span, "the range ends before it starts"))
        }
        other => other.map_err(|cause| Fault::new(&expr.span, cause)),
    }
}

pub(super) fn ip(expr: &Expr) -> Result<IpAddr, Fault> {
    word(expr, "an IP address")?
        .parse()
        .map_err(|_| Fault::new(&expr.span, "expected an IP address"))
}

pub(super) fn ip_range(expr: &Expr) -> Result<IpRange, Fault> {
    let range = match &expr.kind {
        ExprKind::Range(first, last) => format!("{first}..{last}").parse::<IpRange>(),
        _ => word(expr, "an IP address")?.parse(),
    };
    range.map_err(|cause| Fault::new(&expr.span, cause.to_string()))
}

/// Compiles `pattern`, whose literal is written `spelling` and stands at `span`.
pub(super) fn regex(
    pattern: &[u8],
    spelling: &str,
    span: &Span,
    environment: &crate::Environment,
) -> Result<Regex, Fault> {
    let chunks =
        pattern.utf8_chunks().map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii()));
    let pattern: String = chunks.collect();
    let mut parser = ParserBuilder::new();
    parser.nest_limit(MAX_REGEX_DEPTH).unicode(false).utf8(false);
    let hir = parser.build().parse(&pattern).map_err(|error| {
        let (cause, at) = match &error {
            regex_syntax::Error::Parse(error) => (error.kind().to_string(), Some(error.span())),
            regex_syntax::Error::Translate(error) => (error.kind().to_string(), Some(error.span())),
            other => (other.to_string(), None),
        };
        // If the literal is spelled exactly like the pattern, point at the error within it.
        let inside = spelling.split_once('"').filter(|(_, rest)| rest.starts_with(&pattern));
        let start = inside.map(|(opening, _)| span.start + opening.len() + 1);
        let exact = start.zip(at).map(|(start, at)| start + at.start.offset..start + at.end.offset);
        Fault::new(exact.as_ref().unwrap_or(span), format!("bad regex: {cause}"))
    })?;
    let levels = pattern.len().min(MAX_REGEX_DEPTH as usize);
    with_stack_for(levels, || environment.regexes.compile(&hir)).map_err(|error| match error {
        RegexError::TooLarge => {
            Fault::new(span, environment.limits().exceeded(Limit::RegexSize, error))
        }
        RegexError::Unsupported(_) => Fault::new(span, error.to_string()),
    })
}
