//! Tests on a byte string that have no side effects. Both rule languages compile to them.

use std::{borrow::Cow, collections::BTreeSet, ops::Range, sync::Arc};

use crate::{ByteSet, Detector, Needle, Phrases, Prefilter, Regex, Wildcard, prefilter::Alphabet};

/// A test on bytes that takes linear time. Clones are cheap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Matcher {
    Equals(Arc<[u8]>),
    OneOf(Arc<BTreeSet<Box<[u8]>>>),
    StartsWith(Arc<[u8]>),
    EndsWith(Arc<[u8]>),
    Contains(Arc<Needle>),
    /// Contains any of the phrases, ignoring case.
    Phrases(Arc<Phrases>),
    /// Contains any of the bytes.
    AnyByte(ByteSet),
    Wildcard(Arc<Wildcard>),
    Regex(Regex),
    Detect(Detector),
}

impl Matcher {
    pub fn contains(needle: &[u8]) -> Self {
        Self::Contains(Arc::new(Needle::new(needle)))
    }

    #[inline]
    pub fn is_match(&self, text: &[u8]) -> bool {
        match self {
            Self::Equals(literal) => text == &**literal,
            Self::OneOf(literals) => literals.contains(text),
            Self::StartsWith(literal) => text.starts_with(literal),
            Self::EndsWith(literal) => text.ends_with(literal),
            Self::Contains(needle) => needle.is_in(text),
            Self::Phrases(phrases) => phrases.find(text).is_some(),
            Self::AnyByte(bytes) => text.iter().any(|&byte| bytes.contains(byte)),
            Self::Wildcard(pattern) => pattern.is_match(text),
            Self::Regex(regex) => regex.is_match(text),
            Self::Detect(detector) => detector.is_match(text),
        }
    }

    /// Returns the span of the first match. A test of the whole text gives the whole text.
    pub fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        match self {
            Self::StartsWith(literal) => self.is_match(text).then_some(0..literal.len()),
            Self::EndsWith(literal) => Some(text.strip_suffix(&**literal)?.len()..text.len()),
            Self::Contains(needle) => {
                memchr::memmem::find(text, needle.bytes()).map(|at| at..at + needle.bytes().len())
            }
            Self::Phrases(phrases) => phrases.find(text),
            Self::AnyByte(bytes) => {
                text.iter().position(|&byte| bytes.contains(byte)).map(|at| at..at + 1)
            }
            Self::Regex(regex) => regex.find(text),
            Self::Equals(_) | Self::OneOf(_) | Self::Wildcard(_) | Self::Detect(_) => {
                self.is_match(text).then_some(0..text.len())
            }
        }
    }

    /// Returns the conditions that every matching text satisfies.
    pub fn prefilter(&self) -> Cow<'_, Prefilter> {
        self.prefilter_within(Alphabet::Any)
    }

    /// Like [`Self::prefilter`], but valid only for texts whose bytes are all in `alphabet`.
    pub(crate) fn prefilter_within(&self, alphabet: Alphabet) -> Cow<'_, Prefilter> {
        Cow::Owned(match self {
            Self::Equals(literal) | Self::StartsWith(literal) | Self::EndsWith(literal) => {
                Prefilter::all_of([&**literal], alphabet)
            }
            Self::OneOf(literals) => Prefilter::any_of(literals.iter().map(|it| &**it), alphabet),
            Self::Contains(needle) => Prefilter::all_of([needle.bytes()], alphabet),
            Self::Phrases(phrases) => Prefilter::any_of(phrases.iter(), alphabet),
            Self::AnyByte(bytes) => Prefilter::any_byte(*bytes, alphabet),
            Self::Wildcard(pattern) => Prefilter::all_of(pattern.pieces(), alphabet),
            Self::Regex(regex) => return Cow::Borrowed(regex.prefilter(alphabet)),
            Self::Detect(detector) => match detector.required_bytes() {
                Some(bytes) => Prefilter::any_byte(bytes, alphabet),
                None => Prefilter::all_of([], alphabet),
            },
        })
    }
}
