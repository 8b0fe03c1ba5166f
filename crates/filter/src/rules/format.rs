//! Detects the format of a rule file.

use crate::Scheme;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
    SecLang,
    /// One expression, as plain text.
    Expression,
    /// Nothing but white space.
    Empty,
}

impl Format {
    /// Detects the format from the first line that is not a comment.
    pub fn of(bytes: &[u8], scheme: &Scheme) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let (text, has_comments) = (after_comments(&text), text.trim_start().starts_with('#'));
        let Some(line) = text.split(['\n', '\r']).next().filter(|line| !line.is_empty()) else {
            return if has_comments { Self::SecLang } else { Self::Empty };
        };
        let word = line.split_whitespace().next().unwrap_or_default();
        if line.starts_with(['{', '[']) {
            let inside = text.trim_start_matches(|c: char| c.is_whitespace() || "{[".contains(c));
            let has_bare_key = inside.starts_with(|c: char| c.is_ascii_alphabetic() || c == '\'');
            if has_comments || has_bare_key { Self::Yaml } else { Self::Json }
        } else if matches!(word, "---" | "-" | "%YAML") || is_yaml_key(line) {
            Self::Yaml
        } else if is_directive(word) && scheme.field(word).is_none() {
            Self::SecLang
        } else {
            Self::Expression
        }
    }
}

/// Skips comments of every format, so that a wrong kind of comment does not change the result.
fn after_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let after = match text.as_bytes() {
            [b'#', ..] | [b'/', b'/', ..] => {
                Some(text.split_once(['\n', '\r']).unwrap_or_default())
            }
            [b'/', b'*', ..] => text.split_once("*/"),
            _ => None,
        };
        let Some((_, after)) = after else { return text };
        text = after;
    }
}

fn is_yaml_key(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, rest)| {
        let key = key.trim_end().trim_matches(['"', '\'']);
        let is_name =
            !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-.$".contains(c));
        is_name && rest.chars().next().is_none_or(char::is_whitespace)
    })
}

fn is_directive(word: &str) -> bool {
    let word = word.trim_end_matches('\\').to_ascii_lowercase();
    let is_one_word = word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    word.starts_with('<')
        || (is_one_word && (word.starts_with("sec") || word.starts_with("include")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_each_format() {
        for (text, format) in [
            ("\n [\n{\"action\": 1}]", Format::Json),
            ("{rules: []}", Format::Yaml),
            ("# ours\nrules:\n", Format::Yaml),
            ("- expression: ssl", Format::Yaml),
            ("# ours\r\nsecrule ARGS x", Format::SecLang),
            ("Include rules/*.conf", Format::SecLang),
            ("# all commented out", Format::SecLang),
            ("ip.src eq fe80:: or ssl", Format::Expression),
            ("# ours\rrules:\r", Format::Yaml),
            ("// ours\n/* all\nof them */ [{}]", Format::Json),
            ("SecRule\u{a0}ARGS x", Format::SecLang),
            (" \r\n", Format::Empty),
        ] {
            assert_eq!(Format::of(text.as_bytes(), &Scheme::http()), format, "{text}");
        }
    }
}
