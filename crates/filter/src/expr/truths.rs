//! Arrays of truths that are worked out item by item, so that no rule keeps one in memory.

use super::{Junction, Test, ValueRef};

#[derive(Clone, Copy)]
pub(super) enum Truths<'a> {
    Items(&'a [ValueRef<'a>]),
    Tested(&'a [ValueRef<'a>], &'a Test),
    Not(&'a Truths<'a>),
    Zip(Junction, &'a [Truths<'a>]),
}

impl Truths<'_> {
    pub const NONE: Self = Self::Items(&[]);

    pub fn iter(self) -> impl Iterator<Item = bool> {
        (0..self.len()).map(move |at| self.get(at))
    }

    fn len(self) -> usize {
        match self {
            Self::Items(items) | Self::Tested(items, _) => items.len(),
            Self::Not(truths) => truths.len(),
            Self::Zip(_, arrays) => arrays.iter().map(|array| array.len()).min().unwrap_or(0),
        }
    }

    fn get(self, at: usize) -> bool {
        match self {
            Self::Items(items) => items[at].is_true(),
            Self::Tested(items, test) => test.accepts(items[at]),
            Self::Not(truths) => !truths.get(at),
            Self::Zip(junction, arrays) => junction.join(arrays.iter().map(|array| array.get(at))),
        }
    }
}
