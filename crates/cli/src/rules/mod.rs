//! The commands on rules.

mod batches;
mod bench;
mod check;
mod diff;
mod eval;
mod explain;
mod fmt;
#[cfg(feature = "hash")]
mod images;
pub mod load;
pub mod policy;
pub mod print;
mod profile;
mod replay;
mod report;
mod test;
mod traffic;

use crate::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Judge requests by rules
    Eval(eval::Arguments),
    /// Report every mistake in rules
    Check(check::Arguments),
    /// Print expressions in their canonical spelling
    Fmt(fmt::Arguments),
    /// Show why a request got its verdict
    Explain(explain::Arguments),
    /// Show the requests that two sets of rules judge differently
    Diff(diff::Arguments),
    /// Hold rules to the verdicts that test cases expect
    Test(test::Arguments),
    /// Show what each rule costs on some traffic
    Profile(profile::Arguments),
    /// Measure how long rules take to load and to run
    Bench(bench::Arguments),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Eval(arguments) => arguments.run(),
            Self::Check(arguments) => arguments.run(),
            Self::Fmt(arguments) => arguments.run(),
            Self::Explain(arguments) => arguments.run(),
            Self::Diff(arguments) => arguments.run(),
            Self::Test(arguments) => arguments.run(),
            Self::Profile(arguments) => arguments.run(),
            Self::Bench(arguments) => arguments.run(),
        }
    }
}

pub fn has_diagnostics(error: &tamis::LoadError) -> bool {
    !error.diagnostics().is_empty()
}
