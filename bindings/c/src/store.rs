//! A store that the host implements.

use std::{ffi::c_void, time::Duration};

use crate::{
    pointers::Bytes,
    status::{Failure, Result},
};

/// Small records by key, kept by the host, say in memory that its processes share. Each `acquire`
/// is followed by one `release` on the same thread, with the same key and no other call between.
/// Any thread that evaluates rules may call them. Times are milliseconds since the Unix epoch.
#[repr(C)]
pub struct HostStore {
    /// Passed to both functions. It must outlast the compiler's rule sets and their transactions.
    context: *mut c_void,
    /// Locks the record and returns it, or no bytes if there is none or it has expired by `now`.
    acquire: Option<extern "C" fn(context: *mut c_void, key: Bytes<'_>, now: u64) -> Bytes<'_>>,
    /// Replaces the record, or deletes it if `record` is empty, and unlocks it.
    release:
        Option<extern "C" fn(context: *mut c_void, key: Bytes<'_>, record: Bytes<'_>, expiry: u64)>,
}

pub struct Callbacks {
    context: *mut c_void,
    acquire: extern "C" fn(*mut c_void, Bytes<'_>, u64) -> Bytes<'_>,
    release: extern "C" fn(*mut c_void, Bytes<'_>, Bytes<'_>, u64),
}

// SAFETY: the header tells the host that any thread may call its functions with its context.
unsafe impl Send for Callbacks {}
// SAFETY: as above.
unsafe impl Sync for Callbacks {}

impl HostStore {
    pub fn checked(&self) -> Result<Callbacks> {
        Ok(Callbacks {
            context: self.context,
            acquire: self.acquire.ok_or_else(|| Failure::null("acquire"))?,
            release: self.release.ok_or_else(|| Failure::null("release"))?,
        })
    }
}

/// A locked record. Dropping it unlocks it, so that a panic cannot leave the host's lock held; the
/// record then expires at once.
struct Held<'a> {
    store: &'a Callbacks,
    key: &'a [u8],
    record: Vec<u8>,
    expiry: Duration,
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let Self { store, key, record, expiry } = self;
        (store.release)(store.context, (*key).into(), record[..].into(), milliseconds(*expiry));
    }
}

impl tamis::Store for Callbacks {
    fn update(&self, key: &[u8], now: Duration, change: &mut dyn FnMut(&mut Vec<u8>) -> Duration) {
        let record = (self.acquire)(self.context, key.into(), milliseconds(now));
        let record = record.get("record").unwrap_or_default().to_vec();
        let mut held = Held { store: self, key, record, expiry: Duration::ZERO };
        held.expiry = change(&mut held.record);
    }
}

/// When the lock-out ends, if `record` is the counter of a client that a rate limit has locked out,
/// and otherwise 0. A store that is full should keep such a record in preference to others.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_record_lockout_end(record: Bytes<'_>) -> u64 {
    record.get("record").ok().and_then(tamis::lockout_end).map_or(0, milliseconds)
}

fn milliseconds(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}
