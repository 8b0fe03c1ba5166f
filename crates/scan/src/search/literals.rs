//! Finds every one of many short literals in one pass over a lower-cased text.
//!
//! Each literal is filed under one gram of its own: its rarest four bytes, or two if it is shorter.
//! The gram at each position of the text is looked up in a Bloom filter, eight positions at a time,
//! and only a hit leads to comparisons. Unlike an automaton's, the steps do not wait for each other,
//! and the filter for a thousand literals takes 4 KB.

use foldhash::{HashMap, HashMapExt};

use super::{
    grams::{GramFilter, MULTIPLIER, STRIDE, WINDOW},
    simd::Avx2,
};
use crate::{lists_by::ListsBy, prefilter::chance_of};

const LONG_TEXT: usize = 1024;

/// A lower-cased text, with room after it so that no step needs a tail case.
#[derive(Debug, Default)]
pub(crate) struct Folded {
    padded: Vec<u8>,
    len: usize,
}

impl Folded {
    #[inline]
    pub fn set(&mut self, text: &[u8]) {
        self.len = text.len();
        let needed = text.len() + STRIDE + WINDOW;
        if self.padded.len() < needed {
            self.padded.resize(needed, 0);
        }
        self.padded[..text.len()].copy_from_slice(text);
        // Whole blocks, padding and all, make a loop with no tail.
        for block in self.padded[..text.len().next_multiple_of(WINDOW)].as_chunks_mut::<WINDOW>().0
        {
            block.make_ascii_lowercase();
        }
    }

    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.padded[..self.len]
    }
}

#[derive(Debug)]
pub(crate) struct LiteralScanner {
    tables: Vec<GramTable>,
    avx2: Option<Avx2>,
}

impl LiteralScanner {
    pub const SHORTEST: usize = 2;
    pub const LONGEST: usize = WINDOW;

    /// The literals are in lower case, and their lengths within the two limits.
    pub fn new(literals: &[&[u8]]) -> Self {
        let table = |width: usize, lengths: std::ops::RangeInclusive<usize>| {
            let numbered = (0..).zip(literals.iter().copied());
            let members: Vec<_> = numbered.filter(|(_, it)| lengths.contains(&it.len())).collect();
            (!members.is_empty()).then(|| GramTable::new(width, &members))
        };
        let tables = [table(2, Self::SHORTEST..=3), table(4, 4..=Self::LONGEST)];
        Self { tables: tables.into_iter().flatten().collect(), avx2: Avx2::detect() }
    }

    /// Reports the index of each literal that occurs, at least once.
    #[inline]
    pub fn scan(&self, text: &Folded, mut found: impl FnMut(u32)) {
        for table in &self.tables {
            if table.width == Self::SHORTEST && text.len >= LONG_TEXT {
                self.scan_skipping_repeats(table, text, &mut found);
            } else {
                self.visit_hits(table, text, |at| table.compare(text, at, &mut found));
            }
        }
    }

    /// Short literals recur all through a long text. Three bytes settle which of them start at a place.
    fn scan_skipping_repeats(&self, table: &GramTable, text: &Folded, found: &mut impl FnMut(u32)) {
        let mut seen = [u32::MAX; 1024];
        self.visit_hits(table, text, |at| {
            let key = text.padded[at..].first_chunk().map_or(0, |it| u32::from_le_bytes(*it) << 8);
            let slot = key.wrapping_mul(MULTIPLIER) >> (32 - seen.len().ilog2());
            if std::mem::replace(&mut seen[slot as usize], key) != key {
                table.compare(text, at, found);
            }
        });
    }

    #[inline]
    fn visit_hits(&self, table: &GramTable, text: &Folded, visit: impl FnMut(usize)) {
        let starts = (text.len + 1).saturating_sub(table.width);
        match self.avx2 {
            #[cfg(target_arch = "x86_64")]
            Some(avx2) => avx2.scan(&table.filter, &text.padded, starts, visit),
            _ => table.filter.scan_portably(&text.padded, starts, visit),
        }
    }
}

#[derive(Debug)]
struct GramTable {
    width: usize,
    filter: GramFilter,
    /// By word of the filter.
    entries: ListsBy<Entry>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    bytes: [u8; WINDOW],
    index: u32,
    len: u8,
    /// Where in the literal its gram starts.
    offset: u8,
}

impl GramTable {
    fn new<'a>(width: usize, literals: &[(u32, &'a [u8])]) -> Self {
        let mut filter = GramFilter::new(width, literals.len());
        // The filter also knows the byte after a gram, where a literal has one.
        let stretches = |literal: &'a [u8]| literal.windows(literal.len().min(width + 1));
        // A stretch that many literals hold is likely to be a common word.
        let mut uses: HashMap<&[u8], f32> = HashMap::new();
        for stretch in literals.iter().flat_map(|&(_, literal)| stretches(literal)) {
            *uses.entry(stretch).or_default() += 1.0;
        }
        let word_count = filter.words().len();
        let entries = literals.iter().map(|&(index, literal)| {
            let costs = stretches(literal).map(|stretch| chance_of(stretch) * uses[stretch]);
            let (offset, _) =
                costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
            let mut bytes = [0; WINDOW];
            bytes[..literal.len()].copy_from_slice(literal);
            let entry = Entry { bytes, index, len: literal.len() as u8, offset: offset as u8 };
            (filter.insert(&literal[offset..]), entry)
        });
        let entries = ListsBy::new(word_count, entries);
        Self { width, filter, entries }
    }

    #[inline]
    fn compare(&self, text: &Folded, at: usize, found: &mut impl FnMut(u32)) {
        for entry in self.entries.get(self.filter.word_of(&text.padded[at..])) {
            let Some(start) = at.checked_sub(entry.offset.into()) else { continue };
            let Some(window) = text.padded[start..].first_chunk() else { continue };
            let difference = u128::from_le_bytes(*window) ^ u128::from_le_bytes(entry.bytes);
            let len = usize::from(entry.len);
            if difference.trailing_zeros() as usize >= 8 * len && start + len <= text.len {
                found(entry.index);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_kernels_find_what_a_plain_search_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut folded = Folded::default();
        for round in 0..300 {
            let alphabet = &b"a\0bA/\xff"[..2 + round % 5];
            let mut text = |len: std::ops::Range<usize>| -> Vec<u8> {
                (0..random.usize(len)).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
            };
            let literals: Vec<_> =
                (0..round % 40).map(|n| text(2..3 + n % 15).to_ascii_lowercase()).collect();
            let literals: Vec<&[u8]> = literals.iter().map(Vec::as_slice).collect();
            let mut scanner = LiteralScanner::new(&literals);
            let mut haystack = text(if round % 7 == 0 { LONG_TEXT..2 * LONG_TEXT } else { 0..70 });
            haystack.extend(literals.last().copied().unwrap_or_default());
            folded.set(&haystack);
            assert_eq!(folded.text(), haystack.to_ascii_lowercase());
            let occurs = |&index: &u32| {
                memchr::memmem::find(folded.text(), literals[index as usize]).is_some()
            };
            let expected: Vec<u32> = (0..literals.len() as u32).filter(occurs).collect();
            for avx2 in [None, Avx2::detect()] {
                scanner.avx2 = avx2;
                let mut found = Vec::new();
                scanner.scan(&folded, |index| found.push(index));
                found.sort_unstable();
                found.dedup();
                assert_eq!(found, expected, "{literals:?} in {haystack:?}");
            }
        }
    }
}
