//! The nodes that expressions are made of. Equal nodes are one, whichever rules they come from.

use std::sync::Arc;

use tamis_http::Value;
use tamis_scan::{
    IpSet, Matcher, RangeSet, Transform,
    interner::{Interner, intern},
};

use super::{Function, List, ValueRef};

/// A node comes after all that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub(super) u32);

impl NodeId {
    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A missing value stays missing, except that the nodes that take truths read it as false.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(Value),
    /// What [`super::Inputs`] gives for this number.
    Input(u32),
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
    /// Joins arrays of truths by position, as far as the shortest goes.
    Zip(Junction, Box<[NodeId]>),
    Any(NodeId),
    All(NodeId),
}

/// An operation on one value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// One that cannot make its text much longer.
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
    /// Takes no more truths than it needs.
    #[inline]
    pub fn join(self, mut truths: impl Iterator<Item = bool>) -> bool {
        match self {
            Self::And => truths.all(|truth| truth),
            Self::Xor => truths.fold(false, |parity, truth| parity ^ truth),
            Self::Or => truths.any(|truth| truth),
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

    /// Its subject and operation, whether applied or mapped.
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
        NodeId(intern(&mut self.nodes, node))
    }
}
