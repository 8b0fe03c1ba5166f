//! Finds all of many short literals in one pass over a lower-cased text.
//!
//! Each literal is indexed by its rarest n-gram: four bytes, or two if the literal is shorter. The
//! gram at each position of the text is looked up in a Bloom filter, eight positions at a time, and
//! literals are compared only at a hit. This beats an automaton because no look-up depends on the
//! one before, and the filter for a thousand literals takes only 4 KB. It slows down, but stays
//! linear, on a text that is full of the indexed grams.

use foldhash::{HashMap, HashMapExt};

use super::{
    grams::{GramFilter, MULTIPLIER, STRIDE, WINDOW, WordId},
    simd::Avx2,
};
use crate::{
    id::{MultiMap, with_ids},
    prefilter::chance_of,
};

crate::define_id! {
    /// A literal, by its position among those given to the scanner.
    pub(crate) struct LiteralId(u32);
}

const LONG_TEXT: usize = 1024;

/// A lower-cased text, padded so that a vector load never needs a special case at the end.
#[derive(Debug, Default)]
pub(crate) struct LowercaseText {
    padded: Vec<u8>,
    len: usize,
}

impl LowercaseText {
    #[inline]
    pub fn set(&mut self, text: &[u8]) {
        self.len = text.len();
        let needed = text.len() + STRIDE + WINDOW;
        if self.padded.len() < needed {
            self.padded.resize(needed, 0);
        }
        self.padded[..text.len()].copy_from_slice(text);
        // Lower-casing whole blocks, padding included, leaves the loop no remainder to handle.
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
    pub const MIN_LEN: usize = 2;
    pub const MAX_LEN: usize = WINDOW;

    /// Each literal must be in lower case, and from `MIN_LEN` to `MAX_LEN` bytes long.
    pub fn new(literals: &[&[u8]]) -> Self {
        let table = |width: usize, lengths: std::ops::RangeInclusive<usize>| {
            let numbered = with_ids(literals.iter().copied());
            let members: Vec<_> = numbered.filter(|(_, it)| lengths.contains(&it.len())).collect();
            (!members.is_empty()).then(|| GramTable::new(width, &members))
        };
        let tables = [table(2, Self::MIN_LEN..=3), table(4, 4..=Self::MAX_LEN)];
        Self { tables: tables.into_iter().flatten().collect(), avx2: Avx2::detect() }
    }

    /// Reports each literal that occurs, at least once.
    #[inline]
    pub fn scan(&self, text: &LowercaseText, mut found: impl FnMut(LiteralId)) {
        for table in &self.tables {
            if table.width == Self::MIN_LEN && text.len >= LONG_TEXT {
                self.scan_skipping_repeats(table, text, &mut found);
            } else {
                self.visit_hits(table, text, |at| table.compare(text, at, &mut found));
            }
        }
    }

    /// Scans a long text for literals of up to three bytes, skipping trigrams seen already.
    fn scan_skipping_repeats(
        &self,
        table: &GramTable,
        text: &LowercaseText,
        found: &mut impl FnMut(LiteralId),
    ) {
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
    fn visit_hits(&self, table: &GramTable, text: &LowercaseText, visit: impl FnMut(usize)) {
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
    /// For each word of the filter, the literals whose gram falls in it.
    entries: MultiMap<WordId, Entry>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    bytes: [u8; WINDOW],
    id: LiteralId,
    len: u8,
    /// Where in the literal its gram starts.
    offset: u8,
}

impl GramTable {
    fn new<'a>(width: usize, literals: &[(LiteralId, &'a [u8])]) -> Self {
        let mut filter = GramFilter::new(width, literals.len());
        // The filter also uses the byte after a gram, so rate each gram together with that byte.
        let windows = |literal: &'a [u8]| literal.windows(literal.len().min(width + 1));
        // A window that many literals share is probably a common word, so it counts as less rare.
        let mut uses: HashMap<&[u8], f32> = HashMap::new();
        for window in literals.iter().flat_map(|&(_, literal)| windows(literal)) {
            *uses.entry(window).or_default() += 1.0;
        }
        let word_count = filter.words().len();
        let entries = literals.iter().map(|&(id, literal)| {
            let costs = windows(literal).map(|window| chance_of(window) * uses[window]);
            let (offset, _) =
                costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
            let mut bytes = [0; WINDOW];
            bytes[..literal.len()].copy_from_slice(literal);
            let entry = Entry { bytes, id, len: literal.len() as u8, offset: offset as u8 };
            (filter.insert(&literal[offset..]), entry)
        });
        let entries = MultiMap::new(word_count, entries);
        Self { width, filter, entries }
    }

    #[inline]
    fn compare(&self, text: &LowercaseText, at: usize, found: &mut impl FnMut(LiteralId)) {
        for entry in self.entries.get(self.filter.word_of(&text.padded[at..])) {
            let Some(start) = at.checked_sub(entry.offset.into()) else { continue };
            let Some(window) = text.padded[start..].first_chunk() else { continue };
            let difference = u128::from_le_bytes(*window) ^ u128::from_le_bytes(entry.bytes);
            let len = usize::from(entry.len);
            if difference.trailing_zeros() as usize >= 8 * len && start + len <= text.len {
                found(entry.id);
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
        let mut lowercase = LowercaseText::default();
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
            lowercase.set(&haystack);
            assert_eq!(lowercase.text(), haystack.to_ascii_lowercase());
            let occurs = |&index: &u32| {
                memchr::memmem::find(lowercase.text(), literals[index as usize]).is_some()
            };
            let expected: Vec<u32> = (0..literals.len() as u32).filter(occurs).collect();
            for avx2 in [None, Avx2::detect()] {
                scanner.avx2 = avx2;
                let mut found = Vec::new();
                scanner.scan(&lowercase, |id| found.push(id.0));
                found.sort_unstable();
                found.dedup();
                assert_eq!(found, expected, "{literals:?} in {haystack:?}");
            }
        }
    }
}
