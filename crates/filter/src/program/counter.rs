//! The counters of rate limits: a sliding window for each rule and tuple of characteristics.
//!
//! A record is a row of pairs of little-endian `u64`s. The first pair holds when the mitigation
//! ends and a [`LOCKOUT_MARK`]; each other one a time and what was counted then, oldest first. Times
//! are in microseconds.

use std::{collections::BTreeMap, time::Duration};

use foldhash::HashMap;
use sha2::{Digest, Sha256};
use tamis_http::{Exchange, LOCKOUT_MARK, Store};
use tamis_scan::id::with_ids;

use super::{Entry, EntryId};
use crate::{
    expr::{Argument, ValueRef},
    functions::hash_value,
    rules::RateLimit,
};

/// A window is exact up to this many counts. After that, counts closer together than this fraction
/// of the period are merged, so that a record never has more than twice as many.
const EXACT_COUNTS: u64 = 256;
/// A request older than the last by up to this much counts as if it came at the same time. An even
/// older one resets the window, since time has started over, as when an older log is replayed.
const MAX_DELAY: Duration = Duration::from_secs(60 * 60);
/// The greatest cost that a response can report.
const MAX_SCORE: u64 = 1_000_000;

/// The counters of one rule.
#[derive(Debug)]
pub(super) struct Counters {
    /// A hash of what identifies the rule. Keys start from it, so that counters survive a reload.
    identity: Sha256,
}

impl Counters {
    pub fn of_all(entries: &[Entry]) -> BTreeMap<EntryId, Self> {
        let mut repeats: HashMap<Vec<&str>, i64> = HashMap::default();
        let counters = with_ids(entries).filter_map(|(number, entry)| {
            let (rule, behaviour) = (&entry.rule, entry.behaviour());
            let limit = behaviour.rate_limit.as_ref()?;
            // A rule with no id goes by its text. Its position changes when rules are added.
            let name = if rule.id_span.is_some() { &*rule.id } else { &*behaviour.expression.text };
            let characteristics = limit.characteristics.iter().map(|it| &*it.text);
            let names = [name].into_iter().chain(limit.score_header.as_deref());
            let texts = Vec::from_iter(names.chain(characteristics));
            let mut identity = Sha256::new();
            texts
                .iter()
                .for_each(|it| hash_value(&mut identity, Some(ValueRef::Bytes(it.as_bytes()))));
            let repeat = repeats.entry(texts).and_modify(|count| *count += 1).or_default();
            hash_value(&mut identity, Some(ValueRef::Int(*repeat)));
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
        characteristics.for_each(|value| hash_value(&mut hash, value));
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
    /// Counts the request. Returns the [wait](Self::wait) after that, or `None` if it does not count.
    pub fn count(&self) -> Option<Option<Duration>> {
        let amount = match &self.limit.score_header {
            Some(name) => self
                .response_header(name)
                .and_then(|it| it.parse().ok())
                .filter(|&it| it <= MAX_SCORE),
            None => Some(1),
        };
        let amount = amount.filter(|&amount| amount > 0 && !self.is_ignored_hit())?;
        Some(self.update(|window| window.add(amount)))
    }

    pub fn refund(&self) {
        if self.is_ignored_hit() {
            self.update(|window| window.undo_last());
        }
    }

    /// If the limit is exceeded, how long a quiet client has to wait until it is not.
    pub fn wait(&self) -> Option<Duration> {
        self.update(|_| {})
    }

    fn is_ignored_hit(&self) -> bool {
        let statuses = ["cf-cache-status", "x-cache-status", "x-cache"].into_iter();
        let is_hit =
            |status: &str| status.get(..3).is_some_and(|it| it.eq_ignore_ascii_case("hit"));
        self.limit.ignores_cache_hits
            && statuses.filter_map(|name| self.response_header(name)).any(is_hit)
    }

    fn response_header(&self, name: &str) -> Option<&str> {
        let mut headers = self.exchange.response?.headers();
        let (_, value) = headers.find(|(own, _)| own.eq_ignore_ascii_case(name.as_bytes()))?;
        str::from_utf8(value.trim_ascii()).ok()
    }

    /// Returns the wait after the change.
    fn update(&self, change: impl Fn(&mut Window<'_>)) -> Option<Duration> {
        let mut wait = None;
        self.store.update(&self.key, self.exchange.now, &mut |record| {
            let mut window = Window::open(record, self.limit, micros(self.exchange.now));
            change(&mut window);
            wait = window.check_limit().then(|| window.wait());
            window.close()
        });
        wait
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
        if latest.max(tripped).saturating_sub(now) > micros(limit.period.max(MAX_DELAY)) {
            *window.record = vec![0; PAIR];
        } else {
            window.now = now.max(latest);
        }
        let period = micros(limit.period);
        let is_expired = |&(time, _): &(u64, u64)| window.now.saturating_sub(time) >= period;
        window.forget(window.counts().take_while(is_expired).count());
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
        let is_full = self.counts().len() as u64 > EXACT_COUNTS;
        let grain = if is_full { micros(self.limit.period) / EXACT_COUNTS } else { 0 };
        let joins = self.counts().next_back().is_some_and(|(time, _)| self.now - time <= grain);
        let (time, before) = joins.then(|| self.pop()).flatten().unwrap_or((self.now, 0));
        self.push((time, before.saturating_add(amount)));

        // Drop the oldest counts as long as the later ones exceed the limit without them.
        let mut rest = self.total();
        let is_needless = |&(_, amount): &(u64, u64)| {
            rest = rest.saturating_sub(amount);
            rest > self.limit.threshold
        };
        self.forget(self.counts().take_while(is_needless).count());
    }

    fn undo_last(&mut self) {
        if let Some((time, amount @ 2..)) = self.pop() {
            self.push((time, amount - 1));
        }
    }

    /// Starts a mitigation if the rate is passed and none is running. Returns whether to act.
    fn check_limit(&mut self) -> bool {
        let (is_mitigating, is_over) =
            (self.now < self.mitigation_end(), self.total() > self.limit.threshold);
        if is_over && !is_mitigating && !self.limit.mitigation.is_zero() {
            let end = self.now.saturating_add(micros(self.limit.mitigation));
            self.record[..PAIR].copy_from_slice([end.to_le_bytes(), LOCKOUT_MARK].as_flattened());
        }
        is_over || is_mitigating
    }

    /// How long until the mitigation has ended, and the window has room for one more request.
    fn wait(&self) -> Duration {
        let mut rest = self.total();
        let must_expire = |&(_, amount): &(u64, u64)| {
            let is_full = rest >= self.limit.threshold;
            rest = rest.saturating_sub(amount);
            is_full
        };
        let last = self.counts().take_while(must_expire).last();
        let room = last.map_or(0, |(time, _)| time.saturating_add(micros(self.limit.period)));
        Duration::from_micros(room.max(self.mitigation_end()).saturating_sub(self.now))
    }

    /// Returns when the record can be dropped.
    fn close(self) -> Duration {
        let last_count = self.counts().next_back().map(|(time, _)| time);
        let count_end = last_count.map_or(0, |it| it.saturating_add(micros(self.limit.period)));
        let expiry = count_end.max(self.mitigation_end());
        if expiry <= self.now {
            self.record.clear();
        }
        Duration::from_micros(expiry)
    }
}
