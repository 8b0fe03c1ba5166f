//! Rules as they run: defaults applied, edits made, names resolved.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use tamis_scan::{Transform, id::Id};

use super::{
    Engine, Exclusion, LinkSource, Operator, Processor, SlotId, Target, Template, Variable,
};

tamis_scan::define_id! {
    /// A rule's position in the running order. It is not the number in the rule's `id` action.
    pub(crate) struct RuleId(u32);
    /// One of [`super::Config::removals`].
    pub(crate) struct RemovalId(u32);
}

/// A `SecAction`, a `SecRule`, or a chain of them.
#[derive(Debug)]
pub(crate) struct Rule {
    /// The number in its `id` action, in decimal.
    pub name: Arc<str>,
    pub links: Vec<Link>,
    /// What happens once, when every link has matched.
    pub effects: Vec<Effect>,
    pub disruption: Disruption,
    /// The rule that runs next after a match, which `skip` and `skipAfter` move forward.
    pub next: RuleId,
    pub log: bool,
    pub metadata: Metadata,
}

/// The parts of a rule that describe it in the log.
#[derive(Debug, Default)]
pub(crate) struct Metadata {
    pub message: Template,
    pub data: Template,
    pub revision: Template,
    pub severity: Option<u8>,
    pub tags: Vec<Template>,
}

/// One `SecRule` or `SecAction` of a chain. It hits if a value of its targets passes the operator.
#[derive(Debug)]
pub(crate) struct Link {
    /// Empty in a `SecAction`, which always hits once.
    pub targets: Vec<Target>,
    pub exclusions: Vec<Exclusion>,
    pub transforms: Vec<Transform>,
    pub operator: Operator,
    pub negated: bool,
    pub multi_match: bool,
    pub capture: bool,
    /// The `setvar` actions, which run once for each value that hits.
    pub assignments: Vec<Assignment>,
    pub written: LinkSource,
}

/// `setvar` or `setenv`
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub place: Place,
    pub change: Change,
    pub value: Template,
}

#[derive(Clone, Debug)]
pub(crate) enum Place {
    Slot(SlotId),
    /// A key of a collection, known only once its macros are expanded.
    Key(Variable, Template),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Set,
    Add,
    Subtract,
    Delete,
}

#[derive(Clone, Debug)]
pub(crate) enum Effect {
    Assign(Assignment),
    /// Binds a persistent collection to the record with this key.
    Open(Variable, Template),
    Expire {
        variable: Variable,
        key: Template,
        seconds: Template,
    },
    /// `ctl:ruleRemove...`
    Remove(RemovalId),
    Engine(Engine),
    RequestBodyAccess(bool),
    RequestBodyLimit(usize),
    ResponseBodyAccess(bool),
    Processor(Processor),
}

/// What a `ctl:ruleRemove...` removes: these rules, or only one target from each of them.
#[derive(Debug)]
pub(crate) struct Removal {
    pub rules: FixedBitSet,
    pub target: Option<Exclusion>,
}

#[derive(Clone, Debug)]
pub(crate) enum Disruption {
    Pass,
    Allow(Scope),
    Deny { status: u16 },
    Redirect { status: u16, location: Template },
}

/// How far an `allow` action reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Phase,
    Request,
    Transaction,
}

impl Disruption {
    /// Whether it denies or redirects the request.
    pub fn stops(&self) -> bool {
        matches!(self, Self::Deny { .. } | Self::Redirect { .. })
    }
}

impl Link {
    /// The source of its targets, shortened if they are long, and of its operator.
    pub fn text(&self) -> String {
        const MAX_LEN: usize = 64;
        let (targets, operator) = (self.written.targets(), self.written.operator());
        let start = &targets[..targets.floor_char_boundary(MAX_LEN)];
        match start.rsplit_once('|').filter(|_| targets.len() > MAX_LEN) {
            _ if self.targets.is_empty() => "SecAction".into(),
            Some((first, _)) => format!("{first}|… \"{operator}\""),
            None => format!("{targets} \"{operator}\""),
        }
    }

    /// The slots of `TX` that it names, to read or to write.
    pub fn slots(&self) -> impl Iterator<Item = SlotId> {
        let targets = self.targets.iter().flat_map(|target| target.slots.iter().copied());
        let values = self.assignments.iter().map(|assignment| &assignment.value);
        let macros = self.operator.template().into_iter().chain(values).flat_map(Template::slots);
        let written = self.assignments.iter().filter_map(|assignment| match assignment.place {
            Place::Slot(slot) => Some(slot),
            Place::Key(..) => None,
        });
        targets.chain(macros).chain(written)
    }

    /// Whether running the link has side effects, which remain even if its chain then fails.
    pub fn has_effects(&self) -> bool {
        self.capture || !self.assignments.is_empty() || self.operator.has_effects()
    }

    /// Whether it can be run ahead of its rule, as soon as the request's head has come.
    pub fn reads_only_head(&self) -> bool {
        let macros = self.operator.template().into_iter().flat_map(Template::variables);
        !self.has_effects()
            && self.targets.iter().map(|it| it.variable).chain(macros).all(Variable::is_of_head)
    }

    /// Whether it can have side effects with no hit. A negated regex captures when the link misses.
    pub fn has_effects_on_miss(&self) -> bool {
        (self.capture && self.negated) || self.operator.has_effects()
    }
}

impl Rule {
    /// The links up to the first with side effects. If one misses, the rule does nothing at all.
    pub fn guard_links(&self) -> &[Link] {
        let first_with_effects = self.links.iter().position(Link::has_effects);
        &self.links[..first_with_effects.map_or(self.links.len(), |index| index + 1)]
    }

    /// Whether a match can change what this or a later rule does. `position` is its own.
    pub fn does_more_than_log(&self, position: RuleId) -> bool {
        !matches!(self.disruption, Disruption::Pass)
            || self.next != position.next()
            || !self.effects.is_empty()
            || self.links.iter().any(|link| link.capture || !link.assignments.is_empty())
    }

    /// Whether it is there to stop or to log requests. An exclusion is not, though it may log too.
    pub fn stops_or_logs(&self) -> bool {
        let is_exclusion = self.effects.iter().any(|it| matches!(it, Effect::Remove(_)));
        match self.disruption {
            Disruption::Deny { .. } | Disruption::Redirect { .. } => true,
            Disruption::Pass => self.log && !is_exclusion,
            Disruption::Allow(_) => false,
        }
    }

    pub fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        let once = self.effects.iter().filter_map(|effect| match effect {
            Effect::Assign(assignment) => Some(assignment),
            _ => None,
        });
        self.links.iter().flat_map(|link| &link.assignments).chain(once)
    }

    /// Every variable that the rule reads, as a target or in a macro.
    pub fn reads(&self) -> impl Iterator<Item = Variable> {
        let Metadata { message, data, revision, tags, .. } = &self.metadata;
        let mut templates: Vec<&Template> =
            [message, data, revision].into_iter().chain(tags).collect();
        templates.extend(self.links.iter().filter_map(|link| link.operator.template()));
        for assignment in self.assignments() {
            templates.push(&assignment.value);
            if let Place::Key(_, key) = &assignment.place {
                templates.push(key);
            }
        }
        for effect in &self.effects {
            match effect {
                Effect::Open(_, key) => templates.push(key),
                Effect::Expire { key, seconds, .. } => templates.extend([key, seconds]),
                _ => {}
            }
        }
        if let Disruption::Redirect { location, .. } = &self.disruption {
            templates.push(location);
        }
        let targets =
            self.links.iter().flat_map(|link| &link.targets).map(|target| target.variable);
        targets.chain(templates.into_iter().flat_map(Template::variables))
    }
}
