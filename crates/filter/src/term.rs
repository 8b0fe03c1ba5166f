//! Expressions once their names are resolved and their types checked.

use tamis_http::{Field, Type, Value};
use tamis_scan::{Matcher, Transform};

use crate::{
    Span,
    expr::{Function, Junction, Test},
    syntax::Comparison,
};

#[derive(Clone, Debug)]
pub struct Term {
    pub kind: TermKind,
    pub ty: Type,
    /// Its span in the text of the expression.
    pub span: Span,
    /// The depth of its tree.
    pub(crate) depth: usize,
}

/// The kinds of term. If `each` is set, the first operand is an array from `[*]`, and the operation
/// applies to each of its items.
#[derive(Clone, Debug)]
pub enum TermKind {
    Constant(Value),
    Field(Field),
    Index {
        subject: Box<Term>,
        index: u32,
        each: bool,
    },
    Key {
        subject: Box<Term>,
        key: Box<[u8]>,
        each: bool,
    },
    /// `[*]`
    Elements {
        subject: Box<Term>,
        each: bool,
    },
    Call {
        operation: Operation,
        arguments: Vec<Term>,
        each: bool,
    },
    /// A comparison or other test. Its result is never missing.
    Test {
        subject: Box<Term>,
        predicate: Predicate,
        each: bool,
    },
    /// Negates a boolean, or each boolean in an array.
    Not(Box<Term>),
    /// Combines booleans, or arrays of them item by item.
    Logic(Junction, Vec<Term>),
    Any(Box<Term>),
    All {
        bools: Box<Term>,
        if_empty: bool,
    },
}

/// What a call computes. The planner can merge the first two kinds into its scans.
#[derive(Clone, Debug)]
pub enum Operation {
    Transform(Transform),
    Match(Matcher),
    Function(Function),
}

#[derive(Clone, Debug)]
pub enum Predicate {
    /// A bare Bool.
    IsTrue,
    Passes(Test),
    /// `ne` with a literal.
    Fails {
        test: Test,
        if_missing: bool,
    },
    Compares {
        comparison: Comparison,
        other: Box<Term>,
        if_missing: bool,
    },
}

impl Term {
    pub(crate) fn new(kind: TermKind, ty: Type, span: Span) -> Self {
        let mut term = Self { kind, ty, span, depth: 0 };
        term.depth = 1 + term.operands().map(|operand| operand.depth).max().unwrap_or(0);
        term
    }

    pub(crate) fn constant(&self) -> Option<&Value> {
        if let TermKind::Constant(value) = &self.kind { Some(value) } else { None }
    }

    pub fn operands(&self) -> impl Iterator<Item = &Term> {
        use {TermKind::*, std::slice::from_ref};
        let (operands, other): (&[Term], Option<&Term>) = match &self.kind {
            Constant(_) | Field(_) => (&[], None),
            Test { subject, predicate: Predicate::Compares { other, .. }, .. } => {
                (from_ref(subject), Some(other))
            }
            Index { subject, .. } | Key { subject, .. } | Elements { subject, .. } => {
                (from_ref(subject), None)
            }
            Test { subject, .. } | Not(subject) | Any(subject) => (from_ref(subject), None),
            All { bools, .. } => (from_ref(bools), None),
            Call { arguments: operands, .. } | Logic(_, operands) => (operands, None),
        };
        operands.iter().chain(other)
    }

    /// The term and all that it is made of, each before its operands.
    pub fn walk(&self) -> impl Iterator<Item = &Term> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let term = stack.pop()?;
            let known = stack.len();
            stack.extend(term.operands());
            stack[known..].reverse();
            Some(term)
        })
    }

    /// Whether it calls a function of the host's.
    pub(crate) fn calls_host(&self) -> bool {
        self.walk().any(|term| {
            matches!(&term.kind, TermKind::Call { operation: Operation::Function(it), .. } if it.is_host())
        })
    }

    /// The fields that it reads, each as often as it names it.
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.walk().filter_map(|term| match &term.kind {
            TermKind::Field(field) => Some(field),
            _ => None,
        })
    }
}

/// The type of the items of an array or the values of a map; any other type itself.
pub(crate) fn element(ty: &Type) -> &Type {
    match ty {
        Type::Array(element) | Type::Map(element) => element,
        other => other,
    }
}

/// Returns the type of an operation's result, which is an array if it applies to `each` item.
pub(crate) fn result(ty: Type, each: bool) -> Type {
    if each { Type::array(ty) } else { ty }
}

pub(crate) fn is_scalar(ty: &Type) -> bool {
    !matches!(ty, Type::Array(_) | Type::Map(_))
}
