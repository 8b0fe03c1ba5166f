//! Many short lists in one allocation.

/// A list for each of the keys from 0 to some count.
#[derive(Debug)]
pub struct ListsBy<T> {
    starts: Box<[u32]>,
    items: Box<[T]>,
}

impl<T> ListsBy<T> {
    /// Each list keeps the order that its items come in.
    pub fn new(keys: usize, pairs: impl IntoIterator<Item = (usize, T)>) -> Self {
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_by_key(|&(key, _)| key);
        let mut starts = vec![0; keys + 1];
        pairs.iter().for_each(|&(key, _)| starts[key + 1] += 1);
        (0..keys).for_each(|key| starts[key + 1] += starts[key]);
        Self { starts: starts.into(), items: pairs.into_iter().map(|(_, item)| item).collect() }
    }

    #[inline]
    pub fn get(&self, key: usize) -> &[T] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}
