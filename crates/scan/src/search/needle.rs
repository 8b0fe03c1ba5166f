//! Searches for one literal.

use std::hash::{Hash, Hasher};

use memchr::memmem::Finder;

#[cfg(target_arch = "x86_64")]
use super::{avx2::ProbeSearcher, simd::Avx2};

/// A literal, ready to be searched for in linear time.
#[derive(derive_more::Debug)]
#[debug(r#""{}""#, bytes.escape_ascii())]
pub struct Needle {
    bytes: Box<[u8]>,
    searcher: Searcher,
}

enum Searcher {
    Byte(u8),
    #[cfg(target_arch = "x86_64")]
    Probes(Box<ProbeSearcher>),
    Linear(Box<Finder<'static>>),
}

impl Needle {
    pub fn new(bytes: &[u8]) -> Self {
        let searcher = match bytes {
            [byte] => Searcher::Byte(*byte),
            _ => Self::probes(bytes)
                .unwrap_or_else(|| Searcher::Linear(Box::new(Finder::new(bytes).into_owned()))),
        };
        Self { bytes: bytes.into(), searcher }
    }

    /// Chooses the two bytes that the vector search tests: the first, and a random one that differs
    /// from it. A client can then neither craft a slow input nor cause one with a run of one byte.
    #[cfg(target_arch = "x86_64")]
    fn probes(bytes: &[u8]) -> Option<Searcher> {
        /// Past this length, rejecting a false candidate takes more than one comparison.
        const MAX_LEN: usize = 32;
        let avx2 = Avx2::detect().filter(|_| bytes.len() <= MAX_LEN)?;
        let unlike_first: Vec<_> = (1..bytes.len()).filter(|&at| bytes[at] != bytes[0]).collect();
        let second = fastrand::choice(unlike_first)?;
        Some(Searcher::Probes(Box::new(ProbeSearcher::new(avx2, bytes, second))))
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn probes(_: &[u8]) -> Option<Searcher> {
        None
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline]
    pub fn is_in(&self, text: &[u8]) -> bool {
        match &self.searcher {
            Searcher::Byte(byte) => memchr::memchr(*byte, text).is_some(),
            #[cfg(target_arch = "x86_64")]
            Searcher::Probes(searcher) => searcher.is_in(text),
            Searcher::Linear(finder) => finder.find(text).is_some(),
        }
    }
}

impl PartialEq for Needle {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for Needle {}

impl Hash for Needle {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bytes.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_plain_search() {
        fastrand::seed(2);
        let text = |len| (0..len).map(|_| b"//a"[fastrand::usize(..3)]).collect::<Vec<u8>>();
        for round in 0..4000 {
            let (needle, mut haystack) = (text(round % 40), text(fastrand::usize(..90)));
            if round % 3 == 0 {
                let at = fastrand::usize(..=haystack.len());
                haystack.splice(at..at, needle.iter().copied());
            }
            let expected = (0..=haystack.len()).any(|at| haystack[at..].starts_with(&needle));
            assert_eq!(Needle::new(&needle).is_in(&haystack), expected, "{needle:?} {haystack:?}");
        }
    }
}
