//! The best answers to one query so far.

use std::collections::BinaryHeap;

use crate::store::Slot;

/// What a query asks for: any one hit, or up to this many of the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MatchMode {
    Any,
    Nearest(usize),
}

/// Collects the hits of one query. A search may offer it rows in any order, but each only once.
#[derive(Clone)]
pub(crate) struct Hits<'a> {
    limit: Option<u32>,
    mode: MatchMode,
    /// The distance and slot of each hit, with the worst on top. Sorting the pairs gives the answer.
    found: BinaryHeap<(u32, Slot)>,
    first_slot: Slot,
    /// Whether an entry may be a hit: it is not removed, disabled or filtered out.
    admits: &'a dyn Fn(Slot) -> bool,
}

impl<'a> Hits<'a> {
    pub fn new(limit: u32, mode: MatchMode, admits: &'a dyn Fn(Slot) -> bool) -> Self {
        let limit = Some(limit).filter(|_| mode != MatchMode::Nearest(0));
        Hits { limit, mode, found: BinaryHeap::new(), first_slot: Slot::new(0), admits }
    }

    /// Sets the slot of row 0 of the table that is searched next.
    pub fn set_first_slot(&mut self, slot: Slot) {
        self.first_slot = slot;
    }

    /// The greatest distance that could still change the answer, or `None` once nothing can. It
    /// never rises.
    #[inline]
    pub fn limit(&self) -> Option<u32> {
        self.limit
    }

    #[inline]
    pub fn offer(&mut self, row: usize, distance: u32) {
        if Some(distance) <= self.limit {
            self.keep((distance, Slot::new(self.first_slot.index() + row)));
        }
    }

    /// How many hits are wanted.
    pub fn max_hits(&self) -> usize {
        match self.mode {
            MatchMode::Any => 1,
            MatchMode::Nearest(max_hits) => max_hits,
        }
    }

    /// A copy with a lower limit, for a trial search.
    pub fn trial(&self, limit: u32) -> Self {
        Hits { limit: self.limit.min(Some(limit)), ..self.clone() }
    }

    /// Lowers the limit if a trial found enough hits: the answer can be no worse than those.
    pub fn tighten_from(&mut self, trial: &Hits) {
        if trial.found.len() == self.max_hits() {
            self.limit = self.limit.min(trial.found.peek().map(|worst| worst.0));
        }
    }

    fn keep(&mut self, hit: (u32, Slot)) {
        let max_hits = self.max_hits();
        let full = self.found.len() == max_hits;
        if (full && self.found.peek() < Some(&hit)) || !(self.admits)(hit.1) {
            return;
        }
        if full {
            self.found.pop();
        }
        self.found.push(hit);
        if self.found.len() == max_hits {
            // The limit stays inclusive, since an earlier entry at the same distance would win the tie.
            self.limit =
                self.found.peek().map(|worst| worst.0).filter(|_| self.mode != MatchMode::Any);
        }
    }

    pub fn into_sorted(self) -> Vec<(u32, Slot)> {
        let mut found = self.found.into_vec();
        found.sort_unstable();
        found
    }
}
