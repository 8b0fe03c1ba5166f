//! Rewrites the expressions in a rule file, and leaves every other byte as it is.

use std::collections::BTreeMap;

use super::{WIDTH, format, printed, tree, unprintable};
use crate::{
    Fault, Span,
    document::{Kind, Node, block_header, parse_json, parse_yaml, place_in_file},
    rules::Format,
};

const EXPRESSION_KEYS: [&str; 2] = ["expression", "counting_expression"];

pub fn format_file(text: &str, kind: Format) -> Result<String, Fault> {
    let read = |text: &str| match kind {
        Format::Json => parse_json(text).map(|root| vec![root]),
        _ => parse_yaml(text, &Default::default()),
    };
    match kind {
        Format::Expression => return format_alone(text),
        Format::SecLang | Format::Empty => return Ok(text.into()),
        Format::Json | Format::Yaml => {}
    }
    let (documents, mut slots) = (read(text)?, BTreeMap::new());
    documents.iter().for_each(|root| find_slots(text, root, &mut slots));

    // Check that the result parses to the same document. If not, fall back on double quotes.
    for force_quotes in [kind == Format::Json, true] {
        let (mut out, mut copied) = (String::new(), 0);
        for slot in slots.values() {
            let (span, replacement) = slot.rewrite(text, force_quotes)?;
            out.extend([&text[copied..span.start], &replacement]);
            copied = span.end;
        }
        out += &text[copied..];
        if read(&out).is_ok_and(|new| are_equivalent(&documents, &new)) {
            return Ok(out);
        }
    }
    Err(Fault::new(&(0..0), "this file cannot be formatted without changing what it says"))
}

fn format_alone(text: &str) -> Result<String, Fault> {
    let formatted = format(text)? + "\n";
    let with_returns = formatted.replace("\r\n", "\n").replace('\n', "\r\n");
    let keeps_returns = text.contains("\r\n") && tree(&with_returns) == tree(text);
    Ok(if keeps_returns { with_returns } else { formatted })
}

/// A YAML or JSON string that holds an expression.
struct Slot<'d> {
    key: &'d Node,
    value: &'d Node,
    expression: &'d str,
    is_in_braces: bool,
}

/// Collects the expressions by offset, so that one that an alias repeats is rewritten only once.
fn find_slots<'d>(text: &str, node: &'d Node, slots: &mut BTreeMap<usize, Slot<'d>>) {
    node.list().unwrap_or_default().iter().for_each(|item| find_slots(text, item, slots));
    for (key, value) in node.members().unwrap_or_default() {
        match value.text() {
            Ok(expression) if key.is_one_of(&EXPRESSION_KEYS) && !expression.trim().is_empty() => {
                let is_in_braces = text[node.span.start..].starts_with('{');
                let slot = Slot { key, value, expression, is_in_braces };
                slots.entry(value.span.start).or_insert(slot);
            }
            _ => find_slots(text, value, slots),
        }
    }
}

/// Whether nothing differs but the spelling of expressions.
fn are_equivalent(old: &[Node], new: &[Node]) -> bool {
    let alike = |old, new| are_equivalent(std::slice::from_ref(old), std::slice::from_ref(new));
    old.len() == new.len()
        && old.iter().zip(new).all(|(old, new)| match (&old.kind, &new.kind) {
            (Kind::Null, Kind::Null) => true,
            (Kind::List(old), Kind::List(new)) => are_equivalent(old, new),
            (Kind::Map(old), Kind::Map(new)) => {
                let mut pairs = old.iter().zip(new.iter());
                old.len() == new.len() && pairs.all(|(a, b)| alike(&a.0, &b.0) && alike(&a.1, &b.1))
            }
            (Kind::Plain(old) | Kind::Quoted(old), Kind::Plain(new) | Kind::Quoted(new)) => {
                old == new || tree(old).is_ok_and(|old| tree(new) == Ok(old))
            }
            _ => false,
        })
}

impl Slot<'_> {
    /// Returns the span of `text` to replace, and its replacement.
    fn rewrite(&self, text: &str, force_quotes: bool) -> Result<(Span, String), Fault> {
        let start = self.value.span.start;
        let written = text[self.value.span.clone()].trim_ascii_end();
        let place = |fault| place_in_file(fault, self.expression, written, start);
        let tree = tree(self.expression).map_err(place)?;
        let print =
            |width| printed(&tree, width).ok_or_else(|| place(unprintable(self.expression)));
        let (wrapped, flat) = (print(WIDTH)?, print(usize::MAX)?);

        let has_returns = text.lines().next().is_some_and(|it| text[it.len()..].starts_with('\r'));
        let newline = if has_returns { "\r\n" } else { "\n" };
        let indented = |columns: usize| {
            let lines = wrapped.split('\n').enumerate().map(|(at, line)| match (at, line) {
                (0, _) => line.into(),
                (_, "") => newline.into(),
                _ => format!("{newline}{:columns$}{line}", ""),
            });
            lines.collect::<String>()
        };
        if let Some(header) = block_header(written) {
            // Folding would change a pattern that spans lines.
            let is_kept = force_quotes || (written.starts_with('>') && flat.contains('\n'));
            let content = written[header..].trim_ascii_start();
            let span = start + written.len() - content.len()..start + written.len();
            let content = if is_kept { content.into() } else { indented(column(text, span.start)) };
            return Ok((span, content));
        }

        let is_plain = matches!(self.value.kind, Kind::Plain(_));
        let end = start + if is_plain { written.len() } else { quoted_length(written) };
        let key_column = column(text, self.key.span.start);
        let replacement = if !force_quotes && wrapped.contains('\n') && self.has_room(text, end) {
            format!("|{newline}{:1$}{2}", "", key_column + 2, indented(key_column + 2))
        } else if flat == self.expression {
            text[start..end].into()
        } else if force_quotes || flat.contains(char::is_control) {
            serde_json::Value::from(flat).to_string()
        } else if is_plain && self.suits_plain(&flat) {
            flat
        } else {
            format!("'{}'", flat.replace('\'', "''"))
        };
        Ok((start..end, replacement))
    }

    /// Whether a block scalar could take the place of the one that ends at `end`.
    fn has_room(&self, text: &str, end: usize) -> bool {
        let (key, value) = (&self.key.span, &self.value.span);
        let mut lines = text[end..].lines();
        let is_last_on_line = lines.next().is_none_or(|rest| rest.trim().is_empty());
        let next_indent = lines.find_map(|line| line.find(|c| c != ' '));
        !self.is_in_braces
            && is_last_on_line
            && next_indent.is_none_or(|indent| indent <= column(text, key.start))
            && text.get(key.end..value.start).is_some_and(|gap| !gap.contains('\n'))
    }

    fn suits_plain(&self, text: &str) -> bool {
        let ends_early = text.contains(": ") || text.contains(" #") || text.ends_with(':');
        let is_flow_syntax = self.is_in_braces && text.contains([',', '[', ']', '{', '}']);
        !ends_early && !is_flow_syntax
    }
}

fn column(text: &str, offset: usize) -> usize {
    text[..offset].chars().rev().take_while(|&c| c != '\n').count()
}

/// Returns the length up to the closing quote. The YAML parser's span may include a comment.
fn quoted_length(written: &str) -> usize {
    let (bytes, mut at) = (written.as_bytes(), 1);
    loop {
        at += match (bytes[0], bytes.get(at..).unwrap_or_default()) {
            (_, []) => return written.len(),
            (b'"', [b'\\', ..]) | (b'\'', [b'\'', b'\'', ..]) => 2,
            (quote, [byte, ..]) if *byte == quote => return at + 1,
            _ => 1,
        };
    }
}
