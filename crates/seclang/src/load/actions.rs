//! Reads a rule's list of actions.

use tamis_http::SEVERITIES;
use tamis_scan::{Transform, id::Id};

use super::{
    Context,
    rule_filter::{Ctl, RuleFilter},
};
use crate::{
    model::{
        Assignment, Change, Effect, Engine, Place, Processor, RemovalId, Scope, Template, Variable,
    },
    syntax::{
        self, ActionSyntax, Fault, Parsed, keyword, number, quoted, split_once, switch, unquote,
    },
};

/// One action as it is written, before default actions and updates are applied.
#[derive(Clone, Debug)]
pub(super) enum Action {
    Id(u64),
    /// Counted from 0.
    Phase(usize),
    Chain,
    Disruptive(Disruptive),
    Status(u16),
    Log(bool),
    Message(Label),
    Data(Template),
    Revision(Template),
    Severity(u8),
    Tag(Label),
    /// `None` is `t:none`.
    Transform(Option<Transform>),
    Capture,
    MultiMatch,
    Assign(Assignment),
    Effect(Effect),
    Skip(usize),
    SkipAfter(Vec<u8>),
    /// Metadata and audit logging, which change no verdict.
    Ignored,
}

#[derive(Clone, Debug)]
pub(super) enum Disruptive {
    /// Whatever `SecDefaultAction` says.
    Block,
    Pass,
    Deny,
    Allow(Scope),
    Redirect(Template),
}

/// A message or tag. Other rules select by its source text; the log shows its expansion.
#[derive(Clone, Debug)]
pub(super) struct Label {
    pub spelling: Vec<u8>,
    pub template: Template,
}

const SUGGESTED: &str = "allow auditlog block capture chain ctl deny drop expirevar initcol logdata \
    msg multiMatch noauditlog nolog pass phase redirect setvar severity skipAfter status tag";
const PHASES: &[(&str, usize)] = &[
    ("1", 0),
    ("2", 1),
    ("3", 2),
    ("4", 3),
    ("5", 4),
    ("request", 1),
    ("response", 3),
    ("logging", 4),
];

impl Context<'_> {
    pub(super) fn action<'a>(&mut self, syntax: &ActionSyntax<'a>) -> Parsed<'a, Action> {
        let name = String::from_utf8_lossy(syntax.name).to_ascii_lowercase();
        let fault =
            |message: &str| Fault::new(syntax.name, format!("{} {message}", quoted(syntax.name)));
        let value = || syntax.value.ok_or_else(|| fault("needs a value after a colon"));
        let bare =
            |action| if syntax.value.is_none() { Ok(action) } else { Err(fault("takes no value")) };
        Ok(match name.as_str() {
            "id" => Action::Id(rule_id(value()?)?),
            "phase" => Action::Phase(keyword(value()?, PHASES)?),
            "chain" => bare(Action::Chain)?,
            "block" => bare(Action::Disruptive(Disruptive::Block))?,
            "pass" => bare(Action::Disruptive(Disruptive::Pass))?,
            "deny" | "drop" => bare(Action::Disruptive(Disruptive::Deny))?,
            "allow" => Action::Disruptive(Disruptive::Allow(match syntax.value {
                Some(scope) => {
                    keyword(scope, &[("phase", Scope::Phase), ("request", Scope::Request)])?
                }
                None => Scope::Transaction,
            })),
            "redirect" => Action::Disruptive(Disruptive::Redirect(self.template(value()?)?)),
            "status" => Action::Status(status(value()?)?),
            "log" | "nolog" => bare(Action::Log(name == "log"))?,
            "msg" => Action::Message(self.label(value()?)?),
            "logdata" => Action::Data(self.label(value()?)?.template),
            "tag" => Action::Tag(self.label(value()?)?),
            "rev" => Action::Revision(Template::text(value()?)),
            "severity" => Action::Severity(severity(value()?)?),
            "t" => Action::Transform(transform(value()?)?),
            "capture" => bare(Action::Capture)?,
            "multimatch" => bare(Action::MultiMatch)?,
            "setvar" => Action::Assign(self.setvar(value()?)?),
            "setenv" => Action::Effect(Effect::Assign(self.assignment(Variable::Env, value()?)?)),
            "initcol" => {
                let (collection, key) = equation(value()?, "collection=key")?;
                Action::Effect(Effect::Open(persistent(collection)?, self.template(unquote(key))?))
            }
            "setsid" => Action::Effect(Effect::Open(Variable::Session, self.template(value()?)?)),
            "setuid" => Action::Effect(Effect::Open(Variable::User, self.template(value()?)?)),
            "setrsc" => Action::Effect(Effect::Open(Variable::Resource, self.template(value()?)?)),
            "expirevar" => self.expirevar(value()?)?,
            "ctl" => self.ctl(value()?)?,
            "skip" => Action::Skip(number(value()?)?),
            "skipafter" => Action::SkipAfter(value()?.to_vec()),
            "ver" | "accuracy" | "maturity" | "xmlns" | "auditlog" | "noauditlog" => {
                Action::Ignored
            }
            _ if name.starts_with("sanitise") || name.starts_with("sanitize") => Action::Ignored,
            "exec" => return Err(fault("is not supported: tamis runs no scripts or programs")),
            "append" | "prepend" | "proxy" | "pause" | "deprecatevar" => {
                return Err(fault("is not supported: it is an action of ModSecurity 2 only"));
            }
            _ => {
                return Err(syntax::unknown(
                    syntax.name,
                    "an action",
                    SUGGESTED.split_whitespace(),
                ));
            }
        })
    }

    fn label<'a>(&mut self, text: &'a [u8]) -> Parsed<'a, Label> {
        Ok(Label { spelling: text.to_vec(), template: self.message_template(text)? })
    }

    fn setvar<'a>(&mut self, text: &'a [u8]) -> Parsed<'a, Assignment> {
        let deleted = text.strip_prefix(b"!");
        let (collection, rest) = member(deleted.unwrap_or(text))?;
        let is_tx = collection.eq_ignore_ascii_case(b"TX");
        let variable = if is_tx { Variable::Tx } else { persistent(collection)? };
        let assignment = self.assignment(variable, rest)?;
        let change = deleted.map_or(assignment.change, |_| Change::Delete);
        Ok(Assignment { change, ..assignment })
    }

    /// `name`, `name=value`, `name=+number` or `name=-number`
    fn assignment<'a>(&mut self, variable: Variable, text: &'a [u8]) -> Parsed<'a, Assignment> {
        let (name, value) = split_once(text, b'=').unwrap_or((text, b"1"));
        let (change, value) = match unquote(value) {
            [b'+', operand @ ..] if variable != Variable::Env => (Change::Add, operand),
            [b'-', operand @ ..] if variable != Variable::Env => (Change::Subtract, operand),
            value => (Change::Set, value),
        };
        let key = self.template(name.trim_ascii())?;
        let place = match key.constant() {
            Some([]) => return Err(Fault::new(text, "expected the name of a variable")),
            Some(name) if variable == Variable::Tx => Place::Slot(self.slots.for_writing(name)),
            _ => Place::Key(variable, key),
        };
        Ok(Assignment { place, change, value: self.template(value)? })
    }

    fn expirevar<'a>(&mut self, text: &'a [u8]) -> Parsed<'a, Action> {
        let (name, seconds) = equation(text, "collection.name=seconds")?;
        let (collection, key) = member(name)?;
        if collection.eq_ignore_ascii_case(b"TX") {
            return Ok(Action::Ignored);
        }
        let (variable, key, seconds) =
            (persistent(collection)?, self.template(key)?, self.template(seconds)?);
        Ok(Action::Effect(Effect::Expire { variable, key, seconds }))
    }

    fn ctl<'a>(&mut self, text: &'a [u8]) -> Parsed<'a, Action> {
        let (option, value) = equation(text, "option=value")?;
        let value = unquote(value);
        let name = String::from_utf8_lossy(option).to_ascii_lowercase();
        if let Some((kind, filter)) = name.split_once("by")
            && let Some(filter) = RuleFilter::parser(filter)
            && matches!(kind, "ruleremove" | "ruleremovetarget")
        {
            let (rules, target) = match split_once(value, b';') {
                _ if kind == "ruleremove" => (value, None),
                Some((rules, target)) => (rules, Some(self.removed_target(target)?)),
                None => return Err(Fault::new(value, "expected `;` and the target to remove")),
            };
            self.removals.push(Ctl { filter: filter(rules)?, target, spelling: text.to_vec() });
            return Ok(Action::Effect(Effect::Remove(RemovalId::new(self.removals.len() - 1))));
        }
        Ok(Action::Effect(match name.as_str() {
            "ruleengine" => Effect::Engine(keyword(value, Engine::NAMES)?),
            "requestbodyaccess" => Effect::RequestBodyAccess(flag(value)?),
            "requestbodylimit" => Effect::RequestBodyLimit(body_limit(value)?),
            "responsebodyaccess" => Effect::ResponseBodyAccess(flag(value)?),
            "requestbodyprocessor" => Effect::Processor(keyword(value, Processor::NAMES)?),
            "auditengine" | "auditlogparts" | "debugloglevel" | "forcerequestbodyvariable" => {
                return Ok(Action::Ignored);
            }
            _ => {
                let message = format!("{} is not a supported `ctl` option", quoted(option));
                return Err(Fault::new(option, message));
            }
        }))
    }
}

/// Parses a body limit. As in ModSecurity it is at most 1 GiB, and 0 means that maximum.
pub(super) fn body_limit(text: &[u8]) -> Parsed<'_, usize> {
    const MAX: usize = 1 << 30;
    number(text)
        .map(|limit: u64| if (1..MAX as u64).contains(&limit) { limit as usize } else { MAX })
}

fn rule_id(text: &[u8]) -> Parsed<'_, u64> {
    match number(text)? {
        0 => Err(Fault::new(text, "a rule's id must be above 0")),
        id => Ok(id),
    }
}

fn status(text: &[u8]) -> Parsed<'_, u16> {
    match number(text)? {
        status @ 100..=999 => Ok(status),
        _ => Err(Fault::new(text, "an HTTP status has three digits")),
    }
}

fn severity(text: &[u8]) -> Parsed<'_, u8> {
    let named = |&level: &u8| {
        text == [b'0' + level]
            || text.eq_ignore_ascii_case(SEVERITIES[usize::from(level)].as_bytes())
    };
    (0..8).find(named).ok_or_else(|| {
        Fault::new(text, format!("expected 0 to 7, or one of {}", SEVERITIES.join(", ")))
    })
}

fn transform(name: &[u8]) -> Parsed<'_, Option<Transform>> {
    match Transform::from_name(&String::from_utf8_lossy(name)) {
        None if !name.eq_ignore_ascii_case(b"none") => Err(syntax::unknown(
            name,
            "a transformation",
            Transform::ALL.iter().map(|it| it.name()),
        )),
        found => Ok(found),
    }
}

fn flag(text: &[u8]) -> Parsed<'_, bool> {
    syntax::lookup(text, &[("true", true), ("false", false)]).map_or_else(|| switch(text), Ok)
}

fn persistent(name: &[u8]) -> Parsed<'_, Variable> {
    keyword(name, &Variable::PERSISTENT.map(|variable| (variable.name(), variable)))
}

fn equation<'a>(text: &'a [u8], form: &str) -> Parsed<'a, (&'a [u8], &'a [u8])> {
    split_once(text, b'=').ok_or_else(|| Fault::new(text, format!("expected `{form}`")))
}

fn member(text: &[u8]) -> Parsed<'_, (&[u8], &[u8])> {
    let dot = memchr::memchr2(b'.', b':', text)
        .ok_or_else(|| Fault::new(text, "expected `collection.name`"))?;
    Ok((&text[..dot], &text[dot + 1..]))
}
