//! Sets of byte values.

use std::fmt;

/// A set of byte values, one bit each.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    pub const EMPTY: Self = Self([0; 4]);
    pub const ALL: Self = Self([u64::MAX; 4]);
    pub const ALPHANUMERIC: Self =
        Self::range(b'0', b'9').union(Self::range(b'A', b'Z')).union(Self::range(b'a', b'z'));

    /// The set of the given bytes.
    pub const fn of(bytes: &[u8]) -> Self {
        let mut set = Self::EMPTY;
        let mut at = 0;
        while at < bytes.len() {
            set.insert(bytes[at]);
            at += 1;
        }
        set
    }

    /// The bytes from `low` to `high`, both included.
    pub const fn range(low: u8, high: u8) -> Self {
        let mut set = Self::EMPTY;
        let mut byte = low as usize;
        while byte <= high as usize {
            set.insert(byte as u8);
            byte += 1;
        }
        set
    }

    #[inline]
    pub const fn insert(&mut self, byte: u8) {
        self.0[byte as usize / 64] |= 1 << (byte % 64);
    }

    #[inline]
    pub const fn contains(self, byte: u8) -> bool {
        self.0[byte as usize / 64] >> (byte % 64) & 1 != 0
    }

    #[inline]
    pub const fn union(self, other: Self) -> Self {
        let (a, b) = (self.0, other.0);
        Self([a[0] | b[0], a[1] | b[1], a[2] | b[2], a[3] | b[3]])
    }

    #[inline]
    pub const fn intersection(self, other: Self) -> Self {
        let (a, b) = (self.0, other.0);
        Self([a[0] & b[0], a[1] & b[1], a[2] & b[2], a[3] & b[3]])
    }

    #[inline]
    pub const fn complement(self) -> Self {
        let a = self.0;
        Self([!a[0], !a[1], !a[2], !a[3]])
    }

    #[inline]
    pub const fn is_subset(self, other: Self) -> bool {
        self.intersection(other.complement()).is_empty()
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        let a = self.0;
        a[0] | a[1] | a[2] | a[3] == 0
    }

    pub const fn len(self) -> usize {
        let a = self.0;
        (a[0].count_ones() + a[1].count_ones() + a[2].count_ones() + a[3].count_ones()) as usize
    }

    /// The members in rising order.
    pub fn iter(self) -> impl Iterator<Item = u8> + Clone {
        let mut words = self.0;
        std::iter::from_fn(move || {
            let word = words.iter().position(|&word| word != 0)?;
            let bit = words[word].trailing_zeros();
            words[word] &= words[word] - 1;
            Some(word as u8 * 64 + bit as u8)
        })
    }

    /// Returns a lookup table by byte value, which is faster to test in a loop than the bits are.
    pub const fn table(self) -> [bool; 256] {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < table.len() {
            table[byte] = self.contains(byte as u8);
            byte += 1;
        }
        table
    }
}

impl FromIterator<u8> for ByteSet {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        let mut set = Self::EMPTY;
        bytes.into_iter().for_each(|byte| set.insert(byte));
        set
    }
}

impl fmt::Debug for ByteSet {
    /// Writes the set like a regex class, such as `[%+0-9]`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members: Vec<u8> = self.iter().collect();
        f.write_str("[")?;
        for run in members.chunk_by(|a, b| b - a == 1) {
            match run {
                [first, _, .., last] => {
                    write!(f, "{}-{}", first.escape_ascii(), last.escape_ascii())?
                }
                _ => write!(f, "{}", run.escape_ascii())?,
            }
        }
        f.write_str("]")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operations_agree_with_membership() {
        let (a, b) = (ByteSet::range(60, 200), ByteSet::of(b"\0@~\xff"));
        for byte in 0..=u8::MAX {
            let (in_a, in_b) = ((60..=200).contains(&byte), b"\0@~\xff".contains(&byte));
            assert_eq!(a.union(b).contains(byte), in_a || in_b);
            assert_eq!(a.intersection(b).contains(byte), in_a && in_b);
            assert_eq!(a.complement().table()[usize::from(byte)], !in_a);
        }
        assert_eq!((a.len(), ByteSet::range(0, 255)), (141, ByteSet::ALL));
        assert_eq!(b.iter().collect::<ByteSet>(), b);
        assert!(
            a.intersection(b).is_subset(b) && !b.is_subset(a) && ByteSet::range(1, 0).is_empty()
        );
    }

    #[test]
    fn prints_as_a_class() {
        assert_eq!(format!("{:?}", ByteSet::of(b"\0%0123ab")), r"[\x00%0-3ab]");
    }
}
