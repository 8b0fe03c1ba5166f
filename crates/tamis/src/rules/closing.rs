//! Readies a body for the rules once it has all come, and says what they will not see of it.

use tamis_http::{
    BodyNeed, Limit, Notice, NoticeCode, ReadLimits, Setting, ambiguity,
    coding::{self, Coding, DecodeEnd},
};

use super::{
    body::{Buffer, Source, buffer_full},
    messages::Messages,
};

/// Which message a body belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Request,
    Response,
}

pub(super) struct Closing<'a> {
    pub direction: Direction,
    pub messages: Messages<'a>,
    pub source: Source,
}

/// What may be wrong with a body. Whether it is, and how much, depends on the rules that read it.
pub(super) struct Findings {
    faults: Vec<Notice>,
    /// How many bytes there are to show, and how long the whole body is.
    kept: usize,
    size: u64,
}

impl Closing<'_> {
    /// Inflates the body. `None` if every rule will see all of it, as the application will.
    pub fn close(&self, buffer: &mut Buffer) -> Option<Findings> {
        let Messages { rules, request, response, .. } = self.messages;
        let (own, limits) = match (self.direction, response) {
            (Direction::Response, Some(response)) => (response.body(), rules.0.response_limits?),
            _ => (request.body(), rules.0.request_limits?),
        };
        if self.direction == Direction::Response && self.messages.is_event_stream() {
            buffer.hide();
            let text = "the response is an event stream, so its body was not inspected";
            let faults = vec![Notice::new(NoticeCode::ResponseEventStream, text)];
            return Some(Findings { faults, kept: 0, size: 0 });
        }
        let mut faults = Vec::from_iter(self.inflate(buffer, own, limits));
        let body = buffer.body(own);
        let (kept, size) = (body.bytes.len(), body.size);
        let is_whole = size <= kept.min(limits.min) as u64;
        match self.direction {
            Direction::Request if faults.is_empty() && kept > 0 => {
                faults.extend(ambiguity::of_body(
                    request,
                    &body.bytes[..kept.min(limits.max)],
                    is_whole,
                ));
            }
            Direction::Response if self.messages.splits_start_of_response(limits.max) => {
                let text = "the response is a range of a body that rules read, and they could not see the rest";
                faults.push(Notice::new(NoticeCode::ResponseRange, text));
            }
            _ => {}
        }
        (!faults.is_empty() || !is_whole).then_some(Findings { faults, kept, size })
    }

    pub fn notices(
        &self,
        Findings { mut faults, kept, size }: Findings,
        need: BodyNeed,
    ) -> Vec<Notice> {
        let Some(limits) = need.limits else { return Vec::new() };
        faults.retain(|fault| fault.code != NoticeCode::BodyMalformed || need.refuses_malformed);
        faults.iter_mut().for_each(|fault| fault.is_refusable = need.decides);
        let shown = kept.min(limits.min);
        if size > shown as u64 {
            let is_refusable = need.refused_past.is_some_and(|limit| size > kept.min(limit) as u64);
            faults.push(Notice { is_refusable, ..self.truncated(shown, limits) });
        }
        faults
    }

    /// If this fails the rules read the bytes as sent, since the application may ignore the header.
    fn inflate(&self, buffer: &mut Buffer, own: &[u8], body_limits: ReadLimits) -> Option<Notice> {
        const HEADER: &str = "content-encoding";
        const FAILED: &str = "could not be inflated, and was inspected as sent";
        let Messages { rules, request, response, .. } = self.messages;
        let (names, is_encoded): (Vec<_>, _) = match (self.direction, response) {
            (Direction::Response, Some(it)) => {
                (coding::applied(it.header_values(HEADER)).collect(), it.is_body_encoded())
            }
            _ => (
                coding::applied(request.header_values(HEADER)).collect(),
                request.is_body_encoded(),
            ),
        };
        let is_encoded = is_encoded || matches!(self.source, Source::Wire | Source::Server);
        // A server refuses a request in an unknown coding, though a record may hold it decoded. It
        // keeps a response from being sent in one.
        let is_checked =
            is_encoded || (self.source, self.direction) == (Source::Record, Direction::Request);
        if names.is_empty() || !is_checked || buffer.body(own).bytes.is_empty() {
            return None;
        }
        let limits = rules.limits();
        if names.len() > limits.get(Limit::ContentCodings) {
            return Some(self.undecodable(&limits.exceeded(Limit::ContentCodings, FAILED)));
        }
        let Some(codings) =
            names.iter().rev().map(|name| Coding::named(name)).collect::<Option<Vec<_>>>()
        else {
            return Some(self.undecodable(FAILED));
        };
        if !is_encoded {
            return None;
        }
        match buffer.inflate(own, &codings, body_limits.max, &|| self.source.lease(rules, request))
        {
            Err(DecodeEnd::NoRoom) => Some(buffer_full(limits)),
            Err(_) => Some(self.undecodable(FAILED)),
            Ok(()) if self.direction == Direction::Response => None,
            Ok(()) => ambiguity::of_coding(request, buffer.as_sent(own), buffer.body(own).bytes),
        }
    }

    fn truncated(&self, shown: usize, limits: ReadLimits) -> Notice {
        let programs = &*self.messages.rules.0;
        let is_of_filter =
            programs.filter.needs_request_body() && shown == programs.environment.fields.body_limit;
        let setting = match self.direction {
            Direction::Request if is_of_filter => {
                programs.environment.limits().interface.spell(Setting::BodyLimit)
            }
            Direction::Request => "SecRequestBodyLimit".into(),
            Direction::Response => "SecResponseBodyLimit".into(),
        };
        let remedy = if shown == limits.min {
            format!("; the limit is set by {setting}")
        } else {
            String::new()
        };
        let what = format!("was truncated: only its first {shown} bytes were inspected{remedy}");
        self.notice([NoticeCode::RequestBodyTruncated, NoticeCode::ResponseBodyTruncated], &what)
    }

    fn undecodable(&self, what: &str) -> Notice {
        self.notice([NoticeCode::RequestBodyUndecodable, NoticeCode::ResponseBodyUndecodable], what)
    }

    fn notice(&self, codes: [NoticeCode; 2], what: &str) -> Notice {
        let owner = ["request", "response"][self.direction as usize];
        Notice::new(codes[self.direction as usize], format!("the {owner}'s body {what}"))
    }
}
