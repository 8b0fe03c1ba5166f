//! Directives and `ctl` actions that change other rules.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::actions::Action;
use super::draft::Draft;
use super::targets::Targets;
use crate::model::Exclusion;
use crate::syntax::{Fault, Parsed, number, split_once};

/// Which rules an edit applies to.
#[derive(Debug)]
pub(super) enum RuleFilter {
    Ids(Vec<RangeInclusive<u64>>),
    Tag(Vec<u8>),
    Message(Vec<u8>),
}

/// The index of each draft, by its id.
pub(super) type Ids = BTreeMap<u64, usize>;

pub(super) type FilterParser = for<'a> fn(&'a [u8]) -> Parsed<'a, RuleFilter>;

impl RuleFilter {
    /// The reader for the filter whose name, in lower case, follows `By`.
    pub fn parser(name: &str) -> Option<FilterParser> {
        match name {
            "id" => Some(Self::ids),
            "tag" => Some(|tag| Ok(Self::Tag(tag.to_vec()))),
            "msg" => Some(|message| Ok(Self::Message(message.to_vec()))),
            _ => None,
        }
    }

    /// `1 2 10-20`
    fn ids(text: &[u8]) -> Parsed<'_, Self> {
        let words = text.split(|byte| b" \t,".contains(byte)).filter(|word| !word.is_empty());
        let ranges = words.map(|word| {
            let (first, last) = split_once(word, b'-').unwrap_or((word, word));
            let range = number(first)?..=number(last)?;
            if range.is_empty() {
                Err(Fault::new(word, "this range runs backwards"))
            } else {
                Ok(range)
            }
        });
        match ranges.collect::<Result<Vec<_>, _>>()? {
            ranges if ranges.is_empty() => {
                Err(Fault::new(text, "expected a rule id or a range of them"))
            }
            ranges => Ok(Self::Ids(ranges)),
        }
    }

    /// The indexes of the drafts that it names, in order. Ids, tags and messages belong to the head
    /// of a chain.
    pub fn select(&self, drafts: &[Draft], ids: &Ids) -> Vec<usize> {
        let with = |is_wanted: &dyn Fn(&Action) -> bool| {
            (0..drafts.len())
                .filter(|&at| drafts[at].links[0].actions.iter().any(is_wanted))
                .collect()
        };
        match self {
            Self::Ids(ranges) => {
                let named = ranges.iter().flat_map(|range| ids.range(range.clone()));
                BTreeSet::from_iter(named.map(|(_, &at)| at)).into_iter().collect()
            }
            Self::Tag(wanted) => {
                with(&|it| matches!(it, Action::Tag(tag) if tag.spelling == *wanted))
            }
            Self::Message(wanted) => {
                with(&|it| matches!(it, Action::Message(message) if message.spelling == *wanted))
            }
        }
    }
}

/// `ctl:ruleRemoveBy...`, or with a target `ctl:ruleRemoveTargetBy...`
#[derive(Debug)]
pub(super) struct Ctl {
    pub filter: RuleFilter,
    pub target: Option<Exclusion>,
    pub spelling: Vec<u8>,
}

/// `SecRuleRemoveBy...` or `SecRuleUpdate...By...`
#[derive(Debug)]
pub(super) enum Edit {
    Remove,
    AddTargets(Targets),
    AddActions(Vec<Action>),
}

impl Edit {
    pub fn apply(&self, rule: &mut Draft) {
        let head = &mut rule.links[0];
        match self {
            Self::Remove => rule.removed = true,
            // A `SecAction` has no targets to change.
            Self::AddTargets(_) if head.targets.included.is_empty() => {}
            Self::AddTargets(more) => {
                head.targets.included.extend_from_slice(&more.included);
                head.targets.excluded.extend_from_slice(&more.excluded);
            }
            Self::AddActions(more) => head.actions.extend_from_slice(more),
        }
    }
}
