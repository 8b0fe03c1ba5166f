//! Patterns in which a star stands for any run of bytes.

use std::ops::Range;

/// A pattern that must match the whole text. Matching takes linear time.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Wildcard {
    /// The literals before, between and after the stars. They are in lower case unless `strict`.
    pieces: Box<[Piece]>,
    strict: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WildcardError {
    #[error(r"a backslash in a wildcard pattern must be followed by `*` or `\`")]
    Escape,
    #[error("a wildcard pattern cannot have two stars in a row")]
    DoubleStar,
}

/// A literal with its Knuth-Morris-Pratt table, since memchr's searchers cannot ignore case.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Piece {
    bytes: Box<[u8]>,
    /// For each prefix, the length of its longest proper suffix that is also a prefix.
    borders: Box<[u32]>,
}

impl Wildcard {
    /// Parses a pattern, which is case-sensitive if `strict` is set.
    pub fn new(pattern: &[u8], strict: bool) -> Result<Self, WildcardError> {
        let (mut pieces, mut piece) = (Vec::new(), Vec::new());
        let mut bytes = pattern.iter().copied();
        while let Some(byte) = bytes.next() {
            match byte {
                b'*' if piece.is_empty() && !pieces.is_empty() => {
                    return Err(WildcardError::DoubleStar);
                }
                b'*' => pieces.push(Piece::new(std::mem::take(&mut piece))),
                b'\\' => match bytes.next() {
                    Some(escaped @ (b'*' | b'\\')) => piece.push(escaped),
                    _ => return Err(WildcardError::Escape),
                },
                _ => piece.push(if strict { byte } else { byte.to_ascii_lowercase() }),
            }
        }
        pieces.push(Piece::new(piece));
        Ok(Self { pieces: pieces.into(), strict })
    }

    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        self.pieces.iter().map(|piece| &*piece.bytes)
    }

    pub fn stars(&self) -> usize {
        self.pieces.len() - 1
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        self.captures(text, |_| {})
    }

    /// Whether it matches. Calls `star` with the span of each star, the leftmost being shortest.
    #[inline]
    pub fn captures(&self, text: &[u8], mut star: impl FnMut(Range<usize>)) -> bool {
        let same = |part: &[u8], piece: &Piece| {
            if self.strict {
                *part == *piece.bytes
            } else {
                part.eq_ignore_ascii_case(&piece.bytes)
            }
        };
        let [first, middle @ .., last] = &*self.pieces else {
            return same(text, &self.pieces[0]);
        };
        let (mut at, end) = (first.bytes.len(), text.len().wrapping_sub(last.bytes.len()));
        if text.len() < at + last.bytes.len()
            || !same(&text[..at], first)
            || !same(&text[end..], last)
        {
            return false;
        }
        for piece in middle {
            let Some(skipped) = piece.find(&text[at..end], self.strict) else { return false };
            star(at..at + skipped);
            at += skipped + piece.bytes.len();
        }
        star(at..end);
        true
    }
}

impl Piece {
    fn new(bytes: Vec<u8>) -> Self {
        let mut piece = Self { borders: vec![0; bytes.len()].into(), bytes: bytes.into() };
        for at in 1..piece.bytes.len() {
            piece.borders[at] = piece.step(piece.borders[at - 1] as usize, piece.bytes[at]) as u32;
        }
        piece
    }

    /// Returns the length of the matched prefix after `byte`, given its length before.
    #[inline]
    fn step(&self, mut matched: usize, byte: u8) -> usize {
        while matched > 0 && self.bytes[matched] != byte {
            matched = self.borders[matched - 1] as usize;
        }
        matched + usize::from(self.bytes[matched] == byte)
    }

    /// Returns where the piece first occurs. It must not be empty.
    fn find(&self, text: &[u8], strict: bool) -> Option<usize> {
        let first = self.bytes[0];
        let other_case = if strict { first } else { first.to_ascii_uppercase() };
        let (mut at, mut matched) = (0, 0);
        while matched < self.bytes.len() {
            if matched == 0 {
                at += memchr::memchr2(first, other_case, &text[at..])?;
            }
            let byte = *text.get(at)?;
            matched = self.step(matched, if strict { byte } else { byte.to_ascii_lowercase() });
            at += 1;
        }
        Some(at - matched)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plainly(pattern: &[u8], text: &[u8]) -> bool {
        match pattern {
            [] => text.is_empty(),
            [b'*', rest @ ..] => (0..=text.len()).any(|taken| plainly(rest, &text[taken..])),
            [byte, rest @ ..] => text.first() == Some(byte) && plainly(rest, &text[1..]),
        }
    }

    #[test]
    fn agrees_with_backtracking() {
        fastrand::seed(3);
        let text = |from: &[u8], max_digits| -> Vec<u8> {
            (0..fastrand::usize(..max_digits))
                .map(|_| from[fastrand::usize(..from.len())])
                .collect()
        };
        for _ in 0..20_000 {
            let (pattern, text) = (text(b"aaAb*", 8), text(b"aaAb", 12));
            let Ok(strict) = Wildcard::new(&pattern, true) else { continue };
            assert_eq!(strict.is_match(&text), plainly(&pattern, &text));
            let expected = plainly(&pattern.to_ascii_lowercase(), &text.to_ascii_lowercase());
            assert_eq!(Wildcard::new(&pattern, false).unwrap().is_match(&text), expected);
        }
    }

    #[test]
    fn refuses_bad_patterns() {
        assert_eq!(Wildcard::new(b"a**", true), Err(WildcardError::DoubleStar));
        assert_eq!(Wildcard::new(br"a\", true), Err(WildcardError::Escape));
        assert!(Wildcard::new(br"*\**\\", true).unwrap().is_match(br"a*b\"));
    }
}
