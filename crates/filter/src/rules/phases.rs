//! Cloudflare's phases, which decide the order in which rule sets run.

use tamis_diagnostic::quoted;

use crate::{Fault, document::Node};

const NAMES: [&str; 26] = [
    "ddos_l4",
    "magic_transit",
    "magic_transit_managed",
    "magic_transit_ratelimit",
    "http_request_dynamic_redirect",
    "http_request_sanitize",
    "http_request_transform",
    "http_request_origin",
    "http_request_api_gateway_early",
    "http_config_settings",
    "ddos_l7",
    "http_request_firewall_custom",
    "http_ratelimit",
    "http_request_api_gateway_late",
    "http_request_firewall_managed",
    "http_request_sbfm",
    "http_request_redirect",
    "http_request_late_transform",
    "http_request_cache_settings",
    "http_request_snippets",
    "http_request_cloud_connector",
    "http_custom_errors",
    "http_response_headers_transform",
    "http_response_compression",
    "http_response_firewall_managed",
    "http_log_custom_fields",
];

/// A phase, by its position in the order. All unknown phases share the last position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RulePhase(usize);

impl RulePhase {
    fn named(name: &str) -> Option<Self> {
        NAMES.iter().position(|known| known.eq_ignore_ascii_case(name)).map(Self)
    }

    /// Reads a phase. New ones appear, so an unknown name is an error only if it looks like a typo.
    pub(super) fn read(node: &Node, warnings: &mut Vec<Fault>) -> Result<Self, Fault> {
        let name = node.text()?;
        if let Some(phase) = Self::named(name) {
            return Ok(phase);
        }
        let fault = node.fault(format!("unknown phase {}", quoted(name))).suggest(name, NAMES);
        if fault.help.is_some() {
            return Err(fault);
        }
        warnings.push(fault.help("it runs after the other phases of the request"));
        Ok(Self(NAMES.len()))
    }

    pub(super) fn is_of_rate_limits(self) -> bool {
        Some(self) == Self::named("http_ratelimit")
    }

    pub fn is_of_response(self) -> bool {
        self.0 < NAMES.len() && Some(self) >= Self::named("http_custom_errors")
    }
}

/// The phase of custom rules.
impl Default for RulePhase {
    fn default() -> Self {
        Self::named("http_request_firewall_custom").expect("it is in the list")
    }
}
