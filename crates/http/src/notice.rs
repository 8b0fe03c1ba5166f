//! Notices: what was not inspected, or not done, and why.

use std::sync::Arc;

/// The kind of a notice. Programs act on this; the notice's sentence is for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum NoticeCode {
    /// The request does not have one length, or names two hosts or an empty one.
    MalformedRequest,
    /// The request's host is not a name or an address, with at most a port after it.
    InvalidHost,
    /// The request's target has a `#`, at which some servers end it and some do not.
    InvalidTarget,
    /// A rule stopped the request only in another reading of its path, host or cookies.
    OtherReading,
    /// The request's body is not of the type that it claims, so not all of it could be read.
    BodyMalformed,
    /// Applications read the request's body in different ways.
    BodyAmbiguous,
    /// Only the start of the request's body was inspected.
    RequestBodyTruncated,
    /// The request's `Content-Encoding` or charset cannot be undone, or its body is not so encoded.
    RequestBodyUndecodable,
    /// The request's body came too slowly.
    RequestBodyTimeout,
    /// The request's body broke off.
    RequestBodyBroken,
    /// Only the start of the response's body was inspected.
    ResponseBodyTruncated,
    /// The response's `Content-Encoding` is unknown, or its body is not so encoded.
    ResponseBodyUndecodable,
    /// The response's body broke off.
    ResponseBodyBroken,
    /// The response is a range of a body that rules read.
    ResponseRange,
    /// The response is an event stream, which has no end to wait for.
    ResponseEventStream,
    /// The buffer limit left no room for a body.
    BufferFull,
    /// The server had no thread to run the rules on.
    Overloaded,
    /// The rules panicked, or the server could not hand over a body.
    InternalError,
    /// The body is longer than `SecRequestBodyNoFilesLimit`, so its arguments were not read.
    ArgumentsTooLarge,
    /// The request has more arguments than `SecArgumentsLimit`.
    TooManyArguments,
    /// The body is JSON that nests deeper than `SecRequestBodyJsonDepthLimit`.
    JsonTooDeep,
    /// The body's XML entities or JSON names expand past the limit `body-expansion`.
    BodyExpansion,
    /// A part of a multipart body has more headers than the limit `part-headers`.
    TooManyPartHeaders,
    /// A function's result was too large, so rules took it for missing.
    ResultTooLarge,
    /// A SecLang text was cut short once its macros were expanded.
    MacroTooLarge,
    /// A SecLang collection could not keep all that a rule wrote to it.
    CollectionFull,
    /// A SecLang regex did not compile once its macros were expanded.
    RegexUnusable,
    /// A backtracking regex used up its budget of steps.
    RegexOutOfSteps,
    /// A regex matches one value more often than the limit `regex-matches`.
    TooManyRegexMatches,
    /// `@geoLookup` ran with no geolocation database.
    NoGeoipDatabase,
    /// A picture is damaged, or in a format that has no decoder.
    ImageUndecodable,
    /// A picture has more pixels than the limit `image-pixels`.
    ImageTooLarge,
    /// A picture has too little detail for PDQ.
    ImageLowQuality,
    /// The request has more pictures than the limit `images`, or more pixels than `request-pixels`.
    TooManyImages,
    /// A redirect's target is an expression whose value is missing.
    RedirectTargetMissing,
    /// A rule matched whose action only Cloudflare can carry out, such as a rewrite.
    ActionNotApplied,
    /// The record is a line of a log that left out some of what the rules read.
    RecordIncomplete,
}

impl NoticeCode {
    /// Every code.
    pub const ALL: &'static [Self] = strum::VariantArray::VARIANTS;

    /// Its name in JSON and logs, such as `request_body_truncated`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it says that a picture which may be listed was not looked up. A blank one cannot be listed.
    pub fn is_of_unchecked_picture(self) -> bool {
        matches!(self, Self::ImageUndecodable | Self::ImageTooLarge | Self::TooManyImages)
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
    /// False if no stopping rule is affected, or if the rules or the operator have allowed for it.
    pub is_refusable: bool,
}

impl Notice {
    pub fn new(code: NoticeCode, text: impl Into<String>) -> Self {
        Self { code, rule: None, text: text.into(), is_refusable: true }
    }

    pub fn about_rule(self, id: &Arc<str>) -> Self {
        Self { rule: Some(id.clone()), ..self }
    }
}
