//! Internal to tamis: the reverse proxy behind `tamis proxy`.

#![forbid(unsafe_code)]

mod body;
mod client;
mod connection;
mod field_headers;
mod fields;
mod forwarding;
mod framing;
mod handler;
mod heads;
mod origin;
mod server;
mod settings;
mod socket;
mod tls;
mod upstream;

pub use field_headers::FieldHeader;
pub use forwarding::{Network, Trust};
pub use origin::Origin;
pub use server::run;
pub use settings::{DEFAULT_MAX_HEADERS, Settings};
pub use tls::Identity;
