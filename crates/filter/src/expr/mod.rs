//! Compiles many conditions into one shared graph, and finds which of them hold for a request.

mod arena;
mod attribute;
mod bools;
mod context;
mod evaluate;
mod function;
mod graph;
mod list;
mod plan;
mod range_index;
mod triggers;
mod value_ref;

pub use arena::{Arena, Mishap};
pub use attribute::Attributor;
pub use bumpalo::collections::Vec as ArenaVec;
pub use context::{Context, LazyContext};
pub use evaluate::{Evaluation, Inputs, Scratch};
pub use function::{Argument, Function};
pub use graph::{Graph, InputId, Junction, Node, NodeId, Op, Test};
pub use list::{List, Members};
pub use plan::{ConditionId, Plan};
pub use value_ref::ValueRef;
