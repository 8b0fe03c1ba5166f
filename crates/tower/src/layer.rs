//! The layer and its settings.

use std::{num::NonZeroUsize, sync::Arc, thread, time::Duration};

use bytes::Bytes;
use http::{Response, request::Parts};
use tamis::{FailMode, Policy, Report, SharedRules, Verdict};
use tokio::sync::Semaphore;

use crate::{
    driver::Shared,
    service::{Firewall, Settings},
};

/// Wraps a service in a [`Firewall`]. Its clones share their rules and their cap on memory.
#[derive(Clone, derive_more::Debug)]
#[debug("FirewallLayer({:?}, {:?})", _0.rules, _0.policy)]
pub struct FirewallLayer(Settings);

impl FirewallLayer {
    /// Takes a [`RuleSet`](tamis::RuleSet), or [`SharedRules`] to replace later. The layer starts
    /// with the [`Policy`] of those rules, and keeps its own from then on.
    pub fn new(rules: impl Into<SharedRules>) -> Self {
        let rules = rules.into();
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let shared =
            Shared { cores: Semaphore::new(cores).into(), on_challenge: None, on_report: None };
        let policy = rules.current().policy().clone();
        Self(Settings { rules, policy, describe: None, shared: shared.into() })
    }

    /// Sets [`Policy::detect_only`].
    #[must_use]
    pub fn detect_only(self, detects_only: bool) -> Self {
        self.map_policy(|policy| policy.detect_only(detects_only))
    }

    /// Sets [`Policy::partial_request`].
    #[must_use]
    pub fn partial_request(self, mode: FailMode) -> Self {
        self.map_policy(|policy| policy.partial_request(mode))
    }

    /// Sets [`Policy::partial_response`].
    #[must_use]
    pub fn partial_response(self, mode: FailMode) -> Self {
        self.map_policy(|policy| policy.partial_response(mode))
    }

    /// Sets [`Policy::internal_error`].
    #[must_use]
    pub fn internal_error(self, mode: FailMode) -> Self {
        self.map_policy(|policy| policy.internal_error(mode))
    }

    /// Sets [`Policy::body_timeout`].
    #[must_use]
    pub fn body_timeout(self, timeout: Duration) -> Self {
        self.map_policy(|policy| policy.body_timeout(timeout))
    }

    /// Sets [`Policy::buffer_limit`].
    #[must_use]
    pub fn buffer_limit(self, bytes: usize) -> Self {
        self.map_policy(|policy| policy.buffer_limit(bytes))
    }

    /// How much of the [limit](Self::buffer_limit) is in use.
    pub fn buffered_bytes(&self) -> usize {
        self.0.policy.buffered_bytes()
    }

    /// Lets the host add what it knows of each request, such as its address or fields of its own.
    #[must_use]
    pub fn describe(
        self,
        describe: impl Fn(&Parts, &mut tamis::Request) + Send + Sync + 'static,
    ) -> Self {
        Self(Settings { describe: Some(Arc::new(describe)), ..self.0 })
    }

    /// Hands challenges to the host, which returns its page, or `None` for a client that has already
    /// passed. No later rule runs either way. Without this, a challenge is answered as a block is.
    #[must_use]
    pub fn on_challenge(
        mut self,
        challenge: impl Fn(&Parts, &Verdict) -> Option<Response<Bytes>> + Send + Sync + 'static,
    ) -> Self {
        Arc::make_mut(&mut self.0.shared).on_challenge = Some(Arc::new(challenge));
        self
    }

    /// Calls `report` once for each request, even one whose client leaves. It must not block.
    #[must_use]
    pub fn on_report(mut self, report: impl Fn(Report) + Send + Sync + 'static) -> Self {
        Arc::make_mut(&mut self.0.shared).on_report = Some(Arc::new(report));
        self
    }

    fn map_policy(self, change: impl FnOnce(Policy) -> Policy) -> Self {
        Self(Settings { policy: change(self.0.policy), ..self.0 })
    }
}

impl<S> tower_layer::Layer<S> for FirewallLayer {
    type Service = Firewall<S>;

    fn layer(&self, inner: S) -> Firewall<S> {
        Firewall { inner, settings: Arc::new(self.0.clone()) }
    }
}
