//! Evaluates a plan on one request.

use tamis_scan::{
    SieveScratch,
    marks::Marks,
    probe::{Probe, Work},
};

use super::{
    Arena, ArenaVec, Argument, Function, LazyContext, Node, NodeId, Op, Plan, ValueRef,
    plan::Searcher, truths::Truths,
};

/// Gives the values of [`Node::Input`]. Each is asked for at most once, and only if it is needed.
pub trait Inputs<'a> {
    fn get(&mut self, input: u32, arena: &'a Arena) -> Argument<'a>;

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
    /// By node, where its value stands in the memo, if that entry names it back.
    memo_places: Vec<u32>,
    scans_done: Marks,
    passed: Marks,
    woken: Vec<u32>,
    sieve: SieveScratch,
    transformed: Vec<u8>,
}

pub struct Evaluation<'a, I, P = ()> {
    plan: &'a Plan,
    inputs: I,
    probe: P,
    arena: &'a Arena,
    tables: &'a mut Tables,
    memo: ArenaVec<'a, (NodeId, Argument<'a>)>,
    /// How many of the woken conditions have been handed out.
    woken_seen: usize,
    unguarded: &'a [u32],
}

impl Plan {
    /// Runs the scans that wake conditions.
    #[inline]
    pub fn evaluate<'a, I: Inputs<'a>>(
        &'a self,
        inputs: I,
        scratch: &'a mut Scratch,
    ) -> Evaluation<'a, I> {
        self.evaluate_probed(inputs, scratch, ())
    }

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
        tables.woken.clear();
        let (memo, unguarded) = (ArenaVec::new_in(arena), &self.unguarded[..]);
        let mut evaluation =
            Evaluation { plan: self, inputs, probe, arena, tables, memo, woken_seen: 0, unguarded };
        if !self.scans.is_empty() || !self.lone_triggers.is_empty() {
            evaluation.wake();
        }
        evaluation
    }
}

impl<'a, I: Inputs<'a>, P: Probe> Evaluation<'a, I, P> {
    /// The number of the next condition that may hold. All that it passes over are false.
    #[inline]
    pub fn next_candidate(&mut self) -> Option<usize> {
        let next = match (self.tables.woken.get(self.woken_seen), self.unguarded.first()) {
            (Some(&woken), unguarded) if unguarded.is_none_or(|&other| woken < other) => {
                self.woken_seen += 1;
                woken
            }
            _ => *self.unguarded.split_off_first()?,
        };
        Some(next as usize)
    }

    #[inline]
    pub fn condition_holds(&mut self, number: usize) -> bool {
        let _span = self.probe.span(Work::Rule(number));
        self.holds(self.plan.conditions[number])
    }

    #[inline]
    pub fn arena(&self) -> &'a Arena {
        self.arena
    }

    fn wake(&mut self) {
        let plan = self.plan;
        self.tables.scans_done.reset(plan.scans.len());
        self.tables.passed.reset(plan.nodes.len());
        self.memo.reserve(2 * plan.scans.len());
        plan.eager_scans.iter().for_each(|&scan| self.scan(scan));
        for &test in &plan.lone_triggers {
            let is_mapped = matches!(plan.nodes[test.index()], Node::Map(..));
            let passes = if is_mapped { self.any(test) } else { self.holds(test) };
            if passes {
                self.tables.woken.extend(plan.woken_by.get(test.index()));
            }
        }
        self.tables.woken.sort_unstable();
        self.tables.woken.dedup();
    }

    fn scan(&mut self, number: u32) {
        if !self.tables.scans_done.insert(number as usize) {
            return;
        }
        let (plan, scan) = (self.plan, &self.plan.scans[number as usize]);
        let Some(subject) = self.value(scan.subject) else { return };
        let _span = self.probe.span(Work::Scan(number as usize));
        let Tables { passed, woken, sieve: scratch, .. } = self.tables;
        let mut pass = |test: usize| {
            let test = scan.tests[test].index();
            if passed.insert(test) {
                woken.extend(plan.woken_by.get(test));
            }
        };
        let values = if let ValueRef::Array(items) = subject { items } else { &[subject] };
        for &value in values {
            match (&scan.searcher, value) {
                (Searcher::Sieve(sieve), ValueRef::Bytes(text)) => {
                    sieve.0.sift_probed(text, &sieve.1, scratch, self.probe, |test, _| pass(test));
                }
                (Searcher::Ranges(index), value) => index.find(value, &mut pass),
                (Searcher::Sieve(_), _) => {}
            }
        }
    }

    /// What the scan of `test` says, if it has one.
    #[inline]
    fn scanned(&mut self, test: NodeId) -> Option<bool> {
        self.scan(self.plan.roles[test.index()].scan?);
        Some(self.tables.passed.contains(test.index()))
    }

    fn holds(&mut self, id: NodeId) -> bool {
        let plan = self.plan;
        match &plan.nodes[id.index()] {
            Node::Join(junction, parts) => {
                junction.join(parts.iter().map(|&part| self.holds(part)))
            }
            Node::Not(operand) => !self.holds(*operand),
            Node::Any(array) => self.scanned(*array).unwrap_or_else(|| self.any(*array)),
            Node::All(array) => {
                let _span = self.probe.span(Work::Node(array.index()));
                self.truths(*array).is_some_and(|truths| truths.iter().all(|truth| truth))
            }
            Node::IsPresent(operand) => self.value(*operand).is_some(),
            node => match (self.scanned(id), node) {
                (Some(passed), _) => passed,
                (None, Node::Apply(subject, Op::Test(test)))
                    if !plan.roles[id.index()].is_memoised =>
                {
                    let _span = self.probe.span(Work::Node(id.index()));
                    self.value(*subject).is_some_and(|value| test.accepts(value))
                }
                (None, _) => self.value(id).is_some_and(ValueRef::is_true),
            },
        }
    }

    fn any(&mut self, array: NodeId) -> bool {
        let _span = self.probe.span(Work::Node(array.index()));
        self.truths(array).is_some_and(|truths| truths.iter().any(|truth| truth))
    }

    fn truths(&mut self, id: NodeId) -> Option<Truths<'a>> {
        let (plan, arena) = (self.plan, self.arena);
        Some(match &plan.nodes[id.index()] {
            Node::Map(array, Op::Test(test)) => Truths::Tested(self.value(*array)?.items(), test),
            Node::Map(array, Op::Negate) => Truths::Not(arena.alloc(self.truths(*array)?)),
            Node::OrEmpty(array) => self.truths(*array).unwrap_or(Truths::NONE),
            Node::Zip(junction, arrays) => {
                let arrays = arrays.iter().map(|&array| self.truths(array).unwrap_or(Truths::NONE));
                Truths::Zip(*junction, arena.alloc_slice_fill_iter(arrays))
            }
            _ => Truths::Items(self.value(id)?.items()),
        })
    }

    /// The value of one of the nodes that the plan was told of.
    #[inline]
    pub fn value(&mut self, id: NodeId) -> Argument<'a> {
        match &self.plan.nodes[id.index()] {
            _ if self.plan.roles[id.index()].is_memoised => self.recall(id),
            Node::Input(input) => {
                let _span = self.probe.span(Work::Node(id.index()));
                self.inputs.get(*input, self.arena)
            }
            _ => self.compute(id),
        }
    }

    fn recall(&mut self, id: NodeId) -> Argument<'a> {
        self.probe.count([Work::Lookup(id.index())]);
        if let Some(&(known, value)) = self.memo.get(self.tables.memo_places[id.index()] as usize)
            && known == id
        {
            return value;
        }
        let value = self.compute(id);
        self.tables.memo_places[id.index()] = self.memo.len() as u32;
        self.memo.push((id, value));
        value
    }

    fn compute(&mut self, id: NodeId) -> Argument<'a> {
        let _span = self.probe.span(Work::Node(id.index()));
        let (plan, arena) = (self.plan, self.arena);
        Some(match &plan.nodes[id.index()] {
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
            Node::Zip(..) => ValueRef::array(arena, self.truths(id)?.iter().map(ValueRef::Bool)),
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
        let is_computed = |id: &NodeId| !matches!(self.plan.nodes[id.index()], Node::Constant(_));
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
