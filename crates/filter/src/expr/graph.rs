//! The graph that expressions compile to. Equal subexpressions share a node, across all rules.

use std::sync::Arc;

use tamis_http::Value;
use tamis_scan::{
    IpSet, Matcher, RangeSet, Transform,
    id::{Interner, intern},
};

use super::{Function, List, ValueRef};

tamis_scan::define_id! {
    /// A node of a [`Graph`]. Its id is greater than those of all the nodes that it reads.
    pub struct NodeId(u32);
    /// A field that the graph reads.
    pub struct InputId(u32);
}

/// An operation. A missing operand gives a missing result, except that logic reads it as false.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(Value),
    /// The value of a field, from [`super::Inputs`].
    Input(InputId),
    Apply(NodeId, Op),
    /// Applies the operation to each item of an array, and drops missing results.
    Map(NodeId, Op),
    /// The values of a map, as an array.
    Values(NodeId),
    /// The elements of each container in an array, as one array.
    Flatten(NodeId),
    /// An empty array in place of a missing one.
    OrEmpty(NodeId),
    Call(Function, Box<[NodeId]>),
    /// See [`Function::map`]. The first argument is an array.
    MapCall(Function, Box<[NodeId]>),
    IsPresent(NodeId),
    Not(NodeId),
    Join(Junction, Box<[NodeId]>),
    /// Combines arrays of booleans item by item, up to the length of the shortest.
    Zip(Junction, Box<[NodeId]>),
    Any(NodeId),
    All(NodeId),
}

/// An operation on one value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A transformation whose result cannot be much longer than its input.
    Transform(Transform),
    Index(u32),
    Key(Box<[u8]>),
    Test(Test),
    Negate,
}

/// A test of one value against constants.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Bytes(Matcher),
    Ints(RangeSet<i64>),
    Ips(Arc<IpSet>),
    List(List),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Junction {
    And,
    Xor,
    Or,
}

impl Junction {
    /// Combines booleans, and stops as soon as the result is known.
    #[inline]
    pub fn join(self, mut bools: impl Iterator<Item = bool>) -> bool {
        match self {
            Self::And => bools.all(|flag| flag),
            Self::Xor => bools.fold(false, |parity, flag| parity ^ flag),
            Self::Or => bools.any(|flag| flag),
        }
    }
}

impl Test {
    #[inline]
    pub fn accepts(&self, value: ValueRef<'_>) -> bool {
        match (self, value) {
            (Self::Bytes(matcher), ValueRef::Bytes(text)) => matcher.is_match(text),
            (Self::Ints(ints), ValueRef::Int(int)) => ints.contains(int),
            (Self::Ips(ips), ValueRef::Ip(ip)) => ips.contains(ip),
            (Self::List(list), value) => list.contains(value),
            _ => false,
        }
    }
}

impl Node {
    /// The nodes that it reads.
    pub(super) fn operands(&self) -> &[NodeId] {
        match self {
            Self::Constant(_) | Self::Input(_) => &[],
            Self::Apply(operand, _)
            | Self::Map(operand, _)
            | Self::Values(operand)
            | Self::Flatten(operand)
            | Self::OrEmpty(operand)
            | Self::IsPresent(operand)
            | Self::Not(operand)
            | Self::Any(operand)
            | Self::All(operand) => std::slice::from_ref(operand),
            Self::Call(_, operands)
            | Self::MapCall(_, operands)
            | Self::Join(_, operands)
            | Self::Zip(_, operands) => operands,
        }
    }

    /// Returns the operand and operation of an [`Self::Apply`] or a [`Self::Map`].
    pub(super) fn operation(&self) -> Option<(NodeId, &Op)> {
        match self {
            Self::Apply(subject, op) | Self::Map(subject, op) => Some((*subject, op)),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Graph {
    pub(super) nodes: Interner<Node>,
}

impl Graph {
    pub fn add(&mut self, node: Node) -> NodeId {
        intern(&mut self.nodes, node)
    }
}
