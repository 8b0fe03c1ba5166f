//! Directives and `ctl` actions that change other rules.

use std::collections::{BTreeMap, BTreeSet};

use super::{actions::Action, draft::Draft, rule_filter::RuleFilter, targets::Targets};

/// The index of each draft, by its id.
pub(super) type Ids = BTreeMap<u64, usize>;

impl RuleFilter {
    /// Returns the drafts that it selects, in order. Only a chain's first link counts.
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
