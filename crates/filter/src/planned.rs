//! A plan for some conditions, together with the way to read each field that they use.

use tamis_http::{Field, Limit, Request};
use tamis_scan::probe::Probe;

use crate::{
    Derivation, FieldSource, Scheme,
    expr::{self, Arena, Argument, Evaluation, InputId, Inputs, NodeId, Plan, Scratch, ValueRef},
    lower::Lowering,
    precheck::Precheck,
    term::Term,
};

#[derive(Debug)]
pub struct Planned {
    plan: Plan,
    /// The field of each input, and how to derive it.
    pub(crate) fields: Box<[(Field, Option<Derivation>)]>,
    precheck: Option<Precheck>,
}

impl Planned {
    /// Plans `conditions`. Also returns a node for each of `values`, which the caller can evaluate.
    pub fn new<'t>(
        conditions: impl IntoIterator<Item = &'t Term>,
        values: impl IntoIterator<Item = &'t Term>,
        scheme: &Scheme,
    ) -> (Self, Vec<NodeId>) {
        let mut lowering = Lowering::default();
        let conditions = conditions.into_iter().map(|term| lowering.condition(term)).collect();
        let values: Vec<_> = values.into_iter().map(|term| lowering.value(term)).collect();
        let bind = |field: &Field| (field.clone(), Derivation::of(field, scheme));
        let fields: Box<[_]> = lowering.fields.iter().map(bind).collect();
        let plan = Plan::new(lowering.graph, conditions, &values);
        let on_field = |(input, test): (InputId, &expr::Test)| {
            let (field, derivation): &(Field, Option<Derivation>) = &fields[input];
            (field.clone(), derivation.clone(), test.clone())
        };
        let precheck =
            plan.precheck().map(|tests| Precheck(tests.into_iter().map(on_field).collect()));
        (Self { plan, fields, precheck }, values)
    }

    /// Whether the precheck proves that no condition holds. If it returns false, one still may not.
    #[inline]
    pub fn cannot_match(&self, request: &Request) -> bool {
        self.precheck.as_ref().is_some_and(|precheck| precheck.cannot_match(request))
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    #[inline]
    pub fn evaluate<'a>(
        &'a self,
        source: FieldSource<'a>,
        scratch: &'a mut Scratch,
    ) -> Evaluation<'a, FieldReader<'a>> {
        self.evaluate_probed(source, scratch, ())
    }

    #[inline]
    pub(crate) fn evaluate_probed<'a, P: Probe>(
        &'a self,
        source: FieldSource<'a>,
        scratch: &'a mut Scratch,
        probe: P,
    ) -> Evaluation<'a, FieldReader<'a>, P> {
        scratch.arena().limit_results(source.options.limits.get(Limit::ResultSize));
        self.plan.evaluate_probed(FieldReader { fields: &self.fields, source }, scratch, probe)
    }
}

pub struct FieldReader<'a> {
    fields: &'a [(Field, Option<Derivation>)],
    source: FieldSource<'a>,
}

impl<'a> FieldReader<'a> {
    /// Returns the value that the host supplied for `field`, or else derives it.
    #[inline]
    pub(crate) fn read(
        field: &Field,
        derivation: Option<&Derivation>,
        source: FieldSource<'a>,
        arena: &'a Arena,
    ) -> Argument<'a> {
        match source.exchange.request.field(field) {
            Some(value) if !derivation.is_some_and(Derivation::is_fixed) => {
                Some(ValueRef::of(value, arena))
            }
            _ => derivation?.derive(source, arena),
        }
    }
}

impl<'a> Inputs<'a> for FieldReader<'a> {
    #[inline]
    fn get(&mut self, input: InputId, arena: &'a Arena) -> Argument<'a> {
        let (field, derivation) = &self.fields[input];
        Self::read(field, derivation.as_ref(), self.source, arena)
    }

    #[inline]
    fn context(&self) -> &'a expr::LazyContext<'a> {
        self.source.context
    }
}
