//! One line of the log: a traffic record, with its verdict under the names of `tamis eval --json`.

use std::io;

use serde::Serialize;
use tamis::{
    Match, NoticeCode, Outcome, Report, Request, Response,
    traffic::{Omitted, Record},
};

use super::{LogSettings, harmless};

/// A default line is shorter than this.
const MAX_DEFAULT_LEN: usize = 16 << 10;

/// Readers know a torn line by its first member.
#[derive(Serialize)]
struct Line<'r, V> {
    outcome: &'static str,
    request_id: String,
    #[serde(flatten)]
    verdict: V,
    #[serde(flatten)]
    record: &'r Record,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    argument_names: Vec<String>,
}

pub fn of(report: &Report, settings: &LogSettings) -> io::Result<Vec<u8>> {
    let may_keep = |body: &[u8]| {
        body.len() <= settings.max_line_len && !(settings.omits_pictures && may_hold_picture(body))
    };
    let (request, response) = (report.record().request(), report.record().response());
    // A listed picture must not be kept, even if no rule got as far as looking it up.
    if settings.keeps_requests
        && report.verdict().image_hits().len() == 0
        && !request.method().is_empty()
        && may_keep(request.body())
        && may_keep(request.uri())
    {
        let response_body =
            response.map(Response::body).filter(|it| !it.is_empty() && may_keep(it));
        for keeps_response_body in response_body.map(|_| true).into_iter().chain([false]) {
            let record = whole(report, keeps_response_body);
            let line = write(report, report.verdict(), &record, Vec::new())?;
            if line.len() <= settings.max_line_len {
                return Ok(line);
            }
        }
    }

    let mut record = Record::new(harmless::request(request), answered(report));
    let has_query = record.request().uri() != request.uri();
    record.omit(has_query.then_some(Omitted::Query)).omit([Omitted::Headers]);
    record.omit((!request.body().is_empty() || lacks_body(report)).then_some(Omitted::Body));
    let names = harmless::argument_names(request);
    let room = MAX_DEFAULT_LEN.saturating_sub(write(report, (), &record, names.clone())?.len() + 1);
    let may_quote = |found: Match<'_>| {
        let variable = String::from_utf8_lossy(found.variable().unwrap_or_default()).to_lowercase();
        !settings.secret_names.iter().any(|name| variable.contains(&name.to_lowercase()))
    };
    write(report, report.verdict().redacted(room, may_quote), &record, names)
}

fn write(
    report: &Report,
    verdict: impl Serialize,
    record: &Record,
    argument_names: Vec<String>,
) -> io::Result<Vec<u8>> {
    let (outcome, request_id) = (report.outcome().name(), report.id().to_string());
    let mut json = Vec::new();
    let line = Line { outcome, request_id, verdict, record, argument_names };
    tamis_diagnostic::write_json_line(&mut json, &line)?;
    Ok(json)
}

/// All that the rules were shown.
fn whole(report: &Report, keeps_response_body: bool) -> Record {
    let mut response = report.record().response().cloned();
    let is_bodiless = |it: &Response| {
        matches!(it.status(), 100..200 | 204 | 304)
            || it.header_values("content-length").any(|it| it == b"0")
    };
    let lacks_response_body =
        !keeps_response_body && response.as_ref().is_some_and(|it| !is_bodiless(it));
    if let Some(response) = response.as_mut().filter(|_| !keeps_response_body) {
        response.set_body([]).set_body_encoded(false);
    }
    let is_cut =
        |code| matches!(code, NoticeCode::ResponseBodyTruncated | NoticeCode::ResponseBodyBroken);
    // With a response, a replay runs the logging phase, as the server did.
    let response = response.or_else(|| answered(report));
    let mut record = Record::new(report.record().request().clone(), response);
    record.omit(lacks_body(report).then_some(Omitted::Body));
    record.omit(
        (lacks_response_body || report.verdict().notice_codes().any(is_cut))
            .then_some(Omitted::ResponseBody),
    );
    record
}

fn answered(report: &Report) -> Option<Response> {
    let status = report.status().filter(|_| report.outcome() != Outcome::Abandoned)?;
    Some(Response::new(status.as_u16()))
}

/// Whether the request has a body that the server did not read, or gave up on.
fn lacks_body(report: &Report) -> bool {
    use NoticeCode::*;
    let request: &Request = report.record().request();
    let has_body = match request.header_values("content-length").next() {
        Some(length) => length != b"0",
        None if request.version().starts_with(b"HTTP/1") => {
            request.header_values("transfer-encoding").next().is_some()
        }
        None => !matches!(request.method(), b"GET" | b"HEAD"),
    };
    let is_cut = |code| matches!(code, RequestBodyTimeout | RequestBodyBroken | BufferFull);
    has_body && request.body().is_empty() || report.verdict().notice_codes().any(is_cut)
}

/// Whether it is binary, or has a long run of what could be base64 or percent-encoding.
fn may_hold_picture(body: &[u8]) -> bool {
    const SMALLEST_PICTURE: usize = 128;
    let ends_run = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"+/-_%.*~\\\r\n".contains(byte);
    body.contains(&0)
        || str::from_utf8(body).is_err()
        || body.split(ends_run).any(|run| run.len() >= SMALLEST_PICTURE)
}
