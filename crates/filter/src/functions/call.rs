//! Checks the arguments of one function call, and builds its term.

use std::ops::{RangeBounds, RangeInclusive};

use tamis_http::{Type, Value};
use tamis_scan::Regex;

use super::Bound;
use crate::{
    Fault, Scheme, Span,
    expr::{Arena, Argument, Function},
    term::{Operation, Term, TermKind, element, result},
};

/// Compiles the pattern of the literal that has the given span.
type CompileRegex<'c> = dyn Fn(&[u8], &Span) -> Result<Regex, Fault> + 'c;

pub(crate) struct Call<'c> {
    name: &'c str,
    signature: &'c str,
    span: &'c Span,
    scheme: &'c Scheme,
    compile_regex: &'c CompileRegex<'c>,
    arguments: Vec<Term>,
    /// Whether the first argument has a `[*]`.
    each: bool,
}

impl<'c> Call<'c> {
    pub fn new(
        name: &'c str,
        signature: &'c str,
        span: &'c Span,
        scheme: &'c Scheme,
        compile_regex: &'c CompileRegex<'c>,
    ) -> Self {
        Self { name, signature, span, scheme, compile_regex, arguments: Vec::new(), each: false }
    }

    pub fn push(&mut self, argument: Term, each: bool) -> Result<(), Fault> {
        if each && !self.arguments.is_empty() {
            let message = "`[*]` can only stand in a function's first argument";
            return Err(Fault::new(&argument.span, message));
        }
        self.each |= each;
        self.arguments.push(argument);
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.arguments.len()
    }

    pub(super) fn ty(&self, at: usize) -> &Type {
        let ty = &self.arguments[at].ty;
        if at == 0 && self.each { element(ty) } else { ty }
    }

    pub(super) fn fault(&self, at: usize, message: impl Into<String>) -> Fault {
        let span = self.arguments.get(at).map_or(self.span, |argument| &argument.span);
        Fault::new(span, message).help(format!("the call is `{}`", self.signature))
    }

    /// Checks the number of arguments.
    pub(super) fn count(&self, allowed: impl RangeBounds<usize>) -> Result<(), Fault> {
        if allowed.contains(&self.len()) {
            return Ok(());
        }
        let is_short = (self.len()..self.len() + 8).any(|count| allowed.contains(&count));
        let (at, amount) = if is_short { (self.len(), "few") } else { (self.len() - 1, "many") };
        Err(self.fault(at, format!("too {amount} arguments for `{}`", self.name)))
    }

    /// Checks that the type of an argument is `suitable`, which `what` puts in words.
    pub(super) fn require(
        &self,
        at: usize,
        what: &str,
        suitable: impl Fn(&Type) -> bool,
    ) -> Result<(), Fault> {
        let ty = self.ty(at);
        if suitable(ty) {
            return Ok(());
        }
        let fault = self.fault(at, format!("`{}` expects {what} here, not {ty}", self.name));
        let can_map = at == 0 && suitable(element(ty));
        Err(if can_map { fault.help("add `[*]` to call it on each element") } else { fault })
    }

    /// Checks that the arguments have these types, of which the last `optional` may be left out.
    pub(super) fn takes(&self, types: &[Type], optional: usize) -> Result<(), Fault> {
        self.count(types.len() - optional..=types.len())?;
        (0..self.len()).try_for_each(|at| self.is(at, &types[at]))
    }

    pub(super) fn is(&self, at: usize, expected: &Type) -> Result<(), Fault> {
        self.require(at, &expected.to_string(), |ty| ty == expected)
    }

    pub(super) fn constant(&self, at: usize) -> Option<&Value> {
        self.arguments.get(at)?.constant()
    }

    pub(super) fn literal_text(&self, at: usize) -> Result<&[u8], Fault> {
        match self.constant(at) {
            Some(Value::Bytes(text)) => Ok(text),
            _ => Err(self.fault(at, "this argument must be a string literal")),
        }
    }

    pub(super) fn literal_int(
        &self,
        at: usize,
        allowed: RangeInclusive<i64>,
    ) -> Result<i64, Fault> {
        let (least, most) = (*allowed.start(), *allowed.end());
        let bounds = match (least, most) {
            (i64::MIN, i64::MAX) => String::new(),
            (_, i64::MAX) => format!(" of at least {least}"),
            _ => format!(" from {least} to {most}"),
        };
        match self.constant(at) {
            Some(Value::Int(int)) if allowed.contains(int) => Ok(*int),
            _ => Err(self.fault(at, format!("this argument must be an integer literal{bounds}"))),
        }
    }

    pub(super) fn literal_regex(&self, at: usize) -> Result<Regex, Fault> {
        (self.compile_regex)(self.literal_text(at)?, &self.arguments[at].span)
    }

    /// Reads an optional string of option letters. Returns whether each of `known` is in it.
    pub(super) fn flags<const N: usize>(
        &self,
        at: usize,
        known: &[u8; N],
    ) -> Result<[bool; N], Fault> {
        let given = if at < self.len() { self.literal_text(at)? } else { &[] };
        match given.iter().find(|flag| !known.contains(flag)) {
            Some(unknown) => {
                let known = known.map(|flag| format!("`{}`", char::from(flag))).join(" and ");
                let (unknown, name) = (unknown.escape_ascii(), self.name);
                Err(self.fault(at, format!("unknown option `{unknown}`; `{name}` has {known}")))
            }
            None => Ok(known.map(|flag| given.contains(&flag))),
        }
    }

    /// Applies `operation` to the first argument as a separate step, which other calls can share.
    pub(super) fn prepare(&mut self, operation: Operation, ty: Type) {
        let (first, each) = (self.arguments.remove(0), self.each);
        let span = first.span.clone();
        let kind = TermKind::Call { operation, arguments: vec![first], each };
        self.arguments.insert(0, Term::new(kind, result(ty, each), span));
    }

    /// Replaces the first argument, a literal, with its entry in the map `field`.
    pub(super) fn look_up_in(&mut self, field: &str, ty: Type) -> Result<(), Fault> {
        let key = self.literal_text(0)?.into();
        let map = Type::map(ty.clone());
        let Some(field) = self.scheme.field(field).filter(|field| *field.ty() == map) else {
            let message = format!("`{}` needs the field `{field}`, a {map}", self.name);
            return Err(Fault::new(self.span, message));
        };
        let subject = Box::new(Term::new(TermKind::Field(field.clone()), map, self.span.clone()));
        self.arguments[0] =
            Term::new(TermKind::Key { subject, key, each: false }, ty, self.span.clone());
        Ok(())
    }

    /// Finishes the call. Equal calls run once, so `body` may depend only on the arguments.
    pub(super) fn returns(
        self,
        ty: Type,
        body: impl for<'a> Fn(&[Argument<'a>], &'a Arena) -> Argument<'a> + Send + Sync + 'static,
    ) -> Bound {
        let function = Function::new(self.name, body);
        self.performs(Operation::Function(function), ty)
    }

    pub(super) fn performs(self, operation: Operation, ty: Type) -> Bound {
        let kind = TermKind::Call { operation, arguments: self.arguments, each: self.each };
        Ok(Term::new(kind, result(ty, self.each), self.span.clone()))
    }
}
