//! Runs the actions of the rules whose conditions hold, in rule order.

use tamis_http::{Action, Exchange, Limit, Match, Notice, NoticeCode, Ruling, Services, Verdict};
use tamis_scan::probe::Probe;

use super::{Entry, EntryId, Program, RuleTask, Stage, TaskKind, redirect};
use crate::{
    Interpreter,
    expr::{Arena, Argument, ConditionId, Context, Evaluation, ValueRef},
    planned::FieldReader,
    rules::Effect,
};

/// What one transaction remembers from phase to phase.
#[derive(Debug, Default)]
pub struct State {
    /// The `skip` entries that matched.
    skips: Vec<EntryId>,
    /// The `execute` entries that matched.
    entered: Vec<EntryId>,
    /// The entry that last counted this request, and whether its limit was then exceeded. Reading
    /// the counter again would include requests that other threads have counted since.
    counted: Option<(EntryId, bool)>,
    /// `None` until one of the host's functions is called.
    pub(super) context: Option<Box<Context>>,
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
    pub exchange: &'d Exchange<'d>,
    pub services: &'d Services,
    pub state: &'d mut State,
    pub verdict: &'d mut Verdict,
}

impl Driver<'_> {
    #[inline]
    pub fn run<'a>(mut self, mut evaluator: impl Evaluator<'a>) {
        while let Some((number, task)) = evaluator.next() {
            if self.is_reached(task.entry) && evaluator.holds(number, task) {
                self.perform(task, &mut evaluator);
                if self.verdict.ruling.is_some() {
                    break;
                }
            }
        }
        if evaluator.arena().hit_limit() {
            self.report_large_result();
        }
    }

    /// Adds a notice, since a client could otherwise pad a value to switch a rule off unseen.
    #[cold]
    fn report_large_result(&mut self) {
        let what = "the result of a function was too large, so rules took it for missing";
        let text = self.program.options.limits.exceeded(Limit::ResultSize, what);
        let notice = Notice::new(NoticeCode::ResultTooLarge, text);
        if !self.verdict.notices.contains(&notice) {
            self.verdict.notices.push(notice);
        }
    }

    #[inline]
    fn is_reached(&self, number: EntryId) -> bool {
        let State { skips, entered, .. } = &*self.state;
        self.program.entries()[number].executed_by.is_none_or(|outer| entered.contains(&outer))
            && !skips.iter().any(|&skip| skip < number && self.program.skips(skip, number))
    }

    fn perform<'a>(&mut self, task: RuleTask, evaluator: &mut impl Evaluator<'a>) {
        let entry = &self.program.entries()[task.entry];
        let limit = entry.behaviour().rate_limit.as_ref();
        let characteristics = limit.map_or(0, |limit| limit.characteristics.len());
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
                    self.state.counted = counter.count().map(|is_over| (task.entry, is_over));
                    return;
                }
                TaskKind::Refund => return counter.refund(),
                TaskKind::Act
                    if !known.map_or_else(|| counter.is_over(), |(_, is_over)| is_over) =>
                {
                    return;
                }
                TaskKind::Act => {}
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
                verdict.ruling = ruling(*action, reply.to_response(status));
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
                self.state.skips.push(task.entry);
                verdict.skipped_products.extend(skip.products.iter().cloned());
            }
            Effect::Execute { .. } => self.state.entered.push(task.entry),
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
