//! A verdict as JSON. `eval`, `explain` and the servers' logs all print this one form.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use tamis_http::{ImageHit, NoticeCode, Response, redact};

use super::verdict::{Match, Verdict};

/// A log quotes at most this many bytes of a value.
const MAX_QUOTE_LEN: usize = 200;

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
    /// Whether anything was left out to make it fit in a line of a log.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    abridged: bool,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    variables: Vec<Cow<'v, str>>,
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
    /// Its JSON for a log, in at most `max_len` bytes, with no credential.
    ///
    /// Of each match it quotes up to 200 bytes, if `may_quote` agrees and the variable holds one
    /// value that is not known for a credential. The reply and each `logdata` are left out, and so
    /// are macros in messages. If it had to be shortened to fit, it has `"abridged": true`.
    pub fn redacted<'v>(
        &'v self,
        max_len: usize,
        may_quote: impl Fn(Match<'v>) -> bool,
    ) -> impl Serialize {
        // What matched beside a listed picture may be that picture.
        let may_quote = |it| self.image_hits().len() == 0 && may_quote(it);
        let mut json = VerdictJson::new(self, |it| MatchJson::redacted(it, may_quote(it)));
        while json.len() > max_len && json.abridge() {
            json.abridged = true;
        }
        json
    }
}

impl<'v> MatchJson<'v> {
    fn whole(found: Match<'v>) -> Self {
        Self {
            id: found.id(),
            message: found.message(),
            severity: found.severity(),
            severity_name: found.severity_name(),
            tags: found.tags().collect(),
            variable: found.variable().map(String::from_utf8_lossy),
            value: found.value().map(String::from_utf8_lossy),
            data: found.data().map(String::from_utf8_lossy),
            score: None,
            variables: Vec::new(),
        }
    }

    fn redacted(found: Match<'v>, may_quote: bool) -> Self {
        let detail = found.detail();
        let quoted = detail.filter(|it| {
            may_quote && !it.is_ambiguous && redact::may_quote(&it.variable, &it.value)
        });
        let value = quoted.map(|it| {
            let start = it.offset.min(it.value.len().saturating_sub(MAX_QUOTE_LEN));
            let mut text = String::from_utf8_lossy(&it.value[start..]).into_owned();
            text.truncate(text.floor_char_boundary(MAX_QUOTE_LEN));
            // A control character takes six bytes in JSON.
            text.replace(|it: char| it.is_control() && !it.is_ascii_whitespace(), "?").into()
        });
        let mut variables = Vec::from_iter(found.variables().map(redact::variable));
        variables.dedup();
        let shows_tags = detail.is_some_and(|it| !it.has_macro_in_tags);
        Self {
            message: found.redacted_message(),
            tags: found.tags().filter(|_| shows_tags).collect(),
            variable: found.redacted_variable().map(String::from_utf8_lossy),
            value,
            data: None,
            score: found.score(),
            variables: variables.into_iter().map(String::from_utf8_lossy).collect(),
            ..Self::whole(found)
        }
    }
}

/// Drops the later half of a list that is longer than `floor`, and returns whether it did.
fn halve<T>(list: &mut Vec<T>, floor: usize) -> bool {
    let is_long = list.len() > floor;
    list.truncate(floor.max(list.len() / 2));
    is_long
}

impl<'v> VerdictJson<'v> {
    pub fn whole(verdict: &'v Verdict) -> Self {
        let reply = verdict.reply().and_then(ReplyJson::new);
        Self { reply, ..Self::new(verdict, MatchJson::whole) }
    }

    fn len(&self) -> usize {
        let mut line = Vec::new();
        tamis_diagnostic::write_json_line(&mut line, self).map_or(0, |()| line.len())
    }

    /// Drops some of what matters least. False if there is nothing left to drop.
    fn abridge(&mut self) -> bool {
        let mut drop_from_each = |drop: fn(&mut MatchJson<'v>) -> bool| {
            self.details.iter_mut().map(drop).filter(|&has_dropped| has_dropped).count() > 0
        };
        drop_from_each(|it| !std::mem::take(&mut it.tags).is_empty())
            || drop_from_each(|it| halve(&mut it.variables, 8))
            || drop_from_each(|it| it.value.take().is_some())
            || drop_from_each(|it| it.message.take().is_some())
            || self.notices.as_mut().is_some_and(|it| halve(it, 4))
            || halve(&mut self.image_hits, 4)
            || halve(&mut self.details, 0)
            || halve(&mut self.matched, 8) | halve(&mut self.notice_codes, 8)
            || self.notices.take().is_some() | halve(&mut self.image_hits, 0)
            || halve(&mut self.matched, 0) | halve(&mut self.skipped_products, 0)
    }

    fn new(verdict: &'v Verdict, describe: impl Fn(Match<'v>) -> MatchJson<'v>) -> Self {
        let has_details = |it: &Match<'_>| {
            it.message().is_some() || it.tags().len() > 0 || it.variable().is_some()
        };
        let details = verdict.matches().filter(has_details).map(describe);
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
            abridged: false,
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
