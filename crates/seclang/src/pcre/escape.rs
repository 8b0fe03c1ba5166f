//! Parses escapes, which start with a backslash.

use regex_syntax::hir::{Class, HirKind};
use tamis_scan::ByteSet;

use super::{
    Error,
    node::{Anchor, DIGIT, LINE_FEED, Node, NonRegular, Reference, SPACE, WORD},
    parse::Parser,
};

const VERTICAL_SPACE: ByteSet = ByteSet::of(b"\n\x0b\x0c\r\x85");

/// What an escape can mean both inside a class and outside.
pub(super) enum Item {
    Byte(u8),
    Set(ByteSet),
}

impl Parser<'_> {
    /// Reads an escape outside a class. Its backslash was at `start`.
    pub fn escape(&mut self, start: usize) -> Result<Node, Error> {
        let non_regular = |kind| Node::non_regular(kind, start..start + 2);
        Ok(match self.next() {
            Some(b'A' | b'G') => Node::Anchor(Anchor::Start),
            Some(b'z') => Node::Anchor(Anchor::End),
            Some(b'b') => Node::Anchor(Anchor::WordEdge),
            Some(b'B') => Node::Anchor(Anchor::NotWordEdge),
            Some(b'C') => Node::Byte(ByteSet::ALL),
            Some(b'N') => Node::Byte(LINE_FEED.complement()),
            Some(b'Z') => non_regular(NonRegular::EndOrFinalLineFeed),
            Some(b'K') => non_regular(NonRegular::ResetStart),
            Some(b'R') => {
                let pair = Node::Sequence(vec![self.literal(b'\r'), self.literal(b'\n')]);
                let body = Node::Choice(vec![pair, Node::Byte(VERTICAL_SPACE)]);
                non_regular(NonRegular::Atomic { body, given_back: LINE_FEED })
            }
            Some(letter @ (b'g' | b'k')) => self.group_escape(letter, start)?,
            _ => {
                if let Some(number) = self.group_number(start) {
                    return Ok(self.back_reference(Reference::Number(number), start));
                }
                self.at = start + 1;
                match self.item(start)? {
                    Item::Byte(byte) => self.literal(byte),
                    Item::Set(set) => Node::Byte(set),
                }
            }
        })
    }

    /// Reads a back-reference's number. Returns `None` if the digits are an octal escape.
    fn group_number(&mut self, start: usize) -> Option<usize> {
        self.at = start + 1;
        let first = *self.rest().first()?;
        let number = self.number(10, usize::MAX)?;
        (first != b'0' && (number < 10 || first >= b'8' || number <= self.groups)).then_some(number)
    }

    fn group_escape(&mut self, letter: u8, start: usize) -> Result<Node, Error> {
        let pairs: [(&[u8], &[u8]); 3] = [(b"{", b"}"), (b"<", b">"), (b"'", b"'")];
        let pair = pairs.into_iter().find(|(opening, _)| self.eat(opening));
        let end = pair.map_or(&[][..], |(_, end)| end);
        let group = self.reference(end)?;
        Ok(match (letter, end) {
            (b'g', b">" | b"'") => Node::non_regular(NonRegular::Call(group), start..self.at),
            _ => self.back_reference(group, start),
        })
    }

    pub fn item(&mut self, start: usize) -> Result<Item, Error> {
        let Some(letter) = self.next() else {
            return self.fail(start, "the pattern ends in a backslash");
        };
        if let Some(set) = self.set(letter.to_ascii_lowercase(), start)? {
            return Ok(Item::Set(if letter.is_ascii_uppercase() { set.complement() } else { set }));
        }
        let code = match letter {
            b'a' => Some(0x07),
            b'b' => Some(0x08),
            b'e' => Some(0x1b),
            b'f' => Some(0x0c),
            b'n' => Some(0x0a),
            b'r' => Some(0x0d),
            b't' => Some(0x09),
            b'c' => self
                .next()
                .filter(|byte| matches!(byte, b' '..=b'~'))
                .map(|byte| usize::from(byte.to_ascii_uppercase() ^ 0x40)),
            b'o' | b'x' if self.eat(b"{") => self
                .number(if letter == b'o' { 8 } else { 16 }, usize::MAX)
                .filter(|_| self.eat(b"}")),
            b'x' => Some(self.number(16, 2).unwrap_or(0)),
            b'0'..=b'7' => {
                self.at -= 1;
                self.number(8, 3)
            }
            _ => (!letter.is_ascii_alphabetic()).then_some(letter.into()),
        };
        match code.map(u8::try_from) {
            Some(Ok(byte)) => Ok(Item::Byte(byte)),
            Some(Err(_)) => {
                self.fail(start, r"patterns match bytes, so a code cannot exceed `\xff`")
            }
            None => self.fail(start, "unknown or malformed escape"),
        }
    }

    fn set(&mut self, letter: u8, start: usize) -> Result<Option<ByteSet>, Error> {
        Ok(Some(match letter {
            b'd' => DIGIT,
            b's' => SPACE,
            b'w' => WORD,
            b'h' => ByteSet::of(b" \t\xa0"),
            b'v' => VERTICAL_SPACE,
            b'p' => {
                return self.property().map_or_else(
                    || self.fail(start, "unknown Unicode property"),
                    |set| Ok(Some(set)),
                );
            }
            _ => return Ok(None),
        }))
    }

    /// PCRE2 gives each byte the properties of the code point with its number.
    fn property(&mut self) -> Option<ByteSet> {
        let braced = self.eat(b"{");
        let negated = braced && self.eat(b"^");
        let name = match braced {
            true => {
                Some(self.take_while(|byte| byte != b'}').to_vec()).filter(|_| self.eat(b"}"))?
            }
            false => vec![self.next()?],
        };
        let name = str::from_utf8(&name).ok()?.replace("L&", "LC");
        let set: ByteSet = match regex_syntax::parse(&format!(r"\p{{{name}}}")).ok()?.kind() {
            HirKind::Class(Class::Unicode(class)) => class
                .iter()
                .flat_map(|range| range.start()..=range.end())
                .map_while(|code| u8::try_from(code).ok())
                .collect(),
            _ => ByteSet::EMPTY,
        };
        Some(if negated { set.complement() } else { set })
    }
}
