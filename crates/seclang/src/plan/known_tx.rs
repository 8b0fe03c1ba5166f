//! The values of `TX` that are known at load time, at one point in the rules.

use std::rc::Rc;

use tamis_scan::id::Id;

use crate::{model::SlotId, run::SlotValue};

/// The value of each slot, where [`SlotValue::Dynamic`] means that it is known only at run time.
///
/// Each pending skip keeps a copy, so this is a persistent binary trie, whose copies share nodes.
#[derive(Clone, Debug)]
pub(super) struct KnownTx {
    root: Tree,
    /// The number of bits in a slot's index. The highest bit chooses the first branch.
    height: u32,
}

#[derive(Clone, Debug)]
enum Tree {
    Uniform(SlotValue),
    Halves(Rc<[Tree; 2]>),
}

impl KnownTx {
    /// Starts with every slot unset.
    pub fn new(slots: usize) -> Self {
        Self { root: Tree::Uniform(SlotValue::Unset), height: slots.next_power_of_two().ilog2() }
    }

    pub fn get(&self, slot: SlotId) -> SlotValue {
        let (mut tree, mut height) = (&self.root, self.height);
        loop {
            match tree {
                Tree::Uniform(value) => return *value,
                Tree::Halves(halves) => {
                    height -= 1;
                    tree = &halves[slot.index() >> height & 1];
                }
            }
        }
    }

    pub fn is_known(&self, slot: SlotId) -> bool {
        self.get(slot) != SlotValue::Dynamic
    }

    pub fn set(&mut self, slot: SlotId, value: SlotValue) {
        if self.get(slot) != value {
            self.root = self.root.with(slot, value, self.height);
        }
    }

    pub fn forget(&mut self, slots: impl IntoIterator<Item = SlotId>) {
        slots.into_iter().for_each(|slot| self.set(slot, SlotValue::Dynamic));
    }

    /// Joins two paths of execution: a slot stays known only if both agree on it.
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

    /// A cheap test for equality, which may miss equal trees that share no memory.
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Uniform(a), Self::Uniform(b)) => a == b,
            (Self::Halves(a), Self::Halves(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }

    fn with(&self, slot: SlotId, value: SlotValue, height: u32) -> Self {
        let Some(below) = height.checked_sub(1) else { return Self::Uniform(value) };
        let mut halves = self.halves().map(Self::clone);
        let half = &mut halves[slot.index() >> below & 1];
        *half = half.with(slot, value, below);
        Self::of(halves)
    }

    fn merged(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self.is(other) => self.clone(),
            (Self::Uniform(SlotValue::Dynamic), _)
            | (_, Self::Uniform(SlotValue::Dynamic))
            | (Self::Uniform(_), Self::Uniform(_)) => Self::Uniform(SlotValue::Dynamic),
            _ => {
                let halves = [0, 1].map(|at| self.halves()[at].merged(other.halves()[at]));
                let is_unchanged =
                    |tree: &&Self| tree.halves().iter().zip(&halves).all(|(old, new)| old.is(new));
                let shared = [other, self].into_iter().find(is_unchanged);
                shared.cloned().unwrap_or_else(|| Self::of(halves))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_plain_vectors() {
        let mut rng = fastrand::Rng::with_seed(1);
        let values = [
            SlotValue::Unset,
            SlotValue::Dynamic,
            SlotValue::Constant(crate::run::ConstantId::new(0)),
            SlotValue::Constant(crate::run::ConstantId::new(1)),
        ];
        for slots in [1, 2, 13, 32] {
            let mut all = vec![(KnownTx::new(slots), vec![SlotValue::Unset; slots]); 4];
            for _ in 0..2000 {
                let (other, at) = (all[rng.usize(..4)].clone(), rng.usize(..4));
                let (known, plain) = &mut all[at];
                match rng.u8(..10) {
                    0 => (*known, *plain) = other,
                    1 => {
                        known.merge(&other.0);
                        let differing = plain.iter_mut().zip(other.1).filter(|(a, b)| **a != *b);
                        differing.for_each(|(value, _)| *value = SlotValue::Dynamic);
                    }
                    _ => {
                        let (slot, value) =
                            (SlotId::new(rng.usize(..slots)), values[rng.usize(..4)]);
                        known.set(slot, value);
                        plain[slot] = value;
                    }
                }
                assert_eq!(Vec::from_iter((0..slots).map(|it| known.get(SlotId::new(it)))), *plain);
            }
        }
    }
}
