//! Linked rules, planned as a whole and run phase by phase.

mod advice;
mod counter;
mod drive;
mod guard;
mod link;
mod lookahead;
mod observe;
mod redirect;
mod references;

use std::collections::BTreeMap;

use tamis_http::{Exchange, Phase, Services, Verdict};
use tamis_scan::id::with_ids;

use crate::{
    Derivation, Environment, FieldOptions, FieldSource, Planned, Scheme, Scratch,
    expr::{LazyContext, NodeId},
    rules::RuleList,
    term::Term,
};
use counter::Counters;
pub use drive::State;
pub use link::{Entry, EntryId, Linked, Side};
use lookahead::Guards;
pub use observe::NodeReaders;

#[derive(Debug)]
pub struct Program {
    linked: Linked,
    stages: Vec<Stage>,
    /// The counters of each entry that has a rate limit.
    counters: BTreeMap<EntryId, Counters>,
    options: FieldOptions,
    scheme: Scheme,
    /// `None` if no rule reads the body.
    guards: Option<Guards>,
    reads_path: bool,
}

/// The rules of one phase on one side of the SecLang rules, planned together.
#[derive(Debug)]
struct Stage {
    phase: Phase,
    side: Side,
    /// One for each condition of the plan.
    tasks: Vec<RuleTask>,
    planned: Planned,
    values: Vec<NodeId>,
}

/// One thing to do for an entry, if a condition holds.
#[derive(Clone, Copy, Debug)]
struct RuleTask {
    entry: EntryId,
    kind: TaskKind,
    /// Where the rule's values start among those of the stage.
    first_value: usize,
    /// Whether its condition, or a value of its rule, reads the request's body.
    reads_body: bool,
    /// Whether the request's head alone tells if its rule acts.
    is_known_at_head: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum TaskKind {
    /// Adds the request to the rule's rate limit.
    Count,
    /// Undoes the count of a request that turned out to be a cache hit.
    Refund,
    Act,
}

impl TaskKind {
    fn condition(self, entry: &Entry) -> &Term {
        let behaviour = entry.behaviour();
        if self == Self::Act { &behaviour.expression.term } else { &behaviour.counting().term }
    }
}

impl Program {
    /// Plans the rules. If any rule reads the body, all the request's rules wait for it and share
    /// one scan. But beside SecLang rules, those before the first such rule run with the headers.
    pub fn compile(linked: Linked, environment: &Environment, is_beside_seclang: bool) -> Self {
        let entries = &linked.entries;
        let terms =
            || entries.iter().flat_map(|it| it.behaviour().expressions()).map(|it| &it.term);
        let derivations = || {
            terms()
                .flat_map(Term::fields)
                .filter_map(|field| Derivation::of(field, &environment.scheme))
        };
        let needs_body = derivations().any(|it| it.phase() == Phase::RequestBody);
        let reads_path = derivations().any(Derivation::has_path);
        let waits = needs_body && !is_beside_seclang;
        let first_phase = if waits { Phase::RequestBody } else { Phase::RequestHeaders };
        let stages = schedule(entries, first_phase, environment).into_iter().map(
            |((phase, side), scheduled)| {
                let (mut tasks, mut values) = (Vec::new(), Vec::new());
                for (entry, kind) in scheduled {
                    let (behaviour, first_value) = (entries[entry].behaviour(), values.len());
                    values.extend(behaviour.values().map(|it| &it.term));
                    let (condition, own_values) =
                        (kind.condition(&entries[entry]), &values[first_value..]);
                    let reads_body = needs_body
                        && [condition]
                            .iter()
                            .chain(own_values)
                            .any(|it| environment.reads_body(it));
                    let is_known_at_head = needs_body
                        && behaviour.rate_limit.is_none()
                        && own_values.is_empty()
                        && environment.is_known_at_head(condition);
                    tasks.push(RuleTask { entry, kind, first_value, reads_body, is_known_at_head });
                }
                let conditions = tasks.iter().map(|task| task.kind.condition(&entries[task.entry]));
                let (planned, values) = Planned::new(conditions, values, &environment.scheme);
                Stage { phase, side, tasks, planned, values }
            },
        );
        let stages = Vec::from_iter(stages);
        Self {
            guards: needs_body.then(|| Guards::new(&stages, entries, environment)),
            reads_path,
            stages,
            counters: Counters::of_all(entries),
            options: environment.fields,
            scheme: environment.scheme.clone(),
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
        self.guards.is_some()
    }

    /// Whether a rule reads the request's body once the request has been forwarded.
    pub fn reads_request_body_late(&self) -> bool {
        let late = self.stages.iter().filter(|stage| !stage.phase.is_of_request());
        late.flat_map(|stage| &stage.tasks).any(|task| task.reads_body)
    }

    /// Whether a rule reads the normalised path.
    pub fn reads_path(&self) -> bool {
        self.reads_path
    }

    pub fn is_stateful(&self) -> bool {
        !self.counters.is_empty()
    }

    /// Whether a quick precheck proves that no rule matches `request`.
    #[inline]
    pub fn cannot_match(&self, request: &tamis_http::Request) -> bool {
        self.stages.iter().all(|stage| stage.planned.cannot_match(request))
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

    /// Like [`Self::run`], but through the plain interpreter.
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

type Schedule = BTreeMap<(Phase, Side), Vec<(EntryId, TaskKind)>>;

/// Assigns each task to the first phase that has its fields. Tasks on the request keep their order;
/// one that needs the response waits for it without delaying the others.
fn schedule(entries: &[Entry], mut request_phase: Phase, environment: &Environment) -> Schedule {
    let mut schedule = Schedule::new();
    let mut acting_phases: Vec<Phase> = Vec::with_capacity(entries.len());
    for (number, entry) in with_ids(entries) {
        let behaviour = entry.behaviour();
        let inherited = entry.executed_by.map(|outer| acting_phases[outer]);
        let own = entry.phase.is_of_response().then_some(Phase::ResponseHeaders);
        let values = behaviour.values().map(|it| environment.phase(&it.term));
        let earliest = values.chain(inherited).chain(own).fold(Phase::RequestHeaders, Phase::max);
        let mut add = |kind: TaskKind, least: Phase| {
            let own = environment.phase(kind.condition(entry));
            let phase = own.max(earliest).max(least).max(request_phase);
            if phase == Phase::RequestBody {
                request_phase = phase;
            }
            schedule.entry((phase, entry.side)).or_default().push((number, kind));
            phase
        };
        if let Some(limit) = &behaviour.rate_limit {
            let is_scored = limit.score_header.is_some();
            let least = if is_scored { Phase::ResponseHeaders } else { Phase::RequestHeaders };
            if add(TaskKind::Count, least) < Phase::ResponseHeaders && limit.ignores_cache_hits {
                add(TaskKind::Refund, Phase::ResponseHeaders);
            }
        }
        acting_phases.push(add(TaskKind::Act, Phase::RequestHeaders));
    }
    schedule
}
