//! Collects the facts about rules on which `tamis profile` bases its advice.

use regex_syntax::{ParserBuilder, hir::Hir};
use tamis_scan::{
    Matcher, Transform,
    analysis::{Anchor, LiteralPattern, Pipeline, Simplification},
};

use super::Program;
use crate::{
    expr::Test,
    syntax::{self, ExprKind},
    term::{Operation, Predicate, Term, TermKind},
};

impl Program {
    pub fn pipelines(&self) -> Vec<Pipeline> {
        let of_rules = self.entries().iter().flat_map(|entry| {
            let expression = &entry.behaviour().expression;
            expression.term.walk().filter_map(|term| {
                let (source, chain) = term.search()?.0.pipeline();
                let field = expression.text[source.span.clone()].into();
                Some(Pipeline { rule: entry.rule.id.clone(), field, chain })
            })
        });
        of_rules.collect()
    }

    pub fn simplifications(&self) -> Vec<Simplification> {
        let of_rules = self.entries().iter().flat_map(|entry| {
            let expression = &entry.behaviour().expression;
            expression.term.walk().filter_map(|term| {
                let (regex, hir) = term.regex(&expression.text)?;
                let subject = &expression.text[term.search()?.0.span.clone()];
                let is_each = term.ty != tamis_http::Type::Bool;
                let replacement = plain_test(subject, is_each, &LiteralPattern::of(&hir)?)?;
                Some(Simplification { rule: entry.rule.id.clone(), regex, replacement })
            })
        });
        of_rules.collect()
    }
}

impl Term {
    /// If the term runs a matcher on a text, returns the term for that text and the matcher.
    pub fn search(&self) -> Option<(&Term, &Matcher)> {
        match &self.kind {
            TermKind::Test {
                subject, predicate: Predicate::Passes(Test::Bytes(matcher)), ..
            } => Some((subject, matcher)),
            TermKind::Call { operation: Operation::Match(matcher), arguments, .. } => {
                Some((arguments.first()?, matcher))
            }
            _ => None,
        }
    }

    /// Splits the term into a source value and the transformations that are applied to it.
    pub(crate) fn pipeline(&self) -> (&Term, Vec<Transform>) {
        let (mut term, mut chain) = (self, Vec::new());
        loop {
            term = match &term.kind {
                TermKind::Call { operation: Operation::Transform(it), arguments, .. } => {
                    chain.insert(0, *it);
                    &arguments[0]
                }
                TermKind::Elements { subject, .. }
                    if matches!(subject.kind, TermKind::Call { .. }) =>
                {
                    subject
                }
                _ => return (term, chain),
            }
        }
    }

    /// If the term is a `matches`, returns its pattern. `text` is the whole expression.
    pub(crate) fn regex(&self, text: &str) -> Option<(String, Hir)> {
        let (_, Matcher::Regex(_)) = self.search()? else { return None };
        let ExprKind::Test { right, .. } = syntax::parse(&text[self.span.clone()]).ok()?.kind
        else {
            return None;
        };
        let ExprKind::Text(pattern) = right.kind else { return None };
        let pattern = String::from_utf8(pattern).ok()?;
        let hir = ParserBuilder::new().unicode(false).utf8(false).build().parse(&pattern).ok()?;
        Some((pattern, hir))
    }
}

fn plain_test(subject: &str, is_each: bool, form: &LiteralPattern) -> Option<String> {
    let subject = match form.ignores_case {
        true => format!("lower({subject}){}", if is_each { "[*]" } else { "" }),
        false => subject.into(),
    };
    let texts: Vec<String> = form.texts.iter().map(|it| syntax::quote(it.as_bytes())).collect();
    Some(match (form.start, form.end, &texts[..]) {
        (Anchor::Text, Anchor::Text, [text]) => format!("{subject} eq {text}"),
        (Anchor::Text, Anchor::Text, _) => format!("{subject} in {{{}}}", texts.join(" ")),
        (Anchor::Text, Anchor::None, [text]) => format!("starts_with({subject}, {text})"),
        (Anchor::None, Anchor::Text, [text]) => format!("ends_with({subject}, {text})"),
        (Anchor::None, Anchor::None, [text]) => format!("{subject} contains {text}"),
        _ => return None,
    })
}
