//! Checks fields, calls and what follows them in square brackets.

use tamis_diagnostic::quoted;
use tamis_http::{Setting, Type, Value};
use tamis_scan::stack::with_stack;

use super::{Checker, MAX_TERM_DEPTH, Operand, literals};
use crate::{
    Fault, Span,
    functions::{self, Call},
    syntax::{Accessor, Expr, ExprKind, SliceRange},
    term::{Term, TermKind, result},
};

impl Checker<'_> {
    /// Checks the left side of an operator: a field, a call, or either with subscripts.
    pub(super) fn value(self, expr: &Expr) -> Result<Operand, Fault> {
        let operand = match &expr.kind {
            ExprKind::Word(name) => Operand::single(self.name(name, &expr.span)?),
            ExprKind::Call { name, arguments } => {
                Operand::single(self.call(name, arguments, &expr.span)?)
            }
            ExprKind::Masked { value, mask } => {
                self.masked(self.value(value)?, mask, &expr.span)?
            }
            ExprKind::Access { value, steps } => {
                steps.iter().try_fold(self.value(value)?, |operand, step| {
                    check_depth(access(operand, &step.kind, &step.span)?)
                })?
            }
            _ => {
                let fault = Fault::new(&expr.span, "expected a field or a function here");
                return Err(
                    fault.help("the field comes first and the literal last: `field eq \"text\"`")
                );
            }
        };
        check_depth(operand)
    }

    /// Checks a function's argument, which may be a value, a literal or a condition.
    pub(super) fn argument(self, expr: &Expr) -> Result<Operand, Fault> {
        let literal = match &expr.kind {
            ExprKind::Text(text) => Some((Value::Bytes(text.clone()), Type::Bytes)),
            ExprKind::Word(word) if self.0.scheme.field(word).is_none() => literals::untyped(word),
            _ if expr.is_condition() => return check_depth(Operand::single(self.bools(expr)?)),
            _ => None,
        };
        match literal {
            Some((value, ty)) => {
                Ok(Operand::single(Term::new(TermKind::Constant(value), ty, expr.span.clone())))
            }
            None => self.value(expr),
        }
    }

    fn name(self, name: &str, span: &Span) -> Result<Term, Fault> {
        let (kind, ty) = match (self.0.scheme.field(name), name) {
            (Some(field), _) => (TermKind::Field(field.clone()), field.ty().clone()),
            (None, "true" | "false") => (TermKind::Constant((name == "true").into()), Type::Bool),
            (None, _) => return Err(self.unknown_field(name, span)),
        };
        Ok(Term::new(kind, ty, span.clone()))
    }

    fn unknown_field(self, name: &str, span: &Span) -> Fault {
        if literals::untyped(name).is_some() {
            return Fault::new(span, "expected a field or a function here, found a literal");
        }
        let fault = Fault::new(span, format!("unknown field {}", quoted(name)));
        if self.function_names().any(|function| function == name) {
            return fault.help(format!("it is a function: `{name}(...)`"));
        }
        let how = self.0.limits().interface.spell(Setting::Fields);
        let fault = fault.help(format!("a field of your own must be declared, as with {how}"));
        let fields = self.0.scheme.fields().map(|(name, _)| name);
        // People leave out the middle of a name, as in `http.method`.
        let ends =
            |name: &str| Some((name.split_once('.')?.0.len(), name.rsplit_once('.')?.1.to_owned()));
        let is_longer_form = |field: &&str| ends(name).is_some() && ends(field) == ends(name);
        let longer = fields.clone().filter(is_longer_form).min_by_key(|it| (it.len(), *it));
        let fault = match longer {
            Some(field) => fault.help(format!("did you mean `{field}`?")),
            None => fault,
        };
        fault.suggest(name, fields.chain(["true", "false", "not"]))
    }

    fn function_names(&self) -> impl Iterator<Item = &str> {
        let built_in = functions::all().iter().map(|function| &*function.name);
        self.0.functions.keys().map(String::as_str).chain(built_in).chain(["any", "all"])
    }

    fn call(self, name: &str, arguments: &[Expr], span: &Span) -> Result<Term, Fault> {
        if let "any" | "all" = name {
            return self.quantified(name, arguments, span);
        }
        let (host, built_in) = (self.0.functions.get(name), functions::find(name));
        let signature = match (host, built_in) {
            (Some(function), _) => function.signature(),
            (None, Some(function)) => &function.signature,
            (None, None) => {
                let fault = Fault::new(
                    &(span.start..span.start + name.len()),
                    format!("unknown function {}", quoted(name)),
                );
                return Err(match name {
                    "image_listed" | "image_status" | "image_unchecked" => {
                        let how = self.0.limits().interface.spell(Setting::ImageIndex);
                        fault.help(format!("it needs an index of pictures, from {how}"))
                    }
                    _ => fault.suggest(name, self.function_names()),
                });
            }
        };
        let regex =
            |pattern: &[u8], at: &Span| literals::regex(pattern, &self.1[at.clone()], at, self.0);
        let mut call = Call::new(name, signature, span, &self.0.scheme, &regex);
        for argument in arguments {
            let Operand { term, each } = with_stack(|| self.argument(argument))?;
            call.push(term, each)?;
        }
        match (host, built_in) {
            (None, Some(function)) => function.bind(call),
            (host, _) => host.expect("a signature was found").bind(call),
        }
    }

    fn quantified(self, name: &str, arguments: &[Expr], span: &Span) -> Result<Term, Fault> {
        let example = || format!("as in `{name}(http.request.headers.names[*] eq \"Host\")`");
        let [argument] = arguments else {
            return Err(Fault::new(span, format!("`{name}` takes one argument")).help(example()));
        };
        let bools = Box::new(self.bools(argument)?);
        if bools.ty == Type::Bool {
            let message =
                format!("`{name}` takes a test with `[*]`, or an Array<Bool>, not a Bool");
            return Err(Fault::new(&argument.span, message).help(example()));
        }
        let kind = if name == "any" {
            TermKind::Any(bools)
        } else {
            TermKind::All { bools, if_empty: true }
        };
        Ok(Term::new(kind, Type::Bool, span.clone()))
    }

    pub(super) fn masked(self, value: Operand, mask: &Expr, span: &Span) -> Result<Operand, Fault> {
        if *value.ty() != Type::Int {
            let fault =
                Fault::new(&value.term.span, format!("`&` takes an Int, not {}", value.ty()));
            return Err(fault.help("to join two conditions write `and` or `&&`"));
        }
        Ok(apply(value, functions::mask(literals::int(mask)?), Type::Int, span.clone()))
    }
}

fn check_depth(operand: Operand) -> Result<Operand, Fault> {
    if operand.term.depth > MAX_TERM_DEPTH {
        let message = format!("the expression is nested more than {MAX_TERM_DEPTH} steps deep");
        return Err(Fault::new(&operand.term.span, message));
    }
    Ok(operand)
}

fn apply(operand: Operand, operation: crate::term::Operation, ty: Type, span: Span) -> Operand {
    let each = operand.each;
    let kind = TermKind::Call { operation, arguments: vec![operand.term], each };
    Operand { term: Term::new(kind, result(ty, each), span), each }
}

pub(super) fn access(operand: Operand, accessor: &Accessor, at: &Span) -> Result<Operand, Fault> {
    let (ty, each, span) = (operand.ty().clone(), operand.each, operand.term.span.start..at.end);
    let slice =
        |operand, ranges| Ok(apply(operand, functions::slice(ranges), Type::Bytes, span.clone()));
    let (kind, element, now_each) = match (ty, accessor) {
        (Type::Bytes, Accessor::Index(at)) => {
            return slice(operand, vec![SliceRange::Length { start: *at, length: Some(1) }]);
        }
        (Type::Bytes, Accessor::Slice(ranges)) => return slice(operand, ranges.clone()),
        (Type::Array(element) | Type::Map(element), Accessor::Each) => {
            (TermKind::Elements { subject: Box::new(operand.term), each }, element, true)
        }
        (Type::Array(element), Accessor::Index(index)) => {
            let out_of_range =
                |_| Fault::new(at, format!("an index must be from 0 to {}", u32::MAX));
            let index = (*index).try_into().map_err(out_of_range)?;
            (TermKind::Index { subject: Box::new(operand.term), index, each }, element, each)
        }
        (Type::Map(element), Accessor::Key(key)) => {
            str::from_utf8(key).map_err(|_| Fault::new(at, "a key must be valid UTF-8"))?;
            let subject = Box::new(operand.term);
            (TermKind::Key { subject, key: key[..].into(), each }, element, each)
        }
        (ty, _) => {
            let takes = match ty {
                Type::Array(_) => "an index such as `[0]`, or `[*]`",
                Type::Map(_) => "a key such as `[\"name\"]`, or `[*]`",
                Type::Bytes => "only a slice such as `[0:4]`",
                _ => "nothing in square brackets",
            };
            return Err(Fault::new(at, format!("a value of type {ty} takes {takes}")));
        }
    };
    Ok(Operand { term: Term::new(kind, result(*element, now_each), span), each: now_each })
}
