//! Requests and verdicts, for people and as JSON.

use std::{
    fmt::{self, Display, Write as _},
    io::{self, Write},
};

use tamis::{Request, Verdict};

use crate::terminal::Plain;

/// Shows up to this many bytes of traffic, with those that are not printable text escaped.
pub struct Shown<'a>(pub &'a [u8], pub usize);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(bytes, most) = *self;
        let is_inside_character = |at: usize| bytes.get(at).is_some_and(|byte| byte >> 6 == 0b10);
        let end = (most..).take(3).find(|&at| !is_inside_character(at)).unwrap_or(most);
        for chunk in bytes[..end.min(bytes.len())].utf8_chunks() {
            write!(f, "{}{}", Plain(chunk.valid()), chunk.invalid().escape_ascii())?;
        }
        if end < bytes.len() { f.write_char('…') } else { Ok(()) }
    }
}

/// `GET /path`
pub fn request_line(method: &[u8], uri: &[u8]) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{} {}", Shown(method, 20), Shown(uri, 120)))
}

/// `12`, or `a.log:12` if there are several files.
pub fn place(file: Option<&str>, line: u64) -> String {
    file.map_or_else(|| line.to_string(), |file| format!("{}:{line}", Plain(file)))
}

/// `allow`, or `block by no-admin`.
pub fn decision(action: tamis::Action, rule: Option<&str>) -> String {
    rule.map_or_else(|| action.to_string(), |rule| format!("{action} by {}", Plain(rule)))
}

/// A line for the request, and under it one for each match.
pub fn verdict(
    out: &mut impl Write,
    place: &str,
    request: &Request,
    verdict: &Verdict,
) -> io::Result<()> {
    const INDENT: &str = "         ";
    let request = request_line(request.method(), request.uri());
    writeln!(out, "{place:>7}  {}  {request}", decision(verdict.action(), verdict.rule()))?;
    for found in verdict.matches() {
        write!(out, "{INDENT}matched {}", Plain(found.id()))?;
        if let Some(severity) = found.severity_name() {
            write!(out, " ({severity})")?;
        }
        if let Some(message) = found.message() {
            write!(out, ": {}", Shown(message.as_bytes(), 200))?;
        }
        // A rule on the scores alone matches no part of the request.
        if let Some(variable) = found.variable().filter(|name| !name.starts_with(b"TX:")) {
            let (variable, value) = (Shown(variable, 60), Shown(found.value().unwrap_or(b""), 100));
            write!(out, "\n{INDENT}  in {variable}: {value}")?;
        }
        writeln!(out)?;
    }
    if let Some(reply) = verdict.reply().filter(|it| it.status() != 403 || it.headers().len() > 0) {
        write!(out, "{INDENT}answer {}", reply.status())?;
        reply.headers().try_for_each(|(name, value)| {
            write!(out, ", {}: {}", Shown(name, 40), Shown(value, 200))
        })?;
        writeln!(out)?;
    }
    for hit in verdict.image_hits() {
        writeln!(out, "{INDENT}{}", Plain(&hit.to_string()))?;
    }
    for (side, score) in
        [("", verdict.anomaly_score()), ("response ", verdict.response_anomaly_score())]
    {
        if let Some(score @ 1..) = score {
            writeln!(out, "{INDENT}{side}anomaly score {score}")?;
        }
    }
    verdict.notices().try_for_each(|notice| writeln!(out, "{INDENT}note: {}", Plain(notice)))
}
