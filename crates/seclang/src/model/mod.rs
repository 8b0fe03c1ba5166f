//! The loaded form of SecLang rules, which the planner and the interpreter share.

mod link_source;
mod operator;
mod rule;
mod settings;
mod slots;
mod target;
mod template;
mod variable;

use std::ops::Range;

pub(crate) use link_source::LinkSource;
pub(crate) use operator::{
    Comparison, MatchMode, Operator, Pattern, REGEX_ERRORS, TextTest, leading_integer,
};
pub(crate) use rule::{
    Assignment, Change, Disruption, Effect, Link, Metadata, Place, Removal, RemovalId, Rule,
    RuleId, Scope,
};
pub(crate) use settings::{Engine, Processor, Settings};
pub(crate) use slots::{CAPTURE_SLOTS, SlotId, Slots};
pub(crate) use target::{Exclusion, Selector, Target, xpath};
pub(crate) use template::{Part, Template};
pub(crate) use variable::{BodyUse, Kind, Variable, Variables};

pub(crate) const PHASES: usize = 5;
/// The index of the last phase, which runs even after a block.
pub(crate) const LOGGING: usize = PHASES - 1;

/// SecLang files, read and checked.
#[derive(Debug)]
pub struct Config {
    pub(crate) settings: Settings,
    /// Sorted by phase, then in file order.
    pub(crate) rules: Vec<Rule>,
    /// The range of each phase's rules.
    pub(crate) phases: [Range<RuleId>; PHASES],
    pub(crate) slots: Slots,
    pub(crate) removals: Vec<Removal>,
    /// The variables that some rule reads. Only these are computed for a request.
    pub(crate) reads: Variables,
    /// The variables that some rule reads or, but for being removed, would read.
    pub(crate) mentions: Variables,
    /// The processors that no rule picks, and that `Content-Type` therefore does.
    pub(crate) unpicked_processors: Vec<Processor>,
    /// The process's environment at load time, if some rule reads `ENV`.
    pub(crate) environment: Vec<(Vec<u8>, Vec<u8>)>,
    /// The files and globs that its directives and operators name.
    pub(crate) named_paths: Vec<std::path::PathBuf>,
    /// Where the first edit or `ctl` is that names no rule.
    pub(crate) idle_edit: Option<(std::sync::Arc<tamis_diagnostic::Source>, Range<usize>)>,
}

impl Config {
    /// The `id` of each rule, by phase and then in file order.
    pub fn rule_ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.rules.iter().map(|rule| &*rule.name)
    }

    pub(crate) fn effects(&self) -> impl Iterator<Item = &Effect> {
        self.rules.iter().flat_map(|rule| &rule.effects)
    }
}
