//! A fast rejection test for one or two rules, whose tests cost less than setting up an evaluation.

use tamis_http::{Field, Request};

use crate::{
    Derivation,
    expr::{Test, ValueRef},
};

/// Tests on fields, of which one must pass for any condition to hold.
#[derive(Debug)]
pub(crate) struct Precheck(pub Box<[(Field, Option<Derivation>, Test)]>);

impl Precheck {
    /// Whether every test is known to fail. It reads only values stored in the request.
    #[inline]
    pub fn cannot_match(&self, request: &Request) -> bool {
        self.0.iter().all(|(field, derivation, test)| {
            let value = match (request.field(field), derivation) {
                (Some(_), Some(derivation)) if derivation.is_fixed() => None,
                (Some(value), _) => ValueRef::of_scalar(value),
                (None, Some(derivation)) => derivation.stored_value(request),
                (None, None) => return true,
            };
            value.is_some_and(|value| !test.accepts(value))
        })
    }
}
