//! What the rules need of a body, given the head of its message.

/// What the rules that can still match a message do with its body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BodyNeed {
    /// How much of the body they read. `None` if none of them reads it.
    pub limits: Option<ReadLimits>,
    /// Whether a rule that reads the body can change what becomes of the message.
    pub decides: bool,
    /// Whether any rule that waits for the body can stop the message, even one that does not read it.
    pub may_stop: bool,
    /// A deciding rule would miss the rest of a longer body, and the operator has not allowed that.
    pub refused_past: Option<usize>,
    /// Whether a deciding rule reads a malformed body with no way to ask if it is malformed.
    pub refuses_malformed: bool,
    /// Whether a rule stops the request whatever its body holds.
    pub is_settled: bool,
}

/// How many bytes of a body are inspected. The two languages each have a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadLimits {
    /// Past this, some rule misses the rest of the body.
    pub min: usize,
    /// Past this, no rule reads on.
    pub max: usize,
}

impl ReadLimits {
    pub fn of(limit: usize) -> Self {
        Self { min: limit, max: limit }
    }

    pub fn and(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

impl BodyNeed {
    /// What two sets of rules need together.
    pub fn and(self, other: Self) -> Self {
        Self {
            limits: self.limits.into_iter().chain(other.limits).reduce(ReadLimits::and),
            decides: self.decides || other.decides,
            may_stop: self.may_stop || other.may_stop,
            refused_past: self.refused_past.into_iter().chain(other.refused_past).min(),
            refuses_malformed: self.refuses_malformed || other.refuses_malformed,
            is_settled: self.is_settled || other.is_settled,
        }
    }
}
