//! Orders the rules of all the files as they will run, expanding each `execute` in place.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use tamis_diagnostic::{Diagnostic, quoted};
use tamis_http::{Limit, Limits};
use tamis_scan::id::Id;

use super::references;
use crate::{
    Fault,
    rules::{Behaviour, Effect, Override, Overrides, Rule, RuleList, RulePhase},
};

/// The greatest nesting of `execute`, which bounds the recursion that expands it.
const MAX_EXECUTE_DEPTH: usize = 64;

/// Whether a rule's file was named before or after the SecLang files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Before,
    After,
}

tamis_scan::define_id! {
    /// An [`Entry`], by its position in the running order.
    pub struct EntryId(u32);
}

/// One occurrence of a rule in the running order. Executing a rule set twice gives two of each.
#[derive(Debug)]
pub struct Entry {
    pub rule: Arc<Rule>,
    /// The rule's action, or the one that an override replaced it with.
    pub effect: Effect,
    /// The position of its list among those loaded.
    pub list: usize,
    /// The entry that must match for this one to run.
    pub executed_by: Option<EntryId>,
    pub phase: RulePhase,
    pub side: Side,
}

impl Entry {
    pub fn behaviour(&self) -> &Behaviour {
        self.rule.behaviour.as_ref().expect("a faulty rule gets no entry")
    }

    /// Whether a match can change what becomes of a request.
    pub fn decides(&self) -> bool {
        !matches!(self.effect, Effect::Log | Effect::NotApplied(_))
    }

    pub(super) fn executes(&self) -> bool {
        matches!(self.effect, Effect::Execute { .. })
    }
}

#[derive(Debug)]
pub struct Linked {
    pub lists: Vec<RuleList>,
    /// The enabled rules, in order.
    pub entries: Vec<Entry>,
}

impl Linked {
    /// Links `lists`. `seclang_ids` are the ids of the SecLang rules, which these must not reuse.
    pub fn new<'a>(
        lists: Vec<RuleList>,
        seclang_ids: impl Iterator<Item = &'a str>,
        limits: &Limits,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        check_ids(&lists, &seclang_ids.collect(), diagnostics);
        let behaviours = lists.iter().flat_map(|list| &list.rules).flat_map(|rule| &rule.behaviour);
        let executed: HashSet<&str> = behaviours.filter_map(|it| executed_id(&it.effect)).collect();
        let is_executed =
            |list: &RuleList| list.id.as_deref().is_some_and(|id| executed.contains(id));
        let mut order: Vec<_> = (0..lists.len()).filter(|&at| !is_executed(&lists[at])).collect();
        order.sort_by_key(|&at| (lists[at].follows_seclang, lists[at].phase));
        references::check(&lists, &executed, diagnostics);

        let mut linker = Linker {
            lists: &lists,
            by_id: positions(lists.iter().map(|list| list.id.as_deref())),
            limits,
            has_given_up: false,
            entries: Vec::new(),
            open: Vec::new(),
            executed: 0,
            diagnostics,
        };
        linker.check_targets();
        for at in order {
            linker.add(at, None, &Overrides::default());
        }
        Self { entries: linker.entries, lists }
    }
}

fn executed_id(effect: &Effect) -> Option<&str> {
    if let Effect::Execute { ruleset, .. } = effect { Some(ruleset) } else { None }
}

fn check_ids(lists: &[RuleList], seclang_ids: &HashSet<&str>, diagnostics: &mut Vec<Diagnostic>) {
    let mut seen = HashMap::default();
    for rule in lists.iter().flat_map(|list| &list.rules) {
        let Some(span) = &rule.id_span else { continue };
        let other = match seen.insert(&rule.id, (&rule.source, span.start)) {
            Some((source, offset)) => {
                format!("the rule at {}:{}", source.name(), source.line(offset))
            }
            None if seclang_ids.contains(&*rule.id) => "a SecLang rule".into(),
            None => continue,
        };
        let fault = Fault::new(span, format!("this id is already that of {other}"));
        diagnostics.push(fault.error(&rule.source).in_rule(&rule.id));
    }
}

struct Linker<'a> {
    lists: &'a [RuleList],
    by_id: HashMap<&'a str, Vec<usize>>,
    limits: &'a Limits,
    has_given_up: bool,
    entries: Vec<Entry>,
    /// The lists that are being expanded, outermost first.
    open: Vec<usize>,
    executed: usize,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl Linker<'_> {
    fn find(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).map(|found| found[0])
    }

    /// Returns an error if expansion has passed a limit. It could otherwise grow exponentially.
    fn limit_error(&self) -> Option<String> {
        if self.open.len() > MAX_EXECUTE_DEPTH {
            return Some(format!("`execute` may go {MAX_EXECUTE_DEPTH} deep at most"));
        }
        (self.executed > self.limits.get(Limit::ExecutedRules))
            .then(|| self.limits.exceeded(Limit::ExecutedRules, "`execute` adds too many rules"))
    }

    /// Reports each `execute` whose target is not loaded, or leads back to it.
    fn check_targets(&mut self) {
        for (at, list) in self.lists.iter().enumerate() {
            for rule in &list.rules {
                let Ok(Behaviour { effect: Effect::Execute { ruleset, span, .. }, .. }) =
                    &rule.behaviour
                else {
                    continue;
                };
                let diagnostic = match self.find(ruleset) {
                    None if rule.is_enabled => {
                        let message = format!(
                            "the rule set {} is not loaded, so it is not applied",
                            quoted(ruleset)
                        );
                        Fault::new(span, message)
                            .help("load its file along with this one")
                            .warning(&rule.source)
                    }
                    Some(_) if self.by_id[&**ruleset].len() > 1 => {
                        Fault::new(span, "more than one rule set has this id").error(&rule.source)
                    }
                    Some(target) if self.leads(target, at) => {
                        Fault::new(span, "this rule set ends up executing itself")
                            .error(&rule.source)
                    }
                    _ => continue,
                };
                self.diagnostics.push(diagnostic.in_rule(&rule.id));
            }
        }
    }

    fn leads(&self, from: usize, to: usize) -> bool {
        let (mut seen, mut pending) = (HashSet::default(), vec![from]);
        while let Some(list) = pending.pop() {
            if seen.insert(list) {
                let behaviours = self.lists[list].rules.iter().flat_map(|rule| &rule.behaviour);
                pending.extend(behaviours.filter_map(|it| self.find(executed_id(&it.effect)?)));
            }
        }
        seen.contains(&to)
    }

    fn add(&mut self, list: usize, executed_by: Option<EntryId>, overrides: &Overrides) {
        self.open.push(list);
        let outermost = &self.lists[self.open[0]];
        let (phase, side) =
            (outermost.phase, if outermost.follows_seclang { Side::After } else { Side::Before });
        let index = OverrideIndex::new(overrides);
        for rule in &self.lists[list].rules {
            let applicable = || index.most_specific_first(rule);
            if !applicable().find_map(|it| it.enabled).unwrap_or(rule.is_enabled) {
                continue;
            }
            let own = match &rule.behaviour {
                Ok(behaviour) => &behaviour.effect,
                Err(_) if rule.is_enabled => continue,
                Err(fault) => {
                    self.diagnostics.push(fault.clone().with_note("an override enables the rule"));
                    continue;
                }
            };
            let effect = match (own, applicable().find_map(|it| it.effect.as_ref())) {
                (Effect::End(old, _), Some(Effect::End(new, _))) if old == new => own,
                (_, new) => new.unwrap_or(own),
            };
            let (shared, own) = (rule.clone(), effect.clone());
            self.entries.push(Entry { rule: shared, effect: own, list, executed_by, phase, side });
            if let Effect::Execute { ruleset, span, overrides } = effect
                && let Some(target) =
                    self.find(ruleset).filter(|target| !self.open.contains(target))
                && !self.has_given_up
            {
                self.executed += self.lists[target].rules.len();
                if let Some(message) = self.limit_error() {
                    self.has_given_up = true;
                    let error = Fault::new(span, message).error(&rule.source);
                    self.diagnostics.push(error.in_rule(&rule.id));
                } else {
                    self.add(target, Some(EntryId::new(self.entries.len() - 1)), overrides);
                }
            }
        }
        self.open.pop();
    }
}

/// Overrides, with an index by rule name into those that apply to single rules.
struct OverrideIndex<'a>(&'a Overrides, HashMap<&'a str, Vec<usize>>);

impl<'a> OverrideIndex<'a> {
    fn new(overrides: &'a Overrides) -> Self {
        Self(overrides, positions(overrides.rules.iter().map(|(name, _)| Some(&**name))))
    }

    /// Returns the overrides for `rule`: by id, by category, then for all; later ones first.
    fn most_specific_first(&self, rule: &Rule) -> impl Iterator<Item = &'a Override> {
        let Self(overrides, by_name) = self;
        let names = [&*rule.id].into_iter().chain(rule.reference.as_deref());
        let mut own: Vec<usize> =
            names.filter_map(|it| by_name.get(it)).flatten().copied().collect();
        own.sort_unstable();
        let by_id = own.into_iter().rev().map(|at| &overrides.rules[at]);
        let by_category =
            overrides.categories.iter().rev().filter(|(name, _)| rule.categories().contains(name));
        by_id.chain(by_category).map(|(_, it)| it).chain([&overrides.all])
    }
}

/// Maps each name to the positions at which it occurs.
fn positions<'a>(names: impl Iterator<Item = Option<&'a str>>) -> HashMap<&'a str, Vec<usize>> {
    let mut positions = HashMap::<_, Vec<_>>::default();
    for (at, name) in names.enumerate().filter_map(|(at, name)| Some((at, name?))) {
        positions.entry(name).or_default().push(at);
    }
    positions
}
