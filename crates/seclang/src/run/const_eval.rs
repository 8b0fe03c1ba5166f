//! Evaluates rules at load time, with no request, for constant folding.

use std::time::Duration;

use tamis_http::{MemoryStore, Verdict};

use super::{Buffers, Constants, Inputs, Memory, Records, Run, SlotValue, link::ActiveLink};
use crate::model::{Config, Link, Place, Rule, RuleId, SlotId};

/// A slot and its new value. `None` deletes.
type Write = (SlotId, Option<Box<[u8]>>);

pub(crate) struct ConstEvaluator<'a> {
    config: &'a Config,
    inputs: Inputs,
    memory: Memory,
    buffers: Buffers,
    store: MemoryStore,
}

impl<'a> ConstEvaluator<'a> {
    pub fn new(config: &'a Config) -> Self {
        let (inputs, mut memory, buffers) = <(Inputs, Memory, Buffers)>::default();
        memory.reset(config);
        Self { config, inputs, memory, buffers, store: MemoryStore::with_capacity(0) }
    }

    /// Whether `link` can hit when `TX` holds `known`.
    pub fn hits(
        &mut self,
        rule: &Rule,
        link: &Link,
        known: impl Fn(SlotId) -> SlotValue,
        constants: &Constants,
    ) -> bool {
        self.preset(link, known);
        let active = ActiveLink { rule, link, head_of: None, hits: None };
        self.with_run(constants, |run, buffers| run.link(active, buffers)).unwrap_or(true)
    }

    /// Whether `link` is sure to miss when the collections that it reads are empty.
    pub fn fails_on_empty_request(&mut self, rule: &Rule, link: &Link) -> bool {
        link.operator.template().is_none_or(|argument| argument.constant().is_some())
            && !link.has_effects_on_miss()
            && !self.hits(rule, link, |_| SlotValue::Unset, &[])
    }

    /// Returns whether the rule matches, and what its links write either way. Returns `None` if it
    /// exceeds a limit, since it must then run for each request in order to report that.
    pub fn run(
        &mut self,
        position: RuleId,
        known: impl Fn(SlotId) -> SlotValue,
        constants: &Constants,
    ) -> Option<(bool, Vec<Write>)> {
        let rule = &self.config.rules[position];
        rule.links.iter().for_each(|link| self.preset(link, &known));
        let matched =
            self.with_run(constants, |run, buffers| run.matches(position, None, buffers))?;
        let tx = &self.memory.tx;
        let writes = rule.assignments().filter_map(|assignment| match assignment.place {
            Place::Slot(slot) if tx.value(slot) != with_placeholder(known(slot)) => {
                Some((slot, tx.get(slot, constants).map(Box::from)))
            }
            _ => None,
        });
        Some((matched, writes.collect()))
    }

    /// Sets the slots that `link` uses. Setting them all for each rule would take quadratic time.
    fn preset(&mut self, link: &Link, known: impl Fn(SlotId) -> SlotValue) {
        link.slots().for_each(|slot| self.memory.tx.preset(slot, with_placeholder(known(slot))));
    }

    /// Calls `act` with an empty transaction. Returns `None` if a macro had to be truncated.
    fn with_run<T>(
        &mut self,
        constants: &Constants,
        act: impl FnOnce(&mut Run<'_>, &mut Buffers) -> T,
    ) -> Option<T> {
        self.memory.matched.clear();
        let mut run = Run {
            config: self.config,
            constants,
            phase: 0,
            inputs: &self.inputs,
            memory: &mut self.memory,
            records: Records {
                store: &self.store,
                application: &[],
                now: Duration::ZERO,
                timeout: Duration::ZERO,
                size_limit: 0,
            },
            geo: None,
            verdict: &mut Verdict::default(),
        };
        let result = act(&mut run, &mut self.buffers);
        (!self.memory.take_truncated()).then_some(result)
    }
}

fn with_placeholder(value: SlotValue) -> SlotValue {
    if value == SlotValue::Dynamic { SlotValue::PLACEHOLDER } else { value }
}
