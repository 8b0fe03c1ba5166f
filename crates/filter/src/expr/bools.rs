//! Lazy arrays of booleans. Each item is computed on demand, so `any` and `all` store no array.

use super::{Junction, Test, ValueRef};

#[derive(Clone, Copy)]
pub(super) enum LazyBools<'a> {
    Items(&'a [ValueRef<'a>]),
    Tested(&'a [ValueRef<'a>], &'a Test),
    Not(&'a LazyBools<'a>),
    Zip(Junction, &'a [LazyBools<'a>]),
}

impl LazyBools<'_> {
    pub const NONE: Self = Self::Items(&[]);

    pub fn iter(self) -> impl Iterator<Item = bool> {
        (0..self.len()).map(move |at| self.get(at))
    }

    fn len(self) -> usize {
        match self {
            Self::Items(items) | Self::Tested(items, _) => items.len(),
            Self::Not(bools) => bools.len(),
            Self::Zip(_, arrays) => arrays.iter().map(|array| array.len()).min().unwrap_or(0),
        }
    }

    fn get(self, at: usize) -> bool {
        match self {
            Self::Items(items) => items[at].is_true(),
            Self::Tested(items, test) => test.accepts(items[at]),
            Self::Not(bools) => !bools.get(at),
            Self::Zip(junction, arrays) => junction.join(arrays.iter().map(|array| array.get(at))),
        }
    }
}
