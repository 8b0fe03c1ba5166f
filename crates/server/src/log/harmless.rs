//! The parts of a request that a default line holds. Each is chosen as harmless, and cut to a size.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use tamis::Request;
use tamis_http::redact::is_name;

const MAX_PATH_LEN: usize = 1024;
const MAX_HEADER_LEN: usize = 255;
const MAX_METHOD_LEN: usize = 32;
const MAX_NAMES: usize = 32;

/// Names are looked for in this much of a body.
const MAX_SCANNED_LEN: usize = 64 << 10;

const FORM: &str = "application/x-www-form-urlencoded";

/// Headers that are kept only if they have one of these values, less any parameters.
const KNOWN_VALUES: [(&str, &[&str]); 3] = [
    ("content-encoding", &["br", "deflate", "gzip", "zstd"]),
    ("transfer-encoding", &["chunked"]),
    (
        "content-type",
        &[
            FORM,
            "application/graphql",
            "application/grpc",
            "application/json",
            "application/octet-stream",
            "application/xml",
            "multipart/form-data",
            "text/plain",
            "text/xml",
        ],
    ),
];

pub fn request(old: &Request) -> Request {
    let mut new = Request::new(cut(old.method(), MAX_METHOD_LEN), path(old.uri(), MAX_PATH_LEN));
    if old.version() != new.version() {
        new.set_version(cut(old.version(), MAX_METHOD_LEN));
    }
    new.set_https(old.is_https());
    old.ip().map(|ip| new.set_ip(ip));
    old.time().map(|time| new.set_time(time));
    for (name, value) in old.headers() {
        let lower = String::from_utf8_lossy(name).to_ascii_lowercase();
        if let Some(value) =
            header(&lower, value).filter(|_| new.header_values(&lower).count() == 0)
        {
            new.add_header(name, value);
        }
    }
    new
}

fn header(name: &str, value: &[u8]) -> Option<Vec<u8>> {
    match name {
        "host" => Some(path(without_user(value), MAX_HEADER_LEN)),
        "content-length" => {
            Some(str::from_utf8(value).ok()?.parse::<u64>().ok()?.to_string().into())
        }
        "referer" => {
            let schemes = [&b"http://"[..], b"https://"];
            let (scheme, rest) =
                schemes.into_iter().find_map(|it| Some((it, value.strip_prefix(it)?)))?;
            Some([scheme, &path(without_user(rest), MAX_HEADER_LEN)].concat())
        }
        _ => {
            let (_, known) = KNOWN_VALUES.iter().find(|(known, _)| *known == name)?;
            let value = until(value, b";").trim_ascii();
            known.iter().find(|it| value.eq_ignore_ascii_case(it.as_bytes())).map(|&it| it.into())
        }
    }
}

/// The start of a URL, up to its query or its parameters, which can hold a session's id. Bytes are
/// percent-encoded where JSON would make them longer still, so that `max_len` holds in the line.
fn path(url: &[u8], max_len: usize) -> Vec<u8> {
    let encode = |&byte: &u8| match byte.is_ascii_graphic() && !b"\"\\".contains(&byte) {
        true => vec![byte],
        false => format!("%{byte:02X}").into(),
    };
    until(url, b"?#;").iter().flat_map(encode).take(max_len).collect()
}

/// A URL that starts at its authority, without the user and the password.
fn without_user(url: &[u8]) -> &[u8] {
    &url[memchr::memrchr(b'@', until(url, b"/?#")).map_or(0, |at| at + 1)..]
}

/// The names in the query, in a form of either kind, and at the top of a JSON object, if they look like names.
pub fn argument_names(request: &Request) -> Vec<String> {
    let query = request.uri().splitn(2, |&byte| byte == b'?').nth(1).unwrap_or_default();
    let body = cut(request.body(), MAX_SCANNED_LEN);
    let is_form = request.header_values("content-type").any(|it| it.starts_with(FORM.as_bytes()));
    let object: BTreeMap<String, IgnoredAny> = serde_json::from_slice(body).unwrap_or_default();
    let form = form_names(if is_form { body } else { &[] });
    let mut names = Vec::new();
    for name in form_names(query).chain(form).chain(part_names(body)).chain(object.into_keys()) {
        if names.len() < MAX_NAMES && is_name(name.as_bytes()) && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn form_names(form: &[u8]) -> impl Iterator<Item = String> {
    // After a byte that a form would have encoded, this is other text, whose `&` may be in a value.
    let pairs = until(form, b"\"<{ \r\n").split(|&byte| byte == b'&');
    pairs.filter_map(|pair| {
        let (name, value) = str::from_utf8(pair).ok()?.split_once('=')?;
        // With no value it may be a token, whose `=` is base64's padding.
        let has_value = !value.trim_matches('=').is_empty();
        has_value.then(|| name.replace("%5B", "[").replace("%5D", "]"))
    })
}

fn part_names(body: &[u8]) -> impl Iterator<Item = String> {
    const START: &str = "\r\nContent-Disposition: form-data; name=\"";
    let name_after = |at: usize| cut(&body[at + START.len()..], MAX_HEADER_LEN);
    let names = memchr::memmem::find_iter(body, START).map(name_after);
    names.map(|name| String::from_utf8_lossy(until(name, b"\"")).into())
}

fn until<'t>(text: &'t [u8], ends: &[u8]) -> &'t [u8] {
    text.split(|byte| ends.contains(byte)).next().unwrap_or_default()
}

fn cut(text: &[u8], max_len: usize) -> &[u8] {
    &text[..text.len().min(max_len)]
}
