//! Typed indexes, and the collections that are keyed by them.

use std::{hash::Hash, marker::PhantomData, ops::Range};

/// An index into one kind of table. Define one with [`define_id`](crate::define_id).
pub trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;

    #[inline]
    fn next(self) -> Self {
        Self::new(self.index() + 1)
    }
}

/// Defines [`Id`] types, each a wrapped integer that can index slices and vectors.
#[macro_export]
macro_rules! define_id {
    ($($(#[$doc:meta])* $vis:vis struct $name:ident($int:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name($int);

        impl $crate::id::Id for $name {
            #[inline]
            fn new(index: usize) -> Self { Self(index as $int) }
            #[inline]
            fn index(self) -> usize { self.0 as usize }
        }

        $crate::define_id!(@index $name, [T], Vec<T>);
    )*};
    (@index $name:ident, $($table:ty),*) => {$(
        impl<T> std::ops::Index<$name> for $table {
            type Output = T;
            #[inline]
            fn index(&self, id: $name) -> &T { &self[id.0 as usize] }
        }

        impl<T> std::ops::IndexMut<$name> for $table {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T { &mut self[id.0 as usize] }
        }
    )*};
}

/// Pairs each item with its position, as an id.
pub fn with_ids<K: Id, T>(items: impl IntoIterator<Item = T>) -> impl Iterator<Item = (K, T)> {
    (0..).map(K::new).zip(items)
}

/// Iterates over a range of ids.
pub fn ids<K: Id>(range: Range<K>) -> impl DoubleEndedIterator<Item = K> + Clone {
    (range.start.index()..range.end.index()).map(K::new)
}

/// Distinct values, in the order in which [`intern`] first saw them.
pub type Interner<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// Returns the id of `value`, which is added if it is new.
pub fn intern<K: Id, T: Hash + Eq>(interner: &mut Interner<T>, value: T) -> K {
    K::new(interner.insert_full(value).0)
}

/// An immutable list of items for each id. All the lists share one allocation.
#[derive(Debug)]
pub struct MultiMap<K, T> {
    starts: Box<[u32]>,
    items: Box<[T]>,
    key: PhantomData<K>,
}

impl<K: Id, T> MultiMap<K, T> {
    /// Makes lists for the first `keys` ids. Each list keeps its items in the order given.
    pub fn new(keys: usize, pairs: impl IntoIterator<Item = (K, T)>) -> Self {
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_by_key(|(key, _)| key.index());
        let mut starts = vec![0; keys + 1];
        pairs.iter().for_each(|(key, _)| starts[key.index() + 1] += 1);
        (0..keys).for_each(|key| starts[key + 1] += starts[key]);
        let items = pairs.into_iter().map(|(_, item)| item).collect();
        Self { starts: starts.into(), items, key: PhantomData }
    }

    #[inline]
    pub fn get(&self, key: K) -> &[T] {
        &self.items[self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize]
    }
}

/// A set of ids that is cleared in constant time.
#[derive(Debug, Default)]
pub struct IdSet<K> {
    /// An id is in the set if its stamp equals `current`, so advancing that clears the set.
    stamps: Vec<u32>,
    current: u32,
    key: PhantomData<K>,
}

impl<K: Id> IdSet<K> {
    /// Clears the set, and makes room for the first `len` ids.
    #[inline]
    pub fn reset(&mut self, len: usize) {
        if self.stamps.len() < len || self.current == u32::MAX {
            self.reallocate(len);
        }
        self.current += 1;
    }

    #[cold]
    fn reallocate(&mut self, len: usize) {
        (self.stamps, self.current) = (vec![0; len.max(self.stamps.len())], 0);
    }

    /// Returns whether `id` is new.
    #[inline]
    pub fn insert(&mut self, id: K) -> bool {
        std::mem::replace(&mut self.stamps[id.index()], self.current) != self.current
    }

    #[inline]
    pub fn contains(&self, id: K) -> bool {
        self.stamps[id.index()] == self.current
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::probe::CheckId;

    #[test]
    fn stays_empty_when_the_stamp_wraps() {
        let mut set = IdSet::<CheckId>::default();
        set.reset(2);
        assert!(set.insert(CheckId::new(1)) && !set.insert(CheckId::new(1)));
        set.current = u32::MAX;
        set.reset(1);
        assert!(!set.contains(CheckId::new(0)) && !set.contains(CheckId::new(1)));
    }
}
