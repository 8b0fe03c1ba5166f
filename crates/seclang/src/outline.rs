//! A summary of each rule, for the tools that count, group or sample rules.

use std::fmt::Write;

use tamis_scan::id::ids;

use crate::model::{Config, Kind, Link, Rule};

pub struct Outline<'a> {
    pub id: &'a str,
    /// Whether a verdict can name it.
    pub is_reported: bool,
    /// The operators that it tests traffic with, such as `@rx`. Empty if it only skips or scores.
    pub operators: Vec<String>,
    /// Equal for rules with the same phase, targets, transformations and operators.
    pub condition: String,
}

impl Config {
    pub(crate) fn outline(&self) -> impl Iterator<Item = Outline<'_>> {
        self.phases.iter().enumerate().flat_map(move |(phase, positions)| {
            ids(positions.clone()).map(move |id| outline(&self.rules[id], phase))
        })
    }
}

fn outline(rule: &Rule, phase: usize) -> Outline<'_> {
    let stops = rule.disruption.stops();
    let is_reported = rule.log || stops;
    let (mut operators, mut condition) = (Vec::new(), phase.to_string());
    for link in &rule.links {
        let Link { written, transforms, negated, multi_match, .. } = link;
        let [targets, operator] = [&written.targets, &written.operator]
            .map(|span| written.source.text().get(span.clone()).unwrap_or_default());
        _ = write!(condition, "{:?}", (targets, transforms, negated, operator, multi_match));
        let mut kinds = link.targets.iter().map(|target| target.variable.kind());
        if is_reported && kinds.any(|kind| matches!(kind, Kind::Collection | Kind::Scalar(_))) {
            operators.push(operator_name(operator));
        }
    }
    Outline { id: &rule.name, is_reported, operators, condition }
}

fn operator_name(written: &str) -> String {
    let name = written.trim_start_matches(['"', '\'', '!', ' ']).strip_prefix('@').unwrap_or("rx");
    let name = name.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    format!("@{}", name.to_ascii_lowercase())
}
