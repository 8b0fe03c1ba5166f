//! What a rule does when it matches.

use std::sync::Arc;

use tamis_http::{Action, Response, Type};

use super::{Expression, RulePhase, expression::Expressions, keys};
use crate::{Fault, Span, document::Node};

#[derive(Clone, Debug)]
pub enum Effect {
    /// Ends evaluation.
    End(Action, Reply),
    Redirect(Arc<Redirect>),
    Log,
    Skip(Arc<Skip>),
    Execute {
        ruleset: String,
        span: Span,
        overrides: Arc<Overrides>,
    },
    /// An action of another Cloudflare product, by name. It is reported and not applied.
    NotApplied(&'static str),
}

/// The custom response that a rule specifies.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    status: Option<u16>,
    content_type: Option<String>,
    content: String,
}

impl Reply {
    pub(crate) fn to_response(&self, usual_status: u16) -> Response {
        let mut response = Response::new(self.status.unwrap_or(usual_status));
        if let Some(content_type) = &self.content_type {
            response.add_header("Content-Type", content_type);
        }
        response.set_body(&*self.content);
        response
    }
}

#[derive(Debug)]
pub struct Redirect {
    pub status: u16,
    /// The target, unless `computed` gives it.
    pub target: String,
    pub computed: Option<Expression>,
    pub keeps_query: bool,
}

#[derive(Debug, Default)]
pub struct Skip {
    pub current_ruleset: bool,
    pub current_phase: bool,
    pub phases: Vec<RulePhase>,
    pub rulesets: Vec<String>,
    /// Rule ids by ruleset id.
    pub rules: Vec<(String, Vec<String>)>,
    pub products: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Overrides {
    pub all: Override,
    pub categories: Vec<(String, Override)>,
    pub rules: Vec<(String, Override)>,
}

#[derive(Debug, Default)]
pub struct Override {
    pub effect: Option<Effect>,
    pub enabled: Option<bool>,
}

#[derive(Clone, Copy)]
enum Name {
    End(Action),
    Redirect,
    Log,
    Skip,
    Execute,
    Allow,
    Bypass,
    OtherProduct(&'static str),
}

const NAMES: [(&str, Name); 20] = [
    ("block", Name::End(Action::Block)),
    ("challenge", Name::End(Action::Challenge)),
    ("js_challenge", Name::End(Action::JsChallenge)),
    ("managed_challenge", Name::End(Action::ManagedChallenge)),
    ("log", Name::Log),
    ("serve_error", Name::End(Action::ServeError)),
    ("redirect", Name::Redirect),
    ("skip", Name::Skip),
    ("execute", Name::Execute),
    ("allow", Name::Allow),
    ("bypass", Name::Bypass),
    ("rewrite", Name::OtherProduct("rewrite")),
    ("route", Name::OtherProduct("route")),
    ("set_config", Name::OtherProduct("set_config")),
    ("set_cache_settings", Name::OtherProduct("set_cache_settings")),
    ("compress_response", Name::OtherProduct("compress_response")),
    ("log_custom_field", Name::OtherProduct("log_custom_field")),
    ("score", Name::OtherProduct("score")),
    ("ddos_dynamic", Name::OtherProduct("ddos_dynamic")),
    ("force_connection_close", Name::OtherProduct("force_connection_close")),
];

impl Effect {
    /// Reads the action of `rule`, with its parameters.
    pub(super) fn read(
        rule: &Node,
        expressions: Expressions<'_>,
        warnings: &mut Vec<Fault>,
    ) -> Result<Self, Fault> {
        let action = rule.require("action")?;
        let parameters = || rule.require("action_parameters");
        let effect = match action.choice("action", &NAMES)? {
            Name::End(Action::Block) => {
                let reply =
                    rule.read("action_parameters", |it| it.read("response", |it| reply(it, 499)))?;
                Self::End(Action::Block, reply.flatten().unwrap_or_default())
            }
            Name::End(Action::ServeError) => Self::End(
                Action::ServeError,
                rule.read("action_parameters", |it| reply(it, 999))?.unwrap_or_default(),
            ),
            Name::End(challenge) => Self::End(challenge, Reply::default()),
            Name::Redirect if parameters()?.has("from_list") => {
                Self::NotApplied("redirect from a list")
            }
            Name::Redirect => Self::Redirect(Arc::new(redirect(
                parameters()?.require("from_value")?,
                expressions,
            )?)),
            Name::Log => Self::Log,
            Name::Skip => Self::Skip(Arc::new(skip(parameters()?, warnings)?)),
            Name::Execute => {
                let (id, overrides) =
                    (parameters()?.require("id")?, parameters()?.read("overrides", overrides)?);
                let overrides = Arc::new(overrides.unwrap_or_default());
                Self::Execute { ruleset: id.text()?.into(), span: id.span.clone(), overrides }
            }
            Name::Allow => Self::Skip(Arc::new(Skip { current_ruleset: true, ..Skip::default() })),
            Name::Bypass => {
                let products = rule.read("products", Node::texts)?.unwrap_or_default();
                Self::Skip(Arc::new(Skip { products, ..Skip::default() }))
            }
            Name::OtherProduct(name) => Self::NotApplied(name),
        };
        if let Self::NotApplied(name) = effect {
            warnings.push(action.fault(format!(
                "the action `{name}` belongs to another product, and is not applied"
            )));
        }
        Ok(effect)
    }
}

fn reply(node: &Node, highest_status: u64) -> Result<Reply, Fault> {
    let header = |node: &Node| match node.text()? {
        text if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) => Ok(text.to_owned()),
        _ => Err(node.fault("a content type can hold only printable ASCII")),
    };
    Ok(Reply {
        status: node.read("status_code", |it| it.number(400..=highest_status))?.map(|it| it as u16),
        content_type: node.read("content_type", header)?,
        content: node.read("content", Node::text)?.unwrap_or_default().into(),
    })
}

fn redirect(node: &Node, expressions: Expressions<'_>) -> Result<Redirect, Fault> {
    let statuses = [("301", 301), ("302", 302), ("303", 303), ("307", 307), ("308", 308)];
    let url = node.require("target_url")?;
    let given = |name| url.get(name).map(|it| it.filter(|it| it.text() != Ok("")));
    let (target, computed) = match (given("value")?, given("expression")?) {
        (Some(value), None) => (value.text()?, None),
        (None, Some(expression)) => ("", Some(expressions.value(expression)?)),
        _ => return Err(url.fault("`target_url` needs either `value` or `expression`")),
    };
    if let Some(computed) = computed.as_ref().filter(|it| it.term.ty != Type::Bytes) {
        let message = format!("a target must be Bytes, not {}", computed.term.ty);
        return Err(Fault::new(&computed.written, message));
    }
    Ok(Redirect {
        status: node
            .read("status_code", |it| it.choice("redirect status", &statuses))?
            .unwrap_or(301),
        target: target.into(),
        computed,
        keeps_query: node.read("preserve_query_string", Node::bool)?.unwrap_or(false),
    })
}

fn skip(node: &Node, warnings: &mut Vec<Fault>) -> Result<Skip, Fault> {
    if !keys::SKIP.iter().any(|key| node.has(key)) {
        let nothing = node
            .fault("the rule does not say what to skip")
            .help(format!("give one of: {}", keys::SKIP.join(", ")));
        return Err(node.typos(keys::SKIP).next().unwrap_or(nothing));
    }
    let is_current =
        |key| node.read(key, |it| it.choice(key, &[("current", ())])).map(|it| it.is_some());
    let phases = node
        .read("phases", |it| it.list()?.iter().map(|it| RulePhase::read(it, warnings)).collect())?;
    let rules = node.read("rules", |rules| {
        let members = rules.members()?.iter();
        members.map(|(ruleset, ids)| Ok((ruleset.text()?.into(), ids.texts()?))).collect()
    })?;
    Ok(Skip {
        current_ruleset: is_current("ruleset")?,
        current_phase: is_current("phase")?,
        phases: phases.unwrap_or_default(),
        rulesets: node.read("rulesets", Node::texts)?.unwrap_or_default(),
        rules: rules.unwrap_or_default(),
        products: node.read("products", Node::texts)?.unwrap_or_default(),
    })
}

fn overrides(node: &Node) -> Result<Overrides, Fault> {
    let by = |list, key| {
        let one = |item: &Node| Ok((item.require(key)?.text()?.to_owned(), one_override(item)?));
        node.read(list, |items| items.list()?.iter().map(one).collect())
            .map(Option::unwrap_or_default)
    };
    Ok(Overrides {
        all: one_override(node)?,
        categories: by("categories", "category")?,
        rules: by("rules", "id")?,
    })
}

fn one_override(node: &Node) -> Result<Override, Fault> {
    let action = node.get("action")?.filter(|action| !matches!(action.text(), Ok("" | "default")));
    let effect = action.map(|action| match action.choice("action", &NAMES)? {
        Name::End(action) => Ok(Effect::End(action, Reply::default())),
        Name::Log => Ok(Effect::Log),
        Name::OtherProduct(name) => Ok(Effect::NotApplied(name)),
        _ => Err(action.fault("an override cannot set an action that needs parameters")),
    });
    Ok(Override { effect: effect.transpose()?, enabled: node.read("enabled", Node::bool)? })
}
