//! Linked rules, planned as a whole and run phase by phase.

mod advice;
mod counter;
mod drive;
mod link;
mod redirect;
mod references;
mod watch;

use std::collections::BTreeMap;

use tamis_http::{Exchange, Phase, Services, Verdict};

use crate::{
    Derivation, Environment, FieldOptions, FieldSource, Planned, Scheme, Scratch,
    expr::{LazyContext, NodeId},
    rules::RuleList,
    term::Term,
};
use counter::Counters;
pub use drive::State;
pub use link::{Entry, Linked, Side};
pub use watch::Ledgers;

#[derive(Debug)]
pub struct Program {
    linked: Linked,
    stages: Vec<Stage>,
    /// By entry, for those with a rate limit.
    counters: BTreeMap<usize, Counters>,
    options: FieldOptions,
    scheme: Scheme,
    needs_body: bool,
}

/// The steps that run together.
#[derive(Debug)]
struct Stage {
    phase: Phase,
    side: Side,
    /// By condition of the plan.
    steps: Vec<Step>,
    planned: Planned,
    values: Vec<NodeId>,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    entry: usize,
    task: Task,
    /// Where the rule's values start among those of the stage.
    first_value: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Task {
    /// Adds the request to the rule's rate limit.
    Count,
    /// Takes a request that turned out to be a cache hit off it again.
    Refund,
    Act,
}

impl Task {
    fn condition(self, entry: &Entry) -> &Term {
        let behaviour = entry.behaviour();
        if self == Self::Act { &behaviour.expression.term } else { &behaviour.counting().term }
    }
}

impl Program {
    /// Alone, the rules of a request wait for its body if any reads it, and so share one scan. With
    /// SecLang `beside` them, those before the first that reads it run with the headers.
    pub fn compile(linked: Linked, environment: &Environment, is_beside_seclang: bool) -> Self {
        let entries = &linked.entries;
        let terms =
            || entries.iter().flat_map(|it| it.behaviour().expressions()).map(|it| &it.term);
        let derivations = terms()
            .flat_map(Term::fields)
            .filter_map(|field| Derivation::of(field, &environment.scheme));
        let needs_body = derivations.into_iter().any(|it| it.phase() == Phase::RequestBody);
        let first_phase = if needs_body && !is_beside_seclang {
            Phase::RequestBody
        } else {
            Phase::RequestHeaders
        };

        let stages = schedule(entries, first_phase, environment).into_iter().map(
            |((phase, side), tasks)| {
                let (mut steps, mut values) = (Vec::new(), Vec::new());
                for (entry, task) in tasks {
                    steps.push(Step { entry, task, first_value: values.len() });
                    values.extend(entries[entry].behaviour().values().map(|it| &it.term));
                }
                let conditions = steps.iter().map(|step| step.task.condition(&entries[step.entry]));
                let (planned, values) = Planned::new(conditions, values, &environment.scheme);
                Stage { phase, side, steps, planned, values }
            },
        );
        Self {
            stages: stages.collect(),
            counters: Counters::of_all(entries),
            options: environment.fields,
            scheme: environment.scheme.clone(),
            needs_body,
            linked,
        }
    }

    /// The rule sets as they were loaded, with their disabled rules.
    pub fn lists(&self) -> &[RuleList] {
        &self.linked.lists
    }

    /// The enabled rules, in order.
    pub fn entries(&self) -> &[Entry] {
        &self.linked.entries
    }

    pub fn needs_request_body(&self) -> bool {
        self.needs_body
    }

    pub fn is_stateful(&self) -> bool {
        !self.counters.is_empty()
    }

    /// Whether a glance at `request` shows that no rule has anything to do.
    #[inline]
    pub fn turns_away(&self, request: &tamis_http::Request) -> bool {
        self.stages.iter().all(|stage| stage.planned.turns_away(request))
    }

    #[inline]
    pub fn has_stage(&self, (phase, side): (Phase, Side)) -> bool {
        self.stage(phase, side).is_some()
    }

    /// Runs the rules of one phase and side, until one gives `verdict` a ruling.
    #[inline]
    pub fn run(
        &self,
        key: (Phase, Side),
        world: (&Exchange<'_>, &Services),
        memory: (&mut State, &mut Scratch),
        verdict: &mut Verdict,
    ) {
        self.run_probed(key, world, memory, verdict, ());
    }

    /// The same, through the plain interpreter.
    pub fn run_plainly(
        &self,
        key: (Phase, Side),
        world: (&Exchange<'_>, &Services),
        state: &mut State,
        verdict: &mut Verdict,
    ) {
        self.run_traced(key, world, state, verdict, &mut Vec::new());
    }

    #[inline]
    fn source<'a>(
        &'a self,
        (exchange, services): (&'a Exchange<'a>, &'a Services),
        context: &'a LazyContext<'a>,
    ) -> FieldSource<'a> {
        FieldSource { exchange, options: &self.options, geo: services.geo.as_deref(), context }
    }

    #[inline]
    fn stage(&self, phase: Phase, side: Side) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.phase == phase && stage.side == side)
    }
}

type Schedule = BTreeMap<(Phase, Side), Vec<(usize, Task)>>;

/// No step of the request overtakes an earlier one. A step that reads the response waits for it alone.
fn schedule(entries: &[Entry], mut request_phase: Phase, environment: &Environment) -> Schedule {
    let mut schedule = Schedule::new();
    let mut acting_phases: Vec<Phase> = Vec::with_capacity(entries.len());
    for (number, entry) in entries.iter().enumerate() {
        let behaviour = entry.behaviour();
        let inherited = entry.executed_by.map(|outer| acting_phases[outer]);
        let own = entry.phase.is_of_response().then_some(Phase::ResponseHeaders);
        let values = behaviour.values().map(|it| environment.phase(&it.term));
        let earliest = values.chain(inherited).chain(own).fold(Phase::RequestHeaders, Phase::max);
        let mut add = |task: Task, least: Phase| {
            let phase = environment
                .phase(task.condition(entry))
                .max(earliest)
                .max(least)
                .max(request_phase);
            if phase == Phase::RequestBody {
                request_phase = phase;
            }
            schedule.entry((phase, entry.side)).or_default().push((number, task));
            phase
        };
        if let Some(limit) = &behaviour.rate_limit {
            let least = if limit.score_header.is_some() {
                Phase::ResponseHeaders
            } else {
                Phase::RequestHeaders
            };
            if add(Task::Count, least) < Phase::ResponseHeaders && limit.spares_cache_hits {
                add(Task::Refund, Phase::ResponseHeaders);
            }
        }
        acting_phases.push(add(Task::Act, Phase::RequestHeaders));
    }
    schedule
}
