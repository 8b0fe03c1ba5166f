//! The figures of one stage, and how two runs compare.

use serde::{Deserialize, Serialize};
use tamis_diagnostic::{Diagnostic, Source};

use super::meter::{Cost, measure, peak_memory};
use crate::LoadError;

/// What one stage cost. It serialises as a line of `tamis bench --json`, and reads back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measurement {
    /// `parse`, `compile`, `analysis` or `execute`.
    pub stage: String,
    /// The operator that the rules use, if they were partitioned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The number of requests in `execute`, and of rules in the other stages.
    pub items: u64,
    /// The time for one item, in the fastest round.
    #[serde(serialize_with = "whole")]
    pub ns_per_item: f64,
    /// The most memory that the process had held when the stage's first round ended.
    pub max_rss_bytes: Option<u64>,
    /// The time for one item, in the median round.
    #[serde(default)]
    pub median_ns_per_item: f64,
    /// The time for one item, in the slowest round.
    #[serde(default)]
    pub max_ns_per_item: f64,
    /// How many rounds were measured, after the warm-up.
    #[serde(default)]
    pub rounds: usize,
    /// The instructions for one item in the fastest round, if the kernel lets them be counted.
    pub instructions_per_item: Option<f64>,
    /// The CPU cycles for one item in the fastest round, if the kernel lets them be counted.
    pub cycles_per_item: Option<f64>,
    /// The number of rules.
    #[serde(default)]
    pub rules: usize,
    /// In `execute`: the matches of all rules on all requests, in one pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matches: Option<u64>,
    /// In `execute`: the requests that were not allowed, in one pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped: Option<u64>,
}

/// The rounds of a stage so far.
#[derive(Default)]
pub(super) struct Rounds {
    costs: Vec<Cost>,
    peak_memory: Option<u64>,
}

impl Rounds {
    pub fn run<T>(&mut self, is_measured: bool, work: impl FnOnce() -> T) -> T {
        let (result, cost) = measure(work);
        self.costs.extend(is_measured.then_some(cost));
        // Only the first round counts: by the second, the later stages have raised the peak.
        self.peak_memory = self.peak_memory.or_else(peak_memory);
        result
    }

    /// Sums up the rounds, each of which went over `items` items `passes` times. There must be one.
    pub fn summarise(mut self, stage: &str, items: usize, passes: u32) -> Measurement {
        self.costs.sort_by_key(|cost| cost.time);
        let divisor = items.max(1) as f64 * f64::from(passes);
        let per_item = |total: f64| (total / divisor * 10.0).round() / 10.0;
        let time = |round: usize| per_item(self.costs[round].time.as_nanos() as f64);
        let rounds = self.costs.len();
        Measurement {
            stage: stage.into(),
            items: items as u64,
            ns_per_item: time(0),
            max_rss_bytes: self.peak_memory,
            median_ns_per_item: time((rounds - 1) / 2),
            max_ns_per_item: time(rounds - 1),
            rounds,
            instructions_per_item: self.costs[0].instructions.map(|it| per_item(it as f64)),
            cycles_per_item: self.costs[0].cycles.map(|it| per_item(it as f64)),
            ..Measurement::default()
        }
    }
}

/// One figure of a stage in two runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The name of a member of [`Measurement`].
    pub figure: &'static str,
    /// Its value in the baseline.
    pub before: f64,
    /// Its value in this run.
    pub after: f64,
    /// Whether it grew by more than the tolerance, and by more than the baseline's own spread.
    pub regressed: bool,
}

impl Measurement {
    /// Reads the JSON Lines of an earlier run, from a file that errors call `name`.
    pub fn parse_all(name: &str, text: impl AsRef<[u8]>) -> Result<Vec<Self>, LoadError> {
        let source = Source::decode(name, text.as_ref()).map_err(|it| LoadError::faulty([it]))?;
        let mut lines = serde_json::Deserializer::from_str(source.text()).into_iter();
        lines.by_ref().collect::<Result<_, _>>().map_err(|error| {
            let start = lines.byte_offset();
            let message = format!("expected the output of `tamis bench --json`: {error}");
            LoadError::faulty([Diagnostic::error(&source, start..start + 1, message)])
        })
    }

    /// How much slower the median round was than the fastest: 0.05 is 5%.
    pub fn spread(&self) -> f64 {
        (self.median_ns_per_item / self.ns_per_item - 1.0).max(0.0)
    }

    /// Compares each figure with that of the same stage and group in `baseline`, if it has one.
    /// A `tolerance` of 0.1 lets a figure grow by 10%.
    pub fn compare(&self, baseline: &[Self], tolerance: f64) -> Vec<Comparison> {
        let is_same = |old: &&Self| old.stage == self.stage && old.group == self.group;
        let Some(old) = baseline.iter().find(is_same) else { return Vec::new() };
        let memory = |it: &Self| it.max_rss_bytes.map(|bytes| bytes as f64);
        let figures = [
            ("ns_per_item", Some(old.ns_per_item), Some(self.ns_per_item), old.spread()),
            ("instructions_per_item", old.instructions_per_item, self.instructions_per_item, 0.0),
            ("max_rss_bytes", memory(old), memory(self), 0.0),
        ];
        let compared = figures.into_iter().filter_map(|(figure, before, after, noise)| {
            let (before, after) = (before?, after?);
            let regressed = after > before * (1.0 + tolerance.max(noise));
            Some(Comparison { figure, before, after, regressed })
        });
        compared.collect()
    }
}

fn whole<S: serde::Serializer>(nanoseconds: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(nanoseconds.round() as u64)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn measured(micros: &[u64]) -> Measurement {
        let cost = |&micros: &u64| Cost {
            time: Duration::from_micros(micros),
            instructions: Some(8000),
            cycles: None,
        };
        Rounds { costs: micros.iter().map(cost).collect(), peak_memory: None }
            .summarise("execute", 10, 2)
    }

    #[test]
    fn figures_are_for_one_item() {
        let it = measured(&[30, 20, 90]);
        assert_eq!(
            [it.ns_per_item, it.median_ns_per_item, it.max_ns_per_item],
            [1e3, 1.5e3, 4.5e3]
        );
        assert_eq!((it.spread(), it.instructions_per_item), (0.5, Some(400.0)));
    }

    #[test]
    fn a_regression_exceeds_both_tolerance_and_noise() {
        let regressed = |old: &[u64], new| {
            measured(&[new]).compare(&[measured(old)], 0.1).iter().any(|it| it.regressed)
        };
        assert!(regressed(&[100, 101, 102], 111));
        assert!(!regressed(&[100, 101, 102], 109));
        assert!(!regressed(&[100, 130, 140], 120));
        assert!(regressed(&[100, 130, 140], 131));
        assert!(!regressed(&[100], 50));
    }
}
