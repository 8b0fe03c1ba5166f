//! The syntax of expressions. It needs no scheme: what a bare word means is settled by the checker.

mod ast;
mod grammar;
mod quote;
mod strings;
mod tokens;

pub use ast::{Accessor, Comparison, Expr, ExprKind, Operator, Quantifier, SliceRange, Spanned};
pub use grammar::parse;
pub(crate) use quote::{quote, quote_regex, visible_regex};
pub(crate) use tokens::integer;
