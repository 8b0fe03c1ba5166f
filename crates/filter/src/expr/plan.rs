//! Plans many conditions as a whole, so that a request evaluates only those that it could match.
//!
//! Each condition gets a trigger: a few of its tests, of which one must pass for it to hold. All
//! the tests on one value are merged into one scan, which is a sieve for text and an interval tree
//! for numbers and addresses. A request then costs one scan for each value, plus the conditions
//! that the scans trigger. A condition with no trigger, such as a bare `not`, is always evaluated.

use std::collections::BTreeMap;

use tamis_scan::{
    Matcher, Selection, Sieve, SieveBuilder, Transform,
    id::{Id, MultiMap, with_ids},
};

use super::{
    Graph, InputId, Node, NodeId, Op, Test, range_index::RangeIndex, triggers::TriggerSelector,
};

/// With this few tests on a value, running each costs less than a scan.
const FEW_TESTS: usize = 2;
/// With this few conditions, evaluating each costs less than running triggers.
const FEW_CONDITIONS: usize = 2;

tamis_scan::define_id! {
    /// A condition, by its position among those given to [`Plan::new`].
    pub struct ConditionId(u32);
    pub(super) struct ScanId(u32);
}

/// Conditions, ready to be evaluated. It is immutable, and threads share it.
#[derive(Debug)]
pub struct Plan {
    pub(super) nodes: Box<[Node]>,
    pub(super) info: Box<[NodeInfo]>,
    pub(super) conditions: Box<[NodeId]>,
    pub(super) scans: Vec<Scan>,
    /// The scans that cover a trigger. They run first, and the others only on demand.
    pub(super) eager_scans: Vec<ScanId>,
    /// The triggers that no scan covers, which are evaluated one by one.
    pub(super) unscanned_triggers: Vec<NodeId>,
    /// For each test, the conditions that become candidates when it passes.
    pub(super) triggered_by: MultiMap<NodeId, ConditionId>,
    /// The conditions that have no trigger, in order.
    pub(super) untriggered: Vec<ConditionId>,
    /// The tests for [`Self::precheck`]. Set only for a few conditions that all have triggers.
    precheck_tests: Option<Vec<NodeId>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct NodeInfo {
    /// Whether its value may be needed twice, and so is cached.
    pub is_cached: bool,
    /// The scan that tells whether this test passes.
    pub scan: Option<ScanId>,
}

#[derive(Debug)]
pub(super) struct Scan {
    /// The value to scan: a scalar, or an array of scalars.
    pub subject: NodeId,
    /// The tests that it covers, in the order in which the searcher numbers them.
    pub tests: Vec<NodeId>,
    pub searcher: Searcher,
}

#[derive(Debug)]
pub(super) enum Searcher {
    Sieve(Box<(Sieve, Selection)>),
    Ranges(RangeIndex),
}

/// A test on bytes, with the transformations that lead to it from the subject of its scan.
type Check<'a> = (NodeId, Vec<Transform>, &'a Matcher);

impl Plan {
    /// Plans `conditions`. `values` are any other nodes whose values the caller will ask for.
    pub fn new(graph: Graph, conditions: Vec<NodeId>, values: &[NodeId]) -> Self {
        let nodes: Box<[Node]> = graph.nodes.into_iter().collect();
        let mut readers = vec![0; nodes.len()];
        let reads = nodes.iter().flat_map(Node::operands).chain(&conditions).chain(values);
        reads.for_each(|read| readers[*read] += 1);

        let selector = TriggerSelector::new(&nodes, &readers);
        let (mut triggerings, mut untriggered) = (Vec::new(), Vec::new());
        for (number, &condition) in with_ids(&conditions) {
            match selector.trigger(condition).filter(|_| conditions.len() > FEW_CONDITIONS) {
                Some(trigger) => triggerings.extend(trigger.tests.iter().map(|&it| (it, number))),
                None => untriggered.push(number),
            }
        }

        let triggers = || conditions.iter().map(|&it| Some(selector.trigger(it)?.tests));
        let precheck_tests = (conditions.len() <= FEW_CONDITIONS)
            .then(|| triggers().collect::<Option<Vec<_>>>().map(|tests| tests.concat()));

        let info = readers.iter().map(|&count| NodeInfo { is_cached: count > 1, scan: None });
        let mut plan = Self {
            precheck_tests: precheck_tests.flatten(),
            info: info.collect(),
            triggered_by: MultiMap::new(nodes.len(), triggerings),
            conditions: conditions.into(),
            nodes,
            scans: Vec::new(),
            eager_scans: Vec::new(),
            unscanned_triggers: Vec::new(),
            untriggered,
        };
        plan.gather_scans(values);
        plan.schedule_triggers();
        plan.cache_under_shared_logic();
        plan
    }

    /// Returns a few tests directly on inputs, such that no condition holds if they all fail.
    pub fn precheck(&self) -> Option<Vec<(InputId, &Test)>> {
        let on_input = |test: &NodeId| match &self.nodes[*test] {
            Node::Apply(subject, Op::Test(test)) => match self.nodes[*subject] {
                Node::Input(input) => Some((input, test)),
                _ => None,
            },
            _ => None,
        };
        let triggers =
            self.precheck_tests.as_ref().filter(|it| it.len() <= FEW_CONDITIONS * FEW_TESTS)?;
        triggers.iter().map(on_input).collect()
    }

    fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len()).map(NodeId::new)
    }

    fn is_trigger(&self, test: NodeId) -> bool {
        !self.triggered_by.get(test).is_empty()
    }

    /// Logic nodes are recomputed on each use, so the operands of a shared one must be cached.
    fn cache_under_shared_logic(&mut self) {
        use Node::{All, Any, IsPresent, Join, Map, Not, OrEmpty, Zip};
        for id in self.ids().rev() {
            let node = &self.nodes[id];
            let is_logic = matches!(node, Join(..) | Not(_) | Any(_) | All(_) | IsPresent(_))
                || matches!(node, Map(_, Op::Test(_) | Op::Negate) | OrEmpty(_) | Zip(..));
            if is_logic && self.info[id].is_cached {
                node.operands().iter().for_each(|it| self.info[*it].is_cached = true);
            }
        }
    }

    fn gather_scans(&mut self, values: &[NodeId]) {
        let is_wanted = self.wanted_values(values);
        let mut sieved: BTreeMap<NodeId, Vec<Check<'_>>> = BTreeMap::new();
        let mut ranged: BTreeMap<NodeId, Vec<(NodeId, &Test)>> = BTreeMap::new();
        for id in self.ids() {
            let Some((mut subject, Op::Test(test))) = self.nodes[id].operation() else {
                continue;
            };
            match test {
                Test::Bytes(matcher) => {
                    // Move into the sieve each transformation whose result nothing else needs.
                    let mut chain = Vec::new();
                    while !is_wanted[subject]
                        && let Some((inner, Op::Transform(it))) = self.nodes[subject].operation()
                    {
                        chain.insert(0, *it);
                        subject = inner;
                    }
                    if self.is_trigger(id) || !chain.is_empty() || reads_whole_text(matcher) {
                        sieved.entry(subject).or_default().push((id, chain, matcher));
                    }
                }
                Test::Ints(_) | Test::Ips(_) if self.is_trigger(id) => {
                    ranged.entry(subject).or_default().push((id, test));
                }
                _ => {}
            }
        }

        let sieves = sieved.into_iter().filter(|(_, tests)| tests.len() > FEW_TESTS);
        let sieves = sieves.map(|(subject, tests)| {
            let mut builder = SieveBuilder::default();
            tests.iter().for_each(|(_, chain, matcher)| _ = builder.add(chain, matcher));
            let sieve = builder.build();
            let selection = sieve.select_all();
            let searcher = Searcher::Sieve(Box::new((sieve, selection)));
            Scan { subject, tests: tests.iter().map(|test| test.0).collect(), searcher }
        });
        let indexes = ranged.into_iter().filter(|(_, tests)| tests.len() > FEW_TESTS);
        let indexes = indexes.map(|(subject, tests)| {
            let searcher = Searcher::Ranges(RangeIndex::new(tests.iter().map(|test| test.1)));
            Scan { subject, tests: tests.iter().map(|test| test.0).collect(), searcher }
        });
        self.scans = sieves.chain(indexes).collect();
        for (number, scan) in with_ids(&self.scans) {
            self.info[scan.subject].is_cached = true;
            scan.tests.iter().for_each(|&test| self.info[test].scan = Some(number));
        }
    }

    /// Returns, for each node, whether anything but a scan may need its value.
    fn wanted_values(&self, values: &[NodeId]) -> Vec<bool> {
        let mut is_wanted = vec![false; self.nodes.len()];
        values.iter().for_each(|value| is_wanted[*value] = true);
        for id in self.ids().rev() {
            let node = &self.nodes[id];
            let wants_operands = match (node, node.operation()) {
                (_, Some((_, Op::Transform(_) | Op::Test(Test::Bytes(_))))) => is_wanted[id],
                (Node::Not(_) | Node::Join(..) | Node::Any(_), _) => false,
                _ => true,
            };
            node.operands().iter().for_each(|it| is_wanted[*it] |= wants_operands);
        }
        is_wanted
    }

    fn schedule_triggers(&mut self) {
        for id in self.ids() {
            match self.info[id].scan {
                _ if !self.is_trigger(id) => {}
                Some(scan) => self.eager_scans.push(scan),
                None => {
                    self.info[id].is_cached = true;
                    self.unscanned_triggers.push(id);
                }
            }
        }
        self.eager_scans.sort_unstable();
        self.eager_scans.dedup();
    }
}

/// Whether it searches the whole text. Other matchers are scanned for only as triggers.
pub(super) fn reads_whole_text(matcher: &Matcher) -> bool {
    use Matcher::{EndsWith, Equals, OneOf, StartsWith};
    !matches!(matcher, Equals(_) | OneOf(_) | StartsWith(_) | EndsWith(_))
}
