//! The plain interpreter, which evaluates every part of a term. Tests compare the planner with it.

use tamis_http::{Limit, Type};
use tamis_scan::stack::with_stack;

use crate::{
    Derivation, FieldSource, Scheme,
    expr::{Arena, Argument, ValueRef},
    planned::FieldReader,
    term::{Operation, Predicate, Term, TermKind},
};

pub struct Interpreter<'a, 'o> {
    scheme: &'a Scheme,
    source: FieldSource<'a>,
    arena: &'a Arena,
    observer: Option<&'o mut dyn FnMut(&'a Term, Argument<'a>)>,
}

impl<'a, 'o> Interpreter<'a, 'o> {
    pub fn new(scheme: &'a Scheme, source: FieldSource<'a>, arena: &'a Arena) -> Self {
        arena.limit_results(source.options.limits.get(Limit::ResultSize));
        Self { scheme, source, arena, observer: None }
    }

    pub(crate) fn arena(&self) -> &'a Arena {
        self.arena
    }

    /// Calls `observer` with the value of each term, after those of its operands.
    pub fn observed(self, observer: &'o mut dyn FnMut(&'a Term, Argument<'a>)) -> Self {
        Self { observer: Some(observer), ..self }
    }

    pub fn holds(&mut self, term: &'a Term) -> bool {
        self.value(term).is_some_and(ValueRef::is_true)
    }

    pub fn value(&mut self, term: &'a Term) -> Argument<'a> {
        let mut operands = Vec::new();
        for operand in term.operands() {
            operands.push(with_stack(|| self.value(operand)));
        }
        let value = self.combine(term, operands);
        if let Some(observer) = &mut self.observer {
            observer(term, value);
        }
        value
    }

    fn combine(&mut self, term: &'a Term, mut operands: Vec<Argument<'a>>) -> Argument<'a> {
        let arena = self.arena;
        let first = operands.first().copied().flatten();
        let step = |each: bool, step: &dyn Fn(ValueRef<'a>) -> Argument<'a>| match each {
            true => Some(ValueRef::array(arena, first?.elements().filter_map(step))),
            false => step(first?),
        };
        let flag = |value: Argument<'_>| value.is_some_and(ValueRef::is_true);
        let items =
            |value: Argument<'a>| value.map_or(&[][..], ValueRef::items).iter().map(|&it| Some(it));
        let bools = |bools: &mut dyn Iterator<Item = bool>| {
            ValueRef::array(arena, bools.map(ValueRef::Bool))
        };

        Some(match &term.kind {
            TermKind::Constant(value) => ValueRef::of(value, arena),
            TermKind::Field(field) => {
                let derivation = Derivation::of(field, self.scheme);
                FieldReader::read(field, derivation.as_ref(), self.source, arena)?
            }
            TermKind::Index { index, each, .. } => {
                step(*each, &|it| it.items().get(*index as usize).copied())?
            }
            TermKind::Key { key, each, .. } => step(*each, &|it| it.get(key))?,
            TermKind::Elements { each: false, .. } => ValueRef::array(arena, first?.elements()),
            TermKind::Elements { each: true, .. } => {
                ValueRef::array(arena, first?.elements().flat_map(ValueRef::elements))
            }
            TermKind::Call { operation: Operation::Transform(transform), each, .. } => {
                step(*each, &|it| {
                    let mut out = Vec::new();
                    let is_changed = transform.apply(it.bytes()?, &mut out);
                    Some(if is_changed {
                        ValueRef::Bytes(arena.alloc_slice_copy(&out))
                    } else {
                        it
                    })
                })?
            }
            TermKind::Call { operation: Operation::Match(matcher), each, .. } => {
                step(*each, &|it| Some(ValueRef::Bool(matcher.is_match(it.bytes()?))))?
            }
            TermKind::Call { operation: Operation::Function(function), each: false, .. } => {
                function.call(&operands, arena, self.source.context)?
            }
            TermKind::Call { operation: Operation::Function(function), each: true, arguments } => {
                let others = arguments.iter().zip(&operands).skip(1);
                let others = others.filter(|(it, _)| it.constant().is_none());
                let computed_size =
                    others.filter_map(|(_, value)| *value).map(ValueRef::size).sum();
                function.map(
                    first?.items(),
                    &mut operands,
                    computed_size,
                    arena,
                    self.source.context,
                )?
            }
            TermKind::Test { predicate, each, .. } => {
                let test =
                    |subject| satisfies(subject, predicate, operands.get(1).copied().flatten());
                if *each { bools(&mut items(first).map(test)) } else { ValueRef::Bool(test(first)) }
            }
            TermKind::Not(_) if term.ty == Type::Bool => ValueRef::Bool(!flag(first)),
            TermKind::Not(_) => bools(&mut items(first).map(|item| !flag(item))),
            TermKind::Logic(junction, _) if term.ty == Type::Bool => {
                ValueRef::Bool(junction.join(operands.into_iter().map(flag)))
            }
            TermKind::Logic(junction, _) => {
                let shortest = operands.iter().map(|&array| items(array).len()).min()?;
                let column = |at: usize| {
                    operands
                        .iter()
                        .map(move |array| array.is_some_and(|it| it.items()[at].is_true()))
                };
                bools(&mut (0..shortest).map(|at| junction.join(column(at))))
            }
            TermKind::Any(_) => ValueRef::Bool(items(first).any(flag)),
            TermKind::All { if_empty, .. } => {
                let counts = first.is_some_and(|array| *if_empty || !array.items().is_empty());
                ValueRef::Bool(counts && items(first).all(flag))
            }
        })
    }
}

fn satisfies(subject: Argument<'_>, predicate: &Predicate, other: Argument<'_>) -> bool {
    match predicate {
        Predicate::IsTrue => subject.is_some_and(ValueRef::is_true),
        Predicate::Passes(test) => subject.is_some_and(|subject| test.accepts(subject)),
        Predicate::Fails { test, if_missing } => {
            subject.map_or(*if_missing, |it| !test.accepts(it))
        }
        Predicate::Compares { comparison, if_missing, .. } => {
            subject.zip(other).map_or(*if_missing, |(a, b)| comparison.accepts(a.compare(b)))
        }
    }
}
