//! The spread of the time that requests take, in constant memory.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;

/// Times are kept to this many binary digits, which is within 2%.
const PRECISION: u32 = 7;

#[derive(Default)]
pub(super) struct Histogram {
    counts: BTreeMap<u64, u64>,
    total: u64,
    longest: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Latency {
    pub mean_ns: u64,
    pub p50_ns: u64,
    pub p90_ns: u64,
    pub p99_ns: u64,
    pub max_ns: u64,
    /// Consecutive buckets, two for each doubling of the time.
    pub histogram: Vec<Bucket>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Bucket {
    pub from_ns: u64,
    pub requests: u64,
}

fn rounded_down(nanos: u64, digits: u32) -> u64 {
    let dropped = (u64::BITS - nanos.leading_zeros()).saturating_sub(digits);
    nanos >> dropped << dropped
}

impl Histogram {
    pub fn add(&mut self, time: Duration) {
        let nanos = time.as_nanos() as u64;
        *self.counts.entry(rounded_down(nanos, PRECISION)).or_default() += 1;
        self.total += nanos;
        self.longest = self.longest.max(nanos);
    }

    pub fn summary(&self) -> Latency {
        let requests: u64 = self.counts.values().sum();
        let percentile = |percent: u64| {
            let mut seen = 0;
            let mut times = self.counts.iter();
            let found = times.find(|&(_, count)| {
                seen += count;
                100 * seen >= percent * requests
            });
            found.map_or(0, |(&nanos, _)| nanos)
        };
        let next = |from: u64| from + (rounded_down(from, 1) / 2).max(1);
        let first = self.counts.keys().next().map(|&least| rounded_down(least, 2));
        let starts =
            std::iter::successors(first, |&from| Some(next(from)).filter(|&it| it <= self.longest));
        let bucket = |from_ns| Bucket {
            from_ns,
            requests: self.counts.range(from_ns..next(from_ns)).map(|(_, count)| count).sum(),
        };
        Latency {
            mean_ns: self.total / requests.max(1),
            p50_ns: percentile(50),
            p90_ns: percentile(90),
            p99_ns: percentile(99),
            max_ns: self.longest,
            histogram: starts.map(bucket).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_two_percent_and_the_buckets_hold_every_request() {
        let mut histogram = Histogram::default();
        (1..=1000).for_each(|micros| histogram.add(Duration::from_micros(micros)));
        let latency = histogram.summary();
        assert!((490_000..=500_000).contains(&latency.p50_ns), "{latency:?}");
        assert!((970_200..=990_000).contains(&latency.p99_ns), "{latency:?}");
        assert_eq!((latency.mean_ns, latency.max_ns), (500_500, 1_000_000));
        assert_eq!(latency.histogram.iter().map(|it| it.requests).sum::<u64>(), 1000);
    }
}
