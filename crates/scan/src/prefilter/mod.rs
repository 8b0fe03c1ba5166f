//! What any match of a pattern must hold, derived from the pattern. Case is ignored throughout.

mod alphabet;
mod derive;
mod rarity;
mod shape;
#[cfg(test)]
pub(crate) mod tests;

use std::{fmt, sync::Arc};

use crate::{ByteSet, search::LiteralScanner};
pub(crate) use alphabet::Alphabet;
pub(crate) use rarity::{chance_of, chance_of_any};

/// A text can match only if it is long enough and fits one of the clues.
#[derive(Clone, Debug)]
pub struct Prefilter {
    pub(crate) min_len: usize,
    pub(crate) clues: Vec<Clue>,
}

/// Needs that must all be met, rarest first.
pub(crate) type Clue = Vec<Arc<Need>>;

/// Met by a text that holds any of the literals or any of the bytes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Need {
    /// In lower case, sorted, and of a length that the scanner takes.
    pub literals: Vec<Box<[u8]>>,
    /// With both cases of each letter.
    pub bytes: ByteSet,
}

impl Prefilter {
    pub(crate) const NEVER: Self = Self { min_len: 0, clues: Vec::new() };

    pub(crate) fn all_of<'a>(
        literals: impl IntoIterator<Item = &'a [u8]>,
        alphabet: Alphabet,
    ) -> Self {
        let literals = Vec::from_iter(literals);
        if !literals.iter().all(|literal| alphabet.spells(literal)) {
            return Self::NEVER;
        }
        let mut min_len = 0;
        let literals = literals.into_iter().inspect(|literal| min_len += literal.len());
        let mut clue: Clue = literals.filter_map(|it| Need::any_of([it])).map(Arc::new).collect();
        clue.sort_by(|a, b| a.chance().total_cmp(&b.chance()));
        Self { min_len, clues: vec![clue] }
    }

    pub(crate) fn any_of<'a>(
        literals: impl IntoIterator<Item = &'a [u8]>,
        alphabet: Alphabet,
    ) -> Self {
        let need = Need::any_of(literals.into_iter().filter(|literal| alphabet.spells(literal)));
        Self { min_len: 0, clues: vec![need.map(Arc::new).into_iter().collect()] }
    }

    pub(crate) fn any_byte(bytes: ByteSet, alphabet: Alphabet) -> Self {
        let need = Need::any_byte(bytes.intersection(alphabet.bytes()));
        Self { min_len: 1, clues: vec![vec![Arc::new(need)]] }
    }

    /// Roughly what it adds to the work of a sieve. A byte wakes a clue far more often than a literal.
    pub(crate) fn burden(&self) -> usize {
        let burden =
            |need: &Arc<Need>| need.literals.len() + 16 * usize::from(!need.bytes.is_empty());
        self.clues.iter().map(|clue| clue.first().map_or(64, burden)).sum()
    }

    /// A rough chance that an ordinary value gets past it.
    pub fn chance(&self) -> f32 {
        const TYPICAL_LENGTH: f32 = 30.0;
        let met = |need: &Arc<Need>| (need.chance() * TYPICAL_LENGTH).min(1.0);
        self.clues.iter().map(|clue| clue.iter().map(met).product::<f32>()).sum::<f32>().min(1.0)
    }

    /// Whether `text` gets past it. This is the plain twin of what a sieve works out in bulk.
    pub fn admits(&self, text: &[u8]) -> bool {
        let text = text.to_ascii_lowercase();
        let is_met = |need: &Arc<Need>| {
            text.iter().any(|&byte| need.bytes.contains(byte))
                || need.literals.iter().any(|it| memchr::memmem::find(&text, it).is_some())
        };
        text.len() >= self.min_len && self.clues.iter().any(|clue| clue.iter().all(is_met))
    }
}

impl Need {
    /// `None` if one of them is empty, since every text holds that.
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

    /// Met wherever any of `needs` is.
    fn union<'a>(needs: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let bytes = needs.clone().fold(ByteSet::EMPTY, |all, need| all.union(need.bytes));
        Self::new(needs.flat_map(|need| need.literals.iter().cloned()).collect(), bytes)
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

    /// The chance that it is met at a given place of a text.
    pub fn chance(&self) -> f32 {
        chance_of_any(self.bytes) + self.literals.iter().map(|it| chance_of(it)).sum::<f32>()
    }
}

fn rarest_window(literal: &[u8]) -> &[u8] {
    let windows = literal.windows(LiteralScanner::LONGEST);
    windows.min_by(|a, b| chance_of(a).total_cmp(&chance_of(b))).unwrap_or(literal)
}

impl fmt::Debug for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut set = f.debug_set();
        for literal in &self.literals {
            set.entry(&format_args!("\"{}\"", literal.escape_ascii()));
        }
        set.entries((!self.bytes.is_empty()).then_some(self.bytes)).finish()
    }
}
