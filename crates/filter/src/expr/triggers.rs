//! Chooses, for each condition, a few tests of which one must pass for it to hold.

use tamis_scan::Matcher;

use super::{Junction, Node, NodeId, Op, Test};

/// Tests of which at least one passes whenever the condition holds.
#[derive(Default)]
pub(super) struct Trigger {
    pub tests: Vec<NodeId>,
    /// A score, lower being better: how often it is likely to fire, plus the cost of testing it.
    weight: f32,
}

pub(super) struct TriggerSelector<'a> {
    nodes: &'a [Node],
    /// For each node, how many nodes read it.
    readers: &'a [u32],
    /// For each node, the cost of computing it for every request. Slow functions make it infinite.
    costs: Vec<f32>,
}

impl<'a> TriggerSelector<'a> {
    pub fn new(nodes: &'a [Node], readers: &'a [u32]) -> Self {
        let mut costs: Vec<f32> = Vec::with_capacity(nodes.len());
        for node in nodes {
            let own = match node {
                Node::Call(function, _) | Node::MapCall(function, _) if function.is_host() => {
                    f32::INFINITY
                }
                Node::Call(..) | Node::MapCall(..) => 0.05,
                _ => 0.0,
            };
            costs.push(own + node.operands().iter().map(|it| costs[*it]).sum::<f32>());
        }
        Self { nodes, readers, costs }
    }

    /// Chooses a trigger for a node. Returns `None` if the node can be true with no test passing.
    pub fn trigger(&self, id: NodeId) -> Option<Trigger> {
        match &self.nodes[id] {
            Node::Apply(_, Op::Test(test)) | Node::Map(_, Op::Test(test)) => {
                // A test that many rules share probably matches ordinary traffic.
                let weight = chance(test) * self.readers[id].max(1) as f32 + self.costs[id];
                weight.is_finite().then(|| Trigger { tests: vec![id], weight })
            }
            Node::Any(array) | Node::OrEmpty(array) => self.trigger(*array),
            Node::Join(Junction::And, parts) | Node::Zip(Junction::And, parts) => {
                let options = parts.iter().filter_map(|&part| self.trigger(part));
                options.min_by(|a, b| a.weight.total_cmp(&b.weight))
            }
            Node::Join(_, parts) | Node::Zip(_, parts) => {
                parts.iter().try_fold(Trigger::default(), |mut all, &part| {
                    let mut trigger = self.trigger(part)?;
                    all.tests.append(&mut trigger.tests);
                    all.weight += trigger.weight;
                    Some(all)
                })
            }
            _ => None,
        }
    }
}

/// Estimates the probability that an ordinary value passes `test`.
fn chance(test: &Test) -> f32 {
    const MIN: f32 = 0.001;
    let size = |first: f64, last: f64| (last - first + 1.0) as f32;
    let estimate = match test {
        Test::Bytes(Matcher::Equals(_)) => 0.005,
        Test::Bytes(Matcher::OneOf(texts)) => 0.005 * texts.len() as f32,
        Test::Bytes(matcher) => matcher.prefilter().chance(),
        Test::Ints(ints) => {
            ints.iter().map(|it| 0.01 * size(*it.start() as f64, *it.end() as f64)).sum()
        }
        Test::Ips(ips) => {
            ips.v4.iter().map(|it| 1e-7 * size((*it.start()).into(), (*it.end()).into())).sum()
        }
        Test::List(_) => 0.01,
    };
    estimate.clamp(MIN, 0.5)
}
