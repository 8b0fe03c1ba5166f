//! The syntax tree without spans or choices of spelling. Its JSON form is a public format.

use serde::{Deserialize, Serialize};

use crate::{
    Fault,
    expr::Junction,
    syntax::{self, Accessor, Expr, ExprKind, Quantifier, SliceRange},
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Tree {
    And(Vec<Tree>),
    Xor(Vec<Tree>),
    Or(Vec<Tree>),
    Not(Box<Tree>),
    /// Parentheses around a value that is an argument, which make it a condition.
    Group(Box<Tree>),
    Test {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        quantifier: Option<String>,
        left: Box<Tree>,
        operator: String,
        right: Box<Tree>,
    },
    Masked {
        value: Box<Tree>,
        mask: Box<Tree>,
    },
    Access {
        value: Box<Tree>,
        steps: Vec<Subscript>,
    },
    Call {
        name: String,
        arguments: Vec<Tree>,
    },
    Word(String),
    Text(Bytes),
    Set(Vec<Tree>),
    Range(String, String),
    List(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Subscript {
    Index(i64),
    Key(Bytes),
    Each,
    Slice(Vec<Slice>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub(super) enum Slice {
    Through { first: i64, last: i64 },
    Length { start: i64, length: Option<i64> },
}

/// A string, or an array of numbers where it is not UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "BytesJson", into = "BytesJson")]
pub(super) struct Bytes(pub Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a string, or an array of bytes")]
enum BytesJson {
    Text(String),
    Numbers(Vec<u8>),
}

impl From<BytesJson> for Bytes {
    fn from(spelled: BytesJson) -> Self {
        Self(match spelled {
            BytesJson::Text(text) => text.into(),
            BytesJson::Numbers(bytes) => bytes,
        })
    }
}

impl From<Bytes> for BytesJson {
    fn from(Bytes(bytes): Bytes) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::Numbers(error.into_bytes()), Self::Text)
    }
}

impl Tree {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        Ok(Self::of(syntax::parse(text)?).normalized())
    }

    /// Returns the keyword and operands of an `and`, `xor` or `or`.
    pub fn junction(&self) -> Option<(&'static str, &[Self])> {
        match self {
            Self::And(operands) => Some(("and", operands)),
            Self::Xor(operands) => Some(("xor", operands)),
            Self::Or(operands) => Some(("or", operands)),
            _ => None,
        }
    }

    fn of(expr: Expr) -> Self {
        let one = |expr: Box<Expr>| Box::new(Self::of(*expr));
        let all = |exprs: Vec<Expr>| exprs.into_iter().map(Self::of).collect();
        match expr.kind {
            ExprKind::Logic(Junction::And, operands) => Self::And(all(operands)),
            ExprKind::Logic(Junction::Xor, operands) => Self::Xor(all(operands)),
            ExprKind::Logic(Junction::Or, operands) => Self::Or(all(operands)),
            ExprKind::Not(operand) => Self::Not(one(operand)),
            ExprKind::Group(inner) => Self::Group(one(inner)),
            ExprKind::Test { quantifier, left, operator, right } => Self::Test {
                quantifier: quantifier
                    .map(|it| if it == Quantifier::Any { "any" } else { "all" }.into()),
                left: one(left),
                operator: operator.name().into(),
                right: one(right),
            },
            ExprKind::Masked { value, mask } => Self::Masked { value: one(value), mask: one(mask) },
            ExprKind::Access(value, accessors) => Self::Access {
                value: one(value),
                steps: accessors.into_iter().map(|(accessor, _)| Subscript::of(accessor)).collect(),
            },
            ExprKind::Call(name, arguments) => Self::Call { name, arguments: all(arguments) },
            ExprKind::Word(word) => Self::Word(word),
            ExprKind::Text(bytes) => Self::Text(Bytes(bytes)),
            ExprKind::Set(items) => Self::Set(all(items)),
            ExprKind::Range(first, last) => Self::Range(first, last),
            ExprKind::List(name) => Self::List(name),
        }
    }

    /// Removes redundant parentheses, and flattens `a and (b and c)` into one `and`.
    pub fn normalized(mut self) -> Self {
        self.normalize();
        self
    }

    fn normalize(&mut self) {
        let own = std::mem::discriminant(self);
        match self {
            Self::And(operands) | Self::Xor(operands) | Self::Or(operands) => {
                for operand in std::mem::take(operands).into_iter().map(Self::normalized) {
                    let is_alike = std::mem::discriminant(&operand) == own;
                    match operand {
                        Self::And(inner) | Self::Xor(inner) | Self::Or(inner) if is_alike => {
                            operands.extend(inner)
                        }
                        other => operands.push(other),
                    }
                }
                if operands.len() == 1 {
                    *self = operands.remove(0);
                }
            }
            Self::Group(inner) => *self = inner.take().normalized(),
            Self::Not(inner) | Self::Access { value: inner, .. } => inner.normalize(),
            Self::Test { left, operator, right, .. } => {
                left.normalize();
                right.normalize();
                if let ("matches", Self::Text(Bytes(pattern))) = (&**operator, &mut **right)
                    && let Ok(text) = str::from_utf8(pattern)
                {
                    *pattern = syntax::visible_regex(text).into();
                }
            }
            Self::Masked { value, mask } => {
                value.normalize();
                mask.normalize();
            }
            Self::Call { arguments, .. } => arguments.iter_mut().for_each(Self::normalize_argument),
            Self::Word(_) | Self::Text(_) | Self::Set(_) | Self::Range(..) | Self::List(_) => {}
        }
    }

    /// Keeps the parentheses of `f((flag))`, since they turn a missing `flag` into false.
    fn normalize_argument(&mut self) {
        let was_group = matches!(self, Self::Group(_));
        self.normalize();
        if was_group
            && self.junction().is_none()
            && !matches!(self, Self::Not(_) | Self::Test { .. })
        {
            *self = Self::Group(Box::new(self.take()));
        }
    }

    fn take(&mut self) -> Self {
        std::mem::replace(self, Self::Set(Vec::new()))
    }
}

impl Subscript {
    fn of(accessor: Accessor) -> Self {
        let slice = |range| match range {
            SliceRange::Length(start, length) => Slice::Length { start, length },
            SliceRange::Through(first, last) => Slice::Through { first, last },
        };
        match accessor {
            Accessor::Index(index) => Self::Index(index),
            Accessor::Key(key) => Self::Key(Bytes(key)),
            Accessor::Each => Self::Each,
            Accessor::Slice(ranges) => Self::Slice(ranges.into_iter().map(slice).collect()),
        }
    }
}
