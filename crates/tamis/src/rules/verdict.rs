//! What the rules made of a request.

use tamis_http::{Action, Detail, ImageHit, NoticeCode, Response, SEVERITIES, redact};

/// How much of a body the rules that read it were shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coverage {
    /// All of it, or no rule reads it.
    #[default]
    Whole,
    /// Only its start: it is over a limit, or the host did not show the rest.
    Truncated,
    /// Its `Content-Encoding` is unknown, or its bytes are not so encoded.
    Undecodable,
}

/// What to do with a request, and why. It serialises as `tamis eval --json` prints it.
#[derive(Clone, Default, PartialEq, Eq, derive_more::Debug)]
#[debug("{_0:?}")]
pub struct Verdict(pub(crate) tamis_http::Verdict);

impl Verdict {
    /// That of the rule that ended evaluation, [`Action::Block`] if the [policy](crate::Policy)
    /// refused the request, or else [`Action::Allow`].
    #[inline]
    pub fn action(&self) -> Action {
        self.0.ruling.as_ref().map_or(Action::Allow, |ruling| ruling.action)
    }

    /// The id of the rule that ended evaluation. A refusal by the policy has none.
    pub fn rule(&self) -> Option<&str> {
        self.0.ruling.as_ref()?.rule.as_deref()
    }

    /// What to answer, unless the action is [`Action::Allow`]: a status, with a redirect's
    /// `Location` or the rule's own page.
    pub fn reply(&self) -> Option<&Response> {
        self.0.ruling.as_ref().map(|ruling| &ruling.reply)
    }

    /// The status of the [reply](Self::reply).
    pub fn status(&self) -> Option<u16> {
        self.reply().map(Response::status)
    }

    /// The rules that matched, in order. Of SecLang rules, those that log.
    #[inline]
    pub fn matches(
        &self,
    ) -> impl ExactSizeIterator<Item = Match<'_>> + DoubleEndedIterator + Clone {
        self.0.matches.iter().map(Match)
    }

    /// The Core Rule Set's anomaly score for the request, if those rules ran.
    pub fn anomaly_score(&self) -> Option<i64> {
        self.0.inbound_score
    }

    /// The Core Rule Set's anomaly score for the response, if those rules ran.
    pub fn response_anomaly_score(&self) -> Option<i64> {
        self.0.outbound_score
    }

    /// What kept the rules from doing all that they say, in words for an operator.
    pub fn notices(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.0.notices.iter().map(|notice| &*notice.text)
    }

    /// The code of each [notice](Self::notices), in the same order.
    pub fn notice_codes(&self) -> impl ExactSizeIterator<Item = NoticeCode> + Clone {
        self.0.notices.iter().map(|notice| notice.code)
    }

    /// How much of the request's body was inspected, going by the notices.
    pub fn request_coverage(&self) -> Coverage {
        use NoticeCode::*;
        self.coverage(RequestBodyUndecodable, &[RequestBodyTruncated, InternalError])
    }

    /// How much of the response's body was inspected, going by the notices.
    pub fn response_coverage(&self) -> Coverage {
        use NoticeCode::*;
        self.coverage(ResponseBodyUndecodable, &[ResponseBodyTruncated, ResponseEventStream])
    }

    fn coverage(&self, undecodable: NoticeCode, truncated: &[NoticeCode]) -> Coverage {
        let of_code = |code| match code == undecodable {
            true => Some(Coverage::Undecodable),
            false => truncated.contains(&code).then_some(Coverage::Truncated),
        };
        self.notice_codes().find_map(of_code).unwrap_or_default()
    }

    /// The listed pictures that `image_listed` came upon. Log them; never show them to the client.
    pub fn image_hits(&self) -> impl ExactSizeIterator<Item = &ImageHit> + Clone {
        self.0.image_hits.iter()
    }

    /// The `products` of the `skip` rules that matched. They are the host's to skip.
    pub fn skipped_products(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.0.skipped_products.iter().map(String::as_str)
    }
}

/// A rule that matched. Its texts can hold a client's bytes, so escape them where they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Match<'v>(&'v tamis_http::Match);

impl<'v> Match<'v> {
    /// The rule's id.
    pub fn id(self) -> &'v str {
        &self.0.id
    }

    /// Its `msg` or `description`.
    pub fn message(self) -> Option<&'v str> {
        Some(&*self.detail()?.message).filter(|message| !message.is_empty())
    }

    /// From 0, an emergency, to 7, as in syslog. SecLang only.
    pub fn severity(self) -> Option<u8> {
        self.detail()?.severity
    }

    /// The name of that severity, such as `critical`.
    pub fn severity_name(self) -> Option<&'static str> {
        SEVERITIES.get(usize::from(self.severity()?)).copied()
    }

    /// Its tags or categories.
    pub fn tags(self) -> impl ExactSizeIterator<Item = &'v str> + Clone {
        self.detail().map_or(&[][..], |detail| &detail.tags).iter().map(String::as_str)
    }

    /// The variable that matched, such as `ARGS:q`. SecLang only.
    pub fn variable(self) -> Option<&'v [u8]> {
        Some(&*self.detail()?.variable).filter(|variable| !variable.is_empty())
    }

    /// The value of that variable, after the rule's transformations. SecLang only.
    pub fn value(self) -> Option<&'v [u8]> {
        self.variable().and(Some(&self.detail()?.value))
    }

    /// Its `logdata`, which usually quotes the matched text. SecLang only.
    pub fn data(self) -> Option<&'v [u8]> {
        Some(&*self.detail()?.data).filter(|data| !data.is_empty())
    }

    /// Each variable of the traffic that matched, once. SecLang only.
    pub fn variables(self) -> impl ExactSizeIterator<Item = &'v [u8]> + Clone {
        self.detail().map_or(&[][..], |detail| &detail.variables).iter().map(Vec::as_slice)
    }

    /// What it added to the anomaly score, if anything. SecLang only.
    pub fn score(self) -> Option<i64> {
        Some(self.detail()?.score).filter(|&score| score != 0)
    }

    /// Its [message](Self::message) for a log, with `...` where a macro may quote the traffic.
    pub fn redacted_message(self) -> Option<&'v str> {
        self.detail()?.redacted_message.as_deref().or(self.message())
    }

    /// Its [variable](Self::variable) for a log, without a key that does not look like a name.
    pub fn redacted_variable(self) -> Option<&'v [u8]> {
        let chosen =
            self.variables().last().filter(|_| self.detail().is_some_and(|it| it.is_ambiguous));
        chosen.or(self.variable()).map(redact::variable)
    }

    pub(super) fn detail(self) -> Option<&'v Detail> {
        self.0.detail.as_deref()
    }
}
