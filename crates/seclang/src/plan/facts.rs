//! What is known of `TX` at one place in the rules.

use std::rc::Rc;

use crate::model::Slot;
use crate::run::Content;

/// A [`Content`] by slot, where [`Content::Own`] is a value known only at run time.
///
/// Every jump keeps a copy until it lands, so copies share all that they have in common.
#[derive(Clone, Debug)]
pub(super) struct Facts {
    root: Tree,
    /// The bits in a slot's number. The highest chooses first.
    height: u32,
}

#[derive(Clone, Debug)]
enum Tree {
    Uniform(Content),
    Halves(Rc<[Tree; 2]>),
}

impl Facts {
    /// With nothing in any slot.
    pub fn new(slots: usize) -> Self {
        Self { root: Tree::Uniform(Content::Nothing), height: slots.next_power_of_two().ilog2() }
    }

    pub fn get(&self, slot: Slot) -> Content {
        let (mut tree, mut height) = (&self.root, self.height);
        loop {
            match tree {
                Tree::Uniform(content) => return *content,
                Tree::Halves(halves) => {
                    height -= 1;
                    tree = &halves[slot >> height & 1];
                }
            }
        }
    }

    pub fn is_known(&self, slot: Slot) -> bool {
        self.get(slot) != Content::Own
    }

    pub fn set(&mut self, slot: Slot, content: Content) {
        if self.get(slot) != content {
            self.root = self.root.with(slot, content, self.height);
        }
    }

    pub fn forget(&mut self, slots: impl IntoIterator<Item = Slot>) {
        slots.into_iter().for_each(|slot| self.set(slot, Content::Own));
    }

    /// Keeps what holds on both paths.
    pub fn merge(&mut self, other: &Self) {
        self.root = self.root.merged(&other.root);
    }
}

impl Tree {
    fn of(halves: [Self; 2]) -> Self {
        match &halves {
            [Self::Uniform(a), Self::Uniform(b)] if a == b => Self::Uniform(*a),
            _ => Self::Halves(Rc::new(halves)),
        }
    }

    fn halves(&self) -> [&Self; 2] {
        match self {
            Self::Uniform(_) => [self, self],
            Self::Halves(halves) => halves.each_ref(),
        }
    }

    /// Whether a glance shows them to be equal.
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Uniform(a), Self::Uniform(b)) => a == b,
            (Self::Halves(a), Self::Halves(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }

    fn with(&self, slot: Slot, content: Content, height: u32) -> Self {
        let Some(below) = height.checked_sub(1) else { return Self::Uniform(content) };
        let mut halves = self.halves().map(Self::clone);
        let half = &mut halves[slot >> below & 1];
        *half = half.with(slot, content, below);
        Self::of(halves)
    }

    fn merged(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self.is(other) => self.clone(),
            (Self::Uniform(Content::Own), _)
            | (_, Self::Uniform(Content::Own))
            | (Self::Uniform(_), Self::Uniform(_)) => Self::Uniform(Content::Own),
            _ => {
                let halves = [0, 1].map(|at| self.halves()[at].merged(other.halves()[at]));
                let is_unchanged =
                    |tree: &&Self| tree.halves().iter().zip(&halves).all(|(old, new)| old.is(new));
                [other, self]
                    .into_iter()
                    .find(is_unchanged)
                    .cloned()
                    .unwrap_or_else(|| Self::of(halves))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn facts_agree_with_plain_vectors() {
        let mut rng = fastrand::Rng::with_seed(1);
        let contents = [Content::Nothing, Content::Own, Content::Constant(0), Content::Constant(1)];
        for slots in [1, 2, 13, 32] {
            let mut all = vec![(Facts::new(slots), vec![Content::Nothing; slots]); 4];
            for _ in 0..2000 {
                let (other, at) = (all[rng.usize(..4)].clone(), rng.usize(..4));
                let (facts, plain) = &mut all[at];
                match rng.u8(..10) {
                    0 => (*facts, *plain) = other,
                    1 => {
                        facts.merge(&other.0);
                        let differing = plain.iter_mut().zip(other.1).filter(|(a, b)| **a != *b);
                        differing.for_each(|(fact, _)| *fact = Content::Own);
                    }
                    _ => {
                        let (slot, content) = (rng.usize(..slots), contents[rng.usize(..4)]);
                        facts.set(slot, content);
                        plain[slot] = content;
                    }
                }
                assert_eq!(Vec::from_iter((0..slots).map(|slot| facts.get(slot))), *plain);
            }
        }
    }
}
