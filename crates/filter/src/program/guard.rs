//! Guards: what can be said of a condition while some of its parts are unknown.

use tamis_http::{Type, Value};
use tamis_scan::stack::with_stack;

use crate::{
    expr::Junction,
    term::{Term, TermKind},
};

/// A condition that holds wherever `term` does, made of the parts of it that are `is_known`.
pub(super) fn guard(term: &Term, is_known: &impl Fn(&Term) -> bool) -> Term {
    bound(term, true, is_known)
}

/// Replaces each unknown part of `term` with the constant that makes `term` likeliest to be `wanted`.
fn bound(term: &Term, wanted: bool, is_known: &impl Fn(&Term) -> bool) -> Term {
    let kind = with_stack(|| match &term.kind {
        TermKind::Not(operand) => TermKind::Not(bound(operand, !wanted, is_known).into()),
        TermKind::Logic(junction @ (Junction::And | Junction::Or), operands) => TermKind::Logic(
            *junction,
            operands.iter().map(|it| bound(it, wanted, is_known)).collect(),
        ),
        kind if is_known(term) => kind.clone(),
        _ => TermKind::Constant(Value::Bool(wanted)),
    });
    Term::new(kind, Type::Bool, term.span.clone())
}
