//! A quick no for a rule or two, where setting up an evaluation would cost more than their tests.

use tamis_http::{Field, Request};

use crate::{
    Derivation,
    expr::{Test, ValueRef},
};

/// Tests on fields, of which one must pass for any condition to hold.
#[derive(Debug)]
pub(crate) struct Screen(pub Box<[(Field, Option<Derivation>, Test)]>);

impl Screen {
    /// Whether every test is known to fail. It goes only by values that take no work to get.
    #[inline]
    pub fn turns_away(&self, request: &Request) -> bool {
        self.0.iter().all(|(field, derivation, test)| {
            let value = match (request.field(field), derivation) {
                (Some(value), _) => ValueRef::of_scalar(value),
                (None, Some(derivation)) => derivation.at_hand(request),
                (None, None) => return true,
            };
            value.is_some_and(|value| !test.accepts(value))
        })
    }
}
