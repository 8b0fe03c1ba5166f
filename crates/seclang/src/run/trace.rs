//! Runs rules as the plain interpreter does, and records the values that they test.

use std::{collections::HashSet, ops::Range};

use tamis_scan::Transform;

use super::{Buffers, Run, link::ActiveLink, values::Pairs};
use crate::model::{
    Kind, Link, Operator, Pattern, RuleId, Selector, SlotId, Variable, leading_integer,
};

/// The values that one link tested, and its result.
#[derive(Debug)]
pub struct LinkTrace {
    /// Its targets and operator.
    pub text: String,
    /// The operator's argument, if it has macros.
    pub expanded: Option<Vec<u8>>,
    pub is_hit: bool,
    pub values: Vec<ValueTrace>,
}

#[derive(Debug)]
pub struct ValueTrace {
    pub(crate) variable: Variable,
    /// The key, if the value is in a collection.
    pub(crate) key: Option<Vec<u8>>,
    /// Whether the value is a count, as in `&ARGS`.
    pub is_count: bool,
    /// Such as `ARGS:q`.
    pub name: Vec<u8>,
    pub is_excluded: bool,
    /// The value, and then what each transformation made of it.
    pub forms: Vec<(Option<Transform>, Vec<u8>)>,
    /// The indexes of the forms that passed the operator, each with the span that matched.
    pub hits: Vec<(usize, Range<usize>)>,
}

impl Run<'_> {
    /// Runs a rule. Returns the next rule if it matched, and the links that it tried. A link that
    /// missed has its values' transformations recorded only if `is_wanted`.
    pub fn trace(
        &mut self,
        position: RuleId,
        is_wanted: bool,
        buffers: &mut Buffers,
    ) -> (Option<RuleId>, Vec<LinkTrace>) {
        let (rule, mut links) = (&self.config.rules[position], Vec::new());
        self.memory.matched.clear();
        self.memory.logged_hits.clear();
        self.memory.points = 0;
        for (index, link) in rule.links.iter().enumerate() {
            let active =
                ActiveLink { rule, link, head_of: (index == 0).then_some(position), hits: None };
            let macros = link.operator.template().filter(|it| it.constant().is_none());
            let expanded = macros.map(|it| self.view(rule).expand(it, &mut Vec::new()).to_vec());
            let (mut values, earlier) = (self.values_of(active), self.memory.matched.list().len());
            let is_hit = self.link(active, buffers);
            let hits: HashSet<_> = self.memory.matched.list().iter().skip(earlier).collect();
            if is_hit || is_wanted {
                let tested = values.iter_mut().filter(|value| !value.is_excluded);
                tested.for_each(|value| self.follow(link, value, &hits));
            }
            links.push(LinkTrace { text: link.text(), expanded, is_hit, values });
            if !is_hit {
                break;
            }
        }
        let is_match = links.iter().all(|link| link.is_hit);
        let next = is_match.then(|| self.on_match(rule, &mut buffers.workspace));
        self.note_truncated_macro(rule);
        (next, links)
    }

    pub fn number(&self, slot: SlotId) -> Option<i64> {
        self.memory.tx.get(slot, self.constants).map(leading_integer)
    }

    fn values_of(&self, active: ActiveLink<'_>) -> Vec<ValueTrace> {
        let (mut traces, mut snapshot) = (Vec::new(), Pairs::default());
        for target in &active.link.targets {
            let variable = target.variable;
            let (values, selector) = self.values(active.rule, target, &mut snapshot);
            let mut exclusions = self.exclusions(active).filter(|it| it.variable == variable);
            if target.counted {
                let key = if let Selector::Key(key) = &target.selector { &**key } else { &[] };
                let is_excluded = exclusions.any(|it| matches!(it.selector, Selector::All));
                let count = values.count(selector).to_string();
                traces.push(ValueTrace::new(variable, (key, count.as_bytes()), true, is_excluded));
                continue;
            }
            let exclusions: Vec<_> = exclusions.collect();
            traces.extend(values.iter().filter(|(key, _)| selector.selects(key)).map(|pair| {
                let is_excluded = exclusions.iter().any(|it| it.covers(variable, pair.0));
                ValueTrace::new(variable, pair, false, is_excluded)
            }));
        }
        traces
    }

    /// Transforms a value once more, and looks for it among the link's `hits`.
    fn follow(&self, link: &Link, value: &mut ValueTrace, hits: &HashSet<(&[u8], &[u8])>) {
        for &transform in &link.transforms {
            let (before, mut after) = (&value.forms[value.forms.len() - 1].1, Vec::new());
            if !self.config.settings.unicode_map.apply(transform, before, &mut after) {
                after.clone_from(before);
            }
            value.forms.push((Some(transform), after));
        }
        let untested = if link.multi_match { 0 } else { link.transforms.len() };
        for (form, (_, text)) in value.forms.iter().enumerate().skip(untested) {
            if hits.contains(&(&value.name, text)) {
                let found = match &link.operator {
                    Operator::Match(matcher) => matcher.find(text),
                    Operator::Search(Pattern::Linear(regex), _) => regex.find(text),
                    _ => None,
                };
                value.hits.push((form, found.unwrap_or(0..text.len())));
            }
        }
    }
}

impl ValueTrace {
    fn new(
        variable: Variable,
        (key, value): (&[u8], &[u8]),
        is_count: bool,
        is_excluded: bool,
    ) -> Self {
        let has_key = !key.is_empty() || (variable.kind() == Kind::Collection && !is_count);
        let (key, mut name) = (has_key.then(|| key.to_vec()), Vec::from(variable.name()));
        name.extend(key.iter().flat_map(|key| b":".iter().chain(key)));
        let forms = vec![(None, value.to_vec())];
        Self { variable, key, is_count, name, is_excluded, forms, hits: Vec::new() }
    }
}
