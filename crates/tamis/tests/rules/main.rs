//! Wireshark-syntax rules, through the public API.

#![cfg(feature = "rules")]

mod actions;
mod analysis;
mod conformance;
mod coverage;
mod errors;
mod files;
mod geoip;
mod hosts;
#[cfg(feature = "image")]
mod images;
mod inspection;
mod limits;
mod lists;
mod rate_limits;
mod references;
mod replay;
mod support;
