//! What a line of a log says that it leaves out.

use serde::{Deserialize, Serialize};
use tamis_http::Request;

/// A part of a request or its response that a record lacks, though the server had it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Omitted {
    /// The query.
    Query,
    /// Some of the headers, or parts of their values.
    Headers,
    /// The request's body, or some of it.
    Body,
    /// The response's body.
    ResponseBody,
    /// The values that were replaced with the word `redacted`.
    Secrets,
}

impl Omitted {
    /// A sentence which says that a record lacks these parts.
    pub fn sentence(parts: impl IntoIterator<Item = Self>) -> Option<String> {
        let names = Vec::from_iter(parts.into_iter().map(|part| match part {
            Self::Query => "query",
            Self::Headers => "headers",
            Self::Body => "body",
            Self::ResponseBody => "response's body",
            Self::Secrets => "redacted values",
        }));
        let names = match names.split_last()? {
            (only, []) => only.to_string(),
            (last, others) => format!("{} and {last}", others.join(", ")),
        };
        Some(format!(
            "the record is incomplete: it lacks its {names}, so its verdict may not be the server's"
        ))
    }

    /// What can be told of a line of a log that has no `omitted` member to say so.
    pub(crate) fn from_unmarked(request: &Request) -> Vec<Self> {
        let is_redacted = |text: &[u8]| memchr::memmem::find(text, b"redacted").is_some();
        let mut texts = request.headers().map(|it| it.1).chain([request.uri(), request.body()]);
        let has_body = request.header_values("content-length").any(|it| it != b"0")
            || request.header_values("transfer-encoding").next().is_some();
        let lacks_body = has_body && request.body().is_empty();
        let secrets = texts.any(is_redacted).then_some(Self::Secrets);
        lacks_body.then_some(Self::Body).into_iter().chain(secrets).collect()
    }
}
