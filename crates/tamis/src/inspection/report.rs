//! What an inspection leaves behind, for logs and metrics.

use http::StatusCode;
use tamis_http::{Action, Notice, NoticeCode, Request, Response, Ruling};
use tamis_traffic::Record;

use super::id::RequestId;
use crate::rules::public::Verdict;

/// What a server did with a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[non_exhaustive]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// It was forwarded, and nothing stopped its response.
    Passed,
    /// A rule stopped it, with a block, a redirect or a challenge.
    Stopped,
    /// The policy refused it as malformed, slow or impossible to inspect. Its notices say which.
    Refused,
    /// The client left before it was judged.
    Abandoned,
}

impl Outcome {
    /// Its name in logs, such as `passed`.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The result of an [`Inspection`](crate::Inspection).
#[derive(Debug)]
pub struct Report {
    pub(super) id: RequestId,
    pub(super) verdict: Verdict,
    pub(super) record: Record,
    pub(super) outcome: Outcome,
    pub(super) status: Option<u16>,
}

impl Report {
    /// For a request that the server refused with `status` before any rule could see it, as one
    /// that it could not parse. `request` holds what is known of it.
    pub fn malformed(request: Request, status: u16, cause: &str) -> Self {
        let mut verdict = Verdict::default();
        let text = format!("the request is malformed: {cause}");
        verdict.0.notices.push(Notice::new(NoticeCode::MalformedRequest, text));
        verdict.0.ruling = Some(Ruling::new(Action::Block, None, Response::new(status)));
        let (id, record) = (RequestId::new(), Record::new(request, None));
        Self { id, verdict, record, outcome: Outcome::Refused, status: Some(status) }
    }

    /// The [id](crate::Inspection::id) of the request.
    pub fn id(&self) -> RequestId {
        self.id
    }

    /// The final verdict, whether or not it was applied.
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    /// What the rules were shown, credentials included, as traffic that `tamis eval` can replay.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// What was done.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The status that the client was answered with, if it came to that.
    pub fn status(&self) -> Option<StatusCode> {
        StatusCode::from_u16(self.status?).ok()
    }

    /// The verdict's [notices](Verdict::notices).
    pub fn notices(&self) -> impl Iterator<Item = &str> + Clone {
        self.verdict.notices()
    }
}
