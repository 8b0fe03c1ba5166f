//! One error or warning, and how it is shown.

use std::{fmt, ops::Range, sync::Arc};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Plain, Source, is_terminal_control};

/// How many bytes of a line are shown on either side of a span.
const CONTEXT: usize = 160;
/// How many bytes of a span are underlined.
const LONGEST_SPAN: usize = 400;

/// An error or a warning about a place in a file.
///
/// It displays as the line with the place underlined, and is safe to print on a terminal.
#[derive(Clone, derive_more::Debug)]
#[debug("{self}")]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone)]
struct Parts {
    is_error: bool,
    source: Arc<Source>,
    span: Range<usize>,
    message: String,
    rule: Option<String>,
    help: Option<String>,
    notes: Vec<String>,
}

impl Diagnostic {
    /// An error about a span of bytes.
    pub fn error(source: &Arc<Source>, span: Range<usize>, message: impl Into<String>) -> Self {
        let start = source.text().floor_char_boundary(span.start);
        let end = source.text().ceil_char_boundary(span.end.clamp(start, source.text().len()));
        Self(Box::new(Parts {
            is_error: true,
            source: source.clone(),
            span: start..end,
            message: message.into(),
            rule: None,
            help: None,
            notes: Vec::new(),
        }))
    }

    /// A warning about a span of bytes.
    pub fn warning(source: &Arc<Source>, span: Range<usize>, message: impl Into<String>) -> Self {
        let mut warning = Self::error(source, span, message);
        warning.0.is_error = false;
        warning
    }

    /// Names the rule that it is about.
    pub fn in_rule(mut self, id: impl ToString) -> Self {
        self.0.rule = Some(id.to_string());
        self
    }

    /// Says how to mend it.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Adds a circumstance, such as the line that included the file.
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    /// False for a warning.
    pub fn is_error(&self) -> bool {
        self.0.is_error
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// How it might be mended.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The id of the rule that it is about.
    pub fn rule(&self) -> Option<&str> {
        self.0.rule.as_deref()
    }

    /// The name of the file.
    pub fn file(&self) -> &str {
        self.0.source.name()
    }

    /// In bytes of the file's text, as UTF-8 with no byte-order mark.
    pub fn span(&self) -> Range<usize> {
        self.0.span.clone()
    }

    /// The [span](Self::span) in characters.
    pub fn char_span(&self) -> Range<usize> {
        let starts = || self.0.source.text().char_indices().map(|(at, _)| at);
        let chars_before = |offset| starts().take_while(|&at| at < offset).count();
        chars_before(self.0.span.start)..chars_before(self.0.span.end)
    }

    /// From 1.
    pub fn line(&self) -> usize {
        self.0.source.line(self.0.span.start)
    }

    /// In characters, from 1.
    pub fn column(&self) -> usize {
        self.0.source.column(self.0.span.start)
    }

    /// The lines around the span, made safe to print, and where the span lies in them.
    fn excerpt(&self) -> (String, Range<usize>) {
        let Parts { source, span, .. } = &*self.0;
        let text = source.text();
        let end = text.floor_char_boundary(span.end.min(span.start + LONGEST_SPAN));
        let line_start = source.line_start(span.start);
        let from = text.ceil_char_boundary(span.start.saturating_sub(CONTEXT)).max(line_start);
        let after = &text[end..text.floor_char_boundary(end + CONTEXT)];
        let after = after.split('\n').next().unwrap_or_default();
        let [before, within, after] =
            [&text[from..span.start], &text[span.start..end], after].map(|part| {
                let kept = part.chars().filter(|&c| c != '\r');
                let harmful = |c| is_terminal_control(c) && !matches!(c, '\n' | '\t');
                kept.map(|c| if harmful(c) { '\u{fffd}' } else { c }).collect::<String>()
            });
        let cut = if from > line_start { "..." } else { "" };
        let start = cut.len() + before.len();
        (format!("{cut}{before}{within}{after}"), start..start + within.len())
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Parts { is_error, message, rule, help, notes, .. } = &*self.0;
        let title = match rule {
            Some(id) => format!("rule {}: {}", Plain(id), Plain(message)),
            None => Plain(message).to_string(),
        };
        let level = if *is_error { Level::ERROR } else { Level::WARNING };
        let mut report = Group::with_title(level.primary_title(title));
        let (excerpt, span) = self.excerpt();
        if !excerpt.trim().is_empty() {
            let snippet = Snippet::source(excerpt).line_start(self.line());
            report = report.element(snippet.annotation(AnnotationKind::Primary.span(span)));
        }
        let notes = notes.iter().map(|note| Level::NOTE.message(Plain(note).to_string()));
        let help = help.iter().map(|help| Level::HELP.message(Plain(help).to_string()));
        let shown = Renderer::plain().render(&[report.elements(notes.chain(help))]);

        // The renderer would count the column in the excerpt, which may be cut.
        let (heading, rest) = shown.split_at(shown.find('\n').unwrap_or(shown.len()));
        let gutter = rest.find('|').map_or(1, |bar| bar.saturating_sub(2));
        let (file, line, column) = (Plain(self.file()), self.line(), self.column());
        write!(f, "{heading}\n{:gutter$}--> {file}:{line}:{column}{rest}", "")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_place_span_and_help() {
        let source = Source::new("a.txt", "first\r\né \x1b[2J hots eq 1\r\n");
        let error = Diagnostic::error(&source, 15..19, "unknown field").in_rule("r\x07");
        let expected = "\
error: rule r\\u{7}: unknown field
 --> a.txt:2:8
  |
2 | é \u{fffd}[2J hots eq 1
  |        ^^^^
  |
  = help: try `host`";
        assert_eq!(error.with_help("try `host`").to_string(), expected);
    }

    #[test]
    fn any_span_can_be_shown() {
        let source = Source::new("a", format!("é\n\n\t漢\r\n{}", "é".repeat(200)));
        let offsets = || (0..14).chain(405..415);
        for (start, end) in offsets().flat_map(|start| offsets().map(move |end| (start, end))) {
            let shown = Diagnostic::error(&source, start..end, "bad").to_string();
            assert!(shown.starts_with("error: bad\n"), "{shown}");
        }
    }
}
