//! Splits a rule file into directives, and each directive into its parts.
//!
//! Every part is a slice of its [`Line`], so its address gives its span in the file.

mod grammar;
mod lines;

pub(crate) use grammar::{
    ActionSyntax, KeySyntax, OperatorSyntax, Piece, TargetSyntax, actions, operator, pieces,
    targets, words,
};
pub(crate) use lines::{Line, lines};
pub(crate) use tamis_diagnostic::quoted;

/// What is wrong with a piece of a line.
#[derive(Debug)]
pub(crate) struct Fault<'a> {
    pub at: &'a [u8],
    pub message: String,
}

impl<'a> Fault<'a> {
    pub fn new(at: &'a [u8], message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }
}

pub(crate) type Parsed<'a, T> = Result<T, Fault<'a>>;

/// Reports that `name` is not `kind`, such as "a variable", and suggests the nearest known name.
pub(crate) fn unknown<'a, 'b>(
    name: &'a [u8],
    kind: &str,
    known: impl IntoIterator<Item = &'b str>,
) -> Fault<'a> {
    let nearest = tamis_diagnostic::nearest(&String::from_utf8_lossy(name), known);
    let hint = nearest.map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default();
    Fault::new(name, format!("{} is not {kind}{hint}", quoted(name)))
}

/// Finds a keyword in a table, ignoring case.
pub(crate) fn lookup<T: Copy>(word: &[u8], table: &[(&str, T)]) -> Option<T> {
    table.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes())).map(|it| it.1)
}

/// Reads one of a few keywords.
pub(crate) fn keyword<'a, T: Copy>(word: &'a [u8], table: &[(&str, T)]) -> Parsed<'a, T> {
    lookup(word, table).ok_or_else(|| {
        let names: Vec<&str> = table.iter().map(|&(name, _)| name).collect();
        Fault::new(word, format!("expected one of {}, found {}", names.join(", "), quoted(word)))
    })
}

/// Reads `On` or `Off`.
pub(crate) fn switch(word: &[u8]) -> Parsed<'_, bool> {
    keyword(word, &[("On", true), ("Off", false)])
}

/// Reads a whole number that fits `T`.
pub(crate) fn number<T: std::str::FromStr>(word: &[u8]) -> Parsed<'_, T> {
    let digits = word.trim_ascii();
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return Err(Fault::new(word, format!("expected a whole number, found {}", quoted(word))));
    }
    String::from_utf8_lossy(digits)
        .parse()
        .map_err(|_| Fault::new(word, format!("{} is too large", quoted(word))))
}

/// Cuts `text` around its first `separator`.
pub(crate) fn split_once(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, text).map(|at| (&text[..at], &text[at + 1..]))
}

/// Drops the single quotes around `text`, if it has them.
pub(crate) fn unquote(text: &[u8]) -> &[u8] {
    match text {
        [b'\'', inner @ .., b'\''] => inner,
        _ => text,
    }
}

/// Splits `text` at white space.
pub(crate) fn split_words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}
