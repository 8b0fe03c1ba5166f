//! Compares two tests on one value without running them.

use tamis_scan::{Matcher, RangeSet, analysis::subsumes};

use crate::expr::Test;

/// Whether `wide` is sure to accept every value that `narrow` does.
pub(super) fn accepts_all(wide: &Test, narrow: &Test) -> bool {
    match (wide, narrow) {
        (Test::Bytes(wide), Test::Bytes(narrow)) => subsumes(wide, narrow),
        (Test::Ints(wide), Test::Ints(narrow)) => encloses(wide, narrow),
        (Test::Ips(wide), Test::Ips(narrow)) => {
            encloses(&wide.v4, &narrow.v4) && encloses(&wide.v6, &narrow.v6)
        }
        _ => wide == narrow,
    }
}

/// Whether it is sure that no value passes both.
pub(super) fn are_disjoint(one: &Test, other: &Test) -> bool {
    let refuses = |matcher: &Matcher, listed: &Matcher| match listed {
        Matcher::Equals(text) => !matcher.is_match(text),
        Matcher::OneOf(texts) => !texts.iter().any(|text| matcher.is_match(text)),
        _ => false,
    };
    match (one, other) {
        (Test::Bytes(one), Test::Bytes(other)) => refuses(one, other) || refuses(other, one),
        (Test::Ints(one), Test::Ints(other)) => !overlap(one, other),
        (Test::Ips(one), Test::Ips(other)) => {
            !overlap(&one.v4, &other.v4) && !overlap(&one.v6, &other.v6)
        }
        _ => false,
    }
}

fn encloses<T: Copy + Ord>(wide: &RangeSet<T>, narrow: &RangeSet<T>) -> bool {
    let mut outer = wide.iter().peekable();
    narrow.iter().all(|range| {
        while outer.next_if(|it| it.end() < range.end()).is_some() {}
        outer.peek().is_some_and(|it| it.start() <= range.start())
    })
}

fn overlap<T: Copy + Ord>(one: &RangeSet<T>, other: &RangeSet<T>) -> bool {
    let starts_in =
        |own: &RangeSet<T>, theirs: &RangeSet<T>| own.iter().any(|it| theirs.contains(*it.start()));
    starts_in(one, other) || starts_in(other, one)
}
