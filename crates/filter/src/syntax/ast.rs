//! The syntax tree. Its JSON form, which has no spans, is a public format.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::{Span, expr::Junction};

/// A part of an expression, and where it is written. Comparisons ignore the place.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Spanned<T> {
    pub kind: T,
    #[serde(skip)]
    pub span: Span,
}

impl<T: PartialEq> PartialEq for Spanned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

pub type Expr = Spanned<ExprKind>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ExprKind {
    /// Each of these three has two or more operands.
    And(Vec<Expr>),
    Xor(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    /// In parentheses.
    Group(Box<Expr>),
    /// `quantifier` comes from `any a > 1` or from an operator such as `all_eq`.
    Test {
        #[serde(default, skip_serializing_if = "Option::is_none")]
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
    Access {
        value: Box<Expr>,
        steps: Vec<Spanned<Accessor>>,
    },
    /// A function, `any` or `all`. The name stands at the start of the span.
    Call {
        name: String,
        arguments: Vec<Expr>,
    },
    /// A field, number, address, CIDR block, hex bytes, `true` or `false`.
    Word(String),
    /// A quoted or raw string, decoded. After `matches` it is the pattern.
    Text(#[serde(with = "text_or_bytes")] Vec<u8>),
    Set(Vec<Expr>),
    /// `first..last` in a set.
    Range(String, String),
    /// `$name`
    List(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantifier {
    Any,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", expecting = "expected an operator in words, such as `eq`")]
pub enum Operator {
    Contains,
    Matches,
    Wildcard,
    #[serde(rename = "strict wildcard")]
    StrictWildcard,
    BitwiseAnd,
    In,
    #[serde(rename = "not in")]
    NotIn,
    #[serde(untagged)]
    Compare(Comparison),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// A subscript in square brackets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Accessor {
    /// An item of an array, or one byte of a text.
    Index(i64),
    Key(#[serde(with = "text_or_bytes")] Vec<u8>),
    /// `[*]`
    Each,
    Slice(Vec<SliceRange>),
}

/// Negative offsets count from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum SliceRange {
    /// `start:length`, or to the end.
    Length { start: i64, length: Option<i64> },
    /// `first-last`
    Through { first: i64, last: i64 },
}

impl Expr {
    /// Returns the junction and the operands of an `and`, `xor` or `or`.
    pub fn logic(&self) -> Option<(Junction, &[Self])> {
        match &self.kind {
            ExprKind::And(operands) => Some((Junction::And, operands)),
            ExprKind::Xor(operands) => Some((Junction::Xor, operands)),
            ExprKind::Or(operands) => Some((Junction::Or, operands)),
            _ => None,
        }
    }

    /// Whether it can only be a condition, never a value.
    pub fn is_condition(&self) -> bool {
        self.logic().is_some()
            || matches!(self.kind, ExprKind::Not(_) | ExprKind::Group(_) | ExprKind::Test { .. })
    }
}

impl Junction {
    pub fn name(self) -> &'static str {
        match self {
            Self::And => "and",
            Self::Xor => "xor",
            Self::Or => "or",
        }
    }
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

/// In JSON, bytes are a string, or an array of numbers where they are not UTF-8.
mod text_or_bytes {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(bytes) {
            Ok(text) => text.serialize(to),
            Err(_) => bytes.serialize(to),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a string, or an array of bytes")]
        enum Json {
            Text(String),
            Numbers(Vec<u8>),
        }
        Ok(match Json::deserialize(from)? {
            Json::Text(text) => text.into(),
            Json::Numbers(bytes) => bytes,
        })
    }
}
