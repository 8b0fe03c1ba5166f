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

/// A record that locks a client out starts with when that ends, as a little-endian `u64` of
/// microseconds, and then this.
pub const LOCKOUT_MARK: [u8; 8] = *b"\xfflockout";

/// When the lock-out ends, if `record` is the counter of a client that a rate limit has locked out.
/// A [`Store`] that is full should keep such a record in preference to others.
pub fn lockout_end(record: &[u8]) -> Option<Duration> {
    let (end, rest) = record.split_first_chunk()?;
    rest.starts_with(&LOCKOUT_MARK).then(|| Duration::from_micros(u64::from_le_bytes(*end)))
}

const SHARDS: usize = 16;
/// The bytes that each record is charged beyond its key and contents.
const OVERHEAD: usize = 128;

/// A [`Store`] in this process. When it is full, the records used least recently make room, and
/// lock-outs in force go last.
#[derive(derive_more::Debug)]
#[debug("MemoryStore of {} bytes", shard_capacity * SHARDS)]
pub struct MemoryStore {
    shards: [Mutex<Shard>; SHARDS],
    shard_capacity: usize,
}

#[derive(Default)]
struct Shard {
    ordinary: Queue,
    lockouts: Queue,
}

/// Records in order of use.
#[derive(Default)]
struct Queue {
    records: LinkedHashMap<Box<[u8]>, Record, std::hash::RandomState>,
    size: usize,
}

#[derive(Default)]
struct Record {
    contents: Vec<u8>,
    expiry: Duration,
}

impl Record {
    fn size(&self, key: &[u8]) -> usize {
        OVERHEAD + key.len() + self.contents.capacity()
    }

    fn locks_out(&self, now: Duration) -> bool {
        lockout_end(&self.contents).is_some_and(|end| now < end)
    }
}

impl Queue {
    fn remove(&mut self, key: &[u8]) -> Option<(Box<[u8]>, Record)> {
        let known = (self.size > 0).then(|| self.records.remove_entry(key)).flatten();
        known.inspect(|(key, record)| self.size -= record.size(key))
    }
}

impl Shard {
    /// Evicts records until `size` more bytes fit. Lock-outs never take the last eighth of the room,
    /// or no other client could be counted.
    fn make_room(&mut self, size: usize, capacity: usize, now: Duration) {
        while self.ordinary.size + self.lockouts.size + size > capacity {
            let has_ended = self.lockouts.records.front().is_some_and(|(_, it)| !it.locks_out(now));
            let takes_lockout =
                has_ended || self.ordinary.size == 0 || self.lockouts.size > capacity / 8 * 7;
            let queue = if takes_lockout { &mut self.lockouts } else { &mut self.ordinary };
            let Some((key, record)) = queue.records.pop_front() else { return };
            queue.size -= record.size(&key);
        }
    }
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
        let known = shard.ordinary.remove(key).or_else(|| shard.lockouts.remove(key));
        let (kept_key, mut record) =
            known.map_or((None, Record::default()), |it| (Some(it.0), it.1));
        if record.expiry <= now {
            record.contents.clear();
        }
        record.expiry = change(&mut record.contents);
        let size = record.size(key);
        if !record.contents.is_empty() && size <= self.shard_capacity {
            shard.make_room(size, self.shard_capacity, now);
            let queue =
                if record.locks_out(now) { &mut shard.lockouts } else { &mut shard.ordinary };
            queue.size += size;
            queue.records.insert(kept_key.unwrap_or_else(|| key.into()), record);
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
        let kept: usize =
            store.shards.iter().map(|it| it.lock().unwrap().ordinary.records.len()).sum();
        assert!((1000..=(1 << 18) / OVERHEAD).contains(&kept), "{kept}");
    }

    #[test]
    fn a_lockout_outlasts_a_flood_until_it_ends() {
        let store = MemoryStore::with_capacity(1 << 18);
        store.update(b"banned", Duration::ZERO, &mut |record| {
            *record = [5_000_000u64.to_le_bytes(), LOCKOUT_MARK].concat();
            Duration::from_secs(10)
        });
        let flood_and_count = |second| {
            (0..20_000u32).for_each(|key| _ = count(&store, &key.to_le_bytes(), second));
            count(&store, b"banned", second)
        };
        assert_eq!([4, 5].map(flood_and_count), [17, 1]);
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
