//! What the tools need to know of a rule, in either language.

use std::collections::HashSet;

use tamis_filter::{
    rules::Effect,
    syntax::{self, Expr, ExprKind},
};
use tamis_seclang::Outline;

use crate::RuleSet;

/// Each enabled rule, once.
pub fn outline(rules: &RuleSet) -> Vec<Outline<'_>> {
    let mut seen = HashSet::new();
    let entries = rules.0.filter.entries().iter().filter(|entry| seen.insert(&entry.rule.id));
    let filters = entries.map(|entry| {
        let text = &entry.behaviour().expression.text;
        let mut operators = Vec::new();
        if let Ok(expression) = syntax::parse(text)
            && !matches!(entry.effect, Effect::Execute { .. })
        {
            add_operators(&expression, &mut operators);
            operators.extend(operators.is_empty().then_some("none"));
        }
        let operators = operators.into_iter().map(String::from).collect();
        Outline { id: &entry.rule.id, is_reported: true, operators, condition: text.trim().into() }
    });
    filters.chain(rules.0.seclang.iter().flat_map(|program| program.outline())).collect()
}

fn add_operators(expression: &Expr, operators: &mut Vec<&'static str>) {
    match &expression.kind {
        ExprKind::Test { operator, left, .. } => {
            operators.push(operator.name());
            add_operators(left, operators);
        }
        ExprKind::Call { name, arguments } => {
            operators.extend(["starts_with", "ends_with"].into_iter().find(|it| it == name));
            arguments.iter().for_each(|argument| add_operators(argument, operators));
        }
        ExprKind::Not(inner) | ExprKind::Group(inner) => add_operators(inner, operators),
        _ => expression
            .logic()
            .into_iter()
            .flat_map(|it| it.1)
            .for_each(|it| add_operators(it, operators)),
    }
}
