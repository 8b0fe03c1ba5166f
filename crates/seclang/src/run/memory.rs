//! What rules write during a transaction.

use std::{sync::atomic::AtomicBool, time::Duration};

use fixedbitset::FixedBitSet;

use super::{
    persistent::Bindings,
    tables::{Table, Tx},
    values::Pairs,
};
use crate::model::{Config, Engine, Processor, RemovalId};

#[derive(Debug, Default)]
pub(crate) struct Memory {
    pub(crate) tx: Tx,
    pub(super) environment: Table,
    pub(super) geo: Table,
    pub(super) bindings: Bindings,
    /// The hits of the running rule, each under its full name.
    pub(super) matched: Pairs,
    /// The indexes in `matched` of the hits on values from the traffic. The last is the one to quote.
    pub(super) logged_hits: Vec<usize>,
    /// What the running rule has added to anomaly scores.
    pub(super) points: i64,
    /// The highest severity so far, which is the lowest number.
    pub(super) severity: Option<u8>,
    /// A macro of the running rule was truncated. It is atomic since a `View` sets it via `&self`.
    pub(super) is_truncated: AtomicBool,
    pub(crate) processor: Option<Processor>,
    pub(crate) started: Duration,
    pub(crate) elapsed: Duration,

    pub(crate) engine: Engine,
    pub(crate) request_body_access: bool,
    pub(crate) request_body_limit: usize,
    pub(crate) response_body_access: bool,
    /// The first phase that may still run.
    pub(crate) next_phase: usize,
    /// The rules that `ctl` actions have removed.
    pub(crate) removed_rules: FixedBitSet,
    /// The `ctl` actions that have removed a target.
    pub(super) removed_targets: Vec<RemovalId>,
}

impl Memory {
    #[inline]
    pub(super) fn take_truncated(&mut self) -> bool {
        std::mem::take(self.is_truncated.get_mut())
    }

    /// Frees the copies of the values that matched last.
    pub fn release_matches(&mut self) {
        self.matched = Pairs::default();
    }

    pub fn reset(&mut self, config: &Config) {
        self.tx.reset(&config.slots);
        self.environment.clear();
        config.environment.iter().for_each(|(name, value)| self.environment.set(name, Some(value)));
        self.geo.clear();
        self.bindings.clear();
        self.take_truncated();
        self.severity = None;
        self.processor = None;
        self.engine = config.settings.engine;
        self.request_body_limit = config.settings.request_body.limit;
        self.request_body_access = config.settings.request_body.access;
        self.response_body_access = config.settings.response_body.access;
        self.next_phase = 0;
        self.removed_rules.clear();
        self.removed_rules.grow(config.rules.len());
        self.removed_targets.clear();
    }
}
