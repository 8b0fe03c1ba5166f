//! The syntax tree.

use std::cmp::Ordering;

use crate::{Span, expr::Junction};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExprKind {
    /// Two or more operands.
    Logic(Junction, Vec<Expr>),
    Not(Box<Expr>),
    /// In parentheses.
    Group(Box<Expr>),
    /// `quantifier` comes from `any a > 1` or from an operator such as `all_eq`.
    Test {
        quantifier: Option<Quantifier>,
        left: Box<Expr>,
        operator: Operator,
        right: Box<Expr>,
    },
    /// The `n & 0x0f` of `n & 0x0f == 2`.
    Masked {
        value: Box<Expr>,
        mask: Box<Expr>,
    },
    Access(Box<Expr>, Vec<(Accessor, Span)>),
    /// A function, `any` or `all`. The name stands at the start of the span.
    Call(String, Vec<Expr>),
    /// A field, number, address, CIDR block, hex bytes, `true` or `false`.
    Word(String),
    /// A quoted or raw string, decoded. After `matches` it is the pattern.
    Text(Vec<u8>),
    Set(Vec<Expr>),
    /// `first..last` in a set.
    Range(String, String),
    /// `$name`
    List(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Any,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Compare(Comparison),
    Contains,
    Matches,
    Wildcard,
    StrictWildcard,
    BitwiseAnd,
    In,
    NotIn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// A subscript in square brackets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Accessor {
    /// An item of an array, or one byte of a text.
    Index(i64),
    Key(Vec<u8>),
    /// `[*]`
    Each,
    Slice(Vec<SliceRange>),
}

/// Negative offsets count from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SliceRange {
    /// `start:length`, or to the end.
    Length(i64, Option<i64>),
    /// `first-last`
    Through(i64, i64),
}

impl Comparison {
    /// Whether `order` satisfies it. `None` is for values with no order, which satisfy only `ne`.
    pub fn accepts(self, order: Option<Ordering>) -> bool {
        order.map_or(self == Self::Ne, |order| match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Lt => order.is_lt(),
            Self::Le => order.is_le(),
            Self::Gt => order.is_gt(),
            Self::Ge => order.is_ge(),
        })
    }
}

impl Operator {
    /// Its spelling in words.
    pub fn name(self) -> &'static str {
        match self {
            Self::Compare(Comparison::Eq) => "eq",
            Self::Compare(Comparison::Ne) => "ne",
            Self::Compare(Comparison::Lt) => "lt",
            Self::Compare(Comparison::Le) => "le",
            Self::Compare(Comparison::Gt) => "gt",
            Self::Compare(Comparison::Ge) => "ge",
            Self::Contains => "contains",
            Self::Matches => "matches",
            Self::Wildcard => "wildcard",
            Self::StrictWildcard => "strict wildcard",
            Self::BitwiseAnd => "bitwise_and",
            Self::In => "in",
            Self::NotIn => "not in",
        }
    }
}
