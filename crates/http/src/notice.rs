//! Notices: what was not inspected, or not done, and why.

use std::{fmt, sync::Arc};

macro_rules! notice_codes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// The kind of a notice. Programs act on this; the notice's sentence is for people.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum NoticeCode {
            $($(#[$doc])* $variant,)*
        }

        impl NoticeCode {
            /// Every code.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// Its name in JSON and logs, such as `request_body_truncated`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

notice_codes! {
    /// The request does not have one length, or names two hosts or an empty one.
    MalformedRequest = "malformed_request",
    /// The request's host is not a name or an address, with at most a port after it.
    InvalidHost = "invalid_host",
    /// Only the start of the request's body was inspected.
    RequestBodyTruncated = "request_body_truncated",
    /// The request's `Content-Encoding` is unknown, or its body is not so encoded.
    RequestBodyUndecodable = "request_body_undecodable",
    /// The request's body came too slowly.
    RequestBodyTimeout = "request_body_timeout",
    /// The request's body broke off.
    RequestBodyBroken = "request_body_broken",
    /// Only the start of the response's body was inspected.
    ResponseBodyTruncated = "response_body_truncated",
    /// The response's `Content-Encoding` is unknown, or its body is not so encoded.
    ResponseBodyUndecodable = "response_body_undecodable",
    /// The response's body broke off.
    ResponseBodyBroken = "response_body_broken",
    /// The response is an event stream, which has no end to wait for.
    ResponseEventStream = "response_event_stream",
    /// The buffer limit left no room for a body.
    BufferFull = "buffer_full",
    /// The server had no thread to run the rules on.
    Overloaded = "overloaded",
    /// The rules panicked, or the server could not hand over a body.
    InternalError = "internal_error",
    /// The body is longer than `SecRequestBodyNoFilesLimit`, so its arguments were not read.
    ArgumentsTooLarge = "arguments_too_large",
    /// The request has more arguments than `SecArgumentsLimit`.
    TooManyArguments = "too_many_arguments",
    /// The body is JSON that nests deeper than `SecRequestBodyJsonDepthLimit`.
    JsonTooDeep = "json_too_deep",
    /// The body's XML entities or JSON names expand past the limit `body-expansion`.
    BodyExpansion = "body_expansion",
    /// A part of a multipart body has more headers than the limit `part-headers`.
    TooManyPartHeaders = "too_many_part_headers",
    /// A function's result was too large, so rules took it for missing.
    ResultTooLarge = "result_too_large",
    /// A SecLang text was cut short once its macros were expanded.
    MacroTooLarge = "macro_too_large",
    /// A SecLang collection could not keep all that a rule wrote to it.
    CollectionFull = "collection_full",
    /// A SecLang regex did not compile once its macros were expanded.
    RegexUnusable = "regex_unusable",
    /// A backtracking regex used up its budget of steps.
    RegexOutOfSteps = "regex_out_of_steps",
    /// A regex matches one value more often than the limit `regex-matches`.
    TooManyRegexMatches = "too_many_regex_matches",
    /// `@geoLookup` ran with no geolocation database.
    NoGeoipDatabase = "no_geoip_database",
    /// A picture is damaged, or in a format that has no decoder.
    ImageUndecodable = "image_undecodable",
    /// A picture has more pixels than the limit `image-pixels`.
    ImageTooLarge = "image_too_large",
    /// A picture has too little detail for PDQ.
    ImageLowQuality = "image_low_quality",
    /// The request has more pictures than the limit `images`.
    TooManyImages = "too_many_images",
    /// A redirect's target is an expression whose value is missing.
    RedirectTargetMissing = "redirect_target_missing",
    /// A rule matched whose action only Cloudflare can carry out, such as a rewrite.
    ActionNotApplied = "action_not_applied",
}

impl fmt::Display for NoticeCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Something that kept the rules from doing all that they say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub code: NoticeCode,
    /// The rule that it is about, if it is about one.
    pub rule: Option<Arc<str>>,
    /// A sentence for the operator.
    pub text: String,
}

impl Notice {
    pub fn new(code: NoticeCode, text: impl Into<String>) -> Self {
        Self { code, rule: None, text: text.into() }
    }

    pub fn about_rule(self, id: &Arc<str>) -> Self {
        Self { rule: Some(id.clone()), ..self }
    }
}
