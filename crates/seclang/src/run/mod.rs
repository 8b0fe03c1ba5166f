//! Runs rules. [`Run::plainly`] is the plain interpreter, which visits every rule and value. A plan
//! visits fewer, but through the same code.

mod body;
mod clock;
mod const_eval;
mod effects;
mod link;
mod memory;
mod operators;
mod persistent;
mod request;
mod response;
mod tables;
mod trace;
mod values;
mod view;

use std::ops::Range;

use tamis_http::{Geo, Limit, Notice, NoticeCode, Verdict};
use tamis_scan::{
    id::Id,
    probe::{Probe, Work},
};

use crate::model::{Config, Rule, RuleId, Variable};
pub(crate) use body::Bodies;
pub(crate) use clock::read_time;
pub(crate) use const_eval::ConstEvaluator;
use link::ActiveLink;
pub(crate) use memory::Memory;
use operators::Patterns;
pub(crate) use persistent::Records;
pub(crate) use request::{has_other_reading, read_connection, read_head};
pub(crate) use response::{read_response_body, read_response_head};
pub(crate) use tables::{ConstantId, Constants, SlotValue};
pub use trace::{LinkTrace, ValueTrace};
pub(crate) use values::Inputs;
use values::Pairs;
use view::View;

/// One phase of one transaction.
pub(crate) struct Run<'a> {
    pub config: &'a Config,
    pub constants: &'a Constants,
    /// Counted from 0.
    pub phase: usize,
    pub inputs: &'a Inputs,
    pub memory: &'a mut Memory,
    pub records: Records<'a>,
    pub geo: Option<&'a dyn Geo>,
    pub verdict: &'a mut Verdict,
}

/// A value that is known to pass a rule's operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Hit {
    pub rule: RuleId,
    pub variable: Variable,
    pub index: usize,
}

/// Working memory, which holds nothing from one rule to the next.
#[derive(Debug, Default)]
pub(crate) struct Buffers {
    snapshot: Pairs,
    stages: [Vec<u8>; 2],
    workspace: Workspace,
}

/// The buffers that operators and actions may use while a value is being tested.
#[derive(Debug, Default)]
struct Workspace {
    key: Vec<u8>,
    text: Vec<u8>,
    /// The running link's argument, if it is the same for every value.
    argument: Vec<u8>,
    groups: Vec<Option<Range<usize>>>,
    patterns: Patterns,
}

impl Run<'_> {
    pub fn positions(&self) -> Range<RuleId> {
        self.config.phases[self.phase].clone()
    }

    /// Runs the rest of the phase, from the rule at `position`.
    pub fn plainly(&mut self, mut position: RuleId, buffers: &mut Buffers, probe: impl Probe) {
        while position < self.positions().end {
            let is_removed = self.memory.removed_rules.contains(position.index());
            position = if is_removed {
                position.next()
            } else {
                self.rule(position, None, buffers, probe)
            };
        }
    }

    /// Runs one rule, and returns the next. `scanned` may give a link's index and its known hits.
    pub fn rule(
        &mut self,
        position: RuleId,
        scanned: Option<(usize, &[Hit])>,
        buffers: &mut Buffers,
        probe: impl Probe,
    ) -> RuleId {
        let _span = probe.span(Work::Rule(position.index()));
        let rule = &self.config.rules[position];
        let next = if self.matches(position, scanned, buffers) {
            probe.count([Work::Matched(position.index())]);
            self.on_match(rule, &mut buffers.workspace)
        } else {
            position.next()
        };
        self.note_truncated_macro(rule);
        next
    }

    #[inline]
    fn note_truncated_macro(&mut self, rule: &Rule) {
        if self.memory.take_truncated() {
            let what = "a text with macros was cut short";
            self.note_limit(rule, NoticeCode::MacroTooLarge, Limit::MacroSize, what);
        }
    }

    #[cold]
    fn note_limit(&mut self, rule: &Rule, code: NoticeCode, limit: Limit, what: &str) {
        self.note(rule, Notice::new(code, self.config.settings.limits.exceeded(limit, what)));
    }

    /// Adds a notice about a rule to the verdict, unless it already has one of that kind.
    fn note(&mut self, rule: &Rule, Notice { code, text, .. }: Notice) {
        let is_known = |it: &Notice| it.code == code && it.rule.as_ref() == Some(&rule.name);
        if !self.verdict.notices.iter().any(is_known) {
            let notice = Notice::new(code, format!("rule {}: {text}", rule.name));
            self.verdict.notices.push(notice.about_rule(&rule.name));
        }
    }

    /// Whether a rule passes those of its first links that the request's head settles.
    pub fn may_match(&mut self, position: RuleId, buffers: &mut Buffers) -> bool {
        let rule = &self.config.rules[position];
        let mut links =
            rule.guard_links().iter().enumerate().filter(|(_, link)| link.reads_only_head());
        !self.memory.removed_rules.contains(position.index())
            && links.all(|(index, link)| {
                self.link(
                    ActiveLink {
                        rule,
                        link,
                        head_of: (index == 0).then_some(position),
                        hits: None,
                    },
                    buffers,
                )
            })
    }

    fn matches(
        &mut self,
        position: RuleId,
        scanned: Option<(usize, &[Hit])>,
        buffers: &mut Buffers,
    ) -> bool {
        let rule = &self.config.rules[position];
        self.memory.matched.clear();
        self.memory.logged_hits.clear();
        self.memory.points = 0;
        rule.links.iter().enumerate().all(|(index, link)| {
            let hits = scanned.filter(|&(scanned, _)| scanned == index).map(|(_, hits)| hits);
            self.link(
                ActiveLink { rule, link, head_of: (index == 0).then_some(position), hits },
                buffers,
            )
        })
    }

    #[inline]
    fn view<'s>(&'s self, rule: &'s Rule) -> View<'s> {
        let Self { config, constants, inputs, records, .. } = *self;
        View { config, constants, inputs, memory: self.memory, records, rule: Some(rule) }
    }
}
