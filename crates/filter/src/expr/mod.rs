//! Typed expressions as one shared graph, and the plan that finds which of many of them hold.

mod arena;
mod context;
mod evaluate;
mod function;
mod graph;
mod ledger;
mod list;
mod plan;
mod range_index;
mod triggers;
mod truths;
mod value_ref;

pub use arena::Arena;
pub use bumpalo::collections::Vec as ArenaVec;
pub use context::{Context, LazyContext};
pub use evaluate::{Evaluation, Inputs, Scratch};
pub use function::{Argument, Function};
pub use graph::{Graph, Junction, Node, NodeId, Op, Test};
pub use ledger::Ledger;
pub use list::{List, Members};
pub use plan::Plan;
pub use value_ref::ValueRef;
