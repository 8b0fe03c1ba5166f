//! A verdict as JSON. `eval`, `explain` and the servers' logs all print this one form.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use tamis_http::{ImageHit, NoticeCode, Response};

use super::verdict::{Match, Verdict};

#[derive(Serialize)]
pub(crate) struct VerdictJson<'v> {
    action: &'static str,
    rule: Option<&'v str>,
    matched: Vec<&'v str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    details: Vec<MatchJson<'v>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    anomaly_score: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_anomaly_score: Option<i64>,
    /// `None` leaves the member out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notices: Option<Vec<&'v str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notice_codes: Vec<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    image_hits: Vec<&'v ImageHit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply: Option<ReplyJson<'v>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped_products: Vec<&'v str>,
}

#[derive(Serialize)]
struct MatchJson<'v> {
    id: &'v str,
    message: Option<&'v str>,
    severity: Option<u8>,
    severity_name: Option<&'static str>,
    tags: Vec<&'v str>,
    variable: Option<Cow<'v, str>>,
    value: Option<Cow<'v, str>>,
    data: Option<Cow<'v, str>>,
}

#[derive(Serialize)]
struct ReplyJson<'v> {
    status: u16,
    headers: Vec<[Cow<'v, str>; 2]>,
    body: Cow<'v, str>,
}

/// As `tamis eval --json` prints it.
impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        VerdictJson::whole(self).serialize(serializer)
    }
}

impl Verdict {
    /// Its JSON for a log, which should not repeat all that a client sent.
    ///
    /// Each text of a match is cut at `max_len` bytes, and its value and data are withheld unless
    /// `may_quote` allows them. The reply is left out, since a redirect can quote the request.
    pub fn redacted<'v>(
        &'v self,
        max_len: usize,
        may_quote: impl Fn(Match<'v>) -> bool,
    ) -> impl Serialize {
        VerdictJson::new(self, max_len, may_quote)
    }
}

impl<'v> VerdictJson<'v> {
    pub fn whole(verdict: &'v Verdict) -> Self {
        let reply = verdict.reply().and_then(ReplyJson::new);
        Self { reply, ..Self::new(verdict, usize::MAX, |_| true) }
    }

    fn new(verdict: &'v Verdict, max_len: usize, may_quote: impl Fn(Match<'v>) -> bool) -> Self {
        let text = |bytes: &'v [u8]| String::from_utf8_lossy(&bytes[..bytes.len().min(max_len)]);
        let has_details = |it: &Match<'_>| {
            it.message().is_some() || it.tags().len() > 0 || it.variable().is_some()
        };
        let details = verdict.matches().filter(has_details).map(|it| MatchJson {
            id: it.id(),
            message: it.message(),
            severity: it.severity(),
            severity_name: it.severity_name(),
            tags: it.tags().collect(),
            variable: it.variable().map(text),
            value: it.value().filter(|_| may_quote(it)).map(text),
            data: it.data().filter(|_| may_quote(it)).map(text),
        });
        Self {
            action: verdict.action().name(),
            rule: verdict.rule(),
            matched: verdict.matches().map(Match::id).collect(),
            status: verdict.status(),
            details: details.collect(),
            anomaly_score: verdict.anomaly_score().filter(|&score| score != 0),
            response_anomaly_score: verdict.response_anomaly_score().filter(|&score| score != 0),
            notices: (verdict.notices().len() > 0).then(|| verdict.notices().collect()),
            notice_codes: verdict.notice_codes().map(NoticeCode::name).collect(),
            image_hits: verdict.image_hits().collect(),
            reply: None,
            skipped_products: verdict.skipped_products().collect(),
        }
    }
}

impl<'v> ReplyJson<'v> {
    /// `None` for a bare 403, which is what a block is unless the rule says more.
    fn new(reply: &'v Response) -> Option<Self> {
        let headers =
            reply.headers().map(|(name, value)| [name, value].map(String::from_utf8_lossy));
        let (status, body) = (reply.status(), String::from_utf8_lossy(reply.body()));
        let is_bare = status == 403 && headers.len() == 0 && body.is_empty();
        (!is_bare).then(|| Self { status, headers: headers.collect(), body })
    }
}
