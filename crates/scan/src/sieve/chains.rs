//! The checks' chains of transformations as a trie, so that a shared prefix is computed once.

use super::classes::{ALWAYS, Classes, cased_classes_of};
use crate::Transform;

/// A set of trie nodes, a bit each. Bit 0 is the untransformed value; parents precede children.
pub(super) type NodeSet = u128;

crate::define_id! {
    pub(super) struct NodeId(u8);
}

impl NodeId {
    #[inline]
    pub fn bit(self) -> NodeSet {
        1 << self.0
    }
}

/// Iterates over a set of nodes, parents first.
#[inline]
pub(super) fn members(mut nodes: NodeSet) -> impl Iterator<Item = NodeId> {
    std::iter::from_fn(move || {
        let lowest = (nodes != 0).then(|| NodeId(nodes.trailing_zeros() as u8));
        nodes &= nodes.wrapping_sub(1);
        lowest
    })
}

#[derive(Debug)]
pub(super) struct ChainTrie {
    nodes: Vec<Node>,
    transforms: Vec<TransformUses>,
}

/// One transformation, and all the places where the trie uses it.
#[derive(Debug)]
pub(super) struct TransformUses {
    pub transform: Transform,
    /// The nodes whose incoming edge is this transformation.
    pub nodes: NodeSet,
    /// It can change a text, or its lower-cased form, only if the text has one of these classes.
    pub required_bytes: Classes,
}

#[derive(Debug)]
struct Node {
    /// The node and its descendants.
    subtree: NodeSet,
    /// The node and its ancestors.
    path: NodeSet,
    parent: NodeId,
    transform_id: u8,
}

impl ChainTrie {
    /// Builds the trie. Also returns the last node of each chain, or `None` once the trie is full.
    pub fn new<'a>(chains: impl Iterator<Item = &'a [Transform]>) -> (Self, Vec<Option<NodeId>>) {
        let root = Node { subtree: 1, path: 1, parent: NodeId(0), transform_id: 0 };
        let mut tree = Self { nodes: vec![root], transforms: Vec::new() };
        let ends =
            chains.map(|chain| chain.iter().try_fold(NodeId(0), |node, &it| tree.child(node, it)));
        let ends = ends.collect();
        (tree, ends)
    }

    fn child(&mut self, parent: NodeId, transform: Transform) -> Option<NodeId> {
        let transform_id =
            self.transforms.iter().position(|it| it.transform == transform).unwrap_or_else(|| {
                let required_bytes = transform.required_bytes().map_or(ALWAYS, cased_classes_of);
                self.transforms.push(TransformUses { transform, nodes: 0, required_bytes });
                self.transforms.len() - 1
            });
        if let Some(node) =
            members(self.transforms[transform_id].nodes).find(|&it| self.nodes[it].parent == parent)
        {
            return Some(node);
        }
        let bit = NodeSet::checked_shl(1, self.nodes.len() as u32)?;
        let above = self.path_to(parent);
        members(above).for_each(|node| self.nodes[node].subtree |= bit);
        self.transforms[transform_id].nodes |= bit;
        self.nodes.push(Node {
            subtree: bit,
            path: above | bit,
            parent,
            transform_id: transform_id as u8,
        });
        Some(NodeId(self.nodes.len() as u8 - 1))
    }

    pub fn path_to(&self, node: NodeId) -> NodeSet {
        self.nodes[node].path
    }

    #[inline]
    pub fn subtree(&self, node: NodeId) -> NodeSet {
        self.nodes[node].subtree
    }

    #[inline]
    pub fn transform_into(&self, node: NodeId) -> &TransformUses {
        &self.transforms[usize::from(self.nodes[node].transform_id)]
    }

    /// The nodes whose transformation may change a text with these classes.
    #[inline]
    pub fn active(&self, classes: Classes) -> NodeSet {
        self.transforms.iter().fold(0, |nodes, it| {
            nodes | if it.required_bytes & classes != 0 { it.nodes } else { 0 }
        })
    }
}
