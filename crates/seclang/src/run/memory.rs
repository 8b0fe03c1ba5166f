//! What rules write during a transaction.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use fixedbitset::FixedBitSet;

use super::persistent::Bindings;
use super::tables::{Table, Tx};
use super::values::Pairs;
use crate::model::{Config, Engine, Processor};

#[derive(Debug, Default)]
pub(crate) struct Memory {
    pub(crate) tx: Tx,
    pub(super) environment: Table,
    pub(super) geo: Table,
    pub(super) bindings: Bindings,
    /// The hits of the running rule, each under its full name.
    pub(super) matched: Pairs,
    /// The index in `matched` of the hit to report: the last on a value from the traffic.
    pub(super) culprit: Option<usize>,
    /// The most severe, which is the lowest.
    pub(super) severity: Option<u8>,
    /// The running rule's macros made a text that had to be cut. A view sets it, through `&self`.
    pub(super) is_cut: AtomicBool,
    pub(crate) processor: Option<Processor>,
    pub(crate) started: Duration,
    pub(crate) elapsed: Duration,

    pub(crate) engine: Engine,
    pub(crate) request_body_access: bool,
    pub(crate) response_body_access: bool,
    /// The first phase that may still run.
    pub(crate) next_phase: usize,
    /// By position.
    pub(crate) removed_rules: FixedBitSet,
    /// Indexes into [`Config::removals`].
    pub(super) removed_targets: Vec<usize>,
}

impl Memory {
    #[inline]
    pub(super) fn take_cut(&mut self) -> bool {
        std::mem::take(self.is_cut.get_mut())
    }

    pub fn reset(&mut self, config: &Config) {
        self.tx.reset(&config.slots);
        self.environment.clear();
        config.environment.iter().for_each(|(name, value)| self.environment.set(name, Some(value)));
        self.geo.clear();
        self.bindings.clear();
        self.take_cut();
        self.severity = None;
        self.processor = None;
        self.engine = config.settings.engine.unwrap_or_default();
        self.request_body_access = config.settings.request_body.access;
        self.response_body_access = config.settings.response_body.access;
        self.next_phase = 0;
        self.removed_rules.clear();
        self.removed_rules.grow(config.rules.len());
        self.removed_targets.clear();
    }
}
