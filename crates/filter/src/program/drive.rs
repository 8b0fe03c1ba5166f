//! Runs the actions of the rules whose conditions hold, in rule order.

use std::{cell::Cell, time::Duration};

use tamis_http::{
    Action, Exchange, Limit, Match, Notice, NoticeCode, Ruling, Services, Verdict, ambiguity,
};
use tamis_scan::probe::Probe;

use super::{Entry, EntryId, Program, RuleTask, Stage, TaskKind, guard::guard, redirect};
use crate::{
    Interpreter,
    expr::{Arena, Argument, ConditionId, Context, Evaluation, LazyContext, Mishap, ValueRef},
    planned::FieldReader,
    rules::Effect,
    term::Term,
};

/// What one transaction remembers from phase to phase.
#[derive(Debug, Default)]
pub struct State {
    pub(super) flow: Flow,
    /// The entry that last counted this request, and how long its client must then wait, if at all.
    /// Reading the counter again would include requests that other threads have counted since.
    counted: Option<(EntryId, Option<Duration>)>,
    skips_body: bool,
    /// `None` until one of the host's functions is called.
    pub(super) context: Option<Box<Context>>,
}

/// The matches that decide which later rules run.
#[derive(Clone, Debug, Default)]
pub(super) struct Flow {
    /// The `skip` entries that matched.
    pub skips: Vec<EntryId>,
    /// The `execute` entries that matched.
    pub entered: Vec<EntryId>,
}

impl State {
    /// Passes over the rules that read the request's body.
    pub fn skip_body(&mut self) {
        self.skips_body = true;
    }
}

impl Flow {
    #[inline]
    pub fn reaches(&self, program: &Program, number: EntryId) -> bool {
        program.entries()[number].executed_by.is_none_or(|outer| self.entered.contains(&outer))
            && !self.skips.iter().any(|&skip| skip < number && program.skips(skip, number))
    }
}

/// Evaluates the conditions of a stage, through its plan or through the interpreter.
pub(super) trait Evaluator<'a> {
    /// Returns the next task whose condition may hold.
    fn next(&mut self) -> Option<(ConditionId, RuleTask)>;
    fn holds(&mut self, number: ConditionId, task: RuleTask) -> bool;
    /// Evaluates the expression at `position` among the values of the task's rule.
    fn value(&mut self, task: RuleTask, position: usize) -> Argument<'a>;
    fn arena(&self) -> &Arena;
}

pub(super) struct PlannedEvaluator<'a, P> {
    pub evaluation: Evaluation<'a, FieldReader<'a>, P>,
    pub stage: &'a Stage,
}

impl<'a, P: Probe> Evaluator<'a> for PlannedEvaluator<'a, P> {
    #[inline]
    fn next(&mut self) -> Option<(ConditionId, RuleTask)> {
        self.evaluation.next_candidate().map(|number| (number, self.stage.tasks[number]))
    }

    #[inline]
    fn holds(&mut self, number: ConditionId, _: RuleTask) -> bool {
        self.evaluation.condition_holds(number)
    }

    fn value(&mut self, task: RuleTask, position: usize) -> Argument<'a> {
        self.evaluation.value(self.stage.values[task.first_value + position])
    }

    #[inline]
    fn arena(&self) -> &Arena {
        self.evaluation.arena()
    }
}

pub(super) struct PlainEvaluator<'a> {
    pub interpreter: Interpreter<'a, 'a>,
    pub entries: &'a [Entry],
    pub tasks: std::slice::Iter<'a, RuleTask>,
}

impl<'a> Evaluator<'a> for PlainEvaluator<'a> {
    fn next(&mut self) -> Option<(ConditionId, RuleTask)> {
        self.tasks.next().map(|&task| (ConditionId::default(), task))
    }

    fn holds(&mut self, _: ConditionId, task: RuleTask) -> bool {
        self.interpreter.holds(task.kind.condition(&self.entries[task.entry]))
    }

    fn value(&mut self, task: RuleTask, position: usize) -> Argument<'a> {
        self.interpreter.value(&self.entries[task.entry].behaviour().values().nth(position)?.term)
    }

    fn arena(&self) -> &Arena {
        self.interpreter.arena()
    }
}

pub(super) struct Driver<'d> {
    pub program: &'d Program,
    pub stage: &'d Stage,
    pub exchange: &'d Exchange<'d>,
    pub services: &'d Services,
    pub state: &'d mut State,
    pub verdict: &'d mut Verdict,
}

impl Driver<'_> {
    #[inline]
    pub fn run<'a>(mut self, mut evaluator: impl Evaluator<'a>) {
        while let Some((number, task)) = evaluator.next() {
            if self.is_reached(task) && evaluator.holds(number, task) {
                self.perform(task, &mut evaluator);
                if self.verdict.ruling.is_some() {
                    break;
                }
            }
        }
        if let Some(mishap) = evaluator.arena().mishap() {
            self.report(mishap);
        }
    }

    /// Adds a notice, since a client could otherwise switch a rule off unseen.
    #[cold]
    fn report(&mut self, seen: Mishap) {
        // A plan computes values ahead of its rules, so the interpreter finds whose mishap it is.
        let of_rules = |decides: bool| {
            let tasks = self.stage.tasks.iter().filter(|&&task| self.is_reached(task));
            let mut tasks =
                tasks.filter(|task| self.program.entries()[task.entry].decides() == decides);
            tasks.find_map(|&task| self.mishap_of(task, seen)).map(|mishap| (mishap, decides))
        };
        let Some((mishap, decides)) = of_rules(true).or_else(|| of_rules(false)) else { return };
        let notice = match mishap {
            Mishap::LargeResult => {
                let what = "the result of a function was too large, so rules took it for missing";
                Notice::new(
                    NoticeCode::ResultTooLarge,
                    self.program.options.limits.exceeded(Limit::ResultSize, what),
                )
            }
            // Other text may start with a brace, and only a JSON type gets a lenient parser.
            Mishap::UnreadableJson if !ambiguity::claims_json(self.exchange.request) => return,
            Mishap::UnreadableJson => {
                Notice::new(NoticeCode::BodyMalformed, "a rule reads JSON that is malformed")
            }
            Mishap::RepeatedJsonKey => Notice::new(
                NoticeCode::BodyAmbiguous,
                "a rule looks up a JSON key that has two values",
            ),
        };
        let notice = Notice { is_refusable: decides && self.stage.phase.is_of_request(), ..notice };
        if !self.verdict.notices.contains(&notice) {
            self.verdict.notices.push(notice);
        }
    }

    /// The mishap that may have kept a task from matching. The host's functions are not called again.
    fn mishap_of(&self, task: RuleTask, seen: Mishap) -> Option<Mishap> {
        let (program, entry) = (self.program, &self.program.entries()[task.entry]);
        let context = LazyContext::new(&program.options.limits, None);
        let evaluate = |term: &Term| {
            let arena = Arena::new();
            let source = program.source((self.exchange, self.services), &context);
            (Interpreter::new(&program.scheme, source, &arena).holds(term), arena.mishap())
        };
        let found = Cell::new(None);
        let is_known = |term: &Term| {
            let mishap = if term.calls_host() { Some(seen) } else { evaluate(term).1 };
            found.set(found.get().or(mishap));
            mishap.is_none()
        };
        let guard = guard(task.kind.condition(entry), &is_known);
        entry.behaviour().values().for_each(|value| _ = is_known(&value.term));
        found.get().filter(|_| evaluate(&guard).0)
    }

    #[inline]
    fn is_reached(&self, task: RuleTask) -> bool {
        self.state.flow.reaches(self.program, task.entry)
            && !(task.reads_body && self.state.skips_body)
    }

    fn perform<'a>(&mut self, task: RuleTask, evaluator: &mut impl Evaluator<'a>) {
        let entry = &self.program.entries()[task.entry];
        let limit = entry.behaviour().rate_limit.as_ref();
        let characteristics = limit.map_or(0, |limit| limit.characteristics.len());
        let mut wait = None;
        if let Some(limit) = limit {
            let values = (0..characteristics).map(|position| evaluator.value(task, position));
            let counter = self.program.counters[&task.entry].of(
                values,
                limit,
                self.exchange,
                &*self.services.store,
            );
            let known = self.state.counted.filter(|&(entry, _)| entry == task.entry);
            match task.kind {
                TaskKind::Count => {
                    self.state.counted = counter.count().map(|wait| (task.entry, wait));
                    return;
                }
                TaskKind::Refund => return counter.refund(),
                TaskKind::Act => wait = known.map_or_else(|| counter.wait(), |(_, wait)| wait),
            }
            if wait.is_none() {
                return;
            }
        }

        let (id, verdict) = (&entry.rule.id, &mut *self.verdict);
        if entry.executed_by.is_none() || verdict.matches.iter().all(|known| known.id != *id) {
            verdict.matches.push(Match { id: id.clone(), detail: entry.rule.detail.clone() });
        }
        let notice = |code, text: String| Notice::new(code, text).about_rule(id);
        let ruling = |action, reply| Some(Ruling::new(action, Some(id.clone()), reply));
        match &entry.effect {
            Effect::End(action, reply) => {
                let status = if limit.is_some() && *action == Action::Block { 429 } else { 403 };
                let mut reply = reply.to_response(status);
                if let Some(wait) = wait.filter(|_| reply.status() == 429) {
                    reply.add_header(
                        "Retry-After",
                        wait.as_micros().div_ceil(1_000_000).to_string(),
                    );
                }
                verdict.ruling = ruling(*action, reply);
            }
            Effect::Redirect(to) => {
                let target = match to.computed {
                    Some(_) => evaluator.value(task, characteristics).and_then(ValueRef::bytes),
                    None => Some(to.target.as_bytes()),
                };
                let Some(target) = target else {
                    let text = format!("rule {id} did not redirect, since its target is missing");
                    return verdict.notices.push(notice(NoticeCode::RedirectTargetMissing, text));
                };
                let reply = redirect::reply(to, target, self.exchange.request);
                verdict.ruling = ruling(Action::Redirect, reply);
            }
            Effect::Log => {}
            Effect::Skip(skip) => {
                self.state.flow.skips.push(task.entry);
                verdict.skipped_products.extend(skip.products.iter().cloned());
            }
            Effect::Execute { .. } => self.state.flow.entered.push(task.entry),
            Effect::NotApplied(action) => {
                let text = format!("the action `{action}` of rule {id} was not applied");
                verdict.notices.push(notice(NoticeCode::ActionNotApplied, text));
            }
        }
    }
}

impl Program {
    /// Whether the entry `skipper`, once it has matched, skips the entry `number`.
    pub fn skips(&self, skipper: EntryId, number: EntryId) -> bool {
        let entries = self.entries();
        let (skipper, entry) = (&entries[skipper], &entries[number]);
        let Effect::Skip(skip) = &skipper.effect else { return false };
        let is_its_list = |id: &String| self.lists()[entry.list].id.as_ref() == Some(id);
        (skip.current_ruleset
            && (entry.list, entry.executed_by) == (skipper.list, skipper.executed_by))
            || (skip.current_phase && entry.phase == skipper.phase)
            || skip.phases.contains(&entry.phase)
            || skip.rulesets.iter().any(is_its_list)
            || skip.rules.iter().any(|(list, ids)| {
                is_its_list(list) && ids.iter().any(|id| entry.rule.is_called(id))
            })
    }
}
