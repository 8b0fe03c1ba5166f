//! An interner for keys that ignores ASCII case.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

#[derive(Clone, Debug, Default)]
pub(crate) struct Keys {
    spellings: Vec<u8>,
    /// Where each key ends in `spellings`.
    ends: Vec<usize>,
    index: HashTable<(u64, usize)>,
    /// Seeded at random, since clients choose some of the keys.
    hasher: RandomState,
}

impl Keys {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The key as it was first spelled.
    pub fn get(&self, number: usize) -> &[u8] {
        let start = number.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.spellings[start..self.ends[number]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|number| self.get(number))
    }

    pub fn find(&self, key: &[u8]) -> Option<usize> {
        if self.ends.is_empty() { None } else { self.find_hashed(self.hash(key), key) }
    }

    /// Returns the index of `key`, which is added if it is new.
    pub fn intern(&mut self, key: &[u8]) -> usize {
        let hash = self.hash(key);
        self.find_hashed(hash, key).unwrap_or_else(|| {
            self.index.insert_unique(hash, (hash, self.ends.len()), |&(hash, _)| hash);
            self.spellings.extend_from_slice(key);
            self.ends.push(self.spellings.len());
            self.ends.len() - 1
        })
    }

    pub fn clear(&mut self) {
        self.spellings.clear();
        self.ends.clear();
        self.index.clear();
    }

    fn find_hashed(&self, hash: u64, key: &[u8]) -> Option<usize> {
        let same = |&(other, number): &(u64, usize)| {
            other == hash && self.get(number).eq_ignore_ascii_case(key)
        };
        self.index.find(hash, same).map(|&(_, number)| number)
    }

    fn hash(&self, key: &[u8]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        let (words, tail) = key.as_chunks::<8>();
        for word in words {
            hasher.write_u64(lowercase(u64::from_le_bytes(*word)));
        }
        hasher.write_u64(lowercase(tail.iter().fold(1, |word, &byte| word << 8 | u64::from(byte))));
        hasher.finish()
    }
}

/// Lower-cases eight ASCII letters at once.
fn lowercase(word: u64) -> u64 {
    const ONES: u64 = u64::MAX / 0xff;
    let low_bits = word & (ONES * 0x7f);
    let from_a = low_bits + ONES * u64::from(0x80 - b'A');
    let past_z = low_bits + ONES * u64::from(0x7f - b'Z');
    word | (from_a & !past_z & !word & (ONES * 0x80)) >> 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lowercases_only_ascii_capitals() {
        for byte in 0..=u8::MAX {
            let word = [byte, b'Z', 0xff, byte, b'@', byte, 0, byte];
            let expected = word.map(|byte| byte.to_ascii_lowercase());
            assert_eq!(lowercase(u64::from_le_bytes(word)).to_le_bytes(), expected);
        }
    }

    #[test]
    fn keeps_the_first_spelling() {
        let mut keys = Keys::default();
        let numbers =
            ["Content-Type", "", "content-TYPE", "[", "{"].map(|key| keys.intern(key.as_bytes()));
        assert_eq!(numbers, [0, 1, 0, 2, 3]);
        assert_eq!(
            (keys.get(0), keys.find(b"CONTENT-TYPE"), keys.find(b"x")),
            (&b"Content-Type"[..], Some(0), None)
        );
    }
}
