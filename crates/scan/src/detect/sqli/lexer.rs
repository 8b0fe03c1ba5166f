//! Splits a text into SQL tokens. It accepts the syntax of several databases at once.

use memchr::{memchr, memmem};

use super::tables::{MAX_WORD, keyword};
use crate::ByteSet;

/// The letter for each kind of token in a fingerprint. Punctuation stands for itself.
pub(super) mod kind {
    pub const COLLATE: u8 = b'A';
    pub const COMMENT: u8 = b'c';
    /// Syntax that only an attack uses, or that databases read differently.
    pub const EVIL: u8 = b'X';
    /// A word that starts an expression, such as `select`.
    pub const EXPRESSION: u8 = b'E';
    pub const FUNCTION: u8 = b'f';
    pub const GROUP: u8 = b'B';
    pub const KEYWORD: u8 = b'k';
    pub const LOGIC: u8 = b'&';
    pub const NUMBER: u8 = b'1';
    pub const OPERATOR: u8 = b'o';
    pub const STRING: u8 = b's';
    pub const TRANSACT: u8 = b'T';
    pub const TYPE: u8 = b't';
    pub const UNION: u8 = b'U';
    pub const UNKNOWN: u8 = b'?';
    pub const VARIABLE: u8 = b'v';
    pub const WORD: u8 = b'n';
}

use kind::*;

const BLANK: ByteSet = ByteSet::of(b" \t\n\x0b\x0c\r\0\xa0");
const ENDS_ANY_NAME: ByteSet = ByteSet::of(b" \t\n\x0b\x0c\r\0<>:\\?=@!#~+-*/&|^%(),;'\"");
const IN_VARIABLE: ByteSet = ENDS_ANY_NAME.union(ByteSet::of(b"`")).complement();
const IN_WORD: ByteSet = ENDS_ANY_NAME.union(ByteSet::of(b"[]{}\xa0")).complement();

#[derive(Clone, Copy, Default)]
pub(super) struct Token<'t> {
    pub kind: u8,
    /// The first bytes of the token, without any quotes.
    pub text: &'t [u8],
    /// The quotes that were written around it, or 0.
    pub opening: u8,
    pub closing: u8,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Ansi,
    MySql,
}

pub(super) struct Lexer<'t> {
    rest: &'t [u8],
    /// The quote that is assumed to be open where the text starts.
    quote: Option<u8>,
    dialect: Dialect,
    /// Whether a `#` or `--x` was met, which is a comment in one dialect only.
    pub dialect_matters: bool,
    pub count: usize,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t [u8], quote: Option<u8>, dialect: Dialect) -> Self {
        Self { rest: text, quote, dialect, dialect_matters: false, count: 0 }
    }

    pub fn next(&mut self) -> Option<Token<'t>> {
        let token = match self.quote.take() {
            Some(quote) => Token { opening: 0, ..self.string(0, quote) },
            None => {
                let is_blank = |byte: &u8| matches!(byte, 0..=b' ' | 0x7f | 0xa0);
                self.rest = &self.rest[self.rest.iter().position(|it| !is_blank(it))?..];
                self.token()
            }
        };
        self.count += 1;
        Some(token)
    }

    fn token(&mut self) -> Token<'t> {
        match *self.rest {
            [b'b' | b'B', b'\'', _, ..] => self.quoted_number(|byte| matches!(byte, b'0' | b'1')),
            [b'x' | b'X', b'\'', _, ..] => self.quoted_number(|byte| byte.is_ascii_hexdigit()),
            [b'e' | b'E' | b'n' | b'N', b'\'', _, ..] => self.string(2, b'\''),
            [b'u' | b'U', b'&', b'\'', ..] => {
                let string = self.string(3, b'\'');
                let closing = if string.closing == 0 { 0 } else { b'u' };
                Token { opening: b'u', closing, ..string }
            }
            [b'q' | b'Q', b'\'', mark @ b'!'..0x80, ..] => self.oracle_string(3, mark),
            [b'n' | b'N', b'q' | b'Q', b'\'', mark @ b'!'..0x80, ..] => self.oracle_string(4, mark),
            [b'0'..=b'9' | b'.', ..] => self.number(),
            [quote @ (b'\'' | b'"'), ..] => self.string(1, quote),
            [b'`', ..] => self.quoted_word(1),
            [b'[', ..] => {
                self.take(WORD, memchr(b']', self.rest).map_or(self.rest.len(), |end| end + 1))
            }
            [b'@', b'@', ..] => self.variable(2),
            [b'@', ..] => self.variable(1),
            [b'$', ..] => self.dollar(),
            [b'#', ..] => self.comment_in(Dialect::MySql),
            [b'-', b'-', next, ..] if !BLANK.contains(next) => self.comment_in(Dialect::Ansi),
            [b'-', b'-', ..] => self.line_comment(),
            [b'/', b'*', ..] => self.block_comment(),
            [b'\\', b'N', ..] => self.take(NUMBER, 2),
            [b'<', b'=', b'>', ..] => self.take(OPERATOR, 3),
            [first @ (b'!' | b'&' | b'*' | b':' | b'<' | b'=' | b'>' | b'|'), second, ..] => {
                match keyword([&[first, second]]) {
                    Some((_, kind)) => self.take(kind, 2),
                    None => self.take(if first == b':' { first } else { OPERATOR }, 1),
                }
            }
            [
                b'!' | b'&' | b'*' | b':' | b'<' | b'=' | b'>' | b'|' | b'%' | b'+' | b'-' | b'/'
                | b'^' | b'~',
                ..,
            ] => self.take(OPERATOR, 1),
            [mark @ (b'(' | b')' | b',' | b';' | b'{' | b'}' | b'\\'), ..] => self.take(mark, 1),
            [b'?' | b']', ..] => self.take(UNKNOWN, 1),
            _ => self.word(),
        }
    }

    fn take(&mut self, kind: u8, length: usize) -> Token<'t> {
        let text = &self.rest[..length.min(MAX_WORD)];
        self.rest = &self.rest[length..];
        Token { kind, text, opening: 0, closing: 0 }
    }

    /// Returns the end of the run of `wanted` bytes that begins at `start`.
    fn end_of(&self, start: usize, wanted: impl Fn(u8) -> bool) -> usize {
        start + self.rest[start..].iter().take_while(|&&byte| wanted(byte)).count()
    }

    /// Like `end_of`, but also accepts NUL, as libinjection's calls to `strchr` do.
    fn lax_end_of(&self, start: usize, wanted: impl Fn(u8) -> bool) -> usize {
        self.end_of(start, |byte| byte == 0 || wanted(byte))
    }

    fn word(&mut self) -> Token<'t> {
        static IN_PIECE: [bool; 256] =
            IN_WORD.intersection(ByteSet::of(b".`").complement()).table();
        let mut end = 0;
        loop {
            end = self.end_of(end, |byte| IN_PIECE[usize::from(byte)]);
            // A dot or a backtick ends a keyword, but is part of any other word.
            let kind = keyword([&self.rest[..end]]).map_or(WORD, |(_, kind)| kind);
            if kind != WORD || !matches!(self.rest.get(end), Some(b'.' | b'`')) {
                return self.take(kind, end);
            }
            end += 1;
        }
    }

    fn quoted_word(&mut self, start: usize) -> Token<'t> {
        let word = self.string(start, b'`');
        let is_function = matches!(keyword([word.text]), Some((_, FUNCTION)));
        Token { kind: if is_function { FUNCTION } else { WORD }, ..word }
    }

    fn variable(&mut self, start: usize) -> Token<'t> {
        if let Some(&quote @ (b'`' | b'\'' | b'"')) = self.rest.get(start) {
            return Token { kind: VARIABLE, ..self.string(start + 1, quote) };
        }
        self.rest = &self.rest[start..];
        self.take(VARIABLE, self.end_of(0, |byte| IN_VARIABLE.contains(byte)))
    }

    fn number(&mut self) -> Token<'t> {
        let prefixed = match self.rest {
            [b'0', b'x' | b'X', ..] => Some(self.lax_end_of(2, |byte| byte.is_ascii_hexdigit())),
            [b'0', b'b' | b'B', ..] => Some(self.lax_end_of(2, |byte| matches!(byte, b'0' | b'1'))),
            _ => None,
        };
        if let Some(end) = prefixed {
            return self.take(if end == 2 { WORD } else { NUMBER }, end);
        }
        let digits = |start| self.end_of(start, |byte| byte.is_ascii_digit());
        let (mut end, mut kind) = (digits(0), NUMBER);
        if self.rest.get(end) == Some(&b'.') {
            end = digits(end + 1);
            if end == 1 {
                return self.take(b'.', 1);
            }
        }
        if let [b'e' | b'E', exponent @ ..] = &self.rest[end..] {
            let start = end + 1 + usize::from(matches!(exponent, [b'+' | b'-', ..]));
            end = digits(start);
            kind = if end == start { WORD } else { NUMBER };
        }
        // Oracle's suffixes for floats, which can run straight into `union`.
        if let [b'd' | b'D' | b'f' | b'F', after @ ..] = &self.rest[end..] {
            end += usize::from(
                after.first().is_none_or(|&next| BLANK.contains(next) || b";uU".contains(&next)),
            );
        }
        self.take(kind, end)
    }

    fn quoted_number(&mut self, is_digit: impl Fn(u8) -> bool) -> Token<'t> {
        let end = self.lax_end_of(2, is_digit);
        if self.rest.get(end) == Some(&b'\'') { self.take(NUMBER, end + 1) } else { self.word() }
    }

    /// An amount of money, or one of PostgreSQL's strings.
    fn dollar(&mut self) -> Token<'t> {
        let amount = self.lax_end_of(1, |byte| matches!(byte, b'0'..=b'9' | b'.' | b','));
        match self.rest[1..amount] {
            [] => {}
            [b'.'] => return self.word(),
            _ => return self.take(NUMBER, amount),
        }
        let tag = self.lax_end_of(1, |byte| byte.is_ascii_alphabetic());
        match self.rest.get(tag) {
            Some(b'$') => self.delimited(tag + 1, b'$', &self.rest[..=tag]),
            _ => self.take(WORD, 1),
        }
    }

    fn oracle_string(&mut self, start: usize, mark: u8) -> Token<'t> {
        let closing =
            b"([{<".iter().position(|&opening| opening == mark).map_or(mark, |at| b")]}>"[at]);
        self.delimited(start, b'q', &[closing, b'\''])
    }

    fn delimited(&mut self, start: usize, style: u8, end: &[u8]) -> Token<'t> {
        self.rest = &self.rest[start..];
        self.close_string(style, memmem::find(self.rest, end), end.len())
    }

    fn string(&mut self, start: usize, quote: u8) -> Token<'t> {
        self.rest = &self.rest[start..];
        let mut from = 0;
        while let Some(at) = memchr(quote, &self.rest[from..]).map(|at| from + at) {
            if self.rest[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1 {
                from = at + 1;
            } else if self.rest.get(at + 1) == Some(&quote) {
                from = at + 2;
            } else {
                return self.close_string(quote, Some(at), 1);
            }
        }
        self.close_string(quote, None, 1)
    }

    fn close_string(&mut self, style: u8, length: Option<usize>, end_length: usize) -> Token<'t> {
        let string = self.take(STRING, length.unwrap_or(self.rest.len()));
        self.rest = self.rest.get(end_length..).unwrap_or_default();
        Token { opening: style, closing: length.map_or(0, |_| style), ..string }
    }

    fn comment_in(&mut self, dialect: Dialect) -> Token<'t> {
        self.dialect_matters = true;
        if self.dialect == dialect { self.line_comment() } else { self.take(OPERATOR, 1) }
    }

    fn line_comment(&mut self) -> Token<'t> {
        self.take(COMMENT, memchr(b'\n', self.rest).unwrap_or(self.rest.len()))
    }

    /// MySQL runs what follows `/*!`, and only PostgreSQL nests comments.
    fn block_comment(&mut self) -> Token<'t> {
        let inside = &self.rest[2..];
        let find = |text: &[u8], pair: &[u8; 2]| text.windows(2).position(|window| window == pair);
        let end = find(inside, b"*/");
        let is_evil = inside.starts_with(b"!")
            || end.is_some_and(|end| find(&inside[..=end], b"/*").is_some());
        self.take(if is_evil { EVIL } else { COMMENT }, end.map_or(self.rest.len(), |end| end + 4))
    }
}
