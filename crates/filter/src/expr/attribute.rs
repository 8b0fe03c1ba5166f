//! Attributes the work of an evaluation to conditions, operators and fields, for the profiler.

use foldhash::HashSet;
use tamis_scan::{
    Detector, Matcher,
    id::Id,
    probe::{Attribution, Work},
};

use super::{Node, NodeId, Op, Plan, Test};

pub struct Attributor<'p> {
    plan: &'p Plan,
    /// The name of each input.
    fields: Vec<&'p str>,
    readers: &'p [Vec<usize>],
}

impl<'p> Attributor<'p> {
    /// `readers` must be the result of [`Self::readers`] for the same plan.
    pub fn new(plan: &'p Plan, fields: Vec<&'p str>, readers: &'p [Vec<usize>]) -> Self {
        Self { plan, fields, readers }
    }

    /// Returns, for each node, the conditions that depend on it.
    pub fn readers(plan: &Plan) -> Vec<Vec<usize>> {
        let mut readers = vec![Vec::new(); plan.nodes.len()];
        for (number, &condition) in plan.conditions.iter().enumerate() {
            let (mut seen, mut pending) = (HashSet::default(), vec![condition]);
            while let Some(id) = pending.pop() {
                if seen.insert(id) {
                    readers[id].push(number);
                    pending.extend(plan.nodes[id].operands());
                }
            }
        }
        readers
    }

    /// Attributes `work`. `within` is the innermost scan or rule that it was part of.
    pub fn attribute(&self, work: Work, within: Option<Work>) -> Attribution {
        let scan = |number: usize| &self.plan.scans[number];
        match (work, within) {
            (Work::Rule(number), _) => Attribution {
                rules: vec![number],
                passed: vec![number],
                ..Attribution::of("(logic)")
            },
            (Work::Scan(number), _) => Attribution {
                field: self.field(scan(number).subject),
                ..Attribution::of(Attribution::SCAN)
            },
            (Work::Check(check), Some(Work::Scan(number))) => self.node(scan(number).tests[check]),
            (Work::Transform(it) | Work::TransformNeeded(it), Some(Work::Scan(number))) => {
                let subject = scan(number).subject;
                let memo = Some(format!("{} of {}", it.name(), self.describe(subject, 0)));
                Attribution { field: self.field(subject), memo, ..Attribution::of(it.name()) }
            }
            (Work::Node(id), Some(Work::Rule(number))) => Attribution {
                rules: vec![number],
                passed: Vec::new(),
                ..self.node(NodeId::new(id))
            },
            (Work::Node(id) | Work::Lookup(id), _) => self.node(NodeId::new(id)),
            _ => Attribution::default(),
        }
    }

    fn node(&self, id: NodeId) -> Attribution {
        let node = &self.plan.nodes[id];
        let is_search = matches!(
            node.operation(),
            Some((_, Op::Test(Test::Bytes(matcher)))) if super::plan::reads_whole_text(matcher)
        );
        let triggered = self.plan.triggered_by.get(id).iter().map(|it| it.index());
        Attribution {
            rules: match node {
                Node::Input(_) => Vec::new(),
                _ => self.readers[id].clone(),
            },
            passed: triggered.filter(|_| is_search).collect(),
            operator: Some(operator(node)),
            field: self.field(id),
            memo: self.plan.info[id].is_cached.then(|| self.describe(id, 0)),
        }
    }

    fn field(&self, mut id: NodeId) -> Option<String> {
        loop {
            id = match &self.plan.nodes[id] {
                Node::Input(input) => return Some(self.fields[*input].into()),
                node => *node.operands().first()?,
            }
        }
    }

    fn describe(&self, id: NodeId, depth: usize) -> String {
        const MAX_DEPTH: usize = 8;
        let node = &self.plan.nodes[id];
        let inner = || match node.operands().first() {
            Some(&first) if depth < MAX_DEPTH => self.describe(first, depth + 1),
            _ => "...".into(),
        };
        match (node, node.operation()) {
            (Node::Input(input), _) => self.fields[*input].into(),
            (Node::Constant(_), _) => "a constant".into(),
            (Node::Values(_) | Node::Flatten(_) | Node::OrEmpty(_), _) => inner() + "[*]",
            (_, Some((_, Op::Index(index)))) => format!("{}[{index}]", inner()),
            (_, Some((_, Op::Key(key)))) => format!("{}[\"{}\"]", inner(), key.escape_ascii()),
            (_, Some((_, Op::Test(_)))) => format!("{} {} ...", inner(), operator(node)),
            _ => format!("{} of {}", operator(node), inner()),
        }
    }
}

fn operator(node: &Node) -> String {
    let name = match (node, node.operation().map(|(_, op)| op)) {
        (Node::Call(function, _) | Node::MapCall(function, _), _) => {
            return format!("{function:?}");
        }
        (Node::Input(_), _) => Attribution::READ,
        (_, Some(Op::Transform(transform))) => transform.name(),
        (_, Some(Op::Test(Test::Bytes(matcher)))) => match matcher {
            Matcher::Equals(_) => "eq",
            Matcher::OneOf(_) => "in",
            Matcher::StartsWith(_) => "starts_with",
            Matcher::EndsWith(_) => "ends_with",
            Matcher::Wildcard(_) => "wildcard",
            Matcher::Regex(_) => "matches",
            Matcher::Detect(Detector::Sqli) => "detect_sqli",
            Matcher::Detect(_) => "detect_xss",
            _ => "contains",
        },
        (_, Some(Op::Test(Test::Ints(_)))) => "(compare integers)",
        (_, Some(Op::Test(Test::Ips(_)))) => "(compare addresses)",
        (_, Some(Op::Test(Test::List(_)))) => "in $list",
        (Node::Values(_) | Node::Flatten(_), _) | (_, Some(Op::Index(_) | Op::Key(_))) => "[]",
        _ => "(logic)",
    };
    name.into()
}
