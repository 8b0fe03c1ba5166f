//! The `ById`, `ByTag` and `ByMsg` of the directives and `ctl` actions that change other rules.

use std::ops::RangeInclusive;

use crate::model::Exclusion;
use crate::syntax::{Fault, Parsed, number, split_once};

/// Which rules an edit applies to.
#[derive(Debug)]
pub(super) enum RuleFilter {
    Ids(Vec<RangeInclusive<u64>>),
    Tag(Vec<u8>),
    Message(Vec<u8>),
}

pub(super) type FilterParser = for<'a> fn(&'a [u8]) -> Parsed<'a, RuleFilter>;

impl RuleFilter {
    /// Returns the parser for the filter called `name`: what follows `By`, in lower case.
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
}

/// `ctl:ruleRemoveBy...`, or with a target `ctl:ruleRemoveTargetBy...`
#[derive(Debug)]
pub(super) struct Ctl {
    pub filter: RuleFilter,
    pub target: Option<Exclusion>,
    pub spelling: Vec<u8>,
}
