//! A tree over rotated hashes, for lists whose dimensions are correlated, and for wide thresholds.
//!
//! A leaf is 32 rows, a node 32 leaves and a group 32 nodes, so that one pass of vectors tests all
//! the children of each. Bounding boxes rule out nodes and leaves; four-bit codes, 16 axes to a
//! layer, rule out rows.

mod build;
mod grid;
mod rotation;
mod walk;

use std::io;

use bytemuck::{Pod, Zeroable};

use self::{
    grid::{BOX_AXES, Grid},
    rotation::{AXES, Rotation},
};
use crate::{
    BadFile,
    simd::LANES,
    store::{Column, Reader, Writer},
};

const LAYER_AXES: usize = 16;
const LAYERS: usize = AXES / LAYER_AXES;

const LEAF: usize = LANES;
const NODE: usize = LEAF * LANES;
const GROUP: usize = NODE * LANES;

/// One layer of one leaf: for each pair of axes, a byte of codes from each row.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Leaf([[u8; LANES]; LAYER_AXES / 2]);

/// The boxes of 32 siblings: for each pair of axes, their least coarse coordinates and then their
/// greatest.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Boxes([[[[u8; 2]; LANES]; 2]; BOX_AXES / 2]);

#[derive(Clone)]
pub(crate) struct Tree {
    rotation: Box<Rotation>,
    grid: Box<Grid>,
    /// For each group, the boxes of its nodes.
    groups: Column<Boxes>,
    /// For each node, the boxes of its leaves.
    nodes: Column<Boxes>,
    layers: [Column<Leaf>; LAYERS],
    /// The row at each place in the leaves.
    rows: Column<u32>,
}

impl Tree {
    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        out.value(&*self.rotation)?;
        out.value(&*self.grid)?;
        out.array(&self.groups)?;
        out.array(&self.nodes)?;
        self.layers.iter().try_for_each(|layer| out.array(layer))?;
        out.array(&self.rows)
    }

    pub fn read(input: &mut Reader, len: usize) -> Result<Tree, BadFile> {
        let (rotation, grid) = (Box::new(input.value()?), Box::new(input.value()?));
        let (groups, nodes) = (input.sized(len.div_ceil(GROUP))?, input.sized(len.div_ceil(NODE))?);
        let mut layers: [_; LAYERS] = Default::default();
        for layer in &mut layers {
            *layer = input.sized(len.div_ceil(LEAF))?;
        }
        Ok(Tree { rotation, grid, groups, nodes, layers, rows: input.sized(len)? })
    }
}
