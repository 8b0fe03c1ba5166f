//! Runs rules at load time, with no request, for the planner.

use std::time::Duration;

use tamis_http::{MemoryStore, Verdict};

use super::{Buffers, Constants, Content, Inputs, Memory, Records, Run, link::Step};
use crate::model::{Config, Link, Place, Rule, Slot};

/// Stands for a value that is known only at run time, so that any write to it shows.
const UNKNOWN: Content = Content::Constant(u32::MAX);

/// A slot and its new value. `None` deletes.
type Write = (Slot, Option<Box<[u8]>>);

pub(crate) struct Rehearsal<'a> {
    config: &'a Config,
    inputs: Inputs,
    memory: Memory,
    buffers: Buffers,
    store: MemoryStore,
}

impl<'a> Rehearsal<'a> {
    pub fn new(config: &'a Config) -> Self {
        let (inputs, mut memory, buffers) = <(Inputs, Memory, Buffers)>::default();
        memory.reset(config);
        Self { config, inputs, memory, buffers, store: MemoryStore::with_capacity(0) }
    }

    /// Whether `link` can hit when `TX` holds `facts`.
    pub fn hits(
        &mut self,
        rule: &Rule,
        link: &Link,
        facts: impl Fn(Slot) -> Content,
        constants: &Constants,
    ) -> bool {
        self.preset(link, facts);
        let step = Step { rule, link, head_of: None, hits: None };
        self.with_run(constants, |run, buffers| run.link(step, buffers)).unwrap_or(true)
    }

    /// Whether `link` is sure to miss when the collections that it reads are empty.
    pub fn fails_on_empty_request(&mut self, rule: &Rule, link: &Link) -> bool {
        link.operator.template().is_none_or(|argument| argument.constant().is_some())
            && !link.leaves_trace_on_miss()
            && !self.hits(rule, link, |_| Content::Nothing, &[])
    }

    /// Whether the rule at `position` matches, and what its links write either way. `None` if it
    /// passes a limit, of which each verdict must then tell.
    pub fn run(
        &mut self,
        position: usize,
        facts: impl Fn(Slot) -> Content,
        constants: &Constants,
    ) -> Option<(bool, Vec<Write>)> {
        let rule = &self.config.rules[position];
        rule.links.iter().for_each(|link| self.preset(link, &facts));
        let matched =
            self.with_run(constants, |run, buffers| run.matches(position, None, buffers))?;
        let tx = &self.memory.tx;
        let writes = rule.assignments().filter_map(|assignment| match assignment.place {
            Place::Slot(slot) if tx.content(slot) != disguise(facts(slot)) => {
                Some((slot, tx.get(slot, constants).map(Box::from)))
            }
            _ => None,
        });
        Some((matched, writes.collect()))
    }

    /// Only the slots that `link` names, since to set them all for each rule would be quadratic.
    fn preset(&mut self, link: &Link, facts: impl Fn(Slot) -> Content) {
        link.slots().for_each(|slot| self.memory.tx.preset(slot, disguise(facts(slot))));
    }

    /// `None` if a text had to be cut.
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
                now: Duration::ZERO,
                timeout: Duration::ZERO,
                size_limit: 0,
            },
            geo: None,
            verdict: &mut Verdict::default(),
        };
        let result = act(&mut run, &mut self.buffers);
        (!self.memory.take_cut()).then_some(result)
    }
}

fn disguise(fact: Content) -> Content {
    if fact == Content::Own { UNKNOWN } else { fact }
}
