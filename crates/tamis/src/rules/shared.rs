//! Rules that can be replaced while they serve.

use std::sync::Arc;

use arc_swap::ArcSwap;

use super::rule_set::RuleSet;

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
