//! Rules as they are written, and their conversion to a [`Rule`] once all edits are known.

use tamis_diagnostic::Diagnostic;
use tamis_scan::Transform;

use super::{
    Site,
    actions::{Action, Disruptive},
    targets::Targets,
};
use crate::model::{
    Assignment, Disruption, Effect, Link, LinkSource, Metadata, Operator, Place, Rule, RuleId,
    Selector, Slots, Variable,
};

#[derive(Debug)]
pub(super) struct Draft {
    pub id: u64,
    pub phase: usize,
    pub site: Site,
    pub links: Vec<DraftLink>,
    pub removed: bool,
}

#[derive(Debug)]
pub(super) struct DraftLink {
    pub targets: Targets,
    /// An operator that cannot run is an error only if the rule is not removed.
    pub operator: Result<Operator, (Site, String)>,
    pub negated: bool,
    pub actions: Vec<Action>,
    pub written: LinkSource,
}

impl Draft {
    /// The marker that a match skips to, and how many rules it skips from there.
    pub fn skips(&self) -> (Option<&[u8]>, usize) {
        let actions = self.links.iter().rev().flat_map(|link| &link.actions);
        actions.fold((None, 0), |(marker, count), action| match action {
            Action::SkipAfter(marker) => (Some(marker), count),
            Action::Skip(count) => (marker, *count),
            _ => (marker, count),
        })
    }

    /// Warns if a link reads only a later phase's variables, or a `setvar` precedes its `initcol`.
    pub fn phase_warning(&self) -> Option<Diagnostic> {
        let first_phase = |link: &DraftLink| {
            link.targets.included.iter().map(|it| it.variable.first_phase()).min()
        };
        let actions = || self.links.iter().flat_map(|link| &link.actions);
        let opens = |wanted| {
            actions().any(|it| matches!(it, Action::Effect(Effect::Open(to, _)) if *to == wanted))
        };
        let writes_early = |action: &Action| matches!(action, Action::Assign(Assignment { place: Place::Key(to, _), .. }) if opens(*to));
        let message = match self.links.iter().filter_map(first_phase).max() {
            Some(needed) if needed > self.phase => {
                format!("it runs in phase {}, and reads what is known only from phase {}", self.phase + 1, needed + 1)
            }
            _ if actions().any(writes_early) => {
                "`setvar` runs before the `initcol` beside it; open the collection in an earlier rule".into()
            }
            _ => return None,
        };
        Some(self.site.warning(message).in_rule(self.id))
    }

    /// Builds the rule. `defaults` are the actions of its phase's `SecDefaultAction`.
    pub fn finish(
        self,
        defaults: &[Action],
        next: RuleId,
        slots: &Slots,
    ) -> Result<Rule, Diagnostic> {
        let mut rule = Rule {
            name: self.id.to_string().into(),
            links: Vec::new(),
            effects: Vec::new(),
            disruption: self.disruption(defaults),
            next,
            log: true,
            metadata: Metadata::default(),
        };
        let inherited = defaults.iter().map(|action| match action {
            Action::Assign(assignment) => Action::Effect(Effect::Assign(assignment.clone())),
            other => other.clone(),
        });
        // Apply the first link's actions last, so that they override those of the other links.
        let own = self.links.iter().rev().flat_map(|link| link.actions.iter().cloned());
        for action in inherited.chain(own) {
            match action {
                Action::Log(log) => rule.log = log,
                Action::Message(message) => rule.metadata.message = message.template,
                Action::Data(data) => rule.metadata.data = data,
                Action::Revision(revision) => rule.metadata.revision = revision,
                Action::Severity(severity) => rule.metadata.severity = Some(severity),
                Action::Tag(tag) => rule.metadata.tags.push(tag.template),
                Action::Effect(effect) => rule.effects.push(effect),
                _ => {}
            }
        }
        for link in self.links {
            let link = link.finish(defaults, slots);
            rule.links.push(link.map_err(|(site, cause)| site.error(cause).in_rule(self.id))?);
        }
        Ok(rule)
    }

    fn disruption(&self, defaults: &[Action]) -> Disruption {
        fn last(actions: &[Action]) -> Option<&Disruptive> {
            actions.iter().rev().find_map(|action| {
                if let Action::Disruptive(it) = action { Some(it) } else { None }
            })
        }
        let own = &self.links[0].actions;
        let status = defaults.iter().chain(own).rev().find_map(|action| match action {
            Action::Status(status) => Some(*status),
            _ => None,
        });
        let chosen = match last(own) {
            Some(Disruptive::Block) => last(defaults),
            other => other,
        };
        match chosen {
            None | Some(Disruptive::Pass | Disruptive::Block) => Disruption::Pass,
            Some(Disruptive::Allow(scope)) => Disruption::Allow(*scope),
            Some(Disruptive::Deny) => Disruption::Deny { status: status.unwrap_or(403) },
            Some(Disruptive::Redirect(location)) => Disruption::Redirect {
                status: status.filter(|status| (301..=308).contains(status)).unwrap_or(302),
                location: location.clone(),
            },
        }
    }
}

impl DraftLink {
    fn finish(self, defaults: &[Action], slots: &Slots) -> Result<Link, (Site, String)> {
        let mut link = Link {
            targets: self.targets.included,
            exclusions: self.targets.excluded,
            transforms: transforms(defaults.iter().chain(&self.actions)),
            operator: self.operator?,
            negated: self.negated,
            multi_match: false,
            capture: false,
            assignments: Vec::new(),
            written: self.written,
        };
        for action in defaults.iter().chain(&self.actions) {
            link.multi_match |= matches!(action, Action::MultiMatch);
            link.capture |= matches!(action, Action::Capture);
        }
        for action in self.actions {
            if let Action::Assign(assignment) = action {
                link.assignments.push(assignment);
            }
        }
        for target in link.targets.iter_mut().filter(|target| target.variable == Variable::Tx) {
            target.slots = match &target.selector {
                Selector::Key(name) => Vec::from_iter(slots.find(name)),
                selector => slots.select(|name| selector.selects(name)).collect(),
            };
        }
        Ok(link)
    }
}

fn transforms<'a>(actions: impl Iterator<Item = &'a Action>) -> Vec<Transform> {
    let mut chain = Vec::new();
    for action in actions {
        match action {
            Action::Transform(Some(transform)) => chain.push(*transform),
            Action::Transform(None) => chain.clear(),
            _ => {}
        }
    }
    chain
}
