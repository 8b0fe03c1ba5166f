//! The arguments that say what to refuse. A replay takes the same ones as the proxy.

use tamis::{FailMode, Policy};

#[derive(clap::Args)]
#[command(next_help_heading = "Policy")]
pub struct PolicyArguments {
    /// For a request whose body is over the rules' limit or cannot be inflated
    #[arg(long, value_name = "POLICY", default_value = "refuse")]
    partial_request: FailModeArgument,

    /// For a response whose body is over the rules' limit or cannot be inflated
    #[arg(long, value_name = "POLICY", default_value = "pass")]
    partial_response: FailModeArgument,

    /// For a request whose host is invalid, such as a.test:x
    #[arg(long, value_name = "POLICY", default_value = "refuse")]
    invalid_host: FailModeArgument,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum FailModeArgument {
    Refuse,
    Pass,
}

impl From<FailModeArgument> for FailMode {
    fn from(argument: FailModeArgument) -> Self {
        match argument {
            FailModeArgument::Refuse => Self::Refuse,
            FailModeArgument::Pass => Self::Pass,
        }
    }
}

impl PolicyArguments {
    pub fn policy(&self) -> Policy {
        Policy::new()
            .partial_request(self.partial_request.into())
            .partial_response(self.partial_response.into())
            .invalid_host(self.invalid_host.into())
    }
}
