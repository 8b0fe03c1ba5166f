//! Reads one rule of a rule file.

use std::sync::Arc;

use tamis_diagnostic::{Diagnostic, Source};
use tamis_http::{Detail, Phase};

use super::{Effect, Expression, RateLimit, expression::Expressions, keys};
use crate::{Fault, Span, document::Node};

#[derive(Debug)]
pub struct Rule {
    pub id: Arc<str>,
    /// The span of its `id` or `ref`. `None` if it has neither, so that its position is its id.
    pub id_span: Option<Span>,
    pub reference: Option<String>,
    pub source: Arc<Source>,
    pub is_enabled: bool,
    /// Its description and categories.
    pub detail: Option<Arc<Detail>>,
    /// An error here is fatal only if the rule is enabled, by itself or by an override.
    pub behaviour: Result<Behaviour, Diagnostic>,
}

#[derive(Debug)]
pub struct Behaviour {
    pub expression: Expression,
    pub effect: Effect,
    pub rate_limit: Option<RateLimit>,
}

impl Rule {
    /// `position` counts from 1 among all the rules loaded.
    pub(super) fn read(
        node: &Node,
        position: usize,
        expressions: Expressions<'_>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let source = expressions.source;
        let mut rule = Self::numbered(position, source, Err(node.fault("").error(source)));
        let mut warnings = keys::of_rule(node);
        let behaviour =
            rule.read_labels(node).and_then(|()| Behaviour::read(node, expressions, &mut warnings));
        match &behaviour {
            Err(fault) if rule.is_enabled => {
                diagnostics.push(fault.clone().error(source).in_rule(&rule.id))
            }
            Err(fault) => diagnostics.push(
                fault.clone().warning(source).in_rule(&rule.id).with_note("the rule is disabled"),
            ),
            Ok(_) => diagnostics
                .extend(warnings.into_iter().map(|it| it.warning(source).in_rule(&rule.id))),
        }
        Self { behaviour: behaviour.map_err(|fault| fault.error(source).in_rule(&rule.id)), ..rule }
    }

    pub(super) fn numbered(
        position: usize,
        source: &Arc<Source>,
        behaviour: Result<Behaviour, Diagnostic>,
    ) -> Self {
        let (id, source) = (position.to_string().into(), source.clone());
        let (id_span, reference, detail) = (None, None, None);
        Self { id, id_span, reference, source, is_enabled: true, detail, behaviour }
    }

    fn read_labels(&mut self, node: &Node) -> Result<(), Fault> {
        let given = |key| node.get(key).map(|it| it.filter(|it| it.text() != Ok("")));
        if let Some(id) = given("id")?.or(given("ref")?) {
            (self.id, self.id_span) = (id.text()?.into(), Some(id.span.clone()));
        }
        self.reference = node.read("ref", Node::text)?.map(String::from);
        let message = node.read("description", Node::text)?.unwrap_or_default().to_owned();
        let tags = node.read("categories", Node::texts)?.unwrap_or_default();
        let detail = Detail { message, tags, ..Detail::default() };
        self.detail = (detail != Detail::default()).then(|| Arc::new(detail));

        let is_paused = |node: &Node| {
            Ok([node.read("paused", Node::bool)?, node.read("disabled", Node::bool)?]
                .contains(&Some(true)))
        };
        let is_paused = is_paused(node)? | (node.read("filter", is_paused)? == Some(true));
        self.is_enabled = node.read("enabled", Node::bool)?.unwrap_or(true) && !is_paused;
        Ok(())
    }

    pub fn categories(&self) -> &[String] {
        self.detail.as_ref().map_or(&[], |detail| &detail.tags)
    }

    /// Whether `name` is its id or its `ref`.
    pub fn is_called(&self, name: &str) -> bool {
        *self.id == *name || self.reference.as_deref() == Some(name)
    }
}

impl Behaviour {
    fn read(
        node: &Node,
        expressions: Expressions<'_>,
        warnings: &mut Vec<Fault>,
    ) -> Result<Self, Fault> {
        if let Some(misplaced) = node.get("action_parameters")?.filter(|it| it.has("ratelimit")) {
            let fault =
                misplaced.require("ratelimit")?.fault("`ratelimit` belongs beside `action`");
            return Err(fault.help("move it out of `action_parameters`"));
        }
        let holder = node.get("filter")?.filter(|_| !node.has("expression")).unwrap_or(node);
        let behaviour = Self {
            expression: expressions.condition(holder.require("expression")?)?,
            effect: Effect::read(node, expressions, warnings)?,
            rate_limit: node.read("ratelimit", |it| RateLimit::read(it, expressions))?,
        };
        let mut characteristics =
            behaviour.rate_limit.iter().flat_map(|limit| &limit.characteristics);
        match characteristics
            .find(|it| expressions.environment.phase(&it.term) > Phase::RequestBody)
        {
            Some(late) => {
                Err(Fault::new(&late.written, "a characteristic cannot read the response"))
            }
            None => Ok(behaviour),
        }
    }

    /// The expressions whose values it needs: its characteristics, then its redirect's target.
    pub fn values(&self) -> impl Iterator<Item = &Expression> {
        let target = if let Effect::Redirect(redirect) = &self.effect {
            redirect.computed.as_ref()
        } else {
            None
        };
        self.rate_limit.iter().flat_map(|limit| &limit.characteristics).chain(target)
    }

    /// The condition under which its rate limit counts a request.
    pub fn counting(&self) -> &Expression {
        let own = self.rate_limit.as_ref().and_then(|limit| limit.counting.as_ref());
        own.unwrap_or(&self.expression)
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let counting = self.rate_limit.iter().flat_map(|limit| &limit.counting);
        [&self.expression].into_iter().chain(counting).chain(self.values())
    }
}
