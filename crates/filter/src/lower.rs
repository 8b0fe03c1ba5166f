//! Lowers checked terms into the graph that all rules share.

use tamis_http::{Field, Type};
use tamis_scan::{id::Id, stack::with_stack};

use crate::{
    expr::{Function, Graph, InputId, Junction, Node, NodeId, Op, Test, ValueRef},
    syntax::Comparison,
    term::{Operation, Predicate, Term, TermKind},
};

#[derive(Default)]
pub(crate) struct Lowering {
    pub graph: Graph,
    /// The field of each input.
    pub fields: Vec<Field>,
}

impl Lowering {
    /// Returns a node that is true exactly when `term` is. Otherwise it is false or missing.
    pub fn condition(&mut self, term: &Term) -> NodeId {
        with_stack(|| self.condition_here(term))
    }

    pub fn value(&mut self, term: &Term) -> NodeId {
        with_stack(|| self.value_here(term))
    }

    fn condition_here(&mut self, term: &Term) -> NodeId {
        let node = match &term.kind {
            TermKind::Test { subject, predicate, each: false } => {
                return self.test(subject, predicate);
            }
            TermKind::Not(operand) => Node::Not(self.condition(operand)),
            TermKind::Logic(junction, operands) => {
                Node::Join(*junction, operands.iter().map(|it| self.condition(it)).collect())
            }
            // `any` treats missing and empty alike, so leave the test bare for the planner to find.
            TermKind::Any(bools) => Node::Any(match &bools.kind {
                TermKind::Test { subject, predicate, .. } => self.test_each(subject, predicate),
                _ => self.value(bools),
            }),
            TermKind::All { bools, if_empty: true } => Node::All(self.value(bools)),
            TermKind::All { bools, if_empty: false } => {
                let bools = self.value(bools);
                self.both(Node::Any(bools), Node::All(bools))
            }
            _ => return self.value(term),
        };
        self.add(node)
    }

    fn value_here(&mut self, term: &Term) -> NodeId {
        let node = match &term.kind {
            TermKind::Constant(value) => Node::Constant(value.clone()),
            TermKind::Field(field) => Node::Input(self.input(field)),
            TermKind::Index { subject, index, each } => {
                self.step(subject, Op::Index(*index), *each)
            }
            TermKind::Key { subject, key, each } => self.step(subject, Op::Key(key.clone()), *each),
            TermKind::Elements { subject, each: true } => Node::Flatten(self.value(subject)),
            TermKind::Elements { subject, each: false } => match subject.ty {
                Type::Array(_) => return self.value(subject),
                _ => Node::Values(self.value(subject)),
            },
            TermKind::Call { operation, arguments, each } => self.call(operation, arguments, *each),
            TermKind::Test { subject, predicate, each: true } => {
                Node::OrEmpty(self.test_each(subject, predicate))
            }
            TermKind::Test { .. } => Node::Join(Junction::And, [self.condition(term)].into()),
            TermKind::Not(operand) if term.ty != Type::Bool => {
                let negated = self.step(operand, Op::Negate, true);
                Node::OrEmpty(self.add(negated))
            }
            TermKind::Logic(junction, operands) if term.ty != Type::Bool => {
                Node::Zip(*junction, operands.iter().map(|it| self.value(it)).collect())
            }
            TermKind::Not(_) | TermKind::Logic(..) | TermKind::Any(_) | TermKind::All { .. } => {
                return self.condition(term);
            }
        };
        self.add(node)
    }

    fn add(&mut self, node: Node) -> NodeId {
        self.graph.add(node)
    }

    fn both(&mut self, first: Node, second: Node) -> Node {
        Node::Join(Junction::And, [self.add(first), self.add(second)].into())
    }

    fn input(&mut self, field: &Field) -> InputId {
        let number = self.fields.iter().position(|known| known == field).unwrap_or_else(|| {
            self.fields.push(field.clone());
            self.fields.len() - 1
        });
        InputId::new(number)
    }

    fn step(&mut self, subject: &Term, op: Op, each: bool) -> Node {
        let subject = self.value(subject);
        if each { Node::Map(subject, op) } else { Node::Apply(subject, op) }
    }

    fn call(&mut self, operation: &Operation, arguments: &[Term], each: bool) -> Node {
        match operation {
            Operation::Transform(transform) => {
                self.step(&arguments[0], Op::Transform(*transform), each)
            }
            Operation::Match(matcher) => {
                self.step(&arguments[0], Op::Test(Test::Bytes(matcher.clone())), each)
            }
            Operation::Function(function) => {
                let arguments = arguments.iter().map(|argument| self.value(argument)).collect();
                (if each { Node::MapCall } else { Node::Call })(function.clone(), arguments)
            }
        }
    }

    fn test(&mut self, subject: &Term, predicate: &Predicate) -> NodeId {
        let node = match predicate {
            Predicate::IsTrue => return self.condition(subject),
            Predicate::Passes(test) => self.step(subject, Op::Test(test.clone()), false),
            Predicate::Fails { test, if_missing } => {
                let subject = self.value(subject);
                let fails = Node::Not(self.add(Node::Apply(subject, Op::Test(test.clone()))));
                match if_missing {
                    true => fails,
                    false => self.both(Node::IsPresent(subject), fails),
                }
            }
            Predicate::Compares { comparison, other, if_missing } => Node::Call(
                compare(*comparison, *if_missing),
                [self.value(subject), self.value(other)].into(),
            ),
        };
        self.add(node)
    }

    /// Returns a node for an array of booleans, which is missing if `subjects` is.
    fn test_each(&mut self, subjects: &Term, predicate: &Predicate) -> NodeId {
        let node = match predicate {
            Predicate::IsTrue => return self.value(subjects),
            Predicate::Passes(test) => self.step(subjects, Op::Test(test.clone()), true),
            Predicate::Fails { test, .. } => {
                let passes = self.step(subjects, Op::Test(test.clone()), true);
                Node::Map(self.add(passes), Op::Negate)
            }
            Predicate::Compares { comparison, other, if_missing } => Node::Call(
                compare_each(*comparison, *if_missing),
                [self.value(subjects), self.value(other)].into(),
            ),
        };
        self.add(node)
    }
}

fn compare(comparison: Comparison, if_missing: bool) -> Function {
    Function::new(format!("{comparison:?}"), move |arguments, _| {
        let both = arguments[0].zip(arguments[1]);
        Some(ValueRef::Bool(both.map_or(if_missing, |(a, b)| comparison.accepts(a.compare(b)))))
    })
}

fn compare_each(comparison: Comparison, if_missing: bool) -> Function {
    Function::new(format!("each {comparison:?}"), move |arguments, arena| {
        let flag = |item: &ValueRef<'_>| {
            arguments[1].map_or(if_missing, |it| comparison.accepts(item.compare(it)))
        };
        Some(ValueRef::array(arena, arguments[0]?.items().iter().map(flag).map(ValueRef::Bool)))
    })
}
