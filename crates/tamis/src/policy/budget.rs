//! The cap on the memory that all bodies under inspection take together.

use std::{
    hash::{BuildHasher, RandomState},
    net::IpAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

/// Clients are counted in this many groups, by a keyed hash of their address.
const GROUPS: usize = 256;

/// A body up to this size is that of an ordinary form or call.
const SMALL_BODY: usize = 64 << 10;

/// A number of bytes that its clones share. Its last eighth is kept from clients that hold much.
#[derive(Clone, Debug)]
pub(crate) struct Budget(Arc<Ledger>);

#[derive(Debug)]
struct Ledger {
    cap: usize,
    used: AtomicUsize,
    used_by_group: [AtomicUsize; GROUPS],
    hasher: RandomState,
}

/// A share of a budget, given back when dropped. The default belongs to none, and has no cap.
#[derive(Debug, Default)]
pub(crate) struct Lease {
    ledger: Option<Arc<Ledger>>,
    group: usize,
    bytes: usize,
}

impl Budget {
    pub fn new(cap: usize) -> Self {
        let used_by_group = std::array::from_fn(|_| AtomicUsize::new(0));
        Self(Arc::new(Ledger { cap, used: 0.into(), used_by_group, hasher: RandomState::new() }))
    }

    pub fn used(&self) -> usize {
        self.0.used.load(Relaxed)
    }

    /// An empty share for a client.
    pub fn lease(&self, client: Option<IpAddr>) -> Lease {
        // One IPv6 client commonly has a whole /64.
        let network = client.map(|ip| match ip.to_canonical() {
            IpAddr::V4(ip) => u128::from(ip.to_bits()),
            IpAddr::V6(ip) => ip.to_bits() >> 64 << 64,
        });
        let group = self.0.hasher.hash_one(network) as usize % GROUPS;
        Lease { ledger: Some(self.0.clone()), group, bytes: 0 }
    }
}

impl Lease {
    /// False, with nothing taken, if there is no room.
    pub fn grow(&mut self, bytes: usize) -> bool {
        let Some(ledger) = &self.ledger else { return true };
        let (cap, of_group) = (ledger.cap, &ledger.used_by_group[self.group]);
        let kept_back =
            if of_group.load(Relaxed).saturating_add(bytes) <= (cap / 32).max(SMALL_BODY) {
                0
            } else if self.bytes + bytes <= SMALL_BODY {
                // Many people can share an address.
                cap / 16
            } else {
                cap / 8
            };
        let more = |used: usize| {
            let allowed = if used == self.bytes { cap } else { cap - kept_back };
            used.checked_add(bytes).filter(|&total| total <= allowed)
        };
        let has_room = ledger.used.fetch_update(Relaxed, Relaxed, more).is_ok();
        if has_room {
            of_group.fetch_add(bytes, Relaxed);
            self.bytes += bytes;
        }
        has_room
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(ledger) = &self.ledger {
            ledger.used.fetch_sub(self.bytes, Relaxed);
            ledger.used_by_group[self.group].fetch_sub(self.bytes, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_cannot_take_it_all() {
        let (budget, hog) = (Budget::new(64 << 20), Some([10, 0, 0, 1].into()));
        let fill = |size| {
            let one = || Some(budget.lease(hog)).and_then(|mut it| it.grow(size).then_some(it));
            Vec::from_iter(std::iter::from_fn(one))
        };
        let (large, small) = (fill(1 << 20), fill(1 << 10));
        assert_eq!((large.len(), small.len()), (56, 4096));
        let mut others = (2..10).map(|last| budget.lease(Some([10, 0, 0, last].into())));
        assert!(others.find(|it| it.group != large[0].group).unwrap().grow(1 << 20));
        drop((large, small));
        assert_eq!(budget.used(), 0);
    }
}
