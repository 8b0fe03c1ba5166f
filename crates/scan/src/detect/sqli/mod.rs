//! SQL injection, by libinjection's method: look up a fingerprint of the first tokens.
//!
//! The `libinjectionrs` crate supplies the tables and is the twin that the tests hold this to. Its
//! own scanner allocates for each word, and takes quadratic time on a long word with many dots.

mod fold;
mod lexer;
mod tables;

use memchr::{memchr, memmem};

use crate::ByteSet;
use fold::Statement;
use lexer::{Dialect, Lexer};

/// An injection needs a byte other than letters, digits and `_`. Those alone make at most two
/// numbers and a word, which is no listed fingerprint.
pub(super) const REQUIRED_BYTES: ByteSet =
    ByteSet::of(b"_").union(ByteSet::ALPHANUMERIC).complement();

/// The kinds of the first tokens of an injection, a letter each, such as `s&sos`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fingerprint([u8; 8]);

impl Fingerprint {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0[..self.0.iter().take_while(|&&kind| kind != 0).count()]
    }
}

/// The fingerprint of `text`, if it is an SQL injection as it stands, or after an opening quote.
pub fn sqli_fingerprint(text: &[u8]) -> Option<Fingerprint> {
    let read = |quote: Option<u8>, dialect| {
        let mut lexer = Lexer::new(text, quote, dialect);
        let statement = Statement::read(&mut lexer);
        let fingerprint = statement.fingerprint();
        let is_injection = tables::is_listed(fingerprint)
            && !is_false_positive(fingerprint, &statement, lexer.count, text);
        (is_injection.then_some(fingerprint), lexer.dialect_matters)
    };
    let in_either_dialect = |quote| match read(quote, Dialect::Ansi) {
        (None, true) => read(quote, Dialect::MySql).0,
        (found, _) => found,
    };
    in_either_dialect(None)
        .or_else(|| memchr(b'\'', text).and_then(|_| in_either_dialect(Some(b'\''))))
        .or_else(|| memchr(b'"', text).and_then(|_| read(Some(b'"'), Dialect::MySql).0))
}

/// Whether a listed fingerprint is a false alarm. The short ones also fit ordinary text.
fn is_false_positive(
    fingerprint: Fingerprint,
    statement: &Statement,
    tokens_read: usize,
    text: &[u8],
) -> bool {
    let [first, second, third, ..] = statement.tokens;
    match fingerprint.as_bytes() {
        // SQL Server leaves a statement that mentions this out of its logs.
        [_, .., b'c'] if memmem::find(text, b"sp_password").is_some() => false,
        [_, b'U'] => tokens_read == 2,
        [_, _] if second.text.starts_with(b"#") => true,
        b"nc" => !second.text.starts_with(b"/"),
        b"1c" if second.text.starts_with(b"/") || tokens_read > 2 => false,
        b"1c" => {
            !matches!(text[first.text.len()..], [0..=b' ' | 0x80..=0xff, ..] | [b'/', b'*', ..] | [b'-', b'-', ..])
        }
        [_, _] => second.text.len() > 2 && second.text.starts_with(b"-"),
        b"sos" | b"s&s" => {
            first.opening != 0 || third.closing != 0 || first.closing != third.opening
        }
        b"s&n" | b"n&1" | b"1&1" | b"1&v" | b"1&s" => tokens_read == 3,
        [_, b'k', _] => !(second.text.len() > 4 && second.text[..4].eq_ignore_ascii_case(b"into")),
        _ => false,
    }
}
