//! A Bloom filter of n-grams, which are byte strings of one short length.
//!
//! The top bits of a gram's hash choose a 32-bit word, and each gram sets two bits in it. The next
//! five bits of the hash choose the first. The byte after the gram in its literal chooses the
//! second or, if the literal ends there, five more bits of the hash do. A look-up is thus one load.

/// The number of bytes that one comparison covers, and so the length of the longest literal.
pub(super) const WINDOW: usize = 16;
/// The number of positions that one vector step tests.
pub(super) const STRIDE: usize = 8;
pub(super) const MULTIPLIER: u32 = 0x9e37_79b1;

crate::define_id! {
    pub(super) struct WordId(u32);
}

#[derive(Debug)]
pub(super) struct GramFilter {
    words: Box<[u32]>,
    width: usize,
}

impl GramFilter {
    /// Makes an empty filter for `count` grams of `width` bytes, which is at most four.
    pub fn new(width: usize, count: usize) -> Self {
        Self { words: vec![0; count.next_power_of_two().clamp(1 << 9, 1 << 21)].into(), width }
    }

    pub fn words(&self) -> &[u32] {
        &self.words
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The mask that cuts four little-endian bytes down to one gram.
    #[inline]
    pub fn mask(&self) -> u32 {
        u32::MAX >> (32 - 8 * self.width())
    }

    /// The right shift that turns a hash into the index of its word.
    #[inline]
    pub fn shift(&self) -> u32 {
        32 - self.words.len().trailing_zeros()
    }

    /// Adds the gram that `text` starts with, and returns the index of its word.
    pub fn insert(&mut self, text: &[u8]) -> WordId {
        let padded: [u8; 4] = std::array::from_fn(|at| text.get(at).copied().unwrap_or(0));
        let next = text.get(self.width).copied();
        let (word, [first, alone, followed]) = self.place(&padded, next.unwrap_or(0));
        self.words[word] |= first | if next.is_some() { followed } else { alone };
        word
    }

    /// Returns the index of the word for the gram that starts `text`, which has four bytes or more.
    #[inline]
    pub fn word_of(&self, text: &[u8]) -> WordId {
        self.place(text, 0).0
    }

    /// Visits each position below `len` whose gram may be in the set, and a few in the padding.
    #[inline]
    pub fn scan_portably(&self, padded: &[u8], len: usize, mut visit: impl FnMut(usize)) {
        for (at, bytes) in padded[..len + 4].windows(5).enumerate() {
            let (word, [first, alone, followed]) = self.place(bytes, bytes[self.width]);
            if self.words[word] & first != 0 && self.words[word] & (alone | followed) != 0 {
                visit(at);
            }
        }
    }

    /// Returns a gram's word, its first bit, and its second bit without and with a `next` byte.
    #[inline]
    fn place(&self, text: &[u8], next: u8) -> (WordId, [u32; 3]) {
        let gram = text.first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes));
        let (hash, shift) = ((gram & self.mask()).wrapping_mul(MULTIPLIER), self.shift());
        let (first, alone) = (hash >> (shift - 5), hash >> (shift - 10));
        let bits = [first, alone, first + u32::from(next)].map(|bit| 1 << (bit % 32));
        (WordId(hash >> shift), bits)
    }
}
