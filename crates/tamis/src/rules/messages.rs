//! The messages of one transaction, and what their heads say of their bodies.

use tamis_http::{
    Request, Response,
    multipart::{cut, media_type},
};
use tamis_traffic::Record;

use super::rule_set::RuleSet;

/// The rules, and the messages as far as they have arrived.
#[derive(Clone, Copy)]
pub(crate) struct Messages<'a> {
    pub rules: &'a RuleSet,
    pub request: &'a Request,
    pub response: Option<&'a Response>,
}

impl<'a> Messages<'a> {
    pub fn of(rules: &'a RuleSet, record: &'a Record) -> Self {
        Self { rules, request: record.request(), response: record.response() }
    }

    /// Whether a rule reads bodies of the response's media type.
    pub fn reads_response_type(self) -> bool {
        self.rules.needs_response_body()
            && self
                .rules
                .0
                .seclang
                .iter()
                .any(|it| it.inspects_response_type(self.response_header("content-type")))
    }

    /// Waiting for the end of an event stream would hold its events back for as long as it lasts.
    /// The same goes for the messages of a gRPC call.
    pub fn is_event_stream(self) -> bool {
        let media_type = media_type(self.response_header("content-type"));
        media_type.eq_ignore_ascii_case(b"text/event-stream")
            || media_type.starts_with(b"application/grpc")
    }

    pub fn needs_response_body(self) -> bool {
        self.response.is_some() && self.reads_response_type() && !self.is_event_stream()
    }

    /// Whether the response is a range that has some of the first `limit` bytes of a body, but not all.
    pub fn splits_start_of_response(self, limit: usize) -> bool {
        let number = |text: &[u8]| str::from_utf8(text).ok()?.trim().parse::<u64>().ok();
        let (range, length) = cut(cut(self.response_header("content-range"), b' ').1, b'/');
        let (first, last) = cut(range, b'-');
        let inspected = number(length).unwrap_or(u64::MAX).min(limit as u64);
        self.response.is_some_and(|response| response.status() == 206)
            && number(first).zip(number(last)).is_some_and(|(first, last)| {
                first < inspected && (first > 0 || last < inspected - 1)
            })
    }

    fn response_header(&self, name: &str) -> &[u8] {
        self.response.and_then(|it| it.header_values(name).last()).unwrap_or_default()
    }
}
