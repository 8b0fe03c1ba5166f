//! Collects checks into a sieve.

use std::borrow::Cow;

use foldhash::HashMap;

use super::{Chains, Check, Clues, Sieve, equal_texts};
use crate::{
    Matcher, Prefilter, Transform,
    interner::{Interner, intern},
    lists_by::ListsBy,
    prefilter::Alphabet,
    transform::UnicodeMap,
};

#[derive(Default)]
pub struct SieveBuilder {
    checks: Vec<Check>,
    matchers: Interner<Matcher>,
    unicode_map: UnicodeMap,
}

impl SieveBuilder {
    pub fn new(unicode_map: UnicodeMap) -> Self {
        Self { unicode_map, ..Self::default() }
    }

    /// Returns the number of the new check, counting from 0.
    pub fn add(&mut self, chain: &[Transform], matcher: &Matcher) -> usize {
        let matcher = intern(&mut self.matchers, matcher.clone());
        self.checks.push(Check { chain: chain.into(), matcher, node: None });
        self.checks.len() - 1
    }

    pub fn build(self) -> Sieve {
        let Self { mut checks, matchers, unicode_map } = self;
        let matchers: Vec<Matcher> = matchers.into_iter().collect();
        let (chains, nodes) = Chains::new(checks.iter().map(|check| &*check.chain));
        checks.iter_mut().zip(nodes).for_each(|(check, node)| check.node = node);
        let uses = (0..)
            .zip(&checks)
            .filter_map(|(number, check)| Some((check.matcher as usize, (number, check.node?))));

        let mut equals: HashMap<Box<[u8]>, Vec<u32>> = HashMap::default();
        for (number, matcher) in (0..).zip(&matchers) {
            for text in equal_texts(matcher).into_iter().flatten() {
                equals.entry(text.into()).or_default().push(number);
            }
        }
        let (clues, clues_by_alphabet) = index_clues(&matchers);
        Sieve {
            uses: ListsBy::new(matchers.len(), uses),
            clues,
            clues_by_alphabet,
            longest_equal: equals.keys().map(|text| text.len()).max().unwrap_or(0),
            checks,
            matchers,
            chains,
            equals,
            unicode_map,
        }
    }
}

fn index_clues(matchers: &[Matcher]) -> (Vec<Clues>, [usize; Alphabet::ALL.len()]) {
    let (mut clues, mut by_alphabet) = (Vec::new(), [0; Alphabet::ALL.len()]);
    let mut wider_burden = usize::MAX;
    for alphabet in Alphabet::ALL.into_iter().rev() {
        let prefilters = matchers.iter().map(|matcher| match equal_texts(matcher) {
            Some(_) => Cow::Owned(Prefilter::NEVER),
            None => matcher.prefilter_within(alphabet),
        });
        let prefilters: Vec<_> = prefilters.collect();
        let burden = prefilters.iter().map(|prefilter| prefilter.burden()).sum();
        if burden < wider_burden / 4 * 3 {
            clues.push(Clues::new(&prefilters));
            wider_burden = burden;
        }
        by_alphabet[alphabet as usize] = clues.len() - 1;
    }
    (clues, by_alphabet)
}
