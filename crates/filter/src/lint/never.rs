//! Finds tests that no request can pass.

use tamis_diagnostic::quoted;
use tamis_scan::analysis::removed_requirement;

use super::condition::{Condition, Shape};
use crate::{
    Fault,
    expr::Junction,
    rules::Expression,
    term::{Predicate, Term, TermKind},
};

const KEYED_IN_LOWER_CASE: [&str; 2] = ["http.request.headers", "http.response.headers"];
/// The operands of a longer `and` are not compared with each other.
const MAX_OPERANDS: usize = 64;

pub(super) fn faults(expression: &Expression, condition: &Condition<'_>) -> Vec<Fault> {
    let (whole, text) = (&expression.term, &*expression.text);
    let mut causes: Vec<(&Term, String)> =
        whole.walk().filter_map(|term| Some((term, cause(term, text)?))).collect();
    add_contradictions(condition, text, &mut causes);
    let is_fatal =
        is_never_true(whole, &|term| causes.iter().any(|(it, _)| std::ptr::eq(*it, term)));
    let faults = causes.iter().map(|(term, help)| {
        let message = match term.kind {
            _ if is_fatal => "this rule can never match",
            TermKind::Key { .. } => "this is always missing",
            _ => "this is never true",
        };
        Fault::new(&term.span, message).help(help)
    });
    faults.collect()
}

/// Returns the reason why `term` is always false or missing, if there is one.
fn cause(term: &Term, text: &str) -> Option<String> {
    if let TermKind::Key { subject, key, .. } = &term.kind {
        let TermKind::Field(field) = &subject.kind else { return None };
        let is_wrong =
            KEYED_IN_LOWER_CASE.contains(&field.name()) && key.iter().any(u8::is_ascii_uppercase);
        let mended = crate::syntax::quote(&key.to_ascii_lowercase());
        return is_wrong
            .then(|| format!("headers go by their names in lower case: {}", quoted(&mended)));
    }
    let (subject, matcher) = term.search()?;
    let (_, chain) = subject.pipeline();
    let regex = (!chain.is_empty()).then(|| term.regex(text)).flatten();
    let lacked = removed_requirement(&chain, matcher, regex.as_ref().map(|(_, hir)| hir))?;
    Some(format!("the test needs {lacked}, and {} has none", quoted(&text[subject.span.clone()])))
}

fn add_contradictions<'t>(
    condition: &Condition<'t>,
    text: &str,
    causes: &mut Vec<(&'t Term, String)>,
) {
    let parts = match &condition.shape {
        Shape::And(parts) | Shape::Or(parts) => parts,
        Shape::Not(inner) => std::slice::from_ref(&**inner),
        _ => return,
    };
    parts.iter().for_each(|part| add_contradictions(part, text, causes));
    if matches!(condition.shape, Shape::And(_)) && parts.len() <= MAX_OPERANDS {
        let mut pairs =
            (0..parts.len()).flat_map(|at| parts[..at].iter().map(move |it| (it, &parts[at])));
        if let Some((first, second)) = pairs.find(|(first, second)| first.excludes(second)) {
            let [first, second] = [first, second].map(|it| quoted(&text[it.term.span.clone()]));
            causes.push((condition.term, format!("{first} and {second} cannot both be true")));
        }
    }
}

/// Whether it is false or missing for every request, given the terms that are known to be.
fn is_never_true(term: &Term, is_known: &dyn Fn(&Term) -> bool) -> bool {
    let never = |term| is_never_true(term, is_known);
    is_known(term)
        || match &term.kind {
            TermKind::Logic(Junction::And, operands) => operands.iter().any(never),
            TermKind::Logic(_, operands) => operands.iter().all(never),
            TermKind::Any(subject)
            | TermKind::Elements { subject, .. }
            | TermKind::Index { subject, .. } => never(subject),
            TermKind::Test {
                subject, predicate: Predicate::IsTrue | Predicate::Passes(_), ..
            } => never(subject),
            _ => false,
        }
}
