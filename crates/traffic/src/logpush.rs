//! One Cloudflare Logpush record, of the `http_requests` or `firewall_events` data set.

use std::{borrow::Cow, cmp::Ordering, collections::BTreeMap, net::IpAddr, time::SystemTime};

use serde_json::value::RawValue;
use tamis_filter::Scheme;
use tamis_http::{Request, Response, Type, Value};

use super::{
    Error, Record,
    text::{self, LenientText},
    time,
    url::{add_default_header, set_protocol},
};

const HEADERS: [(&str, &str); 5] = [
    ("ClientRequestHost", "Host"),
    ("ClientRequestUserAgent", "User-Agent"),
    ("ClientRequestReferer", "Referer"),
    ("ClientXRequestedWith", "X-Requested-With"),
    ("UserAgent", "User-Agent"),
];

/// The members that are copied straight into a field. Zero and `""` mean that it is unknown.
const FIELDS: [(&str, &str); 21] = [
    ("ClientASN", "ip.src.asnum"),
    ("ClientCity", "ip.src.city"),
    ("ClientLatitude", "ip.src.lat"),
    ("ClientLongitude", "ip.src.lon"),
    ("ClientRegionCode", "ip.src.region_code"),
    ("BotScore", "cf.bot_management.score"),
    ("BotDetectionIDs", "cf.bot_management.detection_ids"),
    ("JA3Hash", "cf.bot_management.ja3_hash"),
    ("JA4", "cf.bot_management.ja4"),
    ("VerifiedBotCategory", "cf.verified_bot_category"),
    ("WAFAttackScore", "cf.waf.score"),
    ("WAFSQLiAttackScore", "cf.waf.score.sqli"),
    ("WAFXSSAttackScore", "cf.waf.score.xss"),
    ("WAFRCEAttackScore", "cf.waf.score.rce"),
    ("ContentScanObjResults", "cf.waf.content_scan.obj_results"),
    ("ContentScanObjSizes", "cf.waf.content_scan.obj_sizes"),
    ("ContentScanObjTypes", "cf.waf.content_scan.obj_types"),
    ("ClientMTLSAuthCertFingerprint", "cf.tls_client_auth.cert_fingerprint_sha256"),
    ("EdgeColoID", "cf.colo.id"),
    ("RayID", "cf.ray_id"),
    ("ZoneName", "cf.zone.name"),
];

/// Whether a JSON object is a Logpush record. `None` if it is no JSON object.
pub fn recognises(json: &[u8]) -> Option<bool> {
    let members = Members(text::parse_json(json).ok()?);
    Some(members.0.keys().map(|Key(name)| name.to_ascii_lowercase()).any(|name| {
        name.starts_with("clientrequest")
            || ["clientip", "rayid", "edgestarttimestamp"].contains(&&*name)
    }))
}

pub fn parse(json: &[u8], scheme: &Scheme) -> Result<Record, Error> {
    let members = Members(text::parse_json(json)?);
    let mut warnings = Vec::new();
    let uri = members.uri()?.unwrap_or_else(|| {
        warnings
            .push("there is no `ClientRequestURI` or `ClientRequestPath`; `/` stands in".into());
        b"/".into()
    });
    let method = members.text("ClientRequestMethod")?;
    let mut request = Request::new(method.as_deref().unwrap_or(b"GET"), uri);
    set_protocol(&mut request, &members.text("ClientRequestProtocol")?.unwrap_or_default());
    members.connection(&mut request, scheme)?;
    members.headers(&mut request)?;
    for (member, name) in FIELDS {
        if let Some(field) = scheme.field(name)
            && let Some(value) = members.value(member, field.ty())?
        {
            supply(&mut request, scheme, name, value);
        }
    }
    Ok(Record { warnings, ..Record::new(request, members.response()?) })
}

/// Sets a field, if the scheme has it and gives it this type.
fn supply(request: &mut Request, scheme: &Scheme, name: &str, value: impl Into<Value>) {
    if let Some(field) = scheme.field(name) {
        request.set_field(field, value).ok();
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

/// A member's name, compared without regard to case, which data warehouses often change.
#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl Ord for Key<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let [this, that] = [self, other].map(|key| key.0.bytes().map(|it| it.to_ascii_lowercase()));
        this.len().cmp(&that.len()).then_with(|| this.cmp(that))
    }
}

impl PartialOrd for Key<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl Eq for Key<'_> {}

struct Members<'a>(BTreeMap<Key<'a>, &'a RawValue>);

impl<'a> Members<'a> {
    fn get<T: serde::Deserialize<'a>>(
        &self,
        member: &'static str,
        expected: &str,
    ) -> Result<Option<T>, Error> {
        let Some(json) = self.0.get(&Key(member.into())) else { return Ok(None) };
        serde_json::from_str(json.get()).map_err(|_| type_error(member, expected))
    }

    /// `None` if it is absent or empty.
    fn text(&self, member: &'static str) -> Result<Option<Cow<'a, [u8]>>, Error> {
        let text: Option<LenientText> = self.get(member, "a string")?;
        Ok(text.map(|text| text.0).filter(|text| !text.is_empty()))
    }

    fn pairs(&self, member: &'static str) -> Result<BTreeMap<Name<'a>, LenientText<'a>>, Error> {
        Ok(self.get(member, "an object of strings")?.unwrap_or_default())
    }

    fn value(&self, member: &'static str, ty: &Type) -> Result<Option<Value>, Error> {
        Ok(match ty {
            Type::Bytes => self.text(member)?.map(|text| Value::Bytes(text.into_owned())),
            Type::Int => self.get(member, "an integer")?.filter(|&it| it != 0).map(Value::Int),
            Type::Array(element) if **element == Type::Int => self
                .get::<Vec<i64>>(member, "an array of integers")?
                .map(|items| Value::Array(items.into_iter().map(Value::Int).collect())),
            _ => self
                .get::<Vec<String>>(member, "an array of strings")?
                .map(|items| Value::Array(items.into_iter().map(Value::from).collect())),
        })
    }

    fn uri(&self) -> Result<Option<Cow<'a, [u8]>>, Error> {
        if let Some(uri) = self.text("ClientRequestURI")? {
            return Ok(Some(uri));
        }
        Ok(match (self.text("ClientRequestPath")?, self.text("ClientRequestQuery")?) {
            (Some(path), Some(query)) => {
                let query = query.strip_prefix(b"?").unwrap_or(&query);
                Some([&path, &b"?"[..], query].concat().into())
            }
            (path, _) => path,
        })
    }

    fn time(&self, member: &'static str) -> Result<Option<SystemTime>, Error> {
        const EXPECTED: &str = "a Unix time or an RFC 3339 time";
        let time = match self.get(member, EXPECTED)? {
            None => return Ok(None),
            Some(serde_json::Value::String(text)) => {
                time::rfc3339(&text).or_else(|| time::in_any_unit(text.parse().ok()?))
            }
            Some(other) => other.as_u64().and_then(time::in_any_unit),
        };
        time.map(Some).ok_or_else(|| type_error(member, EXPECTED))
    }

    fn connection(&self, request: &mut Request, scheme: &Scheme) -> Result<(), Error> {
        if self.text("ClientIP")?.is_some()
            && let Some(ip) = self.get::<IpAddr>("ClientIP", "an IP address")?
        {
            request.set_ip(ip);
        }
        if let Some(time) = self.time("EdgeStartTimestamp")?.or(self.time("Datetime")?) {
            request.set_time(time);
        }
        // Logs have `de` where rules have `DE`.
        if let Some(country) = self.text("ClientCountry")? {
            supply(request, scheme, "ip.src.country", country.to_ascii_uppercase());
        }
        let tls = self.text("ClientSSLProtocol")?.filter(|name| **name != *b"none");
        let url_scheme = self.text("ClientRequestScheme")?;
        request.set_https(url_scheme.map_or(tls.is_some(), |it| it.eq_ignore_ascii_case(b"https")));
        if let Some(version) = tls {
            supply(request, scheme, "cf.tls_version", &*version);
            if let Some(cipher) = self.text("ClientSSLCipher")? {
                supply(request, scheme, "cf.tls_cipher", &*cipher);
            }
        }
        Ok(())
    }

    fn headers(&self, request: &mut Request) -> Result<(), Error> {
        for (member, name) in HEADERS {
            add_default_header(request, name, &self.text(member)?.unwrap_or_default());
        }
        for (Name(name), value) in self.pairs("RequestHeaders")? {
            add_default_header(request, &name, &value);
        }
        let cookies = self.pairs("Cookies")?;
        let cookies = cookies.iter().map(|(name, value)| [name.0.as_bytes(), b"=", value].concat());
        add_default_header(request, "Cookie", &cookies.collect::<Vec<_>>().join(&b"; "[..]));
        Ok(())
    }

    fn response(&self) -> Result<Option<Response>, Error> {
        let Some(status @ 100..) = self.get("EdgeResponseStatus", "a status code")? else {
            return Ok(None);
        };
        let mut response = Response::new(status);
        let mut content_type = self.text("EdgeResponseContentType")?;
        for (Name(name), value) in self.pairs("ResponseHeaders")? {
            content_type = content_type.filter(|_| !name.eq_ignore_ascii_case("content-type"));
            response.add_header(&*name, &*value);
        }
        if let Some(content_type) = content_type {
            response.add_header("Content-Type", content_type);
        }
        Ok(Some(response))
    }
}

fn type_error(member: &str, expected: &str) -> Error {
    Error::new(format!("`{member}`: expected {expected}"))
}
