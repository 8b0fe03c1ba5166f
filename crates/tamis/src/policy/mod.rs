//! What to do with a message that the rules could not wholly inspect.

mod budget;

use std::time::Duration;

use tamis_http::{Notice, NoticeCode};

pub(crate) use budget::{Budget, Lease};

/// Whether to fail closed or open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailMode {
    /// Answer with an error.
    Refuse,
    /// Let the message through, with a notice in its verdict.
    Pass,
}

/// Decides what becomes of a message that no rule stops, but that the rules could not wholly inspect.
///
/// A refusal is a verdict with the action [`Block`](crate::Action::Block), a status and no rule.
/// Every rule set has a policy, so a replay refuses what a server would. Clones share their
/// [buffer limit](Self::buffer_limit).
///
/// ```
/// use tamis::{FailMode, Policy, Request, RuleSet};
///
/// let rules = RuleSet::parse(r#"[{"action": "block", "expression": "http.request.body.raw contains \"evil\""}]"#)?;
/// let mut upload = Request::new("PUT", "/backup");
/// upload.set_body(vec![0; 2 << 20]);
/// assert_eq!(rules.evaluate(&upload).status(), Some(413));
///
/// let lenient = rules.with_policy(Policy::new().partial_request(FailMode::Pass));
/// assert_eq!(lenient.evaluate(&upload).status(), None);
/// # Ok::<(), tamis::LoadError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Policy {
    pub(crate) detects_only: bool,
    invalid_host: FailMode,
    partial_request: FailMode,
    partial_response: FailMode,
    internal_error: FailMode,
    pub(crate) body_timeout: Duration,
    pub(crate) budget: Budget,
}

impl Policy {
    /// The default of [`Self::buffer_limit`].
    pub const DEFAULT_BUFFER_LIMIT: usize = 256 << 20;

    /// The defaults, with a buffer limit of its own.
    pub fn new() -> Self {
        Self {
            detects_only: false,
            invalid_host: FailMode::Refuse,
            partial_request: FailMode::Refuse,
            partial_response: FailMode::Pass,
            internal_error: FailMode::Refuse,
            body_timeout: Duration::from_secs(30),
            budget: Budget::new(Self::DEFAULT_BUFFER_LIMIT),
        }
    }

    /// Has an [`Inspection`](crate::Inspection) report verdicts without applying them. It still
    /// refuses what cannot be forwarded: a malformed request, and a body that breaks off.
    #[must_use]
    pub fn detect_only(self, detects_only: bool) -> Self {
        Self { detects_only, ..self }
    }

    /// For a request whose host is invalid, such as `a.test:x`, or whose target has a `#`. The
    /// default refuses it, with 400.
    #[must_use]
    pub fn invalid_host(self, invalid_host: FailMode) -> Self {
        Self { invalid_host, ..self }
    }

    /// For a request of which a stopping rule could not inspect all that it reads, as when the body
    /// is over a limit, undecodable or malformed. The default refuses it, with 413, 415 or 400.
    #[must_use]
    pub fn partial_request(self, partial_request: FailMode) -> Self {
        Self { partial_request, ..self }
    }

    /// The same for a response, which is refused with 502. The default passes it.
    #[must_use]
    pub fn partial_response(self, partial_response: FailMode) -> Self {
        Self { partial_response, ..self }
    }

    /// For a panic while an [`Inspection`](crate::Inspection) runs rules, as in a function of the
    /// host's. The default refuses the request, with 500.
    #[must_use]
    pub fn internal_error(self, internal_error: FailMode) -> Self {
        Self { internal_error, ..self }
    }

    /// How long a body that is being held may pause, or lag behind 1 KiB a second. The default is
    /// 30 seconds, and a request that takes longer gets 408.
    #[must_use]
    pub fn body_timeout(self, timeout: Duration) -> Self {
        // Any longer could overflow an `Instant`.
        Self { body_timeout: timeout.min(Duration::from_secs(u32::MAX.into())), ..self }
    }

    /// How many bytes the bodies of all inspections may take together; 256 MiB by default. A
    /// compressed body counts as sent and as inflated. A message that does not fit gets 503.
    #[must_use]
    pub fn buffer_limit(self, bytes: usize) -> Self {
        Self { budget: Budget::new(bytes), ..self }
    }

    /// How much of the [buffer limit](Self::buffer_limit) is in use.
    pub fn buffered_bytes(&self) -> usize {
        self.budget.used()
    }

    /// The status with which a message that has this notice is refused, if it is.
    pub(crate) fn refusal(&self, notice: &Notice) -> Option<u16> {
        use NoticeCode::*;
        let (mode, status) = match notice.code {
            MalformedRequest | RequestBodyBroken => (FailMode::Refuse, 400),
            InvalidHost | InvalidTarget => (self.invalid_host, 400),
            RequestBodyTimeout => (FailMode::Refuse, 408),
            RequestBodyTruncated | ArgumentsTooLarge | TooManyArguments | JsonTooDeep
            | BodyExpansion | TooManyPartHeaders | ResultTooLarge | MacroTooLarge
            | TooManyRegexMatches | ImageTooLarge | TooManyImages => (self.partial_request, 413),
            RequestBodyUndecodable | ImageUndecodable => (self.partial_request, 415),
            BodyMalformed | BodyAmbiguous | RegexUnusable | RegexOutOfSteps => {
                (self.partial_request, 400)
            }
            InternalError => (self.internal_error, 500),
            ResponseBodyTruncated | ResponseBodyUndecodable | ResponseEventStream => {
                (self.partial_response, 502)
            }
            ResponseBodyBroken | ResponseRange => (FailMode::Refuse, 502),
            // A client can bring these about, so passing them would let it switch the rules off.
            BufferFull | Overloaded => (FailMode::Refuse, 503),
            _ => return None,
        };
        (mode == FailMode::Refuse && notice.is_refusable).then_some(status)
    }

    /// Whether a message that has this notice is refused even under detection.
    pub(crate) fn cannot_forward(code: NoticeCode) -> bool {
        use NoticeCode::*;
        matches!(code, MalformedRequest | RequestBodyBroken | ResponseBodyBroken)
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::new()
    }
}
