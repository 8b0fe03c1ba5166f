//! Resolves the names in an expression and checks its types, so that evaluating it cannot fail.

mod literals;
mod predicates;
mod values;

use tamis_http::Type;
use tamis_scan::stack::with_stack;

use crate::{
    Environment, Fault,
    syntax::{Expr, ExprKind, parse},
    term::{Predicate, Term, TermKind, element, result},
};

/// The greatest depth of a term, which bounds all recursion over one. The parser's is lower.
const MAX_TERM_DEPTH: usize = 800;

impl Environment {
    /// Parses and checks an expression that is true or false.
    pub fn condition(&self, text: &str) -> Result<Term, Fault> {
        let term = Checker(self, text).bools(&parse(text)?)?;
        if term.ty == Type::Bool {
            return Ok(term);
        }
        let fault =
            Fault::new(&term.span, "this gives one truth for each element, not a single one");
        Err(fault.help("put it in `any(...)` or `all(...)`"))
    }

    /// Parses and checks an expression of any type.
    pub fn value(&self, text: &str) -> Result<Term, Fault> {
        Ok(Checker(self, text).argument(&parse(text)?)?.term)
    }
}

/// Holds the environment, and the text of the expression that spans refer to.
#[derive(Clone, Copy)]
struct Checker<'a>(&'a Environment, &'a str);

/// A checked value. If `each` is set, it is an array from `[*]`, and operators apply to its items.
struct Operand {
    term: Term,
    each: bool,
}

impl Operand {
    fn single(term: Term) -> Self {
        Self { term, each: false }
    }

    /// The type of what an operator or function is applied to.
    fn ty(&self) -> &Type {
        if self.each { element(&self.term.ty) } else { &self.term.ty }
    }

    fn tested(self, predicate: Predicate, whole: &Expr) -> Term {
        let kind = TermKind::Test { subject: Box::new(self.term), predicate, each: self.each };
        Term::new(kind, result(Type::Bool, self.each), whole.span.clone())
    }
}

impl Checker<'_> {
    /// Checks an expression that must be a Bool or an array of them.
    fn bools(self, expr: &Expr) -> Result<Term, Fault> {
        with_stack(|| self.bools_here(expr))
    }

    fn bools_here(self, expr: &Expr) -> Result<Term, Fault> {
        let (ty, kind) = match (&expr.kind, expr.logic()) {
            (ExprKind::Group(inner), _) => return self.bools(inner),
            (ExprKind::Test { .. }, _) => return self.test(expr),
            (ExprKind::Not(operand), _) => {
                let operand = self.bools(operand)?;
                (operand.ty.clone(), TermKind::Not(Box::new(operand)))
            }
            (_, Some((junction, operands))) => {
                let operands = self.alike(operands)?;
                (operands[0].ty.clone(), TermKind::Logic(junction, operands))
            }
            _ => return self.bare(self.value(expr)?, expr),
        };
        Ok(Term::new(kind, ty, expr.span.clone()))
    }

    fn alike(self, operands: &[Expr]) -> Result<Vec<Term>, Fault> {
        let mut terms = Vec::with_capacity(operands.len());
        for operand in operands {
            terms.push(self.bools(operand)?);
        }
        let array = terms.iter().find(|term| term.ty != Type::Bool);
        match array.filter(|_| terms.iter().any(|term| term.ty == Type::Bool)) {
            Some(array) => {
                Err(Fault::new(&array.span, "an Array<Bool> cannot be joined with a Bool")
                    .help("put it in `any(...)` or `all(...)`"))
            }
            None => Ok(terms),
        }
    }

    /// Checks a value that stands as a condition by itself, with no operator.
    fn bare(self, operand: Operand, expr: &Expr) -> Result<Term, Fault> {
        let text = &self.1[expr.span.clone()];
        let help = match operand.ty() {
            Type::Bool => return Ok(operand.tested(Predicate::IsTrue, expr)),
            Type::Array(element) if **element == Type::Bool && !operand.each => {
                return Ok(operand.term);
            }
            _ if operand.term.constant().is_some() => {
                "compare a field with it: `field eq ...`".into()
            }
            Type::Bytes => {
                format!("compare it, as in `{text} ne \"\"`; `len({text}) ge 0` tests presence")
            }
            Type::Array(_) | Type::Map(_) => format!("test its elements: `any({text}[*] ...)`"),
            _ => format!("compare it: `{text} eq ...`"),
        };
        Err(Fault::new(&expr.span, format!("expected a Bool, found {}", operand.ty())).help(help))
    }
}
