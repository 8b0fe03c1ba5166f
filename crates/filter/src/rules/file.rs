//! Finds the lists of rules in a file, whichever way it was saved.

use std::sync::Arc;

use tamis_diagnostic::{Diagnostic, Source};

use super::{Behaviour, Effect, Format, Rule, RulePhase, expression::Expressions, keys};
use crate::{
    Environment, Fault,
    document::{Kind, Node, parse_json, parse_yaml},
};

/// A list of rules, which Cloudflare calls a ruleset.
#[derive(Debug, Default)]
pub struct RuleList {
    pub id: Option<String>,
    pub phase: RulePhase,
    pub rules: Vec<Arc<Rule>>,
    /// Whether its file was named after one in SecLang.
    pub follows_seclang: bool,
}

/// Reads files in turn, and goes on past faulty rules so as to report them all.
pub struct Loader<'a> {
    environment: &'a Environment,
    pub lists: Vec<RuleList>,
    pub diagnostics: Vec<Diagnostic>,
    /// How many rules have been loaded, in any language.
    count: usize,
    follows_seclang: bool,
}

impl<'a> Loader<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        let (lists, diagnostics) = Default::default();
        Self { environment, lists, diagnostics, count: 0, follows_seclang: false }
    }

    /// Notes that SecLang files with this many rules come next.
    pub fn pass_seclang(&mut self, rules: usize) {
        self.count += rules;
        self.follows_seclang = true;
    }

    pub fn load(&mut self, source: &Arc<Source>, format: Format) {
        let documents = match format {
            Format::Json => parse_json(source.text()).map(|root| vec![root]),
            Format::Yaml => parse_yaml(source.text(), self.environment.limits()),
            // An empty file is more often a failed export than a deliberate lack of rules.
            Format::Empty => Err(Fault::new(&(0..0), "the file is empty")
                .help("if it is meant to hold no rule, give it a comment: `# none`")),
            Format::Expression | Format::SecLang => return self.expression(source),
        };
        let loaded = documents.and_then(|documents| {
            let mut filled = documents.iter().filter(|root| !root.is_null());
            filled.try_for_each(|root| self.root(root, source))
        });
        self.diagnostics.extend(loaded.err().map(|fault| fault.error(source)));
    }

    fn expression(&mut self, source: &Arc<Source>) {
        self.count += 1;
        let text = source.text().trim_ascii_end();
        let expressions = Expressions { environment: self.environment, source };
        let expression = expressions.read(text, &(0..text.len()), Environment::condition);
        let behaviour = expression.map(|it| Behaviour {
            expression: it,
            effect: Effect::Log,
            rate_limit: None,
        });
        let behaviour = behaviour.map_err(|fault| fault.error(source).in_rule(self.count));
        self.diagnostics.extend(behaviour.as_ref().err().cloned());
        let rules = vec![Arc::new(Rule::numbered(self.count, source, behaviour))];
        let follows_seclang = self.follows_seclang;
        self.lists.push(RuleList { rules, follows_seclang, ..RuleList::default() });
    }

    fn root(&mut self, root: &Node, source: &Arc<Source>) -> Result<(), Fault> {
        if root.has("success") && !root.require("success")?.bool()? {
            let errors = root.get("errors")?.unwrap_or(root);
            return Err(errors.fault("the file is the API's report of a failure, not a rule set"));
        }
        let wrapper = ["result", "rulesets"].into_iter().find(|key| root.has(key));
        let node = wrapper.map_or(Ok(root), |key| root.require(key))?;
        let is_ruleset = |node: &Node| {
            !is_rule(node) && ["rules", "phase", "kind"].iter().any(|key| node.has(key))
        };
        match &node.kind {
            Kind::List(items) if items.first().is_some_and(is_ruleset) => {
                items.iter().try_for_each(|item| self.ruleset(item, source))
            }
            Kind::List(rules) => self.rules(rules, RuleList::default(), source),
            Kind::Map(_) if is_rule(node) => {
                self.rules(std::slice::from_ref(node), RuleList::default(), source)
            }
            Kind::Map(_) => self.ruleset(node, source),
            _ => Err(node.fault("expected a rule set, or a list of rules")),
        }
    }

    fn ruleset(&mut self, node: &Node, source: &Arc<Source>) -> Result<(), Fault> {
        let holds_rules = |value: &Node| value.list().is_ok_and(|items| items.iter().any(is_rule));
        let is_unread = |key: &Node| !key.is_one_of(&["rules"]);
        if let Some((key, _)) =
            node.members()?.iter().find(|(key, value)| is_unread(key) && holds_rules(value))
        {
            return Err(key.fault("these rules would not be read").help("put them under `rules`"));
        }
        let is_empty = keys::has_rule_set_key(node)
            && !node.has("rules")
            && node.typos(&["rules"]).count() == 0;
        let rules = if is_empty { &[] } else { node.require("rules")?.list()? };
        let mut warnings = keys::of_rule_set(node);
        let phase =
            node.read("phase", |phase| RulePhase::read(phase, &mut warnings))?.unwrap_or_default();
        self.diagnostics.extend(warnings.into_iter().map(|fault| fault.warning(source)));
        let id = node.read("id", Node::text)?.map(String::from);
        self.rules(rules, RuleList { id, phase, ..RuleList::default() }, source)
    }

    fn rules(&mut self, nodes: &[Node], list: RuleList, source: &Arc<Source>) -> Result<(), Fault> {
        let expressions = Expressions { environment: self.environment, source };
        let mut rules = Vec::with_capacity(nodes.len());
        for node in nodes {
            self.count += 1;
            let rule = Rule::read(node, self.count, expressions, &mut self.diagnostics);
            let ends =
                |it: &Behaviour| it.rate_limit.is_none() && matches!(it.effect, Effect::End(..));
            if rule.behaviour.as_ref().is_ok_and(ends) && list.phase.is_of_rate_limits() {
                let help = "so it stops every request that it matches";
                let fault = node.require("ratelimit").err().map(|it| it.help(help));
                self.diagnostics.extend(fault.map(|it| it.warning(source).in_rule(&rule.id)));
            }
            // In the older export the lower priority runs first, and a rule with none runs last.
            let priority =
                node.has("priority").then(|| node.require("priority")?.number(0..=u32::MAX.into()));
            let priority = priority.transpose().unwrap_or_else(|fault| {
                self.diagnostics.push(fault.error(source).in_rule(&rule.id));
                None
            });
            rules.push((priority.unwrap_or(u64::MAX), Arc::new(rule)));
        }
        rules.sort_by_key(|&(priority, _)| priority);
        let rules = rules.into_iter().map(|(_, rule)| rule).collect();
        self.lists.push(RuleList { rules, follows_seclang: self.follows_seclang, ..list });
        Ok(())
    }
}

fn is_rule(node: &Node) -> bool {
    ["expression", "filter", "action"].iter().any(|key| node.has(key))
}
