//! A checked expression, with its place in a rule file.

use std::sync::Arc;

use tamis_diagnostic::Source;

use crate::{
    Environment, Fault, Span,
    document::{Node, place_in_file},
    term::Term,
};

#[derive(Debug)]
pub struct Expression {
    pub text: Box<str>,
    /// The checked expression. Its spans refer to `text`.
    pub term: Term,
    pub source: Arc<Source>,
    /// The span in the file of the string that holds it, with any quotes.
    pub written: Span,
}

/// [`Environment::condition`] or [`Environment::value`].
type Check = fn(&Environment, &str) -> Result<Term, Fault>;

/// Reads the expressions of one file.
#[derive(Clone, Copy)]
pub(super) struct Expressions<'a> {
    pub environment: &'a Environment,
    pub source: &'a Arc<Source>,
}

impl Expressions<'_> {
    pub fn condition(self, node: &Node) -> Result<Expression, Fault> {
        self.read(node.text()?, &node.span, Environment::condition)
    }

    pub fn value(self, node: &Node) -> Result<Expression, Fault> {
        self.read(node.text()?, &node.span, Environment::value)
    }

    pub fn read(self, text: &str, written: &Span, check: Check) -> Result<Expression, Fault> {
        let term =
            check(self.environment, text).map_err(|it| place(it, text, self.source, written))?;
        let (source, written) = (self.source.clone(), written.clone());
        Ok(Expression { text: text.into(), term, source, written })
    }
}

impl Expression {
    /// Translates a fault's span from the text of the expression to the file.
    pub fn place(&self, fault: Fault) -> Fault {
        place(fault, &self.text, &self.source, &self.written)
    }
}

fn place(fault: Fault, text: &str, source: &Source, written: &Span) -> Fault {
    place_in_file(
        fault,
        text,
        source.text().get(written.clone()).unwrap_or_default(),
        written.start,
    )
}
