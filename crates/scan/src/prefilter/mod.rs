//! Prefilters: cheap conditions that every text matching a pattern satisfies. Case is ignored.
//!
//! An atom is a short literal or a single byte. A prefilter is an OR of clauses, a clause is an AND
//! of atom sets, and an atom set is an OR of atoms. For `union.*sel(?:ect|l)` it is one clause: the
//! text contains `union`, and contains `select` or `sell`. A pattern that requires no particular
//! text, such as `.*`, gets an empty clause, which lets everything through.

mod alphabet;
mod derive;
mod rarity;
mod simple_hir;
#[cfg(test)]
pub(crate) mod tests;

use std::{fmt, sync::Arc};

use crate::{ByteSet, search::LiteralScanner};
pub(crate) use alphabet::Alphabet;
pub(crate) use rarity::{chance_of, chance_of_any};

/// A text can match only if it has at least `min_len` bytes and satisfies one of the clauses.
#[derive(Clone, Debug)]
pub struct Prefilter {
    pub(crate) min_len: usize,
    pub(crate) clauses: Vec<Clause>,
}

/// Atom sets that must all be satisfied, rarest first.
pub(crate) type Clause = Vec<Arc<AtomSet>>;

/// Satisfied by a text that contains any of the literals or any of the bytes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct AtomSet {
    /// Sorted, in lower case, and within the lengths that [`LiteralScanner`] accepts.
    pub literals: Vec<Box<[u8]>>,
    /// Has both cases of each of its letters.
    pub bytes: ByteSet,
}

impl Prefilter {
    pub(crate) const NEVER: Self = Self { min_len: 0, clauses: Vec::new() };

    pub(crate) fn all_of<'a>(
        literals: impl IntoIterator<Item = &'a [u8]>,
        alphabet: Alphabet,
    ) -> Self {
        let literals = Vec::from_iter(literals);
        if !literals.iter().all(|literal| alphabet.contains_all(literal)) {
            return Self::NEVER;
        }
        let min_len = literals.iter().map(|literal| literal.len()).sum();
        let mut clause =
            Clause::from_iter(literals.iter().flat_map(|&it| AtomSet::any_of([it])).map(Arc::new));
        clause.sort_by(|a, b| a.chance().total_cmp(&b.chance()));
        Self { min_len, clauses: vec![clause] }
    }

    pub(crate) fn any_of<'a>(
        literals: impl IntoIterator<Item = &'a [u8]>,
        alphabet: Alphabet,
    ) -> Self {
        let atoms =
            AtomSet::any_of(literals.into_iter().filter(|literal| alphabet.contains_all(literal)));
        Self { min_len: 0, clauses: vec![atoms.map(Arc::new).into_iter().collect()] }
    }

    pub(crate) fn any_byte(bytes: ByteSet, alphabet: Alphabet) -> Self {
        let atoms = AtomSet::any_byte(bytes.intersection(alphabet.bytes()));
        Self { min_len: 1, clauses: vec![vec![Arc::new(atoms)]] }
    }

    /// Estimates the work that it adds to a sieve. Single bytes occur far more often than literals.
    pub(crate) fn cost(&self) -> usize {
        let cost =
            |atoms: &Arc<AtomSet>| atoms.literals.len() + 16 * usize::from(!atoms.bytes.is_empty());
        self.clauses.iter().map(|clause| clause.first().map_or(64, cost)).sum()
    }

    /// Estimates the probability that an ordinary value passes it.
    pub fn chance(&self) -> f32 {
        const TYPICAL_LENGTH: f32 = 30.0;
        let met = |atoms: &Arc<AtomSet>| (atoms.chance() * TYPICAL_LENGTH).min(1.0);
        let chance = |clause: &Clause| clause.iter().map(met).product::<f32>();
        self.clauses.iter().map(chance).sum::<f32>().min(1.0)
    }

    /// Whether `text` passes. It is the plain twin of the sieve, which tests many at once.
    pub fn may_match(&self, text: &[u8]) -> bool {
        let text = text.to_ascii_lowercase();
        let is_met = |atoms: &Arc<AtomSet>| {
            text.iter().any(|&byte| atoms.bytes.contains(byte))
                || atoms.literals.iter().any(|it| memchr::memmem::find(&text, it).is_some())
        };
        text.len() >= self.min_len && self.clauses.iter().any(|clause| clause.iter().all(is_met))
    }
}

impl AtomSet {
    /// Returns `None` if one of the literals is empty, since every text contains that.
    fn any_of<'a>(literals: impl IntoIterator<Item = &'a [u8]>) -> Option<Self> {
        let (mut kept, mut bytes) = (Vec::new(), ByteSet::EMPTY);
        for literal in literals {
            match literal {
                [] => return None,
                [byte] => bytes.insert(*byte),
                _ => kept.push(rarest_window(&literal.to_ascii_lowercase()).into()),
            }
        }
        Some(Self::new(kept, bytes))
    }

    fn any_byte(bytes: ByteSet) -> Self {
        Self::new(Vec::new(), bytes)
    }

    /// Returns a set that is satisfied whenever any of `atom_sets` is.
    fn union<'a>(atom_sets: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let bytes = atom_sets.clone().fold(ByteSet::EMPTY, |all, atoms| all.union(atoms.bytes));
        Self::new(atom_sets.flat_map(|atoms| atoms.literals.iter().cloned()).collect(), bytes)
    }

    fn new(mut literals: Vec<Box<[u8]>>, mut bytes: ByteSet) -> Self {
        if !bytes.is_empty() {
            for (small, capital) in (b'a'..=b'z').zip(b'A'..=b'Z') {
                if bytes.contains(small) || bytes.contains(capital) {
                    bytes.insert(small);
                    bytes.insert(capital);
                }
            }
            literals.retain(|literal| !literal.iter().any(|&byte| bytes.contains(byte)));
        }
        literals.sort_unstable();
        literals.dedup_by(|longer, prefix| longer.starts_with(prefix));
        Self { literals, bytes }
    }

    /// Estimates the probability that one of its atoms starts at a given position of a text.
    pub fn chance(&self) -> f32 {
        chance_of_any(self.bytes) + self.literals.iter().map(|it| chance_of(it)).sum::<f32>()
    }
}

fn rarest_window(literal: &[u8]) -> &[u8] {
    let windows = literal.windows(LiteralScanner::MAX_LEN);
    windows.min_by(|a, b| chance_of(a).total_cmp(&chance_of(b))).unwrap_or(literal)
}

impl fmt::Debug for AtomSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut set = f.debug_set();
        for literal in &self.literals {
            set.entry(&format_args!("\"{}\"", literal.escape_ascii()));
        }
        set.entries((!self.bytes.is_empty()).then_some(self.bytes)).finish()
    }
}
