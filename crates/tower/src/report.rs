//! What the host is told of each request.

use http::StatusCode;
use tamis::{Verdict, traffic::Record};

/// What the layer did with a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// It reached the inner service, and nothing stopped its response.
    Passed,
    /// The verdict was applied: a block, a redirect or a challenge.
    Stopped,
    /// It was refused as malformed, slow or impossible to inspect. [`Report::notices`] says which.
    Refused,
    /// The client left before it was judged.
    Abandoned,
}

impl Outcome {
    /// Its name in logs, such as `passed`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Stopped => "stopped",
            Self::Refused => "refused",
            Self::Abandoned => "abandoned",
        }
    }
}

/// A request that the layer is done with. See [`on_report`](crate::FirewallLayer::on_report).
#[derive(Debug)]
pub struct Report {
    pub(crate) verdict: Verdict,
    pub(crate) record: Record,
    pub(crate) outcome: Outcome,
    pub(crate) status: Option<StatusCode>,
    pub(crate) notices: Vec<String>,
}

impl Report {
    /// The final verdict, whether or not it was applied.
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    /// What the rules were shown, credentials included, as traffic that `tamis eval` can replay.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// What was done.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The status that the client was answered with, if it came to that.
    pub fn status(&self) -> Option<StatusCode> {
        self.status
    }

    /// All that went amiss, in words for an operator: the verdict's notices and the layer's own.
    pub fn notices(&self) -> impl Iterator<Item = &str> + Clone {
        self.verdict.notices().chain(self.notices.iter().map(String::as_str))
    }
}
