//! Runs many checks on one value for about the price of reading it once.
//!
//! A check is a chain of transformations and a matcher. One pass over a value tells which classes of
//! bytes it holds, and so which transformations can change it at all; the few distinct texts that
//! remain are each scanned once for the literals of every check; and a matcher runs only if its
//! prefilter is satisfied.

mod build;
mod chains;
mod classes;
mod clues;
mod sift;
#[cfg(test)]
mod tests;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use crate::{Matcher, Transform, lists_by::ListsBy, prefilter::Alphabet, transform::UnicodeMap};
pub use build::SieveBuilder;
use chains::{Chains, Nodes};
use clues::{Clues, Wants};
pub use sift::SieveScratch;

/// With this few checks, running each costs less than a scan.
const FEW_CHECKS: usize = 2;

#[derive(Debug)]
pub struct Sieve {
    checks: Vec<Check>,
    matchers: Vec<Matcher>,
    /// By matcher: each of its checks, with the node where that one's chain ends.
    uses: ListsBy<(u32, u8)>,
    chains: Chains,
    clues: Vec<Clues>,
    /// By alphabet, an index into `clues`. One that would spare little uses those of a wider one.
    clues_by_alphabet: [usize; Alphabet::ALL.len()],
    /// The matchers that test for equality with each text.
    equals: HashMap<Box<[u8]>, Vec<u32>>,
    longest_equal: usize,
    unicode_map: UnicodeMap,
}

#[derive(Debug)]
struct Check {
    chain: Box<[Transform]>,
    matcher: u32,
    /// `None` if the tree of chains had no room for it.
    node: Option<u8>,
}

/// The checks of a sieve that apply to some kind of value.
#[derive(Debug)]
pub struct Selection {
    sifted: FixedBitSet,
    /// The nodes on the way to those checks.
    nodes: Nodes,
    /// The nodes where one of them tests for equality.
    equality_nodes: Nodes,
    /// For each of the sieve's `clues`.
    wants: Vec<Wants>,
    /// The checks that run one by one instead.
    plain: Vec<usize>,
}

impl Sieve {
    pub fn select(&self, checks: impl IntoIterator<Item = usize>) -> Selection {
        let mut sifted = FixedBitSet::with_capacity(self.checks.len());
        sifted.extend(checks);
        let are_few = sifted.count_ones(..) <= FEW_CHECKS;
        let plain: Vec<_> =
            sifted.ones().filter(|&check| are_few || self.checks[check].node.is_none()).collect();
        plain.iter().for_each(|&check| sifted.remove(check));

        let (mut nodes, mut equality_nodes) = (0, 0);
        let mut places = Vec::new();
        for check in sifted.ones().map(|check| &self.checks[check]) {
            let node = check.node.unwrap_or_default();
            nodes |= self.chains.path_to(node);
            places.push((node, check.matcher));
            if equal_texts(&self.matchers[check.matcher as usize]).is_some() {
                equality_nodes |= 1 << node;
            }
        }
        places.sort_unstable();
        places.dedup();
        let wants = self.clues.iter().map(|clues| clues.select(&places)).collect();
        Selection { sifted, nodes, equality_nodes, wants, plain }
    }

    pub fn select_all(&self) -> Selection {
        self.select(0..self.checks.len())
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

/// The positions of the set bits, lowest first.
#[inline]
fn ones(mut bits: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
