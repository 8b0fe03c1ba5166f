//! What tells one request from all others.

use std::{
    fmt,
    hash::{BuildHasher, RandomState},
    time::SystemTime,
};

/// The id under which a request is both answered and logged. It displays as 16 hexadecimal digits,
/// and cannot be guessed from the ids of other requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RequestId(u64);

impl RequestId {
    pub(super) fn new() -> Self {
        // Each `RandomState` has another secret key. The time parts processes forked from one parent.
        Self(RandomState::new().hash_one(SystemTime::now()))
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}
