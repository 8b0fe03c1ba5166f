//! Reads variables: one value for a macro, or all of a target's.

use std::sync::atomic::Ordering;

use tamis_http::Limit;
use tamis_scan::id::Id;

use super::{
    memory::Memory,
    persistent::Records,
    tables::Constants,
    values::{Inputs, Pairs},
};
use crate::model::{
    Config, Kind, Part, Processor, Rule, Selector, SlotId, Target, Template, Variable,
};

/// Everything that one rule can see.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub config: &'a Config,
    pub constants: &'a Constants,
    pub inputs: &'a Inputs,
    pub memory: &'a Memory,
    pub records: Records<'a>,
    /// `None` while the rule's own message is expanded, so that it cannot refer to itself.
    pub rule: Option<&'a Rule>,
}

impl<'a> View<'a> {
    /// Expands `template`. It uses `buffer` only if the result is not already stored somewhere.
    #[inline]
    pub fn expand<'b>(self, template: &'b Template, buffer: &'b mut Vec<u8>) -> &'b [u8]
    where
        'a: 'b,
    {
        match template.parts.as_slice() {
            [Part::Text(text)] => text,
            [Part::Slot(slot)] => self.memory.tx.get(*slot, self.constants).unwrap_or_default(),
            _ => {
                self.expand_into(template, buffer);
                buffer
            }
        }
    }

    /// Expands `template` into `out`, up to a limit that stops a `setvar` from doubling for ever.
    #[inline]
    pub fn expand_into(self, template: &Template, out: &mut Vec<u8>) {
        if !self.expand_within(template, self.config.settings.limits.get(Limit::MacroSize), out) {
            self.memory.is_truncated.store(true, Ordering::Relaxed);
        }
    }

    /// Expands at most `limit` bytes of `template` into `out`. Returns false if it was truncated.
    pub fn expand_within(self, template: &Template, limit: usize, out: &mut Vec<u8>) -> bool {
        out.clear();
        let mut is_whole = true;
        for part in &template.parts {
            let start = out.len();
            // If a macro has several values, the last one wins.
            let mut append = |text: &[u8]| {
                is_whole = text.len() <= limit - start;
                out.truncate(start);
                out.extend_from_slice(&text[..text.len().min(limit - start)]);
            };
            match part {
                Part::Text(text) => append(text),
                Part::Slot(slot) => {
                    append(self.memory.tx.get(*slot, self.constants).unwrap_or_default())
                }
                Part::Variable(variable, key) if variable.is_input() => {
                    append(self.inputs.find(*variable, key).unwrap_or_default());
                }
                Part::Variable(variable, _) if variable.kind() == Kind::Register => {
                    self.register(*variable, append)
                }
                Part::Variable(variable, wanted) => {
                    self.entries(*variable, &mut |key, value| {
                        if wanted.is_empty() || wanted.eq_ignore_ascii_case(key) {
                            append(value);
                        }
                    });
                }
            }
            if !is_whole {
                break;
            }
        }
        is_whole
    }

    /// Copies the values of a writable variable, since the link's own actions may change them.
    pub fn snapshot(self, target: &Target, out: &mut Pairs) {
        out.clear();
        let mut add = |key: &[u8], value: &[u8]| {
            if target.selector.selects(key) {
                out.push(key, value);
            }
        };
        match target.variable {
            Variable::Tx => {
                let tx = &self.memory.tx;
                for &slot in &target.slots {
                    if let Some(value) = tx.get(slot, self.constants) {
                        out.push(self.config.slots.name(slot), value);
                    }
                }
                if !matches!(target.selector, Selector::Key(_)) {
                    let picked = tx.others.iter().filter(|(key, _)| target.selector.selects(key));
                    picked.for_each(|(key, value)| out.push(key, value));
                }
            }
            variable if variable.kind() == Kind::Register => {
                self.register(variable, |value| add(b"", value))
            }
            variable => self.entries(variable, &mut add),
        }
    }

    fn register(self, variable: Variable, read: impl FnOnce(&[u8])) {
        let Memory { matched, processor, severity, .. } = self.memory;
        let last_hit = || matched.list().iter().next_back().unwrap_or_default();
        let mut digits = itoa::Buffer::new();
        read(match variable {
            Variable::MatchedVar => last_hit().1,
            Variable::MatchedVarName => last_hit().0,
            Variable::ReqbodyProcessor => processor.map_or("", Processor::name).as_bytes(),
            Variable::HighestSeverity => digits.format(severity.unwrap_or(u8::MAX)).as_bytes(),
            Variable::SessionId => self.memory.bindings.key(Variable::Session),
            Variable::UserId => self.memory.bindings.key(Variable::User),
            _ => digits.format(self.memory.elapsed.as_micros()).as_bytes(),
        });
    }

    fn entries(self, variable: Variable, visit: &mut dyn FnMut(&[u8], &[u8])) {
        let memory = self.memory;
        match variable {
            Variable::Tx => {
                let slots = &self.config.slots;
                let set = (0..slots.len()).map(SlotId::new).filter_map(|slot| {
                    Some((slots.name(slot), memory.tx.get(slot, self.constants)?))
                });
                set.chain(memory.tx.others.iter()).for_each(|(key, value)| visit(key, value));
            }
            Variable::Env => memory.environment.iter().for_each(|(key, value)| visit(key, value)),
            Variable::Geo => memory.geo.iter().for_each(|(key, value)| visit(key, value)),
            Variable::MatchedVars => {
                memory.matched.list().iter().for_each(|(name, value)| visit(name, value))
            }
            Variable::MatchedVarsNames => {
                memory.matched.list().iter().for_each(|(name, _)| visit(name, name))
            }
            Variable::Rule => self.rule.into_iter().for_each(|rule| self.describe(rule, visit)),
            _ => self.records.read(memory.bindings.record(variable), visit),
        }
    }

    /// The `RULE` collection.
    fn describe(self, rule: &Rule, visit: &mut dyn FnMut(&[u8], &[u8])) {
        let metadata = &rule.metadata;
        visit(b"id", rule.name.as_bytes());
        if let Some(severity) = metadata.severity {
            visit(b"severity", &[b'0' + severity]);
        }
        for (key, template) in
            [("rev", &metadata.revision), ("msg", &metadata.message), ("logdata", &metadata.data)]
        {
            if !template.parts.is_empty() {
                visit(
                    key.as_bytes(),
                    Self { rule: None, ..self }.expand(template, &mut Vec::new()),
                );
            }
        }
    }
}
