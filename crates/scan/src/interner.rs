//! Numbers distinct values.

use std::hash::Hash;

/// Gives equal values one number, counting from 0.
pub type Interner<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

pub fn intern<T: Hash + Eq>(interner: &mut Interner<T>, value: T) -> u32 {
    interner.insert_full(value).0 as u32
}
