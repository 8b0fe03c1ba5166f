//! Finds which of many sets of integers or addresses hold a value, in one search.

use std::net::IpAddr;

use super::{Test, ValueRef};

/// An integer or address, tagged with its kind so that all three kinds sort in one order.
type Point = (u8, u128);

/// An implicit interval tree: a sorted slice in which the middle of any part is that part's root.
#[derive(Debug)]
pub(super) struct RangeIndex(Box<[Interval]>);

#[derive(Debug)]
struct Interval {
    first: Point,
    last: Point,
    /// The greatest `last` in the subtree.
    max_last: Point,
    set: u32,
}

impl RangeIndex {
    /// The sets are numbered in the order given.
    pub fn new<'a>(sets: impl Iterator<Item = &'a Test>) -> Self {
        let mut intervals = Vec::new();
        for (set, test) in (0..).zip(sets) {
            let mut add =
                |first, last| intervals.push(Interval { first, last, max_last: last, set });
            match test {
                Test::Ints(ints) => {
                    ints.iter().for_each(|it| add(int(*it.start()), int(*it.end())))
                }
                Test::Ips(ips) => {
                    ips.v4.iter().for_each(|it| add(v4(*it.start()), v4(*it.end())));
                    ips.v6.iter().for_each(|it| add(v6(*it.start()), v6(*it.end())));
                }
                Test::Bytes(_) | Test::List(_) => {}
            }
        }
        intervals.sort_unstable_by_key(|interval| interval.first);
        compute_max_last(&mut intervals);
        Self(intervals.into())
    }

    pub fn find(&self, value: ValueRef<'_>, mut found: impl FnMut(usize)) {
        let point = match value {
            ValueRef::Int(value) => int(value),
            ValueRef::Ip(IpAddr::V4(address)) => v4(address.to_bits()),
            ValueRef::Ip(IpAddr::V6(address)) => v6(address.to_bits()),
            _ => return,
        };
        search(&self.0, point, &mut found);
    }
}

fn int(value: i64) -> Point {
    (0, value.abs_diff(i64::MIN).into())
}

fn v4(bits: u32) -> Point {
    (1, bits.into())
}

fn v6(bits: u128) -> Point {
    (2, bits)
}

fn compute_max_last(tree: &mut [Interval]) -> Point {
    let (left, [root, right @ ..]) = tree.split_at_mut(tree.len() / 2) else { return (0, 0) };
    root.max_last = root.last.max(compute_max_last(left)).max(compute_max_last(right));
    root.max_last
}

fn search(mut tree: &[Interval], point: Point, found: &mut impl FnMut(usize)) {
    while let (left, [root, right @ ..]) = tree.split_at(tree.len() / 2)
        && point <= root.max_last
    {
        if point < root.first {
            tree = left;
            continue;
        }
        search(left, point, found);
        if point <= root.last {
            found(root.set as usize);
        }
        tree = right;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_asking_each_set() {
        fastrand::seed(7);
        let range = || fastrand::i64(-40..40)..=fastrand::i64(-40..40);
        for count in 0..60 {
            let sets: Vec<_> =
                (0..count).map(|_| Test::Ints([range(), range()].into_iter().collect())).collect();
            let index = RangeIndex::new(sets.iter());
            for value in (-41..41).chain([i64::MIN, i64::MAX]).map(ValueRef::Int) {
                let mut found = Vec::new();
                index.find(value, |set| found.push(set));
                found.sort_unstable();
                assert_eq!(found, Vec::from_iter((0..count).filter(|&it| sets[it].accepts(value))));
            }
        }
    }
}
