//! Collects checks into a sieve.

use std::borrow::Cow;

use foldhash::HashMap;

use super::{ChainTrie, Check, ClauseIndex, Sieve, equal_texts};
use crate::{
    CheckId, Matcher, Prefilter, Transform,
    id::{Id, Interner, MultiMap, intern, with_ids},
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

    /// Adds a check that applies `chain` to a value and runs `matcher` on the result.
    pub fn add(&mut self, chain: &[Transform], matcher: &Matcher) -> CheckId {
        let matcher = intern(&mut self.matchers, matcher.clone());
        self.checks.push(Check { chain: chain.into(), matcher, node: None });
        CheckId::new(self.checks.len() - 1)
    }

    pub fn build(self) -> Sieve {
        let Self { mut checks, matchers, unicode_map } = self;
        let matchers: Vec<Matcher> = matchers.into_iter().collect();
        let (chains, nodes) = ChainTrie::new(checks.iter().map(|check| &*check.chain));
        checks.iter_mut().zip(nodes).for_each(|(check, node)| check.node = node);
        let uses = with_ids(&checks).filter_map(|(id, it)| Some((it.matcher, (id, it.node?))));
        let mut equals: HashMap<Box<[u8]>, Vec<_>> = HashMap::default();
        for (id, matcher) in with_ids(&matchers) {
            for text in equal_texts(matcher).into_iter().flatten() {
                equals.entry(text.into()).or_default().push(id);
            }
        }
        let (indexes, index_by_alphabet) = build_indexes(&matchers);
        Sieve {
            uses: MultiMap::new(matchers.len(), uses),
            indexes,
            index_by_alphabet,
            max_equal_len: equals.keys().map(|text| text.len()).max().unwrap_or(0),
            checks,
            matchers,
            chains,
            equals,
            unicode_map,
        }
    }
}

fn build_indexes(matchers: &[Matcher]) -> (Vec<ClauseIndex>, [usize; Alphabet::ALL.len()]) {
    let (mut indexes, mut by_alphabet) = (Vec::new(), [0; Alphabet::ALL.len()]);
    let mut wider_cost = usize::MAX;
    for alphabet in Alphabet::ALL.into_iter().rev() {
        let prefilters = matchers.iter().map(|matcher| match equal_texts(matcher) {
            Some(_) => Cow::Owned(Prefilter::NEVER),
            None => matcher.prefilter_within(alphabet),
        });
        let prefilters: Vec<_> = prefilters.collect();
        let cost = prefilters.iter().map(|prefilter| prefilter.cost()).sum();
        if cost < wider_cost / 4 * 3 {
            indexes.push(ClauseIndex::new(&prefilters));
            wider_cost = cost;
        }
        by_alphabet[alphabet as usize] = indexes.len() - 1;
    }
    (indexes, by_alphabet)
}
