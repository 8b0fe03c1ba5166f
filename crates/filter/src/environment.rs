//! What the host declares for rules to use.

use std::collections::BTreeMap;

use tamis_http::{Limit, Limits, Phase};
use tamis_scan::RegexPool;

use crate::{Derivation, FieldOptions, HostFunction, NamedList, Scheme, term::Term};

#[derive(Clone, Debug)]
pub struct Environment {
    pub scheme: Scheme,
    pub lists: BTreeMap<String, NamedList>,
    /// They hide built-in functions of the same names, so that a new one breaks no host.
    pub functions: BTreeMap<String, HostFunction>,
    pub regexes: RegexPool,
    pub fields: FieldOptions,
    /// The result of `ne` on a missing value.
    pub missing_is_unequal: bool,
}

impl Default for Environment {
    fn default() -> Self {
        Self {
            scheme: Scheme::http(),
            lists: BTreeMap::new(),
            functions: BTreeMap::new(),
            regexes: RegexPool::default(),
            fields: FieldOptions::default(),
            missing_is_unequal: true,
        }
    }
}

impl Environment {
    pub fn limits(&self) -> &Limits {
        &self.fields.limits
    }

    pub fn set_limit(&mut self, limit: Limit, value: u64) {
        self.fields.limits.set(limit, value);
        self.regexes = self.regexes.clone().within(self.fields.limits.get(Limit::RegexSize));
    }

    /// The first phase in which all that `term` reads is known.
    pub fn phase(&self, term: &Term) -> Phase {
        let phases =
            term.fields().filter_map(|field| Some(Derivation::of(field, &self.scheme)?.phase()));
        phases.max().unwrap_or(Phase::RequestHeaders)
    }
}
