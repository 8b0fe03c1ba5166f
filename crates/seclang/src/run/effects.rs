//! What a rule does once it has matched.

use std::{collections::HashSet, sync::Arc};

use tamis_http::{Action, Detail, Limit, Match, NoticeCode, Response, Ruling};
use tamis_scan::id::Id;

use super::{Run, Workspace};
use crate::model::{
    Assignment, Change, Disruption, Effect, Engine, LOGGING, Part, Place, Rule, RuleId, Scope,
    SlotId, Template, Variable, leading_integer,
};

impl Run<'_> {
    /// Performs the actions of a rule that has matched. Returns the rule to run next.
    pub(super) fn on_match(&mut self, rule: &Rule, workspace: &mut Workspace) -> RuleId {
        for effect in &rule.effects {
            self.effect(rule, effect, workspace);
        }
        if let Some(severity) = rule.metadata.severity {
            self.memory.severity =
                Some(self.memory.severity.map_or(severity, |it| it.min(severity)));
        }
        if rule.log {
            let detail = Some(Arc::new(self.detail(rule, &mut workspace.text)));
            self.verdict.matches.push(Match { id: rule.name.clone(), detail });
        }
        let resume_at = match (self.memory.engine, &rule.disruption) {
            (Engine::Off, _) => LOGGING,
            (Engine::DetectionOnly, _) | (_, Disruption::Pass) => return rule.next,
            (_, Disruption::Allow(Scope::Phase)) => self.phase + 1,
            (_, Disruption::Allow(Scope::Request)) if self.phase < 2 => 2,
            (_, Disruption::Allow(Scope::Request)) => return rule.next,
            _ if self.phase == LOGGING => return rule.next,
            (_, Disruption::Allow(Scope::Transaction)) => LOGGING,
            (_, Disruption::Deny { status }) => {
                self.stop(rule, Action::Block, Response::new(*status))
            }
            (_, Disruption::Redirect { status, location }) => {
                let mut reply = Response::new(*status);
                let location = self.view(rule).expand(location, &mut workspace.text);
                reply.add_header("Location", escape_for_header(location));
                self.stop(rule, Action::Redirect, reply)
            }
        };
        self.memory.next_phase = self.memory.next_phase.max(resume_at);
        self.positions().end
    }

    fn stop(&mut self, rule: &Rule, action: Action, reply: Response) -> usize {
        self.verdict.ruling = Some(Ruling::new(action, Some(rule.name.clone()), reply));
        LOGGING
    }

    fn detail(&self, rule: &Rule, buffer: &mut Vec<u8>) -> Detail {
        let view = self.view(rule);
        let limit = self.config.settings.limits.get(Limit::MatchTextSize);
        let cut = |text: &[u8]| text[..text.len().min(limit)].to_vec();
        let mut bytes = |template: &Template| {
            template.constant().map(cut).unwrap_or_else(|| {
                view.expand_within(template, limit, buffer);
                buffer.clone()
            })
        };
        let data = bytes(&rule.metadata.data);
        let mut text = |template| {
            String::from_utf8(bytes(template))
                .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into())
        };
        let hits = self.memory.matched.list();
        let quoted = self.memory.logged_hits.last().copied().or(hits.len().checked_sub(1));
        let (variable, value) = quoted.map(|index| hits.get(index)).unwrap_or_default();
        let (mut seen, mut room) = (HashSet::new(), limit);
        let names = self.memory.logged_hits.iter().map(|&index| hits.get(index).0);
        // A chain's first link may take every value, for a later link to choose among them.
        let chosen: HashSet<_> =
            hits.iter().filter_map(|(name, _)| name.strip_prefix(b"MATCHED_VARS:")).collect();
        let names = names.filter(|name| chosen.is_empty() || chosen.contains(name));
        let variables = names.filter(|&name| seen.insert(name)).map_while(|name| {
            room = room.checked_sub(name.len())?;
            Some(name.to_vec())
        });
        let capture = self.memory.tx.get(SlotId::new(0), self.constants).unwrap_or_default();
        let value = cut(value);
        Detail {
            message: text(&rule.metadata.message),
            severity: rule.metadata.severity,
            tags: rule.metadata.tags.iter().map(text).collect(),
            variable: cut(variable),
            variables: variables.collect(),
            offset: memchr::memmem::find(&value, capture).unwrap_or(0),
            value,
            data,
            is_ambiguous: rule.links.len() > 1 && self.memory.logged_hits.len() > 1,
            score: self.memory.points,
            redacted_message: self.redacted(&rule.metadata.message),
            has_macro_in_tags: rule.metadata.tags.iter().any(|it| it.constant().is_none()),
        }
    }

    /// A text with macros, of which only those that give a score are expanded.
    fn redacted(&self, template: &Template) -> Option<String> {
        let texts = template.parts.iter().map(|part| match part {
            Part::Text(text) => &**text,
            Part::Slot(slot)
                if self
                    .config
                    .slots
                    .name(*slot)
                    .to_ascii_lowercase()
                    .windows(5)
                    .any(|it| it == b"score") =>
            {
                self.memory.tx.get(*slot, self.constants).unwrap_or_default()
            }
            _ => b"...",
        });
        template.constant().is_none().then(|| texts.map(String::from_utf8_lossy).collect())
    }

    fn effect(&mut self, rule: &Rule, effect: &Effect, workspace: &mut Workspace) {
        match effect {
            Effect::Assign(assignment) => self.assign(rule, assignment, workspace),
            Effect::Open(variable, key) => {
                self.view(rule).expand_into(key, &mut workspace.key);
                self.memory.bindings.bind(*variable, &workspace.key);
            }
            Effect::Expire { variable, key, seconds } => {
                let view = self.view(rule);
                let seconds = leading_integer(view.expand(seconds, &mut workspace.text));
                let record = self.memory.bindings.record(*variable);
                self.records.expire(
                    record,
                    view.expand(key, &mut workspace.key),
                    seconds.max(0) as u64,
                );
            }
            Effect::Remove(index) => match &self.config.removals[*index] {
                removal if removal.target.is_none() => {
                    self.memory.removed_rules.union_with(&removal.rules)
                }
                _ => self.memory.removed_targets.push(*index),
            },
            Effect::Engine(engine) => self.memory.engine = *engine,
            Effect::RequestBodyAccess(access) => self.memory.request_body_access = *access,
            Effect::RequestBodyLimit(limit) => self.memory.request_body_limit = *limit,
            Effect::ResponseBodyAccess(access) => self.memory.response_body_access = *access,
            Effect::Processor(processor) => self.memory.processor = Some(*processor),
        }
    }

    pub(super) fn assign(
        &mut self,
        rule: &Rule,
        assignment: &Assignment,
        workspace: &mut Workspace,
    ) {
        let Workspace { key, text: operand, .. } = workspace;
        self.view(rule).expand_into(&assignment.value, operand);
        let (change, mut digits) = (assignment.change, itoa::Buffer::new());
        let (variable, name) = match &assignment.place {
            Place::Slot(slot) => {
                if matches!(change, Change::Add) && self.config.slots.is_score(*slot) {
                    self.memory.points =
                        self.memory.points.saturating_add(leading_integer(operand));
                }
                let old = || self.memory.tx.get(*slot, self.constants);
                let new = change.apply(old, operand, &mut digits);
                return self.memory.tx.set(*slot, new);
            }
            Place::Key(variable, name) => (*variable, name),
        };
        self.view(rule).expand_into(name, key);
        let (memory, slots) = (&mut *self.memory, &self.config.slots);
        match variable {
            Variable::Tx => {
                let old = || memory.tx.get_named(key, slots, self.constants);
                let new = change.apply(old, operand, &mut digits);
                memory.tx.set_named(key, slots, new);
            }
            Variable::Env => memory.environment.set(key, Some(operand)),
            _ => {
                if !self.records.change(memory.bindings.record(variable), key, change, operand) {
                    let what = "a collection could not keep it all";
                    self.note_limit(rule, NoticeCode::CollectionFull, Limit::CollectionSize, what);
                }
            }
        }
    }
}

impl Change {
    /// The new value, or `None` to delete the old one.
    #[inline]
    pub(super) fn apply<'a, 'b>(
        self,
        old: impl FnOnce() -> Option<&'b [u8]>,
        operand: &'a [u8],
        digits: &'a mut itoa::Buffer,
    ) -> Option<&'a [u8]> {
        let combine = match self {
            Self::Set => return Some(operand),
            Self::Delete => return None,
            Self::Add => i64::saturating_add,
            Self::Subtract => i64::saturating_sub,
        };
        let number = combine(old().map_or(0, leading_integer), leading_integer(operand));
        Some(digits.format(number).as_bytes())
    }
}

/// Escapes a `Location`, since a macro can bring a client's line breaks into it.
fn escape_for_header(text: &[u8]) -> String {
    let escape = |&byte: &u8| {
        if byte.is_ascii_graphic() { char::from(byte).into() } else { format!("%{byte:02X}") }
    };
    text.iter().map(escape).collect()
}
