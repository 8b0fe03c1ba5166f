//! The fields, lists, functions and options that the host gives rules to compile against.

use std::collections::BTreeMap;

use tamis_http::{Limit, Limits, Phase};
use tamis_scan::RegexPool;

use crate::{Derivation, FieldOptions, HostFunction, NamedList, Scheme, term::Term};

#[derive(Clone, Debug)]
pub struct Environment {
    pub scheme: Scheme,
    pub lists: BTreeMap<String, NamedList>,
    /// These take precedence over built-in functions, so that a new built-in breaks no host.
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

    /// Returns the first phase in which every field that `term` reads is available.
    pub fn phase(&self, term: &Term) -> Phase {
        let phases =
            term.fields().filter_map(|field| Some(Derivation::of(field, &self.scheme)?.phase()));
        phases.max().unwrap_or(Phase::RequestHeaders)
    }

    /// Whether `term` can be evaluated ahead of its rule, as soon as the request's head has come.
    pub fn is_known_at_head(&self, term: &Term) -> bool {
        self.phase(term) == Phase::RequestHeaders && !term.calls_host()
    }

    pub fn reads_body(&self, term: &Term) -> bool {
        term.fields().any(|it| {
            Derivation::of(it, &self.scheme).is_some_and(|it| it.phase() == Phase::RequestBody)
        })
    }
}
