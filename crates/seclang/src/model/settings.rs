//! The directives that configure the engine.

use std::sync::Arc;

use tamis_http::Limits;
use tamis_scan::transform::UnicodeMap;

/// `SecRuleEngine`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Engine {
    #[default]
    On,
    Off,
    DetectionOnly,
}

impl Engine {
    pub const NAMES: &[(&str, Self)] =
        &[("On", Self::On), ("Off", Self::Off), ("DetectionOnly", Self::DetectionOnly)];
}

/// How a request body is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Processor {
    UrlEncoded,
    Multipart,
    Json,
    Xml,
}

impl Processor {
    pub const NAMES: &[(&str, Self)] = &[
        ("URLENCODED", Self::UrlEncoded),
        ("MULTIPART", Self::Multipart),
        ("JSON", Self::Json),
        ("XML", Self::Xml),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

/// Whether a body is inspected, and how much of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BodySettings {
    pub access: bool,
    pub limit: usize,
    /// Whether a directive gave the limit.
    pub is_limit_set: bool,
    /// Whether a longer body is refused, rather than inspected in part.
    pub reject: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub engine: Engine,
    pub request_body: BodySettings,
    pub response_body: BodySettings,
    /// Lower-case. `None` until a directive names or clears them.
    pub response_types: Option<Vec<Vec<u8>>>,
    pub no_files_limit: usize,
    pub json_depth_limit: usize,
    pub arguments_limit: usize,
    pub argument_separator: u8,
    pub upload_file_limit: usize,
    pub unicode_map: Arc<UnicodeMap>,
    /// Seconds that an untouched persistent collection lasts.
    pub collection_timeout: u32,
    /// `SecWebAppId`. Applications with different ids have separate persistent collections.
    pub application: Vec<u8>,
    /// The host's limits, which no directive can change.
    pub limits: Limits,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            engine: Engine::On,
            request_body: BodySettings {
                access: true,
                limit: 128 << 20,
                is_limit_set: false,
                reject: true,
            },
            response_body: BodySettings {
                access: false,
                limit: 512 << 10,
                is_limit_set: false,
                reject: false,
            },
            response_types: None,
            no_files_limit: 1 << 20,
            json_depth_limit: 10_000,
            arguments_limit: usize::MAX,
            argument_separator: b'&',
            upload_file_limit: usize::MAX,
            unicode_map: Arc::default(),
            collection_timeout: 3600,
            application: Vec::new(),
            limits: Limits::default(),
        }
    }
}

impl Settings {
    /// Whether a response with this `Content-Type` has its body inspected.
    pub fn inspects_response_type(&self, content_type: &[u8]) -> bool {
        let media_type =
            content_type.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii();
        match &self.response_types {
            Some(listed) => listed.iter().any(|listed| listed.eq_ignore_ascii_case(media_type)),
            None => true,
        }
    }
}
