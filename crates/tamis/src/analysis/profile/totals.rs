//! Adds up what the probes saw, by rule, operator, field and memo entry.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use tamis_http::Verdict;
use tamis_scan::probe::{Attribution, Recorder, Work};

use super::{Cost, Memo, MemoEntry, Profile, RuleCost, evaluator::SECLANG};
use crate::RuleSet;

/// A stage, some work, and the innermost scan or rule that it was part of.
type Key = (usize, Work, Option<Work>);

pub(super) struct Totals {
    /// The time that the probe adds for each reading of the clock.
    overhead: Duration,
    requests: u64,
    node_readers: tamis_filter::NodeReaders,
    rows: Vec<RuleTotals>,
    /// For each id, its position in `rows`: first for Wireshark-syntax rules, then for SecLang.
    by_id: [HashMap<String, usize>; 2],
    /// For each SecLang rule, by its number, its position in `rows`.
    seclang_rows: Vec<usize>,
    items: HashMap<Key, WorkTotals>,
}

#[derive(Default)]
struct RuleTotals {
    id: String,
    nanos: f64,
    /// The requests on which it took any time, even in a scan that it shares.
    busy: RequestCount,
    /// The requests on which its prefilter let it run.
    runs: RequestCount,
    matches: RequestCount,
}

/// Counts requests by their numbers, each once however often it is added in a row.
#[derive(Clone, Copy, Default)]
struct RequestCount {
    count: u64,
    last: u64,
}

/// The totals of one kind of work. Its rules are given as positions in [`Totals::rows`].
struct WorkTotals {
    attribution: Attribution,
    count: u64,
    time: Duration,
}

impl RequestCount {
    fn add(&mut self, request: u64) {
        self.count += u64::from(std::mem::replace(&mut self.last, request) != request);
    }
}

impl Totals {
    pub fn new(rules: &RuleSet) -> Self {
        let (mut rows, mut by_id) = (Vec::new(), [HashMap::new(), HashMap::new()]);
        let mut row = |language: usize, id: &str| {
            *by_id[language].entry(id.to_owned()).or_insert_with(|| {
                rows.push(RuleTotals { id: id.into(), ..RuleTotals::default() });
                rows.len() - 1
            })
        };
        rules.0.filter.entries().iter().for_each(|entry| _ = row(0, &entry.rule.id));
        let ids = rules.0.seclang.iter().flat_map(|program| program.rule_ids());
        let seclang_rows = ids.map(|id| row(1, id)).collect();
        let (overhead, node_readers) = (Recorder::overhead(), rules.0.filter.node_readers());
        let items = HashMap::new();
        Self { overhead, requests: 0, node_readers, rows, by_id, seclang_rows, items }
    }

    /// Adds the work that was recorded for one request.
    pub fn add(&mut self, rules: &RuleSet, recorder: &Recorder, verdict: &Verdict) {
        self.requests += 1;
        let (request, mut items) = (self.requests, std::mem::take(&mut self.items));
        recorder.replay(self.overhead, |work, outer, count, time| {
            let Work::Stage(stage) = *outer.first().unwrap_or(&work) else { return };
            let within = outer.iter().rfind(|it| matches!(it, Work::Scan(_) | Work::Rule(_)));
            let key = (stage, work, within.copied());
            let item = items.entry(key).or_insert_with(|| self.new_item(rules, key));
            item.count += count;
            item.time += time;
            let Attribution { rules: charged, passed, .. } = &item.attribution;
            match work {
                Work::Matched(_) => {
                    charged.iter().for_each(|&row| self.rows[row].matches.add(request))
                }
                Work::Lookup(_) | Work::TransformNeeded(_) => {}
                _ => {
                    passed.iter().for_each(|&row| self.rows[row].runs.add(request));
                    for &row in charged {
                        self.rows[row].nanos += time.as_nanos() as f64 / charged.len() as f64;
                        self.rows[row].busy.add(request);
                    }
                }
            }
        });
        self.items = items;
        for &row in verdict.matches.iter().filter_map(|found| self.by_id[0].get(&*found.id)) {
            self.rows[row].matches.add(request);
        }
    }

    /// Finds out which rules, operator and field a kind of work belongs to.
    fn new_item(&self, rules: &RuleSet, (stage, work, within): Key) -> WorkTotals {
        let filter = &rules.0.filter;
        let seclang = rules.0.seclang.as_ref().filter(|_| stage == SECLANG);
        let mut attribution = match seclang {
            Some(program) => program.attribute(work, within),
            None => filter.attribute(&self.node_readers, stage, work, within),
        };
        for rule in attribution.rules.iter_mut().chain(&mut attribution.passed) {
            *rule = match seclang {
                Some(_) => self.seclang_rows[*rule],
                None => self.by_id[0][&*filter.entries()[*rule].rule.id],
            };
        }
        WorkTotals { attribution, count: 0, time: Duration::ZERO }
    }

    pub fn to_profile(&self) -> Profile {
        let rules = self.rows.iter().map(|row| RuleCost {
            id: row.id.clone(),
            total_ns: row.nanos.round() as u64,
            ns_per_run: (row.nanos / row.busy.count.max(1) as f64).round() as u64,
            runs: row.runs.count,
            matches: row.matches.count,
        });
        let mut rules = Vec::from_iter(rules);
        rules.sort_by_key(|rule| Reverse(rule.total_ns));
        Profile {
            requests: self.requests,
            total_ns: self.items.values().map(|item| item.time.as_nanos() as u64).sum(),
            rules,
            operators: self.costs(|attribution| attribution.operator.as_deref()),
            fields: self.costs(|attribution| attribution.field.as_deref()),
            memo: self.memo(),
            ..Profile::default()
        }
    }

    fn costs(&self, name: fn(&Attribution) -> Option<&str>) -> Vec<Cost> {
        let mut totals: BTreeMap<&str, u64> = BTreeMap::new();
        for ((_, work, _), item) in &self.items {
            let is_timed =
                !matches!(work, Work::TransformNeeded(_) | Work::Lookup(_) | Work::Matched(_));
            if let Some(name) = name(&item.attribution).filter(|_| is_timed) {
                *totals.entry(name).or_default() += item.time.as_nanos() as u64;
            }
        }
        let costs = totals.into_iter().map(|(name, total_ns)| Cost { name: name.into(), total_ns });
        let mut costs = Vec::from_iter(costs);
        costs.sort_by_key(|cost| Reverse(cost.total_ns));
        costs
    }

    /// A hit is a result that was asked for and did not have to be worked out.
    fn memo(&self) -> Memo {
        let mut counts: BTreeMap<&str, (u64, u64)> = BTreeMap::new();
        for ((_, work, _), item) in &self.items {
            let Some(name) = &item.attribution.memo else { continue };
            let (lookups, misses) = counts.entry(name).or_default();
            match work {
                Work::Lookup(_) | Work::TransformNeeded(_) => *lookups += item.count,
                Work::Node(_) | Work::Transform(_) => *misses += item.count,
                _ => {}
            }
        }
        let entries = counts.into_iter().map(|(name, (lookups, misses))| MemoEntry {
            name: name.into(),
            lookups,
            hits: lookups.saturating_sub(misses),
        });
        let mut entries = Vec::from_iter(entries.filter(|entry| entry.lookups > 0));
        entries.sort_by_key(|entry| Reverse(entry.hits));
        let lookups: u64 = entries.iter().map(|entry| entry.lookups).sum();
        let hits: u64 = entries.iter().map(|entry| entry.hits).sum();
        Memo { lookups, hits, hit_ratio: hits as f64 / lookups.max(1) as f64, entries }
    }
}
