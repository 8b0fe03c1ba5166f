//! Compiled rules.

use std::{path::Path, sync::Arc};

use tamis_diagnostic::Diagnostic;
use tamis_filter::{Scheme, Side};
use tamis_http::{Limits, Phase, Services, Store};

use super::programs::Programs;
use crate::policy::Policy;

/// Rules compiled as a whole, with their [`Policy`]. Clones are cheap, and threads can share it.
#[derive(Clone, derive_more::Debug)]
#[debug("RuleSet of {} rules", self.rule_ids().count())]
pub struct RuleSet(pub(crate) Arc<Programs>, Policy, Option<Arc<Services>>);

impl RuleSet {
    pub(crate) fn new(programs: Programs) -> Self {
        Self(Arc::new(programs), Policy::new(), None)
    }

    /// The same rules and counters under another policy.
    #[must_use]
    pub fn with_policy(self, policy: Policy) -> Self {
        Self(self.0, policy, self.2)
    }

    /// The same rules and policy, with their counters and collections in another store.
    #[must_use]
    pub fn with_store(self, store: Arc<dyn Store>) -> Self {
        let services = Services { store, geo: self.0.services.geo.clone() };
        Self(self.0, self.1, Some(services.into()))
    }

    /// What becomes of a message that the rules cannot wholly inspect.
    pub fn policy(&self) -> &Policy {
        &self.1
    }

    /// How many bytes of a request's body the rules inspect. With 0, a host need not read it.
    pub fn request_body_limit(&self) -> usize {
        self.0.request_limits.as_ref().map_or(0, |limits| limits.max)
    }

    /// How many bytes of a response's body the rules inspect. With 0, a host need not read it.
    pub fn response_body_limit(&self) -> usize {
        self.0.response_limits.as_ref().map_or(0, |limits| limits.max)
    }

    /// Whether any rule reads a request's body, if only its size.
    pub fn needs_request_body(&self) -> bool {
        self.0.request_limits.is_some()
    }

    /// Whether any rule reads a response's body.
    pub fn needs_response_body(&self) -> bool {
        self.0.response_limits.is_some()
    }

    /// Whether a rule calls a [blocking](crate::Function::blocking) function, so that an async host
    /// should evaluate on another thread.
    pub fn may_block(&self) -> bool {
        self.0.may_block
    }

    /// Whether one request can change the verdict on another, as with a rate limit. Such rules go
    /// by [`Request::time`](crate::Request::time), or by the system's clock for a request that has none.
    pub fn is_stateful(&self) -> bool {
        self.0.is_stateful
    }

    /// What was accepted but deserves a look, such as a directive that is ignored.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// The files and globs that its rules name, as SecLang's `Include` and `@pmFromFile` do. A host
    /// that reloads on a change watches these too.
    pub fn included_paths(&self) -> impl Iterator<Item = &Path> {
        self.0.seclang.iter().flat_map(|it| it.named_paths()).map(AsRef::as_ref)
    }

    /// The fields that its rules could name.
    pub fn scheme(&self) -> &Scheme {
        &self.0.environment.scheme
    }

    /// The ids of the enabled rules.
    pub fn rule_ids(&self) -> impl Iterator<Item = &str> {
        let mut seen = std::collections::HashSet::new();
        let entries =
            self.0.filter.entries().iter().filter(move |it| seen.insert(Arc::as_ptr(&it.rule)));
        let (before, after): (Vec<_>, Vec<_>) =
            entries.partition(|entry| entry.side == Side::Before);
        let [before, after] =
            [before, after].map(|side| side.into_iter().map(|entry| &*entry.rule.id));
        before.chain(self.0.seclang.iter().flat_map(|it| it.rule_ids())).chain(after)
    }

    #[inline]
    pub(crate) fn services(&self) -> &Services {
        self.2.as_deref().unwrap_or(&self.0.services)
    }

    pub(crate) fn limits(&self) -> &Limits {
        self.0.environment.limits()
    }

    /// Whether a rule of this phase may call a blocking function.
    pub(crate) fn may_block_in(&self, phase: Phase) -> bool {
        let has_stage = |side| self.0.filter.has_stage((phase, side));
        self.0.may_block && (has_stage(Side::Before) || has_stage(Side::After))
    }
}
