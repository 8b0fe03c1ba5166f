//! The sieve runs many checks on one value for about the cost of reading it once.
//!
//! A check is a chain of transformations followed by a matcher. For each value:
//!
//! 1. One pass finds its byte classes, which tell the transformations that could change it.
//! 2. Only those run, once for all the chains that share them. Few distinct texts result.
//! 3. Each text is scanned once for the literals of all the prefilters.
//! 4. A matcher runs only if the text passes its prefilter.
//!
//! Ordinary values pass almost no prefilter. At worst, a value makes every matcher run once on each
//! distinct text, which is what running the checks one by one costs.

mod build;
mod chains;
mod classes;
mod clauses;
mod search;
#[cfg(test)]
mod tests;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use crate::{
    CheckId, Matcher, Transform,
    id::{Id, MultiMap},
    prefilter::Alphabet,
    transform::UnicodeMap,
};
pub use build::SieveBuilder;
use chains::{ChainTrie, NodeId, NodeSet};
use clauses::{ClauseIndex, ClauseSelection, MatcherId};
pub use search::SieveScratch;

/// With this few checks, running each costs less than a scan.
const FEW_CHECKS: usize = 2;

/// A set of checks, indexed to run together. Build one with [`SieveBuilder`].
#[derive(Debug)]
pub struct Sieve {
    checks: Vec<Check>,
    matchers: Vec<Matcher>,
    /// For each matcher, the checks that use it, each with the last node of its chain.
    uses: MultiMap<MatcherId, (CheckId, NodeId)>,
    chains: ChainTrie,
    indexes: Vec<ClauseIndex>,
    /// For each alphabet, its place in `indexes`. One that would save little shares a wider one's.
    index_by_alphabet: [usize; Alphabet::ALL.len()],
    /// For each text, the matchers that test for equality with it. A look-up replaces running them.
    equals: HashMap<Box<[u8]>, Vec<MatcherId>>,
    max_equal_len: usize,
    unicode_map: UnicodeMap,
}

#[derive(Debug)]
struct Check {
    chain: Box<[Transform]>,
    matcher: MatcherId,
    /// The last node of its chain, or `None` if the trie had no room for it.
    node: Option<NodeId>,
}

/// A subset of a sieve's checks, such as those that apply to one header.
#[derive(Debug)]
pub struct Selection {
    indexed: FixedBitSet,
    /// The trie nodes on the chains of the `indexed` checks.
    nodes: NodeSet,
    /// The trie nodes at which one of those checks tests for equality.
    equality_nodes: NodeSet,
    /// The selected part of each of the sieve's `indexes`.
    selected: Vec<ClauseSelection>,
    /// The checks that run one by one, because they are few or did not fit in the trie.
    plain: Vec<CheckId>,
}

impl Sieve {
    pub fn select(&self, checks: impl IntoIterator<Item = CheckId>) -> Selection {
        let mut indexed = FixedBitSet::with_capacity(self.checks.len());
        indexed.extend(checks.into_iter().map(Id::index));
        let are_few = indexed.count_ones(..) <= FEW_CHECKS;
        let checks = indexed.ones().map(CheckId::new);
        let plain = Vec::from_iter(checks.filter(|&it| are_few || self.checks[it].node.is_none()));
        plain.iter().for_each(|&check| indexed.remove(check.index()));

        let (mut nodes, mut equality_nodes) = (0, 0);
        let mut places = Vec::new();
        for check in indexed.ones().map(|check| &self.checks[check]) {
            let node = check.node.unwrap_or_default();
            nodes |= self.chains.path_to(node);
            places.push((node, check.matcher));
            if equal_texts(&self.matchers[check.matcher]).is_some() {
                equality_nodes |= node.bit();
            }
        }
        places.sort_unstable();
        places.dedup();
        let selected = self.indexes.iter().map(|index| index.select(&places)).collect();
        Selection { indexed, nodes, equality_nodes, selected, plain }
    }

    pub fn select_all(&self) -> Selection {
        self.select((0..self.checks.len()).map(CheckId::new))
    }
}

/// The texts that `matcher` accepts, if it is a test for equality.
fn equal_texts(matcher: &Matcher) -> Option<Box<dyn Iterator<Item = &[u8]> + '_>> {
    match matcher {
        Matcher::Equals(text) => Some(Box::new(std::iter::once(&**text))),
        Matcher::OneOf(texts) => Some(Box::new(texts.iter().map(|text| &**text))),
        _ => None,
    }
}
