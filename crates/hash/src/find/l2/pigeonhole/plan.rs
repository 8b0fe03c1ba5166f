//! Shares a query's limit out between the groups, and lists the buckets that each must visit.
//!
//! A row whose key differs from the query's in some bit lies across that dimension's pivot, so its
//! squared gap there is at least the query's own to the far side: the cost of that flip. A bucket
//! can hold a row under budget only if its flips cost less than the budget. Any shares are exact,
//! so long as they add up to more than the limit.

use super::{DIMS, GROUPS, Part, Row, key, part};
use crate::simd::array_of;

/// The limit is shared out in this many steps, of which a group takes at most `MOST_STEPS`.
const STEPS: u32 = 72;
const MOST_STEPS: usize = 24;

/// Returns each group's budget, and an estimate of how many buckets those budgets cover.
#[inline(always)]
pub(super) fn split_limit(
    hash: &Row,
    pivots: &Row,
    bits: usize,
    limit: u32,
) -> ([u32; GROUPS], usize) {
    let (step, mut counts) = ((limit + 1).div_ceil(STEPS), [[0; MOST_STEPS]; GROUPS]);
    for (group, counts) in counts.iter_mut().enumerate() {
        *counts =
            estimate_buckets(&flip_costs(part(hash, group), part(pivots, group))[..bits], step);
    }

    // A query near many pivots of a group must visit many buckets there, so each step goes to the group where it
    // costs least.
    let mut steps = [0; GROUPS];
    let step_cost = |group: usize, steps: usize| match counts[group].get(steps) {
        Some(count) => (count * 256 / (steps as u32 + 1)) << 4 | group as u32,
        None => u32::MAX,
    };
    let mut step_costs: [_; GROUPS] = array_of(|group| step_cost(group, 0));
    for _ in 0..STEPS {
        let group = step_costs.into_iter().fold(u32::MAX, u32::min) as usize & 15;
        steps[group] += 1;
        step_costs[group] = step_cost(group, steps[group]);
    }
    let buckets = (0..GROUPS)
        .filter_map(|group| Some(counts[group][steps[group].checked_sub(1)?] as usize))
        .sum();
    (array_of(|group| steps[group] as u32 * step), buckets)
}

/// The keys of the buckets that one group must visit.
#[derive(Default)]
pub(super) struct Keys {
    /// Each key in the low 16 bits, and its cost above them. Those after the first `len` are
    /// scratch.
    buckets: Vec<u64>,
    len: usize,
}

impl Keys {
    /// Lists every bucket whose flips cost less than `budget`.
    #[inline(always)]
    pub fn list(&mut self, own: &Part, pivots: &Part, bits: usize, budget: u32) {
        let (costs, over) = (flip_costs(own, pivots), u64::from(budget) << 16);
        let (mut flips, mut possible) = ([0; DIMS], 0);
        for (dim, &cost) in costs[..bits].iter().enumerate() {
            flips[possible] = u64::from(cost) << 16 | 1 << dim;
            possible += usize::from(cost < budget);
        }
        // The costliest flips go first, which keeps the list short for as long as possible.
        flips[..possible].sort_unstable_by(|a, b| b.cmp(a));

        self.reserve(1);
        (self.buckets[0], self.len) = (key(own, pivots, bits).into(), usize::from(budget > 0));
        for &flip in &flips[..possible] {
            self.reserve(2 * self.len);
            let ((known, new), mut count) = (self.buckets.split_at_mut(self.len), 0);
            for &bucket in &*known {
                let flipped = (bucket ^ (flip & 0xFFFF)) + (flip & !0xFFFF);
                new[count] = flipped;
                count += usize::from(flipped < over);
            }
            self.len += count;
        }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = u16> {
        self.buckets[..self.len].iter().map(|&bucket| bucket as u16)
    }

    #[inline(always)]
    fn reserve(&mut self, len: usize) {
        if self.buckets.len() < len {
            self.buckets.resize((2 * len).max(512), 0);
        }
    }
}

/// The squared gap from each byte to the nearest value on the other side of its pivot.
#[inline(always)]
fn flip_costs(part: &Part, pivots: &Part) -> [u32; DIMS] {
    array_of(|dim| {
        (u32::from(part[dim].abs_diff(pivots[dim])) + u32::from(part[dim] >= pivots[dim])).pow(2)
    })
}

/// About how many buckets cost less than one step, two steps, and so on.
#[inline(always)]
fn estimate_buckets(costs: &[u32], step: u32) -> [u32; MOST_STEPS] {
    // The zeros in front stand for negative budgets.
    let mut counts: [u32; 2 * MOST_STEPS] = array_of(|at| u32::from(at >= MOST_STEPS));
    for cost in costs
        .iter()
        .map(|cost| ((cost + step / 2) / step) as usize)
        .filter(|&cost| cost < MOST_STEPS)
    {
        let with_flip: [u32; MOST_STEPS] =
            array_of(|at| counts[MOST_STEPS + at] + counts[MOST_STEPS + at - cost]);
        counts[MOST_STEPS..].copy_from_slice(&with_flip);
    }
    array_of(|at| counts[MOST_STEPS + at])
}
