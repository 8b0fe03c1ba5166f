//! Runs one link of a rule: its targets, value by value.

use tamis_scan::id::Id;

use super::{
    Buffers, Hit, Run, Workspace,
    values::{List, Pairs},
};
use crate::model::{Exclusion, Kind, Link, Rule, RuleId, Selector, Target, Variable};

/// A link that is being run, with its context.
#[derive(Clone, Copy)]
pub(super) struct ActiveLink<'a> {
    pub rule: &'a Rule,
    pub link: &'a Link,
    /// Set if this is the rule's first link, which is the one whose targets a `ctl` can remove.
    pub head_of: Option<RuleId>,
    /// If a scan has run, the values that it found to pass the operator, in order.
    pub hits: Option<&'a [Hit]>,
}

impl Run<'_> {
    /// Runs a link, and returns whether any value hit.
    pub(super) fn link(&mut self, active: ActiveLink<'_>, buffers: &mut Buffers) -> bool {
        let Buffers { snapshot, stages, workspace } = buffers;
        if active.link.targets.is_empty() {
            self.assign_all(active, workspace);
            return true;
        }
        if let Some(argument) = active.link.operator.template().filter(|it| it.reads_only_inputs())
        {
            self.view(active.rule).expand_into(argument, &mut workspace.argument);
        }
        let mut any_hit = false;
        for target in &active.link.targets {
            let variable = target.variable;
            let (values, selector) = self.values(active.rule, target, snapshot);
            if target.counted {
                // An exclusion never lowers a count, but one of the whole target removes it.
                let is_removed = self.exclusions(active).any(|it| match &target.selector {
                    Selector::Key(key) => it.covers(variable, key),
                    _ => it.variable == variable && matches!(it.selector, Selector::All),
                });
                if !is_removed {
                    let mut digits = itoa::Buffer::new();
                    let count = digits.format(values.count(selector)).as_bytes();
                    let key = if let Selector::Key(key) = &target.selector { &**key } else { &[] };
                    any_hit |= self.value(active, target, (key, count), stages, workspace);
                }
                continue;
            }
            let mut visit = |index: usize| {
                let (key, value) = values.get(index);
                if selector.selects(key)
                    && !self.exclusions(active).any(|it| it.covers(variable, key))
                {
                    any_hit |= self.value(active, target, (key, value), stages, workspace);
                }
            };
            // As in libmodsecurity, the values of a named key are visited in reverse.
            let backwards = matches!(selector, Selector::Key(_)) && variable != Variable::Xml;
            match active.hits {
                Some(hits) => {
                    let hits =
                        hits.iter().filter(|hit| hit.variable == variable).map(|hit| hit.index);
                    if backwards {
                        hits.rev().for_each(&mut visit)
                    } else {
                        hits.for_each(&mut visit)
                    }
                }
                None if backwards => (0..values.len()).rev().for_each(&mut visit),
                None => (0..values.len()).for_each(&mut visit),
            }
        }
        any_hit
    }

    /// Returns a target's values, and the selector that is still to be applied to them.
    pub(super) fn values<'s>(
        &self,
        rule: &Rule,
        target: &'s Target,
        snapshot: &'s mut Pairs,
    ) -> (List<'s>, &'s Selector)
    where
        Self: 's,
    {
        if target.variable.is_input() {
            return (self.inputs.list(target.variable), &target.selector);
        }
        self.view(rule).snapshot(target, snapshot);
        (snapshot.list(), &Selector::All)
    }

    pub(super) fn exclusions<'s>(
        &'s self,
        active: ActiveLink<'s>,
    ) -> impl Iterator<Item = &'s Exclusion> {
        let removals =
            self.memory.removed_targets.iter().map(|&index| &self.config.removals[index]);
        let removed = removals.filter(move |removal| {
            active.head_of.is_some_and(|head| removal.rules.contains(head.index()))
        });
        active.link.exclusions.iter().chain(removed.flat_map(|removal| &removal.target))
    }

    /// Transforms and tests one value. With `multiMatch` every form that it takes is tested.
    fn value(
        &mut self,
        active: ActiveLink<'_>,
        target: &Target,
        (key, value): (&[u8], &[u8]),
        [current, next]: &mut [Vec<u8>; 2],
        workspace: &mut Workspace,
    ) -> bool {
        let link = active.link;
        let mut any_hit = link.multi_match && self.attempt(active, target, key, value, workspace);
        let mut changed = false;
        for &transform in &link.transforms {
            let text = if changed { current.as_slice() } else { value };
            if self.config.settings.unicode_map.apply(transform, text, next) {
                std::mem::swap(current, next);
                changed = true;
                any_hit |=
                    link.multi_match && self.attempt(active, target, key, current, workspace);
            }
        }
        let text = if changed { current } else { value };
        any_hit || (!link.multi_match && self.attempt(active, target, key, text, workspace))
    }

    fn attempt(
        &mut self,
        active: ActiveLink<'_>,
        target: &Target,
        key: &[u8],
        text: &[u8],
        workspace: &mut Workspace,
    ) -> bool {
        if self.test(active, text, workspace) == active.link.negated {
            return false;
        }
        let variable = target.variable;
        if variable.is_input() && !target.counted {
            self.memory.logged_hits.push(self.memory.matched.list().len());
        }
        let write_name = |name: &mut Vec<u8>| {
            name.extend_from_slice(variable.name().as_bytes());
            if !key.is_empty() || (variable.kind() == Kind::Collection && !target.counted) {
                name.push(b':');
                name.extend_from_slice(key);
            }
        };
        self.memory.matched.push_with(write_name, text);
        self.assign_all(active, workspace);
        true
    }

    fn assign_all(&mut self, active: ActiveLink<'_>, workspace: &mut Workspace) {
        for assignment in &active.link.assignments {
            self.assign(active.rule, assignment, workspace);
        }
    }
}
