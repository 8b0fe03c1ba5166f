//! The result of evaluating rules, as both languages write it.

use std::sync::Arc;

use crate::{image_hit::ImageHit, message::Response, notice::Notice};

/// What the host should do with a request.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::IntoStaticStr,
)]
#[non_exhaustive]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    /// Let it through.
    #[default]
    Allow,
    /// Refuse it.
    Block,
    /// Present an interactive challenge.
    Challenge,
    /// Present a JavaScript challenge.
    JsChallenge,
    /// Present whichever challenge suits the client.
    ManagedChallenge,
    /// Send the client elsewhere.
    Redirect,
    /// Answer with an error page.
    ServeError,
}

impl Action {
    /// Whether it is one of the three challenges, which a host can present in place of the reply.
    pub fn is_challenge(self) -> bool {
        matches!(self, Self::Challenge | Self::JsChallenge | Self::ManagedChallenge)
    }

    /// Its name in rule files and in JSON output.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// Set once something has ended evaluation.
    pub ruling: Option<Box<Ruling>>,
    /// In evaluation order, each rule once.
    pub matches: Vec<Match>,
    /// The anomaly score of the request, if the rules keep one.
    pub inbound_score: Option<i64>,
    /// The anomaly score of the response, if the rules keep one.
    pub outbound_score: Option<i64>,
    /// What kept the rules from doing all that they say, such as a regex that ran out of steps.
    pub notices: Vec<Notice>,
    /// The host's own products that a rule asked to skip.
    pub skipped_products: Vec<String>,
    /// The uploaded pictures that matched an index.
    pub image_hits: Vec<ImageHit>,
}

/// The decision to stop a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    /// Never `Allow`.
    pub action: Action,
    /// `None` for a refusal by the policy.
    pub rule: Option<Arc<str>>,
    /// What to answer: a status, and maybe a `Location`, or a `Content-Type` and a body.
    pub reply: Response,
}

impl Ruling {
    /// A status that cannot end an exchange, as SecLang's `status:100`, becomes 403.
    /// A 429 that does not say when to come back asks for a minute.
    pub fn new(action: Action, rule: Option<Arc<str>>, mut reply: Response) -> Box<Self> {
        if !(200..1000).contains(&reply.status()) {
            reply.status = 403;
        }
        if reply.status == 429 && reply.header_values("retry-after").next().is_none() {
            reply.add_header("Retry-After", "60");
        }
        Box::new(Self { action, rule, reply })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    pub id: Arc<str>,
    pub detail: Option<Arc<Detail>>,
}

/// What an operator needs to know of a match. Texts are empty where a rule has none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Detail {
    pub message: String,
    /// From 0, an emergency, to 7, as in syslog.
    pub severity: Option<u8>,
    pub tags: Vec<String>,
    /// Such as `ARGS:q`.
    pub variable: Vec<u8>,
    /// The value that matched, after its transformations.
    pub value: Vec<u8>,
    /// The rule's `logdata`.
    pub data: Vec<u8>,
    /// Each variable of the traffic that matched, once.
    pub variables: Vec<Vec<u8>>,
    /// What the rule added to an anomaly score.
    pub score: i64,
    /// Where in `value` the text that the rule captured starts, or 0.
    pub offset: usize,
    /// Whether a later link of a chain may have chosen another of the `variables` than `variable`.
    pub is_ambiguous: bool,
    /// If the message has macros: the message with `...` for each that is not a score.
    pub redacted_message: Option<String>,
    /// Whether a tag has a macro, and so may quote the traffic.
    pub has_macro_in_tags: bool,
}

/// The names of [`Detail::severity`], from 0.
pub const SEVERITIES: [&str; 8] =
    ["emergency", "alert", "critical", "error", "warning", "notice", "info", "debug"];
