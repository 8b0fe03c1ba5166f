//! Conditions planned together, and bound to the fields of an exchange.

use tamis_http::{Field, Limit, Request};
use tamis_scan::probe::Probe;

use crate::{
    Derivation, FieldSource, Scheme,
    expr::{self, Arena, Argument, Evaluation, Inputs, NodeId, Plan, Scratch, ValueRef},
    lower::Lowering,
    screen::Screen,
    term::Term,
};

#[derive(Debug)]
pub struct Planned {
    plan: Plan,
    /// By input number.
    pub(crate) fields: Box<[(Field, Option<Derivation>)]>,
    screen: Option<Screen>,
}

impl Planned {
    /// `values` are terms whose values will be asked for; their nodes are returned in that order.
    pub fn new<'t>(
        conditions: impl IntoIterator<Item = &'t Term>,
        values: impl IntoIterator<Item = &'t Term>,
        scheme: &Scheme,
    ) -> (Self, Vec<NodeId>) {
        let mut lowering = Lowering::default();
        let conditions = conditions.into_iter().map(|term| lowering.condition(term)).collect();
        let values: Vec<_> = values.into_iter().map(|term| lowering.value(term)).collect();
        let fields: Box<[_]> = lowering
            .fields
            .iter()
            .map(|field| (field.clone(), Derivation::of(field, scheme)))
            .collect();
        let plan = Plan::new(lowering.graph, conditions, &values);
        let on_field = |(input, test): (u32, &expr::Test)| {
            let (field, derivation): &(Field, _) = &fields[input as usize];
            (field.clone(), *derivation, test.clone())
        };
        let screen = plan.screen().map(|tests| Screen(tests.into_iter().map(on_field).collect()));
        (Self { plan, fields, screen }, values)
    }

    /// Whether a glance at `request` shows that no condition holds.
    #[inline]
    pub fn turns_away(&self, request: &Request) -> bool {
        self.screen.as_ref().is_some_and(|screen| screen.turns_away(request))
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    #[inline]
    pub fn evaluate<'a>(
        &'a self,
        source: FieldSource<'a>,
        scratch: &'a mut Scratch,
    ) -> Evaluation<'a, Reader<'a>> {
        self.evaluate_probed(source, scratch, ())
    }

    #[inline]
    pub(crate) fn evaluate_probed<'a, P: Probe>(
        &'a self,
        source: FieldSource<'a>,
        scratch: &'a mut Scratch,
        probe: P,
    ) -> Evaluation<'a, Reader<'a>, P> {
        scratch.arena().limit_results(source.options.limits.get(Limit::ResultSize));
        self.plan.evaluate_probed(Reader { fields: &self.fields, source }, scratch, probe)
    }
}

pub struct Reader<'a> {
    fields: &'a [(Field, Option<Derivation>)],
    source: FieldSource<'a>,
}

impl<'a> Reader<'a> {
    /// What the request supplies, or else what can be derived from it.
    #[inline]
    pub(crate) fn read(
        field: &Field,
        derivation: Option<Derivation>,
        source: FieldSource<'a>,
        arena: &'a Arena,
    ) -> Argument<'a> {
        match source.exchange.request.field(field) {
            Some(value) => Some(ValueRef::of(value, arena)),
            None => derivation?.derive(source, arena),
        }
    }
}

impl<'a> Inputs<'a> for Reader<'a> {
    #[inline]
    fn get(&mut self, input: u32, arena: &'a Arena) -> Argument<'a> {
        let (field, derivation) = &self.fields[input as usize];
        Self::read(field, *derivation, self.source, arena)
    }

    #[inline]
    fn context(&self) -> &'a expr::LazyContext<'a> {
        self.source.context
    }
}
