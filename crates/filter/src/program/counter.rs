//! The counters of rate limits: a sliding window for each rule and tuple of characteristics.
//!
//! A record is a row of pairs of little-endian `u64`s. The first pair holds when the mitigation
//! ends; each other one a time and what was counted then, oldest first. Times are in microseconds.

use std::{collections::BTreeMap, time::Duration};

use foldhash::HashMap;
use sha2::{Digest, Sha256};
use tamis_http::{Exchange, Store};

use super::Entry;
use crate::{
    expr::{Argument, ValueRef},
    functions::absorb,
    rules::RateLimit,
};

/// Up to this many counts the window is exact. Beyond, counts within this fraction of the period of
/// each other are joined, which bounds a record at twice as many.
const EXACT_COUNTS: u64 = 256;
/// A request this much older than the last one counted is not late: time has started over, as when
/// an older log is replayed. Up to it, a window holds still rather than run backwards.
const LONGEST_DELAY: Duration = Duration::from_secs(60 * 60);
/// The greatest cost that a response can report.
const HIGHEST_SCORE: u64 = 1_000_000;

/// The counters of one rule.
#[derive(Debug)]
pub(super) struct Counters {
    /// Has absorbed what identifies the rule, so that a reload finds its counters again.
    identity: Sha256,
}

impl Counters {
    pub fn of_all(entries: &[Entry]) -> BTreeMap<usize, Self> {
        let mut repeats: HashMap<Vec<&str>, i64> = HashMap::default();
        let counters = entries.iter().enumerate().filter_map(|(number, entry)| {
            let (rule, behaviour) = (&entry.rule, entry.behaviour());
            let limit = behaviour.rate_limit.as_ref()?;
            // A position is no identity: it changes when a rule is put in front.
            let name = if rule.id_span.is_some() { &*rule.id } else { &*behaviour.expression.text };
            let characteristics = limit.characteristics.iter().map(|it| &*it.text);
            let texts: Vec<&str> = [name]
                .into_iter()
                .chain(limit.score_header.as_deref())
                .chain(characteristics)
                .collect();
            let mut identity = Sha256::new();
            texts
                .iter()
                .for_each(|text| absorb(&mut identity, Some(ValueRef::Bytes(text.as_bytes()))));
            let repeat = repeats.entry(texts).and_modify(|count| *count += 1).or_default();
            absorb(&mut identity, Some(ValueRef::Int(*repeat)));
            Some((number, Self { identity }))
        });
        counters.collect()
    }

    pub fn of<'a, 'c>(
        &self,
        characteristics: impl Iterator<Item = Argument<'a>>,
        limit: &'c RateLimit,
        exchange: &'c Exchange<'c>,
        store: &'c dyn Store,
    ) -> Counter<'c> {
        let mut hash = self.identity.clone();
        characteristics.for_each(|value| absorb(&mut hash, value));
        Counter { key: hash.finalize().into(), limit, exchange, store }
    }
}

pub(super) struct Counter<'c> {
    key: [u8; 32],
    limit: &'c RateLimit,
    exchange: &'c Exchange<'c>,
    store: &'c dyn Store,
}

impl Counter<'_> {
    /// If the request counts, returns whether the action applies to it.
    pub fn count(&self) -> Option<bool> {
        let amount = match &self.limit.score_header {
            Some(name) => self
                .response_header(name)
                .and_then(|it| it.parse().ok())
                .filter(|&it| it <= HIGHEST_SCORE),
            None => Some(1),
        };
        let amount = amount.filter(|&amount| amount > 0 && !self.is_spared())?;
        Some(self.update(|window| window.add(amount)))
    }

    pub fn refund(&self) {
        if self.is_spared() {
            self.update(|window| window.take_back());
        }
    }

    pub fn is_over(&self) -> bool {
        self.update(|_| {})
    }

    fn is_spared(&self) -> bool {
        let statuses = ["cf-cache-status", "x-cache-status", "x-cache"].into_iter();
        let is_hit =
            |status: &str| status.get(..3).is_some_and(|it| it.eq_ignore_ascii_case("hit"));
        self.limit.spares_cache_hits
            && statuses.filter_map(|name| self.response_header(name)).any(is_hit)
    }

    fn response_header(&self, name: &str) -> Option<&str> {
        let mut headers = self.exchange.response?.headers();
        str::from_utf8(
            headers.find(|(own, _)| own.eq_ignore_ascii_case(name.as_bytes()))?.1.trim_ascii(),
        )
        .ok()
    }

    /// Returns whether the action applies after the change.
    fn update(&self, change: impl Fn(&mut Window<'_>)) -> bool {
        let mut is_over = false;
        self.store.update(&self.key, self.exchange.now, &mut |record| {
            let mut window = Window::open(record, self.limit, micros(self.exchange.now));
            change(&mut window);
            is_over = window.settle();
            window.close()
        });
        is_over
    }
}

fn micros(time: Duration) -> u64 {
    time.as_micros().try_into().unwrap_or(u64::MAX)
}

const PAIR: usize = 16;

struct Window<'w> {
    record: &'w mut Vec<u8>,
    limit: &'w RateLimit,
    now: u64,
}

impl<'w> Window<'w> {
    fn open(record: &'w mut Vec<u8>, limit: &'w RateLimit, now: u64) -> Self {
        record.resize((record.len() / PAIR).max(1) * PAIR, 0);
        let mut window = Self { record, limit, now };
        let latest = window.counts().next_back().map_or(0, |(time, _)| time);
        let tripped = window.mitigation_end().saturating_sub(micros(limit.mitigation));
        if latest.max(tripped).saturating_sub(now) > micros(limit.period.max(LONGEST_DELAY)) {
            *window.record = vec![0; PAIR];
        } else {
            window.now = now.max(latest);
        }
        let period = micros(limit.period);
        window.forget(
            window
                .counts()
                .take_while(|&(time, _)| window.now.saturating_sub(time) >= period)
                .count(),
        );
        window
    }

    fn pairs(&self) -> impl DoubleEndedIterator<Item = (u64, u64)> + ExactSizeIterator {
        let pairs = self.record.as_chunks::<PAIR>().0.iter().map(|&pair| u128::from_le_bytes(pair));
        pairs.map(|pair| (pair as u64, (pair >> 64) as u64))
    }

    fn counts(&self) -> impl DoubleEndedIterator<Item = (u64, u64)> + ExactSizeIterator {
        self.pairs().skip(1)
    }

    fn total(&self) -> u64 {
        self.counts().fold(0, |total, (_, amount)| total.saturating_add(amount))
    }

    fn mitigation_end(&self) -> u64 {
        self.pairs().next().map_or(0, |(end, _)| end)
    }

    fn forget(&mut self, oldest: usize) {
        self.record.drain(PAIR..PAIR * (1 + oldest));
    }

    fn pop(&mut self) -> Option<(u64, u64)> {
        let last = self.counts().next_back()?;
        self.record.truncate(self.record.len() - PAIR);
        Some(last)
    }

    fn push(&mut self, (time, amount): (u64, u64)) {
        self.record.extend([time, amount].map(u64::to_le_bytes).as_flattened());
    }

    fn add(&mut self, amount: u64) {
        let grain = if self.counts().len() as u64 > EXACT_COUNTS {
            micros(self.limit.period) / EXACT_COUNTS
        } else {
            0
        };
        let joins = self.counts().next_back().is_some_and(|(time, _)| self.now - time <= grain);
        let (time, before) = joins.then(|| self.pop()).flatten().unwrap_or((self.now, 0));
        self.push((time, before.saturating_add(amount)));

        // While the later counts are over the limit by themselves, the oldest tell nothing.
        let mut rest = self.total();
        let is_needless = |&(_, amount): &(u64, u64)| {
            rest = rest.saturating_sub(amount);
            rest > self.limit.allowance
        };
        self.forget(self.counts().take_while(is_needless).count());
    }

    fn take_back(&mut self) {
        if let Some((time, amount @ 2..)) = self.pop() {
            self.push((time, amount - 1));
        }
    }

    /// Starts a mitigation if the rate is passed and none is running. Returns whether to act.
    fn settle(&mut self) -> bool {
        let (is_mitigating, is_over) =
            (self.now < self.mitigation_end(), self.total() > self.limit.allowance);
        if is_over && !is_mitigating && !self.limit.mitigation.is_zero() {
            let end = self.now.saturating_add(micros(self.limit.mitigation));
            self.record[..8].copy_from_slice(&end.to_le_bytes());
        }
        is_over || is_mitigating
    }

    /// Returns when the record can be dropped.
    fn close(self) -> Duration {
        let last_count = self
            .counts()
            .next_back()
            .map(|(time, _)| time.saturating_add(micros(self.limit.period)));
        let expiry = last_count.unwrap_or(0).max(self.mitigation_end());
        if expiry <= self.now {
            self.record.clear();
        }
        Duration::from_micros(expiry)
    }
}
