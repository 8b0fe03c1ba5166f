//! State that outlasts a request: rate-limit counters and SecLang's collections.

use std::{
    hash::BuildHasher,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use hashlink::LinkedHashMap;

use crate::Limit;

/// Keeps small records by key. Implement it over a shared database to count across servers.
///
/// Times are since the Unix epoch, and come from the traffic, not from a clock.
pub trait Store: Send + Sync {
    /// Reads and rewrites the record at `key` as one atomic step.
    ///
    /// `change` is given the record, which is empty if there is none or if it expired by `now`. It
    /// returns when the record expires; one that it leaves empty is deleted. A store may call
    /// `change` again if it has to retry.
    fn update(&self, key: &[u8], now: Duration, change: &mut dyn FnMut(&mut Vec<u8>) -> Duration);
}

/// A part of another store, whose keys all start with `prefix`.
pub struct Prefixed {
    pub prefix: Vec<u8>,
    pub store: Arc<dyn Store>,
}

impl Store for Prefixed {
    fn update(&self, key: &[u8], now: Duration, change: &mut dyn FnMut(&mut Vec<u8>) -> Duration) {
        self.store.update(&[&self.prefix, key].concat(), now, change);
    }
}

const SHARDS: usize = 16;
/// The bytes that each record is charged beyond its key and contents.
const OVERHEAD: usize = 128;

/// A [`Store`] in this process. When it is full, the records used least recently make room.
#[derive(derive_more::Debug)]
#[debug("MemoryStore of {} bytes", shard_capacity * SHARDS)]
pub struct MemoryStore {
    shards: [Mutex<Shard>; SHARDS],
    shard_capacity: usize,
}

#[derive(Default)]
struct Shard {
    records: LinkedHashMap<Box<[u8]>, Record, std::hash::RandomState>,
    size: usize,
}

#[derive(Default)]
struct Record {
    contents: Vec<u8>,
    expiry: Duration,
}

impl MemoryStore {
    /// A store that takes about `bytes` of memory at most.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { shards: Default::default(), shard_capacity: bytes / SHARDS }
    }
}

/// Takes 64 MiB at most.
impl Default for MemoryStore {
    fn default() -> Self {
        Self::with_capacity(Limit::StoreSize.default_value() as usize)
    }
}

impl Store for MemoryStore {
    fn update(&self, key: &[u8], now: Duration, change: &mut dyn FnMut(&mut Vec<u8>) -> Duration) {
        // A fixed hash, so that a replay evicts the same records every time.
        let shard = foldhash::fast::FixedState::default().hash_one(key) as usize % SHARDS;
        let shard = &mut *self.shards[shard].lock().unwrap_or_else(PoisonError::into_inner);
        let size = |key: &[u8], record: &Record| OVERHEAD + key.len() + record.contents.capacity();

        let known = shard.records.remove_entry(key);
        shard.size -= known.as_ref().map_or(0, |(key, record)| size(key, record));
        let (kept_key, mut record) =
            known.map_or((None, Record::default()), |it| (Some(it.0), it.1));
        if record.expiry <= now {
            record.contents.clear();
        }
        record.expiry = change(&mut record.contents);
        if !record.contents.is_empty() && size(key, &record) <= self.shard_capacity {
            shard.size += size(key, &record);
            shard.records.insert(kept_key.unwrap_or_else(|| key.into()), record);
        }
        while shard.size > self.shard_capacity
            && let Some((key, record)) = shard.records.pop_front()
        {
            shard.size -= size(&key, &record);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Appends a byte to the record, which then lasts ten seconds, and returns its length.
    fn count(store: &MemoryStore, key: &[u8], second: u64) -> usize {
        let mut len = 0;
        store.update(key, Duration::from_secs(second), &mut |record| {
            record.push(1);
            len = record.len();
            Duration::from_secs(second + 10)
        });
        len
    }

    #[test]
    fn records_expire() {
        let store = MemoryStore::default();
        assert_eq!([0, 9, 19].map(|second| count(&store, b"a", second)), [1, 2, 1]);
    }

    #[test]
    fn a_flood_of_keys_is_bounded_and_spares_the_busy_one() {
        let store = MemoryStore::with_capacity(1 << 18);
        for key in 0..20_000u32 {
            count(&store, &key.to_le_bytes(), 0);
            if key % 100 == 0 {
                assert_eq!(count(&store, b"busy", 0), key as usize / 100 + 1);
            }
        }
        let kept: usize = store.shards.iter().map(|it| it.lock().unwrap().records.len()).sum();
        assert!((1000..=(1 << 18) / OVERHEAD).contains(&kept), "{kept}");
    }

    #[test]
    fn threads_lose_no_update() {
        let store = MemoryStore::default();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..500).for_each(|_| _ = count(&store, b"a", 0)));
            }
        });
        assert_eq!(count(&store, b"a", 0), 2001);
    }
}
