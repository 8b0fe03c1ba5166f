//! The chains of transformations as a tree, so that each shared prefix is one node.

use super::{
    classes::{ALWAYS, Classes, cased_classes_of},
    ones,
};
use crate::Transform;

/// One bit for each node. The root, bit 0, is the value itself; a child comes after its parent.
pub(super) type Nodes = u128;

#[derive(Debug)]
pub(super) struct Chains {
    nodes: Vec<Node>,
    steps: Vec<Step>,
}

/// One distinct transformation.
#[derive(Debug)]
pub(super) struct Step {
    pub transform: Transform,
    /// All the nodes that it leads to.
    pub nodes: Nodes,
    /// Without one of these it changes neither a text nor its lower-cased form.
    pub triggers: Classes,
}

#[derive(Debug)]
struct Node {
    /// The node and all below it.
    subtree: Nodes,
    /// The node and all above it.
    path: Nodes,
    parent: u8,
    step: u8,
}

impl Chains {
    /// Also gives the node where each chain ends, if there was room for it.
    pub fn new<'a>(chains: impl Iterator<Item = &'a [Transform]>) -> (Self, Vec<Option<u8>>) {
        let root = Node { subtree: 1, path: 1, parent: 0, step: 0 };
        let mut tree = Self { nodes: vec![root], steps: Vec::new() };
        let ends = chains.map(|chain| chain.iter().try_fold(0, |node, &it| tree.child(node, it)));
        let ends = ends.collect();
        (tree, ends)
    }

    fn child(&mut self, parent: u8, transform: Transform) -> Option<u8> {
        let step =
            self.steps.iter().position(|it| it.transform == transform).unwrap_or_else(|| {
                let triggers = transform.triggers().map_or(ALWAYS, cased_classes_of);
                self.steps.push(Step { transform, nodes: 0, triggers });
                self.steps.len() - 1
            });
        if let Some(node) = ones(self.steps[step].nodes).find(|&it| self.nodes[it].parent == parent)
        {
            return Some(node as u8);
        }
        let bit = Nodes::checked_shl(1, self.nodes.len() as u32)?;
        let above = self.path_to(parent);
        ones(above).for_each(|node| self.nodes[node].subtree |= bit);
        self.steps[step].nodes |= bit;
        self.nodes.push(Node { subtree: bit, path: above | bit, parent, step: step as u8 });
        Some(self.nodes.len() as u8 - 1)
    }

    pub fn path_to(&self, node: u8) -> Nodes {
        self.nodes[usize::from(node)].path
    }

    #[inline]
    pub fn subtree(&self, node: usize) -> Nodes {
        self.nodes[node].subtree
    }

    #[inline]
    pub fn step_to(&self, node: usize) -> &Step {
        &self.steps[usize::from(self.nodes[node].step)]
    }

    /// The nodes whose transformation may change a text with these classes.
    #[inline]
    pub fn active(&self, classes: Classes) -> Nodes {
        self.steps.iter().fold(0, |nodes, step| {
            nodes | if step.triggers & classes != 0 { step.nodes } else { 0 }
        })
    }
}
