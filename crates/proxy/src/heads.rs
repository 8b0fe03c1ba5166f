//! The cap on the memory that long request heads take together.
//!
//! A connection's buffer keeps the size of its longest head, so that is what a connection is charged.
//! When the cap is passed, the connections whose heads are the oldest are told to close.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use tamis_server::lock;
use tokio::sync::Notify;

/// Every connection has a buffer of this size anyway.
const FREE_HEAD_LEN: usize = 8 << 10;

pub struct HeadBudget {
    cap: usize,
    charges: Mutex<Charges>,
}

#[derive(Default)]
struct Charges {
    total: usize,
    last_ticket: u64,
    /// By ticket, which is oldest first: the bytes, and how to tell the connection to close.
    by_age: BTreeMap<u64, (usize, Arc<Notify>)>,
}

/// One connection's part of the budget, which it gives back when dropped.
pub struct HeadShare {
    budget: Arc<HeadBudget>,
    ticket: u64,
    longest: usize,
    eviction: Arc<Notify>,
}

impl HeadBudget {
    pub fn new(buffer_limit: usize, max_head_len: usize) -> Self {
        Self { cap: (buffer_limit / 8).max(16 * max_head_len), charges: Mutex::default() }
    }
}

impl Charges {
    fn remove(&mut self, ticket: u64) -> Option<Arc<Notify>> {
        let (bytes, eviction) = self.by_age.remove(&ticket)?;
        self.total -= bytes;
        Some(eviction)
    }
}

impl HeadShare {
    /// `eviction` is notified if the connection has to make room for others.
    pub fn new(budget: Arc<HeadBudget>, eviction: Arc<Notify>) -> Self {
        Self { budget, ticket: 0, longest: 0, eviction }
    }

    /// Says that the connection has read this many bytes of one head.
    pub fn charge(&mut self, head_len: usize) {
        if head_len <= FREE_HEAD_LEN {
            return;
        }
        self.longest = self.longest.max(head_len);
        // Buffers grow by doubling.
        let bytes = 2 * self.longest;
        let mut charges = lock(&self.budget.charges);
        charges.remove(self.ticket);
        while charges.total + bytes > self.budget.cap
            && let Some(&oldest) = charges.by_age.keys().next()
        {
            charges.remove(oldest).inspect(|eviction| eviction.notify_one());
        }
        charges.last_ticket += 1;
        charges.total += bytes;
        self.ticket = charges.last_ticket;
        charges.by_age.insert(self.ticket, (bytes, self.eviction.clone()));
    }
}

impl Drop for HeadShare {
    fn drop(&mut self) {
        if self.longest > 0 {
            lock(&self.budget.charges).remove(self.ticket);
        }
    }
}
