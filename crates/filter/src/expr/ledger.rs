//! Puts the work of an evaluation down to conditions, operators and fields.

use foldhash::HashSet;
use tamis_scan::{
    Detector, Matcher,
    probe::{Account, Work},
};

use super::{Node, NodeId, Op, Plan, Test};

pub struct Ledger<'p> {
    plan: &'p Plan,
    /// By input number.
    fields: Vec<&'p str>,
    readers: &'p [Vec<usize>],
}

impl<'p> Ledger<'p> {
    /// `readers` are those that [`Self::readers`] gave.
    pub fn new(plan: &'p Plan, fields: Vec<&'p str>, readers: &'p [Vec<usize>]) -> Self {
        Self { plan, fields, readers }
    }

    /// By node, the conditions that it is part of.
    pub fn readers(plan: &Plan) -> Vec<Vec<usize>> {
        let mut readers = vec![Vec::new(); plan.nodes.len()];
        for (number, &condition) in plan.conditions.iter().enumerate() {
            let (mut seen, mut pending) = (HashSet::default(), vec![condition]);
            while let Some(id) = pending.pop() {
                if seen.insert(id) {
                    readers[id.index()].push(number);
                    pending.extend(plan.nodes[id.index()].operands());
                }
            }
        }
        readers
    }

    /// `within` is the innermost scan or rule that `work` was part of.
    pub fn account(&self, work: Work, within: Option<Work>) -> Account {
        let scan = |number: usize| &self.plan.scans[number];
        match (work, within) {
            (Work::Rule(number), _) => {
                Account { rules: vec![number], admitted: vec![number], ..Account::of("(logic)") }
            }
            (Work::Scan(number), _) => {
                Account { field: self.field(scan(number).subject), ..Account::of(Account::SCAN) }
            }
            (Work::Check(check), Some(Work::Scan(number))) => self.node(scan(number).tests[check]),
            (Work::Transform(it) | Work::Wanted(it), Some(Work::Scan(number))) => {
                let subject = scan(number).subject;
                let memo = Some(format!("{} of {}", it.name(), self.describe(subject, 0)));
                Account { field: self.field(subject), memo, ..Account::of(it.name()) }
            }
            (Work::Node(id), Some(Work::Rule(number))) => Account {
                rules: vec![number],
                admitted: Vec::new(),
                ..self.node(NodeId(id as u32))
            },
            (Work::Node(id) | Work::Lookup(id), _) => self.node(NodeId(id as u32)),
            _ => Account::default(),
        }
    }

    fn node(&self, id: NodeId) -> Account {
        let node = &self.plan.nodes[id.index()];
        let is_search = matches!(
            node.operation(),
            Some((_, Op::Test(Test::Bytes(matcher)))) if super::plan::reads_whole_text(matcher)
        );
        let woken = self.plan.woken_by.get(id.index()).iter().map(|&it| it as usize);
        Account {
            rules: match node {
                Node::Input(_) => Vec::new(),
                _ => self.readers[id.index()].clone(),
            },
            admitted: woken.filter(|_| is_search).collect(),
            operator: Some(operator(node)),
            field: self.field(id),
            memo: self.plan.roles[id.index()].is_memoised.then(|| self.describe(id, 0)),
        }
    }

    fn field(&self, mut id: NodeId) -> Option<String> {
        loop {
            id = match &self.plan.nodes[id.index()] {
                Node::Input(input) => return Some(self.fields[*input as usize].into()),
                node => *node.operands().first()?,
            }
        }
    }

    fn describe(&self, id: NodeId, depth: usize) -> String {
        const DEEPEST: usize = 8;
        let node = &self.plan.nodes[id.index()];
        let inner = || match node.operands().first() {
            Some(&first) if depth < DEEPEST => self.describe(first, depth + 1),
            _ => "...".into(),
        };
        match (node, node.operation()) {
            (Node::Input(input), _) => self.fields[*input as usize].into(),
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
        (Node::Input(_), _) => Account::READ,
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
