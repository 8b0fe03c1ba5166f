//! Plans many conditions as a whole.
//!
//! All the tests on one value become one scan. Each condition waits for a trigger, so that a request
//! costs one scan for each value plus the few conditions that those scans wake.

use std::collections::BTreeMap;

use tamis_scan::{Matcher, Selection, Sieve, SieveBuilder, Transform, lists_by::ListsBy};

use super::{Graph, Node, NodeId, Op, Test, range_index::RangeIndex, triggers::Chooser};

/// With this few tests on a value, running each costs less than a scan.
const FEW_TESTS: usize = 2;
/// With this few conditions, running each costs less than waking some.
const FEW_CONDITIONS: usize = 2;

/// Conditions, ready to be evaluated. It is immutable, and threads share it.
#[derive(Debug)]
pub struct Plan {
    pub(super) nodes: Box<[Node]>,
    pub(super) roles: Box<[Role]>,
    pub(super) conditions: Box<[NodeId]>,
    pub(super) scans: Vec<Scan>,
    /// The scans that settle triggers, and so run first.
    pub(super) eager_scans: Vec<u32>,
    /// The triggers that no scan settles.
    pub(super) lone_triggers: Vec<NodeId>,
    /// By test, the conditions that it wakes.
    pub(super) woken_by: ListsBy<u32>,
    /// The conditions that have no trigger, in order.
    pub(super) unguarded: Vec<u32>,
    /// With few conditions, the triggers that they would otherwise wait for, if each has one.
    spare_triggers: Option<Vec<NodeId>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Role {
    /// Whether its value can be asked for twice.
    pub is_memoised: bool,
    /// The scan that tells whether this test passes.
    pub scan: Option<u32>,
}

#[derive(Debug)]
pub(super) struct Scan {
    /// A scalar, or an array of them.
    pub subject: NodeId,
    /// By the number that the searcher reports.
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
    /// `values` are the other nodes that will be asked for.
    pub fn new(graph: Graph, conditions: Vec<NodeId>, values: &[NodeId]) -> Self {
        let nodes: Box<[Node]> = graph.nodes.into_iter().collect();
        let mut readers = vec![0; nodes.len()];
        let reads = nodes.iter().flat_map(Node::operands).chain(&conditions).chain(values);
        reads.for_each(|read| readers[read.index()] += 1);

        let chooser = Chooser::new(&nodes, &readers);
        let (mut wakings, mut unguarded) = (Vec::new(), Vec::new());
        for (number, &condition) in (0..).zip(&conditions) {
            match chooser.trigger(condition).filter(|_| conditions.len() > FEW_CONDITIONS) {
                Some(trigger) => {
                    wakings.extend(trigger.tests.iter().map(|it| (it.index(), number)))
                }
                None => unguarded.push(number),
            }
        }

        let triggers = || conditions.iter().map(|&it| Some(chooser.trigger(it)?.tests));
        let spare_triggers = (conditions.len() <= FEW_CONDITIONS)
            .then(|| triggers().collect::<Option<Vec<_>>>().map(|tests| tests.concat()));

        let mut plan = Self {
            spare_triggers: spare_triggers.flatten(),
            roles: readers
                .iter()
                .map(|&count| Role { is_memoised: count > 1, scan: None })
                .collect(),
            woken_by: ListsBy::new(nodes.len(), wakings),
            conditions: conditions.into(),
            nodes,
            scans: Vec::new(),
            eager_scans: Vec::new(),
            lone_triggers: Vec::new(),
            unguarded,
        };
        plan.gather_scans(values);
        plan.schedule_triggers();
        plan.memoise_under_shared_logic();
        plan
    }

    /// A few tests, each on an input as it is, of which one must pass for any condition to hold.
    pub fn screen(&self) -> Option<Vec<(u32, &Test)>> {
        let on_input = |test: &NodeId| match &self.nodes[test.index()] {
            Node::Apply(subject, Op::Test(test)) => match self.nodes[subject.index()] {
                Node::Input(input) => Some((input, test)),
                _ => None,
            },
            _ => None,
        };
        let triggers =
            self.spare_triggers.as_ref().filter(|it| it.len() <= FEW_CONDITIONS * FEW_TESTS)?;
        triggers.iter().map(on_input).collect()
    }

    fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    fn is_trigger(&self, test: NodeId) -> bool {
        !self.woken_by.get(test.index()).is_empty()
    }

    /// Logic and arrays of truths are worked out anew each time, so what it reads is asked for again.
    fn memoise_under_shared_logic(&mut self) {
        use Node::{All, Any, IsPresent, Join, Map, Not, OrEmpty, Zip};
        for id in self.ids().rev() {
            let node = &self.nodes[id.index()];
            let is_logic = matches!(node, Join(..) | Not(_) | Any(_) | All(_) | IsPresent(_))
                || matches!(node, Map(_, Op::Test(_) | Op::Negate) | OrEmpty(_) | Zip(..));
            if is_logic && self.roles[id.index()].is_memoised {
                node.operands().iter().for_each(|it| self.roles[it.index()].is_memoised = true);
            }
        }
    }

    fn gather_scans(&mut self, values: &[NodeId]) {
        let is_wanted = self.wanted_values(values);
        let mut sifted: BTreeMap<NodeId, Vec<Check<'_>>> = BTreeMap::new();
        let mut ranged: BTreeMap<NodeId, Vec<(NodeId, &Test)>> = BTreeMap::new();
        for id in self.ids() {
            let Some((mut subject, Op::Test(test))) = self.nodes[id.index()].operation() else {
                continue;
            };
            match test {
                Test::Bytes(matcher) => {
                    // The sieve takes over the transformations whose results nothing else wants.
                    let mut chain = Vec::new();
                    while !is_wanted[subject.index()]
                        && let Some((inner, Op::Transform(it))) =
                            self.nodes[subject.index()].operation()
                    {
                        chain.insert(0, *it);
                        subject = inner;
                    }
                    if self.is_trigger(id) || !chain.is_empty() || reads_whole_text(matcher) {
                        sifted.entry(subject).or_default().push((id, chain, matcher));
                    }
                }
                Test::Ints(_) | Test::Ips(_) if self.is_trigger(id) => {
                    ranged.entry(subject).or_default().push((id, test));
                }
                _ => {}
            }
        }

        let sieves = sifted.into_iter().filter(|(_, tests)| tests.len() > FEW_TESTS);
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
        for (number, scan) in (0..).zip(&self.scans) {
            self.roles[scan.subject.index()].is_memoised = true;
            scan.tests.iter().for_each(|test| self.roles[test.index()].scan = Some(number));
        }
    }

    /// By node, whether something other than a scan may ask for its value.
    fn wanted_values(&self, values: &[NodeId]) -> Vec<bool> {
        let mut is_wanted = vec![false; self.nodes.len()];
        values.iter().for_each(|value| is_wanted[value.index()] = true);
        for id in self.ids().rev() {
            let node = &self.nodes[id.index()];
            let wants_operands = match (node, node.operation()) {
                (_, Some((_, Op::Transform(_) | Op::Test(Test::Bytes(_))))) => {
                    is_wanted[id.index()]
                }
                (Node::Not(_) | Node::Join(..) | Node::Any(_), _) => false,
                _ => true,
            };
            node.operands().iter().for_each(|it| is_wanted[it.index()] |= wants_operands);
        }
        is_wanted
    }

    fn schedule_triggers(&mut self) {
        for id in self.ids() {
            match self.roles[id.index()].scan {
                _ if !self.is_trigger(id) => {}
                Some(scan) => self.eager_scans.push(scan),
                None => {
                    self.roles[id.index()].is_memoised = true;
                    self.lone_triggers.push(id);
                }
            }
        }
        self.eager_scans.sort_unstable();
        self.eager_scans.dedup();
    }
}

/// The other matchers are so cheap that a scan only pays where it can wake conditions.
pub(super) fn reads_whole_text(matcher: &Matcher) -> bool {
    use Matcher::{EndsWith, Equals, OneOf, StartsWith};
    !matches!(matcher, Equals(_) | OneOf(_) | StartsWith(_) | EndsWith(_))
}
