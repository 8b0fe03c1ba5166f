//! Removes the choices of spelling from a syntax tree, so that equal trees mean equal expressions.

use std::mem;

use crate::syntax::{self, Expr, ExprKind::*};

/// Removes redundant parentheses, and flattens `a and (b and c)` into one `and`.
pub(super) fn normalize(expr: &mut Expr) {
    let own = mem::discriminant(&expr.kind);
    match &mut expr.kind {
        And(operands) | Xor(operands) | Or(operands) => {
            for mut operand in mem::take(operands) {
                normalize(&mut operand);
                let is_alike = mem::discriminant(&operand.kind) == own;
                match operand.kind {
                    And(inner) | Xor(inner) | Or(inner) if is_alike => operands.extend(inner),
                    _ => operands.push(operand),
                }
            }
            if operands.len() == 1 {
                *expr = operands.remove(0);
            }
        }
        Group(inner) => {
            normalize(inner);
            *expr = take(inner);
        }
        Not(inner) | Access { value: inner, .. } => normalize(inner),
        Test { left, operator, right, .. } => {
            normalize(left);
            normalize(right);
            if let (syntax::Operator::Matches, Text(pattern)) = (operator, &mut right.kind)
                && let Ok(text) = str::from_utf8(pattern)
            {
                *pattern = syntax::visible_regex(text).into();
            }
        }
        Masked { value, mask } => {
            normalize(value);
            normalize(mask);
        }
        Call { arguments, .. } => arguments.iter_mut().for_each(normalize_argument),
        Word(_) | Text(_) | Set(_) | Range(..) | List(_) => {}
    }
}

/// Keeps the parentheses of `f((flag))`, since they turn a missing `flag` into false.
fn normalize_argument(argument: &mut Expr) {
    let was_group = matches!(argument.kind, Group(_));
    normalize(argument);
    if was_group && !argument.is_condition() {
        argument.kind = Group(Box::new(take(argument)));
    }
}

fn take(expr: &mut Expr) -> Expr {
    mem::replace(expr, Expr { kind: Set(Vec::new()), span: 0..0 })
}
