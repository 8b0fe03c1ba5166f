//! Reads `SecRule`, `SecAction`, `SecDefaultAction` and the directives that edit rules.

use std::collections::hash_map::Entry;

use super::{
    Directive, Loader,
    actions::{Action, Disruptive},
    draft::{Draft, DraftLink},
    edits::Edit,
    rule_filter::FilterParser,
    targets::Targets,
};
use crate::{
    model::Operator,
    syntax::{self, Fault, Parsed},
};

/// Actions, each with its name in the source, for error spans.
type NamedActions<'a> = Vec<(&'a [u8], Action)>;

impl Loader<'_> {
    pub(super) fn rule<'a>(&mut self, directive: &Directive<'a>) -> Parsed<'a, ()> {
        let (targets, operator, actions) = match *directive.arguments {
            [targets, operator] => (targets, operator, &operator[operator.len()..]),
            [targets, operator, actions] => (targets, operator, actions),
            _ => {
                self.skip_broken_rule(directive.line);
                return Err(directive.usage("TARGETS \"OPERATOR\" \"ACTIONS\""));
            }
        };
        let mut faults = Vec::new();
        let found = self.context.targets(targets, &mut faults);
        if found.included.is_empty() && faults.is_empty() {
            faults.push(Fault::new(
                targets,
                "every target is an exclusion, so this rule could never match",
            ));
        }
        let written = directive.written(targets, operator);
        let operator = syntax::operator(operator)?;
        let compiled = self.context.operator(&operator);
        let link = DraftLink {
            targets: found,
            operator: compiled.map_err(|fault| (directive.site(fault.at), fault.message)),
            negated: operator.negated,
            written,
            actions: Vec::new(),
        };
        let warnings = self.context.warnings.drain(..);
        self.diagnostics.extend(warnings.map(|it| directive.site(operator.argument).warning(it)));
        self.add_link(directive, link, actions, faults);
        Ok(())
    }

    pub(super) fn unconditional_rule<'a>(&mut self, directive: &Directive<'a>) -> Parsed<'a, ()> {
        let [actions] = directive.expect("\"ACTIONS\"")?;
        let operator = Ok(Operator::Always);
        let link = DraftLink {
            targets: Targets::default(),
            operator,
            negated: false,
            written: directive.written(directive.name, directive.name),
            actions: Vec::new(),
        };
        self.add_link(directive, link, actions, Vec::new());
        Ok(())
    }

    /// Skips a rule that cannot be parsed, so that the rest of its chain causes no more errors.
    pub(super) fn skip_broken_rule(&mut self, line: &syntax::Line) {
        self.chain = memchr::memmem::find(&line.text, b"chain").map(|_| Chain::Broken);
    }

    fn add_link<'a>(
        &mut self,
        directive: &Directive<'a>,
        mut link: DraftLink,
        text: &'a [u8],
        mut faults: Vec<Fault<'a>>,
    ) {
        let before = faults.len();
        let actions = self.actions(text, &mut faults);
        let readable = faults.len() == before;
        link.actions = actions.iter().map(|(_, action)| action.clone()).collect();
        let goes_on = link.actions.iter().any(|action| matches!(action, Action::Chain));
        let added = match (&self.chain, self.drafts.last_mut()) {
            _ if !readable => Err(link),
            (Some(Chain::Broken), _) => Err(link),
            (Some(Chain::Open(_)), Some(draft)) => {
                let actions = actions.iter();
                faults.extend(actions.filter_map(|it| misplaced_on_link(it.0, &it.1, draft.phase)));
                draft.links.push(link);
                Ok(())
            }
            _ => match self.claim_id(directive, &actions) {
                Ok(id) => {
                    let phase = phase(&actions).unwrap_or(0);
                    let site = directive.site(directive.name);
                    self.drafts.push(Draft { id, phase, site, links: vec![link], removed: false });
                    Ok(())
                }
                Err(fault) => {
                    faults.push(fault);
                    Err(link)
                }
            },
        };
        self.report(directive, faults);
        match added {
            Ok(()) => self.chain = goes_on.then(|| Chain::Open(directive.site(directive.name))),
            Err(lost) => {
                self.diagnostics.extend(lost.operator.err().map(|(site, cause)| site.error(cause)));
                self.skip_broken_rule(directive.line);
            }
        }
    }

    fn claim_id<'a>(
        &mut self,
        directive: &Directive<'a>,
        actions: &NamedActions<'a>,
    ) -> Parsed<'a, u64> {
        let mut ids = actions.iter().filter_map(|(name, action)| match action {
            Action::Id(id) => Some((*name, *id)),
            _ => None,
        });
        let (name, id) = ids
            .next_back()
            .ok_or_else(|| Fault::new(directive.name, "this rule needs an `id` action"))?;
        match self.ids.entry(id) {
            Entry::Occupied(first) => {
                Err(Fault::new(name, format!("the id {id} is already used at {}", first.get())))
            }
            Entry::Vacant(free) => {
                free.insert(directive.site(name));
                Ok(id)
            }
        }
    }

    pub(super) fn default_action<'a>(&mut self, directive: &Directive<'a>) -> Parsed<'a, ()> {
        let [text] = directive.expect("\"ACTIONS\"")?;
        let Some(actions) = self.shared_actions(directive, text) else { return Ok(()) };
        let phase =
            phase(&actions).ok_or_else(|| Fault::new(text, "default actions must name a phase"))?;
        let decisive = |action: &Action| matches!(action, Action::Disruptive(it) if !matches!(it, Disruptive::Block));
        if !actions.iter().any(|(_, action)| decisive(action)) {
            let message = "default actions must say what `block` does, such as `pass` or `deny`";
            return Err(Fault::new(text, message));
        }
        if let Some((name, _)) =
            actions.iter().find(|(_, it)| matches!(it, Action::Skip(_) | Action::SkipAfter(_)))
        {
            return Err(Fault::new(name, "a skip cannot be a default action"));
        }
        if !self.defaults[phase].is_empty() {
            let message = format!("phase {} already has default actions", phase + 1);
            return Err(Fault::new(text, message));
        }
        self.defaults[phase] = actions.into_iter().map(|(_, action)| action).collect();
        Ok(())
    }

    pub(super) fn remove<'a>(
        &mut self,
        directive: &Directive<'a>,
        filter: FilterParser,
    ) -> Parsed<'a, ()> {
        if directive.arguments.is_empty() {
            return Err(directive.usage("RULES..."));
        }
        for rules in directive.arguments {
            self.edits.push((filter(syntax::unquote(rules))?, Edit::Remove, directive.site(rules)));
        }
        Ok(())
    }

    pub(super) fn update_targets<'a>(
        &mut self,
        directive: &Directive<'a>,
        filter: FilterParser,
    ) -> Parsed<'a, ()> {
        let [rules, text] = directive.expect("RULES \"TARGETS\"")?;
        let mut faults = Vec::new();
        let targets = self.context.targets(text, &mut faults);
        self.report(directive, faults);
        let filter = filter(syntax::unquote(rules))?;
        self.edits.push((filter, Edit::AddTargets(targets), directive.site(rules)));
        Ok(())
    }

    pub(super) fn update_actions<'a>(
        &mut self,
        directive: &Directive<'a>,
        filter: FilterParser,
    ) -> Parsed<'a, ()> {
        let [rules, text] = directive.expect("RULES \"ACTIONS\"")?;
        let Some(actions) = self.shared_actions(directive, text) else { return Ok(()) };
        if let Some((name, _)) =
            actions.iter().find(|(_, action)| matches!(action, Action::Phase(_)))
        {
            return Err(Fault::new(name, "a rule's phase cannot be updated"));
        }
        let actions = actions.into_iter().map(|(_, action)| action).collect();
        self.edits.push((filter(rules)?, Edit::AddActions(actions), directive.site(rules)));
        Ok(())
    }

    /// Parses actions that apply to other rules. Returns `None` after reporting any errors.
    fn shared_actions<'a>(
        &mut self,
        directive: &Directive<'a>,
        text: &'a [u8],
    ) -> Option<NamedActions<'a>> {
        let mut faults = Vec::new();
        let actions = self.actions(text, &mut faults);
        let ids = actions.iter().filter(|(_, action)| matches!(action, Action::Id(_)));
        faults.extend(ids.map(|(name, _)| Fault::new(name, "an id belongs to one rule")));
        let sound = faults.is_empty();
        self.report(directive, faults);
        sound.then_some(actions)
    }

    fn actions<'a>(&mut self, text: &'a [u8], faults: &mut Vec<Fault<'a>>) -> NamedActions<'a> {
        let mut actions = Vec::new();
        for syntax in syntax::actions(text).map_err(|fault| faults.push(fault)).unwrap_or_default()
        {
            match self.context.action(&syntax) {
                Ok(action) => actions.push((syntax.name, action)),
                Err(fault) => faults.push(fault),
            }
        }
        actions
    }
}

/// The state of a chain whose next link is expected.
pub(super) enum Chain {
    Open(super::Site),
    /// An earlier link could not be parsed.
    Broken,
}

fn phase(actions: &NamedActions<'_>) -> Option<usize> {
    let phase = |it: &Action| if let Action::Phase(phase) = it { Some(*phase) } else { None };
    actions.iter().rev().find_map(|(_, action)| phase(action))
}

fn misplaced_on_link<'a>(name: &'a [u8], action: &Action, phase: usize) -> Option<Fault<'a>> {
    let what = match action {
        Action::Id(_) => "an id",
        Action::Phase(own) if *own != phase => "a phase",
        Action::Disruptive(_) => "a disruptive action",
        _ => return None,
    };
    Some(Fault::new(
        name,
        format!("only the first rule of a chain has {what}, and the rule before says `chain`"),
    ))
}
