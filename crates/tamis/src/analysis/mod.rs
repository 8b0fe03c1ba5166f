//! Tools for those who write rules: what a change does, whether tests hold, and what rules cost.

mod bench;
mod cases;
mod clock;
mod diff;
mod explain;
mod format;
mod lint;
mod outline;
mod profile;
pub mod replay;
mod shown;

pub use bench::{Bench, Comparison, LoadedBench, Measurement};
pub use cases::{Case, CaseResult, TestRun};
pub use clock::ReplayClock;
pub use diff::{Change, Decision, Diff, Example, Group};
pub use explain::{Explanation, UnknownRuleError, explain};
pub use format::{expression_from_json, expression_to_json, format_expression, format_file};
pub use lint::lint;
pub use profile::{Profile, Profiler};
