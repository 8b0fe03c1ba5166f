//! The layer and its settings.

use std::{fmt, num::NonZeroUsize, sync::Arc, thread, time::Duration};

use arc_swap::ArcSwap;
use bytes::Bytes;
use http::{Response, request::Parts};
use tamis::{RuleSet, Verdict};
use tokio::sync::Semaphore;

use crate::{Firewall, Report, budget::Budget};

/// Rules that can be replaced while they serve. Clones are one and the same.
#[derive(Clone, Debug)]
pub struct SharedRules(Arc<ArcSwap<RuleSet>>);

impl SharedRules {
    /// The rules that the next request will meet.
    pub fn current(&self) -> RuleSet {
        RuleSet::clone(&self.0.load())
    }

    /// Takes effect at once. A request in flight ends with the rules that it began with.
    pub fn replace(&self, rules: RuleSet) {
        self.0.store(Arc::new(rules));
    }
}

impl From<RuleSet> for SharedRules {
    fn from(rules: RuleSet) -> Self {
        Self(Arc::new(ArcSwap::from_pointee(rules)))
    }
}

/// What to do with a message that the rules could not wholly judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// Answer with an error.
    Refuse,
    /// Let it through, with a note in its [`Report`].
    Pass,
}

type Describe = dyn Fn(&Parts, &mut tamis::Request) + Send + Sync;
type Challenge = dyn Fn(&Parts, &Verdict) -> Option<Response<Bytes>> + Send + Sync;

/// Wraps a service in a [`Firewall`]. Its clones share their rules and their cap on memory.
#[derive(Clone)]
pub struct FirewallLayer {
    pub(crate) rules: SharedRules,
    pub(crate) detects_only: bool,
    pub(crate) partial_request: Policy,
    pub(crate) partial_response: Policy,
    pub(crate) internal_error: Policy,
    pub(crate) body_timeout: Duration,
    pub(crate) budget: Budget,
    /// Bounds the bodies that are being inflated or decoded, and so the memory that takes.
    pub(crate) heavy_work: Arc<Semaphore>,
    pub(crate) describe: Option<Arc<Describe>>,
    pub(crate) challenge: Option<Arc<Challenge>>,
    pub(crate) report: Option<Arc<dyn Fn(Report) + Send + Sync>>,
}

impl FirewallLayer {
    /// Takes a [`RuleSet`], or [`SharedRules`] to replace later.
    pub fn new(rules: impl Into<SharedRules>) -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self {
            rules: rules.into(),
            detects_only: false,
            partial_request: Policy::Refuse,
            partial_response: Policy::Pass,
            internal_error: Policy::Refuse,
            body_timeout: Duration::from_secs(30),
            budget: Budget::new(256 << 20),
            heavy_work: Arc::new(Semaphore::new(cores)),
            describe: None,
            challenge: None,
            report: None,
        }
    }

    /// Reports verdicts without applying them, and takes every [`Policy`] for `Pass`. Malformed and
    /// slow requests are still refused.
    #[must_use]
    pub fn detect_only(self, detects_only: bool) -> Self {
        Self { detects_only, ..self }
    }

    /// For a request whose body is over the rules' limit or cannot be inflated, and that no rule
    /// stops. The default refuses it, with 413 or 415.
    #[must_use]
    pub fn partial_request(self, partial_request: Policy) -> Self {
        Self { partial_request, ..self }
    }

    /// The same for a response, which is refused with 502. The default passes it.
    #[must_use]
    pub fn partial_response(self, partial_response: Policy) -> Self {
        Self { partial_response, ..self }
    }

    /// For a panic while rules run, as in a function of the host's. The default refuses, with 500.
    #[must_use]
    pub fn internal_error(self, internal_error: Policy) -> Self {
        Self { internal_error, ..self }
    }

    /// How long a body that is being buffered may pause, or lag behind 1 KiB a second. The default
    /// is 30 seconds, and a request that takes longer gets 408.
    #[must_use]
    pub fn body_timeout(self, timeout: Duration) -> Self {
        // Any longer could overflow an `Instant`.
        Self { body_timeout: timeout.min(Duration::from_secs(u32::MAX.into())), ..self }
    }

    /// How many bytes all buffered bodies may take together; 256 MiB by default. A body counts twice,
    /// as sent and as inspected. A request that does not fit gets 503.
    #[must_use]
    pub fn buffer_limit(self, bytes: usize) -> Self {
        Self { budget: Budget::new(bytes), ..self }
    }

    /// How much of the [limit](Self::buffer_limit) is in use.
    pub fn buffered_bytes(&self) -> usize {
        self.budget.used()
    }

    /// Lets the host add what it knows of each request, such as its address or fields of its own.
    #[must_use]
    pub fn describe(
        self,
        describe: impl Fn(&Parts, &mut tamis::Request) + Send + Sync + 'static,
    ) -> Self {
        Self { describe: Some(Arc::new(describe)), ..self }
    }

    /// Hands challenges to the host, which returns its page, or `None` for a client that has already
    /// passed. No later rule runs either way. Without this, a challenge is answered with 403.
    #[must_use]
    pub fn on_challenge(
        self,
        challenge: impl Fn(&Parts, &Verdict) -> Option<Response<Bytes>> + Send + Sync + 'static,
    ) -> Self {
        Self { challenge: Some(Arc::new(challenge)), ..self }
    }

    /// Calls `report` once for each request, even one whose client leaves. It must not block.
    #[must_use]
    pub fn on_report(self, report: impl Fn(Report) + Send + Sync + 'static) -> Self {
        Self { report: Some(Arc::new(report)), ..self }
    }

    pub(crate) fn refuses(&self, policy: Policy) -> bool {
        policy == Policy::Refuse && !self.detects_only
    }
}

impl<S> tower_layer::Layer<S> for FirewallLayer {
    type Service = Firewall<S>;

    fn layer(&self, inner: S) -> Firewall<S> {
        Firewall::new(inner, self.clone())
    }
}

impl fmt::Debug for FirewallLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FirewallLayer")
            .field("rules", &self.rules)
            .field("detect_only", &self.detects_only)
            .finish_non_exhaustive()
    }
}
