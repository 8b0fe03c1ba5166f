//! One line of the log: a traffic record, with its verdict under the names of `tamis eval --json`.

use std::{borrow::Cow, io, sync::LazyLock};

use serde::Serialize;
use tamis::{Field, Outcome, Report, Request, Response, Scheme, traffic::Record};

use super::redact::Redactor;

/// A match quotes at most this many bytes, since the record holds the whole text.
const MAX_QUOTE_LEN: usize = 512;

/// The fields that the proxy or the firewall may have set, which a replay needs.
static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let names = [
        "cf.edge.server_ip",
        "cf.edge.server_port",
        "cf.edge.client_port",
        "http.request.body.size",
        "http.request.body.truncated",
    ];
    let scheme = Scheme::http();
    names.into_iter().filter_map(|name| scheme.field(name).cloned()).collect()
});

#[derive(Serialize)]
struct Line<V> {
    outcome: &'static str,
    #[serde(flatten)]
    verdict: V,
    #[serde(flatten)]
    record: Record,
}

pub fn of(
    report: &Report,
    redactor: Option<&Redactor>,
    omits_pictures: bool,
) -> io::Result<Vec<u8>> {
    let verdict = report.verdict();
    let copier = Copier { redactor };
    // A listed picture must not be kept, even if no rule got as far as looking it up.
    let may_keep = |body: &[u8]| {
        verdict.image_hits().len() == 0 && !(omits_pictures && may_hold_picture(body))
    };
    let keeps_body = may_keep(report.record().request().body());
    let keeps_response = report.record().response().is_none_or(|it| may_keep(it.body()));
    let request = copier.request(report.record().request(), keeps_body);
    let reads_response = verdict.matches().any(|it| it.variable() == Some(b"RESPONSE_BODY"));
    let response = match (report.record().response(), report.status()) {
        (Some(response), _) => Some(copier.response(response, reads_response && keeps_response)),
        // With a response, a replay runs the logging phase, as the proxy did.
        (None, Some(status)) if report.outcome() != Outcome::Abandoned => {
            Some(Response::new(status.as_u16()))
        }
        (None, _) => None,
    };
    let has_secrets = request != *report.record().request();
    let shows = |found| {
        keeps_body && keeps_response && redactor.is_none_or(|it| it.may_quote(found, has_secrets))
    };
    let line = Line {
        outcome: report.outcome().name(),
        verdict: verdict.redacted(MAX_QUOTE_LEN, shows),
        record: Record::new(request, response),
    };
    let mut json = Vec::new();
    tamis_diagnostic::write_json_line(&mut json, &line)?;
    Ok(json)
}

/// Whether it is binary, or has a long run of what could be base64 or percent-encoding.
fn may_hold_picture(body: &[u8]) -> bool {
    const SMALLEST_PICTURE: usize = 128;
    let ends_run = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"+/-_%.*~\\\r\n".contains(byte);
    body.contains(&0)
        || str::from_utf8(body).is_err()
        || body.split(ends_run).any(|run| run.len() >= SMALLEST_PICTURE)
}

struct Copier<'r> {
    redactor: Option<&'r Redactor>,
}

impl Copier<'_> {
    fn request(&self, old: &Request, keeps_body: bool) -> Request {
        let mut new = Request::new(old.method(), self.text(old.uri()));
        if old.version() != new.version() {
            new.set_version(old.version());
        }
        new.set_https(old.is_https());
        old.ip().map(|ip| new.set_ip(ip));
        old.time().map(|time| new.set_time(time));
        for (name, value) in old.headers() {
            new.add_header(name, self.header(name, value));
        }
        for field in FIELDS.iter() {
            let _ = old.field(field).map(|value| new.set_field(field, value.clone()));
        }
        if keeps_body {
            new.set_body(self.text(old.body())).set_body_encoded(old.is_body_encoded());
        }
        new
    }

    fn response(&self, old: &Response, keeps_body: bool) -> Response {
        let mut new = Response::new(old.status());
        for (name, value) in old.headers() {
            new.add_header(name, self.header(name, value));
        }
        if keeps_body {
            new.set_body(self.text(old.body())).set_body_encoded(old.is_body_encoded());
        }
        new
    }

    fn text<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        self.redactor.map_or(text.into(), |redactor| redactor.text(text))
    }

    fn header<'t>(&self, name: &[u8], value: &'t [u8]) -> Cow<'t, [u8]> {
        self.redactor.map_or(value.into(), |redactor| redactor.header(name, value))
    }
}
