//! Evaluates a plan on one request.

use tamis_scan::{
    SieveScratch,
    id::{Id, IdSet},
    probe::{Probe, Work},
};

use super::{
    Arena, ArenaVec, Argument, Function, InputId, LazyContext, Node, NodeId, Op, Plan, ValueRef,
    bools::LazyBools,
    plan::{ConditionId, ScanId, Searcher},
};

/// Supplies the values of [`Node::Input`]. Each is requested at most once, and only if needed.
pub trait Inputs<'a> {
    fn get(&mut self, input: InputId, arena: &'a Arena) -> Argument<'a>;

    /// The context of the host's functions.
    fn context(&self) -> &'a LazyContext<'a>;
}

/// Working memory, reused from one request to the next, with any plan.
#[derive(Debug, Default)]
pub struct Scratch {
    arena: Arena,
    tables: Tables,
}

impl Scratch {
    #[inline]
    pub fn arena(&self) -> &Arena {
        &self.arena
    }
}

#[derive(Debug, Default)]
struct Tables {
    /// For each node, its index in the memo. It is valid only if that entry has the node's id.
    memo_places: Vec<u32>,
    scans_done: IdSet<ScanId>,
    passed: IdSet<NodeId>,
    triggered: Vec<ConditionId>,
    sieve: SieveScratch,
    transformed: Vec<u8>,
}

/// The evaluation of a plan on one request.
pub struct Evaluation<'a, I, P = ()> {
    plan: &'a Plan,
    inputs: I,
    probe: P,
    arena: &'a Arena,
    tables: &'a mut Tables,
    memo: ArenaVec<'a, (NodeId, Argument<'a>)>,
    /// How many of the triggered conditions [`Self::next_candidate`] has returned.
    triggered_seen: usize,
    untriggered: &'a [ConditionId],
}

impl Plan {
    /// Starts an evaluation, and runs the scans that find the candidate conditions.
    #[inline]
    pub fn evaluate_probed<'a, I: Inputs<'a>, P: Probe>(
        &'a self,
        inputs: I,
        scratch: &'a mut Scratch,
        probe: P,
    ) -> Evaluation<'a, I, P> {
        let Scratch { arena, tables } = scratch;
        arena.reset();
        if tables.memo_places.len() < self.nodes.len() {
            tables.memo_places.resize(self.nodes.len(), 0);
        }
        tables.triggered.clear();
        let (memo, untriggered) = (ArenaVec::new_in(arena), &self.untriggered[..]);
        let mut evaluation = Evaluation {
            plan: self,
            inputs,
            probe,
            arena,
            tables,
            memo,
            triggered_seen: 0,
            untriggered,
        };
        if !self.scans.is_empty() || !self.unscanned_triggers.is_empty() {
            evaluation.run_triggers();
        }
        evaluation
    }
}

impl<'a, I: Inputs<'a>, P: Probe> Evaluation<'a, I, P> {
    /// Returns the next condition that may hold. Those that it skips are false.
    #[inline]
    pub fn next_candidate(&mut self) -> Option<ConditionId> {
        let next = match (self.tables.triggered.get(self.triggered_seen), self.untriggered.first())
        {
            (Some(&triggered), untriggered)
                if untriggered.is_none_or(|&other| triggered < other) =>
            {
                self.triggered_seen += 1;
                triggered
            }
            _ => *self.untriggered.split_off_first()?,
        };
        Some(next)
    }

    #[inline]
    pub fn condition_holds(&mut self, id: ConditionId) -> bool {
        let _span = self.probe.span(Work::Rule(id.index()));
        self.holds(self.plan.conditions[id])
    }

    #[inline]
    pub fn arena(&self) -> &'a Arena {
        self.arena
    }

    fn run_triggers(&mut self) {
        let plan = self.plan;
        self.tables.scans_done.reset(plan.scans.len());
        self.tables.passed.reset(plan.nodes.len());
        self.memo.reserve(2 * plan.scans.len());
        plan.eager_scans.iter().for_each(|&scan| self.scan(scan));
        for &test in &plan.unscanned_triggers {
            let is_mapped = matches!(plan.nodes[test], Node::Map(..));
            let passes = if is_mapped { self.any(test) } else { self.holds(test) };
            if passes {
                self.tables.triggered.extend(plan.triggered_by.get(test));
            }
        }
        self.tables.triggered.sort_unstable();
        self.tables.triggered.dedup();
    }

    fn scan(&mut self, id: ScanId) {
        if !self.tables.scans_done.insert(id) {
            return;
        }
        let (plan, scan) = (self.plan, &self.plan.scans[id]);
        let Some(subject) = self.value(scan.subject) else { return };
        let _span = self.probe.span(Work::Scan(id.index()));
        let Tables { passed, triggered, sieve: scratch, .. } = self.tables;
        let mut pass = |test: usize| {
            let test = scan.tests[test];
            if passed.insert(test) {
                triggered.extend(plan.triggered_by.get(test));
            }
        };
        let values = if let ValueRef::Array(items) = subject { items } else { &[subject] };
        for &value in values {
            match (&scan.searcher, value) {
                (Searcher::Sieve(sieve), ValueRef::Bytes(text)) => {
                    sieve.0.search_probed(text, &sieve.1, scratch, self.probe, |it, _| {
                        pass(it.index())
                    });
                }
                (Searcher::Ranges(index), value) => index.find(value, &mut pass),
                (Searcher::Sieve(_), _) => {}
            }
        }
    }

    /// Returns the result of `test` if a scan covers it, running that scan if it has not run yet.
    #[inline]
    fn scanned(&mut self, test: NodeId) -> Option<bool> {
        self.scan(self.plan.info[test].scan?);
        Some(self.tables.passed.contains(test))
    }

    fn holds(&mut self, id: NodeId) -> bool {
        let plan = self.plan;
        match &plan.nodes[id] {
            Node::Join(junction, parts) => {
                junction.join(parts.iter().map(|&part| self.holds(part)))
            }
            Node::Not(operand) => !self.holds(*operand),
            Node::Any(array) => self.scanned(*array).unwrap_or_else(|| self.any(*array)),
            Node::All(array) => {
                let _span = self.probe.span(Work::Node(array.index()));
                self.bools(*array).is_some_and(|bools| bools.iter().all(|flag| flag))
            }
            Node::IsPresent(operand) => self.value(*operand).is_some(),
            node => match (self.scanned(id), node) {
                (Some(passed), _) => passed,
                (None, Node::Apply(subject, Op::Test(test))) if !plan.info[id].is_cached => {
                    let _span = self.probe.span(Work::Node(id.index()));
                    self.value(*subject).is_some_and(|value| test.accepts(value))
                }
                (None, _) => self.value(id).is_some_and(ValueRef::is_true),
            },
        }
    }

    fn any(&mut self, array: NodeId) -> bool {
        let _span = self.probe.span(Work::Node(array.index()));
        self.bools(array).is_some_and(|bools| bools.iter().any(|flag| flag))
    }

    fn bools(&mut self, id: NodeId) -> Option<LazyBools<'a>> {
        let (plan, arena) = (self.plan, self.arena);
        Some(match &plan.nodes[id] {
            Node::Map(array, Op::Test(test)) => {
                LazyBools::Tested(self.value(*array)?.items(), test)
            }
            Node::Map(array, Op::Negate) => LazyBools::Not(arena.alloc(self.bools(*array)?)),
            Node::OrEmpty(array) => self.bools(*array).unwrap_or(LazyBools::NONE),
            Node::Zip(junction, arrays) => {
                let arrays =
                    arrays.iter().map(|&array| self.bools(array).unwrap_or(LazyBools::NONE));
                LazyBools::Zip(*junction, arena.alloc_slice_fill_iter(arrays))
            }
            _ => LazyBools::Items(self.value(id)?.items()),
        })
    }

    /// Returns the value of a node, which must be among the `values` given to [`Plan::new`].
    #[inline]
    pub fn value(&mut self, id: NodeId) -> Argument<'a> {
        match &self.plan.nodes[id] {
            _ if self.plan.info[id].is_cached => self.cached(id),
            Node::Input(input) => {
                let _span = self.probe.span(Work::Node(id.index()));
                self.inputs.get(*input, self.arena)
            }
            _ => self.compute(id),
        }
    }

    fn cached(&mut self, id: NodeId) -> Argument<'a> {
        self.probe.count([Work::Lookup(id.index())]);
        if let Some(&(known, value)) = self.memo.get(self.tables.memo_places[id] as usize)
            && known == id
        {
            return value;
        }
        let value = self.compute(id);
        self.tables.memo_places[id] = self.memo.len() as u32;
        self.memo.push((id, value));
        value
    }

    fn compute(&mut self, id: NodeId) -> Argument<'a> {
        let _span = self.probe.span(Work::Node(id.index()));
        let (plan, arena) = (self.plan, self.arena);
        Some(match &plan.nodes[id] {
            Node::Constant(value) => ValueRef::of(value, arena),
            Node::Input(input) => self.inputs.get(*input, arena)?,
            Node::Apply(subject, op) => {
                let subject = self.value(*subject)?;
                self.apply(op, subject)?
            }
            Node::Map(array, op) => {
                let items = self.value(*array)?.items();
                ValueRef::array(arena, items.iter().filter_map(|&item| self.apply(op, item)))
            }
            Node::Values(map) => ValueRef::array(arena, self.value(*map)?.elements()),
            Node::Flatten(array) => ValueRef::array(
                arena,
                self.value(*array)?.items().iter().flat_map(|it| it.elements()),
            ),
            Node::OrEmpty(array) => self.value(*array).unwrap_or(ValueRef::Array(&[])),
            Node::Call(function, arguments) => {
                function.call(self.values(arguments), arena, self.inputs.context())?
            }
            Node::MapCall(function, arguments) => self.map_call(function, arguments)?,
            Node::Zip(..) => ValueRef::array(arena, self.bools(id)?.iter().map(ValueRef::Bool)),
            Node::Join(..) | Node::Not(_) | Node::Any(_) | Node::All(_) | Node::IsPresent(_) => {
                ValueRef::Bool(self.holds(id))
            }
        })
    }

    fn values(&mut self, ids: &[NodeId]) -> &'a mut [Argument<'a>] {
        self.arena.alloc_slice_fill_iter(ids.iter().map(|&id| self.value(id)))
    }

    fn apply(&mut self, op: &Op, value: ValueRef<'a>) -> Argument<'a> {
        match op {
            Op::Transform(transform) => {
                let out = &mut self.tables.transformed;
                let is_changed = transform.apply(value.bytes()?, out);
                Some(if is_changed {
                    ValueRef::Bytes(self.arena.alloc_slice_copy(out))
                } else {
                    value
                })
            }
            Op::Index(index) => value.items().get(*index as usize).copied(),
            Op::Key(key) => value.get(key),
            Op::Test(test) => Some(ValueRef::Bool(test.accepts(value))),
            Op::Negate => Some(ValueRef::Bool(!value.is_true())),
        }
    }

    fn map_call(&mut self, function: &'a Function, ids: &[NodeId]) -> Argument<'a> {
        let arguments = self.values(ids);
        let is_computed = |id: &NodeId| !matches!(self.plan.nodes[*id], Node::Constant(_));
        let others = ids.iter().zip(&*arguments).skip(1).filter(|(id, _)| is_computed(id));
        let computed_size = others.filter_map(|(_, value)| *value).map(ValueRef::size).sum();
        function.map(
            arguments[0]?.items(),
            arguments,
            computed_size,
            self.arena,
            self.inputs.context(),
        )
    }
}
