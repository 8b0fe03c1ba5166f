//! A lexer for the JSON in request bodies, which both rule languages use.
//!
//! serde_json rejects huge exponents, lone surrogates and deep nesting, all of which many servers
//! accept. One such member would hide the rest of the body from the rules.

/// `text` without the byte-order mark that .NET may write, and that many parsers pass over.
#[inline]
pub fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// How to read the few things on which the two languages differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// A string may hold any byte from 0x20 up, and a lone surrogate becomes U+FFFD. As in Python,
    /// the text may have a byte-order mark, `NaN` and `Infinity`.
    Lenient,
    /// As ModSecurity reads it. Strings must have the shape of UTF-8, a lone high surrogate becomes
    /// `?`, a lone low one is encoded as it is, and vertical tabs and form feeds are white space.
    ModSecurity,
}

/// A value that is not an array or an object.
#[derive(Clone, Copy, Debug)]
pub enum Scalar<'t> {
    /// `None` if the string had escapes, so that its text went to the caller's `append`.
    String(Option<&'t [u8]>),
    /// A number, `true` or `false`, as it is spelled.
    Bare(&'t [u8]),
    Null,
}

/// Reads tokens, skipping the white space before each. An error is its cause, in words.
pub struct Lexer<'t> {
    rest: &'t [u8],
    dialect: Dialect,
}

impl<'t> Lexer<'t> {
    #[inline]
    pub fn new(text: &'t [u8], dialect: Dialect) -> Self {
        Self { rest: if dialect == Dialect::Lenient { without_mark(text) } else { text }, dialect }
    }

    /// Whether an object comes next, so that text which then fails to parse was meant as JSON.
    #[inline]
    pub fn starts_object(&mut self) -> bool {
        self.peek() == Some(b'{')
    }

    /// The number of bytes not yet read, which tells where an error is.
    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    /// Returns the first byte of the next token.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        let is_lax = self.dialect == Dialect::ModSecurity;
        self.skip(|it| {
            matches!(it, b' ' | b'\t' | b'\n' | b'\r') || is_lax && matches!(it, 11 | 12)
        });
        self.rest.first().copied()
    }

    /// Consumes the next token if it is this punctuation mark.
    #[inline]
    pub fn eat(&mut self, mark: u8) -> bool {
        self.peek().is_some() && self.strip(&[mark])
    }

    /// Reads a key and the colon after it. The result is that of a [`Scalar::String`].
    #[inline]
    pub fn key(&mut self, append: impl FnMut(&[u8])) -> Result<Option<&'t [u8]>, &'static str> {
        let key = if self.eat(b'"') { self.string(append) } else { Err("expected a JSON key") }?;
        self.eat(b':').then_some(key).ok_or("expected `:` after a JSON key")
    }

    #[inline]
    pub fn scalar(&mut self, append: impl FnMut(&[u8])) -> Result<Scalar<'t>, &'static str> {
        if self.eat(b'"') {
            return self.string(append).map(Scalar::String);
        } else if self.strip(b"null") {
            return Ok(Scalar::Null);
        }
        let start = self.rest;
        let is_value = self.strip(b"true")
            || self.strip(b"false")
            || self.number()
            || (self.dialect == Dialect::Lenient
                && (self.strip(b"NaN") || self.strip(b"Infinity")));
        is_value.then(|| Scalar::Bare(self.since(start))).ok_or("expected a JSON value")
    }

    #[inline]
    fn since(&self, start: &'t [u8]) -> &'t [u8] {
        &start[..start.len() - self.rest.len()]
    }

    #[inline]
    fn strip(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Returns whether it skipped anything.
    #[inline]
    fn skip(&mut self, is_skipped: impl Fn(u8) -> bool) -> bool {
        let count = self.rest.iter().take_while(|&&byte| is_skipped(byte)).count();
        self.rest = &self.rest[count..];
        count > 0
    }

    #[inline]
    fn number(&mut self) -> bool {
        let digits = |this: &mut Self| this.skip(|byte| byte.is_ascii_digit());
        self.strip(b"-");
        if !(self.strip(b"0") || digits(self)) || self.strip(b".") && !digits(self) {
            return false;
        }
        if self.strip(b"e") || self.strip(b"E") {
            _ = self.strip(b"+") || self.strip(b"-");
            return digits(self);
        }
        true
    }

    /// Reads a string from after its opening quote.
    #[inline]
    fn string(&mut self, mut append: impl FnMut(&[u8])) -> Result<Option<&'t [u8]>, &'static str> {
        let (mut start, mut has_escapes) = (self.rest, false);
        loop {
            self.rest = &self.rest[plain_prefix(self.rest)..];
            let run = self.since(start);
            match *self.rest.split_off_first().ok_or("a JSON string is never closed")? {
                b'"' if !has_escapes => return Ok(Some(run)),
                b'"' => {
                    append(run);
                    return Ok(None);
                }
                b'\\' => {
                    append(run);
                    self.escape(&mut append).ok_or("bad escape in a JSON string")?;
                    (start, has_escapes) = (self.rest, true);
                }
                0x80.. if self.dialect == Dialect::Lenient => _ = self.skip(|byte| byte >= 0x80),
                lead @ 0x80.. => {
                    let length = lead.leading_ones() as usize - 1;
                    let tail = self.rest.get(..length).filter(|_| (1..=3).contains(&length));
                    if !tail.is_some_and(|tail| tail.iter().all(|byte| byte & 0xc0 == 0x80)) {
                        return Err("malformed UTF-8 in a JSON string");
                    }
                    self.rest = &self.rest[length..];
                }
                _ => return Err("control byte in a JSON string"),
            }
        }
    }

    /// Reads an escape from after its backslash.
    fn escape(&mut self, mut append: impl FnMut(&[u8])) -> Option<()> {
        let byte = match *self.rest.split_off_first()? {
            byte @ (b'"' | b'\\' | b'/') => byte,
            b'b' => 0x08,
            b'f' => 0x0c,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'u' => return self.unicode_escape(append),
            _ => return None,
        };
        append(&[byte]);
        Some(())
    }

    fn unicode_escape(&mut self, mut append: impl FnMut(&[u8])) -> Option<()> {
        let add = |unit: u16, &digit: &u8| Some(unit << 4 | char::from(digit).to_digit(16)? as u16);
        let unit = |digits: &[u8]| digits.get(..4)?.iter().try_fold(0, add);
        let first = unit(self.rest)?;
        self.rest = &self.rest[4..];
        let second = self.rest.strip_prefix(br"\u").and_then(unit);
        match char::decode_utf16([first].into_iter().chain(second)).next()? {
            Ok(character) => {
                self.rest = &self.rest[6 * (character.len_utf16() - 1)..];
                append(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
            Err(_) if self.dialect == Dialect::Lenient => append("\u{fffd}".as_bytes()),
            Err(_) if first < 0xdc00 => append(b"?"),
            Err(_) => append(&[0xed, 0x80 | (first >> 6) as u8 & 0x3f, 0x80 | first as u8 & 0x3f]),
        }
        Some(())
    }
}

/// How many leading bytes are printable ASCII other than `"` and `\`. Tests eight at a time.
#[inline]
fn plain_prefix(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    let (words, tail) = text.as_chunks();
    for (index, word) in words.iter().map(|&word| u64::from_le_bytes(word)).enumerate() {
        // A borrow can mark a byte wrongly, but only after one that is marked rightly.
        let equal = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
        let marks =
            (word | word.wrapping_sub(ONES * 0x20) | equal(b'"') | equal(b'\\')) & (ONES * 0x80);
        if marks != 0 {
            return 8 * index + marks.trailing_zeros() as usize / 8;
        }
    }
    let is_plain = |byte: &&u8| matches!(byte, 0x20..0x80) && !matches!(byte, b'"' | b'\\');
    8 * words.len() + tail.iter().take_while(is_plain).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dialects_differ_on_surrogates_bad_utf8_and_white_space() {
        let read = |text: &[u8]| {
            [Dialect::Lenient, Dialect::ModSecurity].map(|dialect| {
                let mut unescaped = Vec::new();
                match Lexer::new(text, dialect).scalar(|part| unescaped.extend_from_slice(part)) {
                    Ok(Scalar::String(text)) => {
                        text.unwrap_or(&unescaped).escape_ascii().to_string()
                    }
                    other => other.unwrap_err().into(),
                }
            })
        };
        assert_eq!(read(br#""a\ud83d\ude00\n""#), [r"a\xf0\x9f\x98\x80\n"; 2]);
        assert_eq!(read(br#""\ud800""#), [r"\xef\xbf\xbd", "?"]);
        assert_eq!(read(br#""\udc00""#), [r"\xef\xbf\xbd", r"\xed\xb0\x80"]);
        assert_eq!(read(b"\"\xff\xfea\""), [r"\xff\xfea", "malformed UTF-8 in a JSON string"]);
        assert_eq!(read(b"\x0c\"a\""), ["expected a JSON value", "a"]);
    }
}
