//! Tests whether one condition implies or excludes another. In doubt, the answer is `false`.

use tamis_http::{Type, Value};

use super::compare;
use crate::{
    expr::{Junction, NodeId, Test},
    lower::Lowering,
    term::{Predicate, Term, TermKind},
};

/// How many pairs of parts one comparison may look at.
const MAX_STEPS: u32 = 1000;

pub(super) struct Condition<'t> {
    /// Equal for equal conditions, however they are spelled.
    pub id: NodeId,
    pub term: &'t Term,
    pub shape: Shape<'t>,
}

pub(super) enum Shape<'t> {
    And(Vec<Condition<'t>>),
    Or(Vec<Condition<'t>>),
    Not(Box<Condition<'t>>),
    /// A test on one value or, if `is_any` is set, on any item of an array.
    Passes {
        subject: NodeId,
        test: Test,
        is_any: bool,
    },
    Always,
    Other,
}

impl<'t> Condition<'t> {
    pub fn new(term: &'t Term, lowering: &mut Lowering) -> Self {
        let mut all = |terms: &'t [Term]| terms.iter().map(|it| Self::new(it, lowering)).collect();
        let shape = match &term.kind {
            TermKind::Logic(Junction::And, operands) => Shape::And(all(operands)),
            TermKind::Logic(Junction::Or, operands) => Shape::Or(all(operands)),
            TermKind::Not(operand) => Shape::Not(Box::new(Self::new(operand, lowering))),
            TermKind::Test { subject, .. }
                if subject.constant() == Some(&Value::Bool(true)) && subject.span == term.span =>
            {
                Shape::Always
            }
            TermKind::Any(bools) => passes(bools, lowering),
            _ => passes(term, lowering),
        };
        Self { id: lowering.condition(term), term, shape }
    }

    /// Whether `other` holds wherever this does.
    pub fn implies(&self, other: &Self) -> bool {
        self.implies_within(other, &mut { MAX_STEPS })
    }

    fn implies_within(&self, other: &Self, steps: &mut u32) -> bool {
        if self.id == other.id || *steps == 0 {
            return self.id == other.id;
        }
        *steps -= 1;
        let mut implies = |narrow: &Self, wide: &Self| narrow.implies_within(wide, steps);
        match (&self.shape, &other.shape) {
            (_, Shape::Always) => true,
            (Shape::Or(parts), _) => parts.iter().all(|part| implies(part, other)),
            (_, Shape::And(parts)) => parts.iter().all(|part| implies(self, part)),
            (Shape::And(own), Shape::Or(parts)) => {
                own.iter().any(|it| implies(it, other)) || parts.iter().any(|it| implies(self, it))
            }
            (Shape::And(parts), _) => parts.iter().any(|part| implies(part, other)),
            (_, Shape::Or(parts)) => parts.iter().any(|part| implies(self, part)),
            (Shape::Not(own), Shape::Not(theirs)) => implies(theirs, own),
            (
                Shape::Passes { subject, test, .. },
                Shape::Passes { subject: same, test: wide, .. },
            ) => subject == same && compare::accepts_all(wide, test),
            _ => false,
        }
    }

    /// Whether the two cannot both hold.
    pub fn excludes(&self, other: &Self) -> bool {
        match (&self.shape, &other.shape) {
            (_, Shape::Not(denied)) if self.implies(denied) => true,
            (Shape::Not(denied), _) => other.implies(denied),
            (
                Shape::Passes { subject, test, is_any: false },
                Shape::Passes { subject: same, test: theirs, .. },
            ) => subject == same && compare::are_disjoint(test, theirs),
            _ => false,
        }
    }
}

fn passes<'t>(term: &Term, lowering: &mut Lowering) -> Shape<'t> {
    let (subject, test) = match (&term.kind, term.search()) {
        (_, Some((subject, matcher))) => (subject, Test::Bytes(matcher.clone())),
        (TermKind::Test { subject, predicate: Predicate::Passes(test), .. }, _) => {
            (&**subject, test.clone())
        }
        (
            TermKind::Test { subject, predicate: Predicate::IsTrue, .. }
            | TermKind::Elements { subject, .. },
            _,
        ) => {
            return passes(subject, lowering);
        }
        _ => return Shape::Other,
    };
    Shape::Passes { subject: lowering.value(subject), test, is_any: term.ty != Type::Bool }
}
