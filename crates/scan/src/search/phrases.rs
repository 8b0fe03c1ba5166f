//! Searches for any of many phrases, ignoring case.

use std::{
    hash::{Hash, Hasher},
    ops::Range,
};

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};

#[derive(derive_more::Debug)]
#[debug("{} phrases", phrases.len())]
pub struct Phrases {
    /// The phrases in their original case, sorted and deduplicated without regard to case.
    phrases: Vec<Box<[u8]>>,
    automaton: AhoCorasick,
}

impl Phrases {
    /// Fails only on gigabytes of phrases.
    pub fn new(phrases: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Self, BuildError> {
        let mut phrases: Vec<Box<[u8]>> =
            phrases.into_iter().map(|it| it.as_ref().into()).collect();
        phrases.sort_by_cached_key(|phrase| phrase.to_ascii_lowercase());
        phrases.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
        let automaton = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(&phrases)?;
        Ok(Self { phrases, automaton })
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.phrases.iter().map(|phrase| &**phrase)
    }

    /// Returns the span of the occurrence that ends first.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        self.automaton.find(text).map(|found| found.range())
    }

    /// The phrase that [`Self::find`] finds, as the list spells it.
    pub fn first_in(&self, text: &[u8]) -> Option<&[u8]> {
        self.automaton.find(text).map(|found| &*self.phrases[found.pattern().as_usize()])
    }
}

impl PartialEq for Phrases {
    fn eq(&self, other: &Self) -> bool {
        self.phrases == other.phrases
    }
}

impl Eq for Phrases {}

impl Hash for Phrases {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.phrases.len(), self.phrases.first()).hash(state);
    }
}
