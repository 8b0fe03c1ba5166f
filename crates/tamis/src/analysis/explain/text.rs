//! An explanation, as text for people and as JSON.

use std::{
    fmt::{self, Display, Formatter, Write},
    ops::Range,
};

use serde::{Serialize, Serializer};
use tamis_diagnostic::Plain;

use super::{
    exclusion::Exclusion,
    part::{ExplainedRule, Part, Value},
    seclang::Score,
};
use crate::{Verdict, analysis::shown::clipped, rules::VerdictJson};

/// In characters.
const LONGEST_TEST: usize = 140;
const WIDEST_COLUMN: usize = 48;
/// The bytes that are shown on each side of a match, and at each end of a long one.
const CONTEXT: usize = 60;

const BOLD: &str = "1";
const FAINT: &str = "2";
const RED: &str = "31";
const GREEN: &str = "32";
const MARKED: &str = "1;7";

/// What [`explain`](super::explain) found. It displays as a report that is safe to print on a
/// terminal, and serialises as `tamis explain --json` prints it.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    #[serde(flatten, serialize_with = "with_notices")]
    pub(super) verdict: Verdict,
    pub(super) rules: Vec<ExplainedRule>,
    #[serde(rename = "anomaly_scores")]
    pub(super) scores: Vec<Score>,
    pub(super) exclusion: Option<Exclusion>,
}

/// An explanation has the member `notices` even when there are none.
fn with_notices<S: Serializer>(verdict: &Verdict, serializer: S) -> Result<S::Ok, S::Error> {
    let mut json = VerdictJson::whole(verdict);
    json.notices.get_or_insert_default();
    json.serialize(serializer)
}

impl Explanation {
    /// The verdict that it explains.
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    /// If SecLang rules stop the request, the narrowest SecLang that lets it through when it is
    /// loaded before them. It has been loaded and run to make sure.
    pub fn exclusion(&self) -> Option<&str> {
        self.exclusion.as_ref().map(|exclusion| &*exclusion.text)
    }

    /// The report, with a terminal's colours.
    pub fn styled(&self) -> impl Display {
        fmt::from_fn(|f| Report { of: self, has_colour: true }.write(f))
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Report { of: self, has_colour: false }.write(f)
    }
}

#[derive(Clone, Copy)]
struct Report<'e> {
    of: &'e Explanation,
    has_colour: bool,
}

impl Report<'_> {
    fn write(self, f: &mut Formatter<'_>) -> fmt::Result {
        let Explanation { verdict, rules, scores, exclusion } = self.of;
        let action = verdict.action();
        let by = match (verdict.rule(), verdict.status()) {
            (Some(rule), _) => format!(" by {}", Plain(rule)),
            (None, Some(status)) => format!(", a refusal with {status}"),
            (None, None) => String::new(),
        };
        let is_quiet = rules.iter().all(|rule| !rule.matched);
        let remark = if is_quiet { "; no rule matched" } else { "" };
        writeln!(f, "verdict: {}{remark}", self.paint(BOLD, format_args!("{action}{by}")))?;
        verdict.notices().try_for_each(|notice| writeln!(f, "note: {}", Plain(notice)))?;
        rules.iter().try_for_each(|rule| self.rule(rule, f))?;
        scores.iter().try_for_each(|score| self.score(score, f))?;
        let Some(exclusion) = exclusion else { return Ok(()) };
        let heading = "To let this request through, load this before the rules";
        let left = match exclusion.matched.is_empty() {
            true => "no rule matches".into(),
            false => format!("only {} still match", Plain(&exclusion.matched.join(", "))),
        };
        write!(f, "\n{} (tried: {left}):\n\n{}", self.paint(BOLD, heading), exclusion.text)
    }

    fn rule(self, rule: &ExplainedRule, f: &mut Formatter<'_>) -> fmt::Result {
        let outcome = if rule.matched { "matched" } else { "did not match" };
        write!(f, "\n{}", self.paint(BOLD, format_args!("rule {} {outcome}", Plain(&rule.id))))?;
        match rule.reason.as_ref().or(rule.message.as_ref().filter(|_| rule.matched)) {
            Some(words) => writeln!(f, ": {}", clipped(words, 2 * LONGEST_TEST))?,
            None => writeln!(f)?,
        }
        writeln!(
            f,
            "  {}",
            self.paint(FAINT, format_args!("{}:{}", Plain(&rule.file), rule.line))
        )?;
        self.parts(&rule.parts, 2, column(&rule.parts, 2), f)
    }

    /// Values start at `values_at`, where their names allow.
    fn parts(
        self,
        parts: &[Part],
        indent: usize,
        values_at: usize,
        f: &mut Formatter<'_>,
    ) -> fmt::Result {
        for part in parts {
            write!(f, "{:indent$}", "")?;
            match part.result {
                Some(true) => write!(f, "{} ", self.paint(GREEN, '✓'))?,
                Some(false) => write!(f, "{} ", self.paint(RED, '✗'))?,
                None => {}
            }
            let text = clipped(&part.text, LONGEST_TEST);
            let is_aligned = part.result.is_none() && (part.value.is_some() || part.note.is_some());
            let width = if is_aligned { values_at.saturating_sub(indent) } else { 0 };
            write!(f, "{text:width$}")?;
            match &part.value {
                Some(Value::Bytes(bytes, span)) => {
                    write!(f, "  \"{}\"", self.marked(bytes, span.clone()))?
                }
                Some(Value::Scalar(serde_json::Value::String(text))) => write!(f, "  {text}")?,
                Some(Value::Scalar(other)) => write!(f, "  {other}")?,
                None => {}
            }
            if let Some(note) = &part.note {
                write!(f, "  {}", self.paint(FAINT, format_args!("({note})")))?;
            }
            writeln!(f)?;
            self.parts(&part.parts, indent + 2, values_at, f)?;
        }
        Ok(())
    }

    fn score(self, score: &Score, f: &mut Formatter<'_>) -> fmt::Result {
        let heading = format!("anomaly score of the {}: {}", score.of, score.total);
        write!(f, "\n{}", self.paint(BOLD, heading))?;
        match score.threshold {
            Some(threshold) => writeln!(f, ", against a threshold of {threshold}")?,
            None => writeln!(f)?,
        }
        for points in &score.points {
            write!(f, "  {:+3}  {}", points.points, points.rule)?;
            let rule = self.of.rules.iter().find(|rule| rule.id == points.rule);
            if let Some(message) = rule.and_then(|rule| rule.message.as_ref()) {
                write!(f, "  {}", clipped(message, 70))?;
            }
            match points.paranoia_level.filter(|_| !points.counted) {
                Some(level) => writeln!(f, " (paranoia level {level}, so not counted)")?,
                None => writeln!(f)?,
            }
        }
        Ok(())
    }

    fn marked(self, bytes: &[u8], span: Option<Range<usize>>) -> String {
        let Some(Range { start, end }) = span else { return excerpt(bytes, CONTEXT, CONTEXT) };
        let matched = format!("«{}»", excerpt(&bytes[start..end], CONTEXT, CONTEXT));
        let (before, after) =
            (excerpt(&bytes[..start], 0, CONTEXT), excerpt(&bytes[end..], CONTEXT, 0));
        format!("{before}{}{after}", self.paint(MARKED, matched))
    }

    fn paint(self, style: &'static str, text: impl Display) -> impl Display {
        let has_colour = self.has_colour;
        fmt::from_fn(move |f| match has_colour {
            true => write!(f, "\x1b[{style}m{text}\x1b[0m"),
            false => write!(f, "{text}"),
        })
    }
}

/// Where the longest name of a value ends, unless that is far out.
fn column(parts: &[Part], indent: usize) -> usize {
    let ends = parts.iter().map(|part| {
        let own = part.value.as_ref().map(|_| indent + part.text.chars().count());
        own.filter(|&end| end <= WIDEST_COLUMN).unwrap_or(0).max(column(&part.parts, indent + 2))
    });
    ends.max().unwrap_or(0)
}

/// About `head` bytes from the start and `tail` from the end, escaped.
fn excerpt(bytes: &[u8], head: usize, tail: usize) -> String {
    if bytes.len() <= head + tail + 8 {
        return escaped(bytes);
    }
    let boundary = |near: usize| {
        let starts_character = |&at: &usize| bytes.get(at).is_none_or(|byte| byte >> 6 != 0b10);
        (near..near + 3).find(starts_character).unwrap_or(near + 3)
    };
    let (first, last) = (boundary(head), boundary(bytes.len() - tail));
    format!("{}…{}", escaped(&bytes[..first]), escaped(&bytes[last..]))
}

/// A client's text cannot pass for the quotes or marks around it.
fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '"' | '\\' | '«' | '»' | '…' => text.extend(c.escape_default()),
                _ => _ = write!(text, "{}", Plain(c.encode_utf8(&mut [0; 4]))),
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}
