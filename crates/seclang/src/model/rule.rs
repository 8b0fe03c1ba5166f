//! Rules as they run: defaults applied, edits made, names resolved.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use tamis_scan::Transform;

use super::{Engine, Exclusion, Operator, Processor, Slot, Target, Template, Variable, Written};

/// A `SecAction`, a `SecRule`, or a chain of them.
#[derive(Debug)]
pub(crate) struct Rule {
    /// Its id, in decimal.
    pub name: Arc<str>,
    pub links: Vec<Link>,
    /// What happens once, when every link has matched.
    pub effects: Vec<Effect>,
    pub disruption: Disruption,
    /// The position where evaluation goes on after a match.
    pub next: usize,
    pub log: bool,
    pub about: About,
}

/// What a rule says of itself.
#[derive(Debug, Default)]
pub(crate) struct About {
    pub message: Template,
    pub data: Template,
    pub revision: Template,
    pub severity: Option<u8>,
    pub tags: Vec<Template>,
}

#[derive(Debug)]
pub(crate) struct Link {
    /// Empty in a `SecAction`, which hits once.
    pub targets: Vec<Target>,
    pub exclusions: Vec<Exclusion>,
    pub transforms: Vec<Transform>,
    pub operator: Operator,
    pub negated: bool,
    pub multi_match: bool,
    pub capture: bool,
    /// What happens on every hit.
    pub assignments: Vec<Assignment>,
    pub written: Written,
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
    Slot(Slot),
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
    /// An index into [`super::Config::removals`].
    Remove(usize),
    Engine(Engine),
    RequestBodyAccess(bool),
    ResponseBodyAccess(bool),
    Processor(Processor),
}

/// What a `ctl:ruleRemove...` takes away: these rules, or only a target of theirs.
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

/// What an `allow` skips the rest of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Phase,
    Request,
    Transaction,
}

impl Link {
    /// Its targets, or the first few, and its operator, as they are written.
    pub fn text(&self) -> String {
        const LONGEST: usize = 64;
        let (targets, operator) = (self.written.targets(), self.written.operator());
        let start = &targets[..targets.floor_char_boundary(LONGEST)];
        match start.rsplit_once('|').filter(|_| targets.len() > LONGEST) {
            _ if self.targets.is_empty() => "SecAction".into(),
            Some((first, _)) => format!("{first}|… \"{operator}\""),
            None => format!("{targets} \"{operator}\""),
        }
    }

    /// The slots of `TX` that it names, to read or to write.
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        let targets = self.targets.iter().flat_map(|target| target.slots.iter().copied());
        let values = self.assignments.iter().map(|assignment| &assignment.value);
        let macros = self.operator.template().into_iter().chain(values).flat_map(Template::slots);
        let written = self.assignments.iter().filter_map(|assignment| match assignment.place {
            Place::Slot(slot) => Some(slot),
            Place::Key(..) => None,
        });
        targets.chain(macros).chain(written)
    }

    /// Whether running the link can leave a trace even if its chain then fails.
    pub fn has_effects(&self) -> bool {
        self.capture || !self.assignments.is_empty() || self.operator.has_effects()
    }

    /// Whether it can do so without a single hit. A negated regex captures when it misses.
    pub fn leaves_trace_on_miss(&self) -> bool {
        (self.capture && self.negated) || self.operator.has_effects()
    }
}

impl Rule {
    /// The links whose failure means that the rule does nothing at all: those up to the first
    /// with effects.
    pub fn guards(&self) -> &[Link] {
        let first_with_effects = self.links.iter().position(Link::has_effects);
        &self.links[..first_with_effects.map_or(self.links.len(), |index| index + 1)]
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
        let About { message, data, revision, tags, .. } = &self.about;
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
