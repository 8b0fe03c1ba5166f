//! Three nested sets of bytes. Most values in real traffic stay within one of the smaller two.
//!
//! Within a narrow alphabet most patterns cannot match at all, and the rest lose their optional
//! punctuation, which leaves long literals. The choice of sets affects speed, never results.

use crate::ByteSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alphabet {
    /// Names, numbers and tokens.
    Word,
    /// Those, and also sentences, paths and addresses in any script.
    Text,
    Any,
}

impl Alphabet {
    /// Narrowest first.
    pub const ALL: [Self; 3] = [Self::Word, Self::Text, Self::Any];

    /// The bytes of the alphabet. Every alphabet has both cases of every letter.
    pub const fn bytes(self) -> ByteSet {
        match self {
            Self::Word => ByteSet::of(b"-._").union(ByteSet::ALPHANUMERIC),
            Self::Text => {
                Self::Word.bytes().union(ByteSet::of(b" !,/:?@")).union(ByteSet::range(0x80, 0xff))
            }
            Self::Any => ByteSet::ALL,
        }
    }

    pub fn contains_all(self, text: &[u8]) -> bool {
        let bytes = self.bytes();
        text.iter().all(|&byte| bytes.contains(byte))
    }
}
