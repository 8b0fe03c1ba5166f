//! The arguments that say what to refuse. A replay takes the same ones as the proxy.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tamis::{FailMode, Policy};

#[derive(clap::Args)]
#[command(next_help_heading = "Policy")]
pub struct PolicyArguments {
    /// For a request whose body is over the rules' limit or cannot be inflated
    #[arg(long, value_name = "POLICY", default_value = "refuse", value_parser = fail_mode())]
    partial_request: FailMode,

    /// For a response whose body is over the rules' limit or cannot be inflated
    #[arg(long, value_name = "POLICY", default_value = "pass", value_parser = fail_mode())]
    partial_response: FailMode,

    /// For a request whose host is invalid, such as a.test:x
    #[arg(long, value_name = "POLICY", default_value = "refuse", value_parser = fail_mode())]
    invalid_host: FailMode,
}

pub fn fail_mode() -> impl TypedValueParser<Value = FailMode> {
    let mode = |name: String| if name == "refuse" { FailMode::Refuse } else { FailMode::Pass };
    PossibleValuesParser::new(["refuse", "pass"]).map(mode)
}

impl PolicyArguments {
    pub fn policy(&self) -> Policy {
        Policy::new()
            .partial_request(self.partial_request)
            .partial_response(self.partial_response)
            .invalid_host(self.invalid_host)
    }
}
