//! Simplifies the start of a statement, so that `1+2*3` and `1` have one fingerprint.
//!
//! The order of the rules, and how far each steps back, decide which fingerprints arise. Both have
//! to be those that libinjection's list was made with.

use super::Fingerprint;
use super::lexer::kind::*;
use super::lexer::{Lexer, Token};
use super::tables::keyword;

const MAX_TOKENS: usize = 5;

/// These count as functions when a `(` follows them, and otherwise as ordinary words.
const ALSO_FUNCTIONS: &[&str] = &[
    "user",
    "user_id",
    "user_name",
    "database",
    "password",
    "current_user",
    "current_date",
    "current_time",
    "current_timestamp",
    "localtime",
    "localtimestamp",
];

#[derive(Default)]
pub(super) struct Statement<'t> {
    /// The tokens of the fingerprint, and one more of look-ahead.
    pub tokens: [Token<'t>; MAX_TOKENS + 1],
    length: usize,
    /// Where folding goes on from. No rule applies to the tokens before it, so far.
    left: usize,
    is_exhausted: bool,
    /// The comment after the last token. Comments anywhere else are dropped.
    last_comment: Option<Token<'t>>,
}

impl Token<'_> {
    fn is_one_of(self, words: &[&str]) -> bool {
        words.iter().any(|word| self.text.eq_ignore_ascii_case(word.as_bytes()))
    }

    fn is_unary(self) -> bool {
        self.kind == OPERATOR
            && (matches!(self.text, b"+" | b"-" | b"!" | b"~" | b"!!") || self.is_one_of(&["not"]))
    }

    fn is_operand(self) -> bool {
        matches!(self.kind, WORD | NUMBER | VARIABLE | STRING)
    }

    fn can_start_phrase(self) -> bool {
        matches!(
            self.kind,
            KEYWORD | WORD | OPERATOR | UNION | FUNCTION | EXPRESSION | TRANSACT | TYPE
        )
    }
}

impl<'t> Statement<'t> {
    pub fn read(lexer: &mut Lexer<'t>) -> Self {
        let mut statement = Self::default();
        let is_preamble =
            |token: &Token| matches!(token.kind, COMMENT | b'(' | TYPE) || token.is_unary();
        if let Some(first) = std::iter::from_fn(|| lexer.next()).find(|token| !is_preamble(token)) {
            (statement.tokens[0], statement.length) = (first, 1);
            statement.fold(lexer);
        }
        statement
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let mut kinds = [0; 8];
        for (kind, token) in kinds.iter_mut().zip(&self.tokens[..self.length]) {
            *kind = token.kind;
        }
        Fingerprint(if kinds.contains(&EVIL) { [EVIL, 0, 0, 0, 0, 0, 0, 0] } else { kinds })
    }

    fn fold(&mut self, lexer: &mut Lexer<'t>) {
        loop {
            self.fold_five();
            if self.is_exhausted || self.left >= MAX_TOKENS {
                break;
            }
            if !self.fill(2, lexer) {
                continue;
            }
            // MySQL's "{``.``.id}", which cannot be told from a brace and a name.
            if let [Token { kind: b'{', .. }, name @ Token { kind: WORD, text: [], .. }, ..] =
                &mut self.tokens[self.left..]
            {
                name.kind = EVIL;
                return;
            }
            if !self.fold_two() && self.fill(3, lexer) && !self.fold_three() {
                self.left += 1;
            }
        }
        if let Some(comment) = self.last_comment.filter(|_| self.length < MAX_TOKENS) {
            self.tokens[self.length] = comment;
            self.length += 1;
        }
        self.length = self.length.min(MAX_TOKENS);
        // PHP takes a final backtick for a comment.
        if let [_, _, .., last @ Token { kind: WORD, text: [], opening: b'`', closing: 0 }] =
            &mut self.tokens[..self.length]
        {
            last.kind = COMMENT;
        }
    }

    /// Reads until there are `count` tokens from `left` on. If it cannot, moves `left` to the end.
    fn fill(&mut self, count: usize, lexer: &mut Lexer<'t>) -> bool {
        while !self.is_exhausted && self.length <= MAX_TOKENS && self.length < self.left + count {
            match lexer.next() {
                None => self.is_exhausted = true,
                Some(comment @ Token { kind: COMMENT, .. }) => self.last_comment = Some(comment),
                Some(token) => {
                    (self.tokens[self.length], self.last_comment) = (token, None);
                    self.length += 1;
                }
            }
        }
        let is_filled = self.length >= self.left + count;
        self.left = if is_filled { self.left } else { self.length };
        is_filled
    }

    /// Drops the last `count` tokens, and starts over.
    fn restart(&mut self, count: usize) {
        (self.length, self.left) = (self.length - count, 0);
    }

    fn drop_and_step_back(&mut self) {
        (self.length, self.left) = (self.length - 1, self.left.saturating_sub(1));
    }

    fn fold_five(&mut self) {
        if self.length >= MAX_TOKENS
            && let [NUMBER, OPERATOR | b',', b'(', NUMBER, b')', _]
            | [WORD, OPERATOR, b'(', WORD | NUMBER, b')', _]
            | [NUMBER, b')', b',', b'(', NUMBER, _]
            | [WORD, b')', OPERATOR, b'(', WORD, _] = self.tokens.map(|token| token.kind)
        {
            self.tokens[1] = self.tokens[MAX_TOKENS];
            self.restart(4);
        }
    }

    /// Folds the next two tokens. Returns whether to start again rather than try three.
    fn fold_two(&mut self) -> bool {
        let (at, a, b) = (self.left, self.tokens[self.left], self.tokens[self.left + 1]);
        let is_phrase = a.can_start_phrase() && (b.can_start_phrase() || b.kind == LOGIC);
        let phrase = is_phrase.then(|| keyword([a.text, b.text])).flatten();
        match (a.kind, b.kind, phrase) {
            (STRING, STRING, _) | (b';', b';', _) => self.length -= 1,
            (OPERATOR | LOGIC, ..) if b.is_unary() || b.kind == TYPE => self.restart(1),
            (b'(', ..) if b.is_unary() => self.drop_and_step_back(),
            (.., Some((text, kind))) => {
                self.tokens[at] = Token { kind, text, ..a };
                self.drop_and_step_back();
            }
            (b';', FUNCTION, _) if matches!(b.text, [b'i' | b'I', b'f' | b'F', ..]) => {
                self.tokens[at + 1].kind = TRANSACT
            }
            (WORD | VARIABLE, b'(', _) if a.is_one_of(ALSO_FUNCTIONS) => {
                self.tokens[at].kind = FUNCTION
            }
            (KEYWORD, next, _) if a.is_one_of(&["in", "not in"]) => {
                self.tokens[at].kind = if next == b'(' { OPERATOR } else { WORD }
            }
            (OPERATOR, next, _) if a.is_one_of(&["like", "not like"]) => {
                self.tokens[at].kind = if next == b'(' { FUNCTION } else { OPERATOR };
                return false;
            }
            (b'\\', OPERATOR, _) if matches!(b.text, b"*" | b"/" | b"-" | b"+" | b"%") => {
                self.tokens[at].kind = NUMBER;
                self.restart(0);
            }
            (TYPE, WORD | NUMBER | TYPE | b'(' | FUNCTION | VARIABLE | STRING, _) | (b'\\', ..) => {
                self.tokens[at] = b;
                self.restart(1);
            }
            (COLLATE, WORD, _) if b.text.contains(&b'_') => {
                self.tokens[at + 1].kind = TYPE;
                self.restart(0);
                return false;
            }
            (b'{', WORD, _) => self.restart(2),
            (b'(', b'(', _) | (b')', b')', _) | (_, b'}', _) => self.restart(1),
            _ => return false,
        }
        true
    }

    /// Folds the next three tokens. Returns whether any was dropped.
    fn fold_three(&mut self) -> bool {
        let at = self.left;
        let [a, b, c] = [0, 1, 2].map(|index| self.tokens[at + index]);
        let (dropped, skips_middle) = match (a.kind, b.kind, c.kind) {
            (OPERATOR, middle, OPERATOR) if middle != b'(' => (2, false),
            (LOGIC, _, LOGIC)
            | (VARIABLE, OPERATOR, VARIABLE)
            | (VARIABLE | WORD | NUMBER, OPERATOR, NUMBER | WORD)
            | (WORD, b'.', WORD) => (2, false),
            (_, OPERATOR, TYPE) if a.is_operand() && b.text == b"::" => (2, false),
            (_, b',', _) if a.is_operand() && c.is_operand() => (2, false),
            (EXPRESSION | GROUP | b',', _, b'(')
            | (KEYWORD | EXPRESSION | GROUP | b',', _, FUNCTION)
                if b.is_unary() =>
            {
                (1, true)
            }
            (KEYWORD | EXPRESSION | GROUP, ..) if b.is_unary() && c.is_operand() => (1, true),
            (b',', ..) if b.is_unary() && c.is_operand() => (3, true),
            (EXPRESSION, b'.', WORD) => (1, true),
            (FUNCTION, b'(', next) if next != b')' && a.is_one_of(&["user"]) => {
                self.tokens[at].kind = WORD;
                return false;
            }
            _ => return false,
        };
        if skips_middle {
            self.tokens[at + 1] = c;
        }
        self.restart(dropped);
        true
    }
}
