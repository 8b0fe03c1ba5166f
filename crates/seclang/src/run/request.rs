//! The variables of the request line, the headers and the connection.

use std::{io::Write, sync::LazyLock};

use tamis_http::{
    Exchange, Field, Request, Type, Value, cookie,
    multipart::{cut, is_of_type, media_type},
};
use tamis_scan::{
    Transform,
    percent::{self, Plus},
};

use super::{
    Bodies,
    values::{Inputs, Span},
};
use crate::{
    model::{Config, Processor, Settings, Variable as V},
    syntax::split_once,
};

/// The variables that only the host knows, each with the field that supplies it.
static HOST_FIELDS: LazyLock<[(V, Field); 3]> = LazyLock::new(|| {
    [
        (V::ServerAddr, Field::new("cf.edge.server_ip", Type::Ip)),
        (V::ServerPort, Field::new("cf.edge.server_port", Type::Int)),
        (V::RemotePort, Field::new("cf.edge.client_port", Type::Int)),
    ]
});

pub(crate) fn read_connection(request: &Request, inputs: &mut Inputs) {
    if let Some(ip) = request.ip().filter(|_| inputs.wants(&[V::RemoteAddr, V::RemoteHost])) {
        let address = inputs.write(|out| _ = write!(out, "{}", ip.to_canonical()));
        inputs.set_span(V::RemoteAddr, address);
        inputs.set_span(V::RemoteHost, address);
    }
    inputs.set_number(V::ServerPort, if request.is_https() { 443 } else { 80 });
    for (variable, field) in HOST_FIELDS.iter() {
        match request.field(field) {
            Some(Value::Int(number)) => inputs.set_number(*variable, *number),
            Some(Value::Ip(ip)) => inputs.set_with(*variable, |out| _ = write!(out, "{ip}")),
            _ => {}
        }
    }
    inputs.set_number(V::UniqueId, fastrand::u64(..));
}

/// Whether applications read the host, or a cookie if `has_cookies`, otherwise than ModSecurity does.
pub(crate) fn has_other_reading(request: &Request, has_cookies: bool) -> bool {
    let is_odd_host =
        |host: &[u8]| host.iter().any(u8::is_ascii_uppercase) || host_name(host).ends_with(b".");
    let is_odd_cookie = |(name, value): (&[u8], &[u8])| {
        name.last().is_some_and(u8::is_ascii_whitespace) || *cookie::unquoted(value) != *value
    };
    let cookies = request.header_values("cookie").flat_map(|it| it.split(|&byte| byte == b';'));
    request.header_values("host").any(is_odd_host)
        || (has_cookies && cookies.map(|it| cut(it.trim_ascii_start(), b'=')).any(is_odd_cookie))
}

/// Reads the request line and headers. Returns the body processor that `Content-Type` selects.
///
/// In another reading of the request, the path, the host and the cookies are normalised.
pub(crate) fn read_head(
    Exchange { request, path, .. }: &Exchange<'_>,
    config: &Config,
    bodies: &mut Bodies,
    inputs: &mut Inputs,
) -> Option<Processor> {
    read_line(request, *path, &config.settings, bodies, inputs);
    let mut processor = None;
    for (name, value) in request.headers() {
        let is = |wanted: &str| name.eq_ignore_ascii_case(wanted.as_bytes());
        let normal_host = (path.is_some() && is("host")).then(|| normal_host(value));
        let value = normal_host.as_deref().unwrap_or(value);
        let (key, kept) = (inputs.keep(name), inputs.keep(value));
        inputs.push_named([V::RequestHeaders, V::RequestHeadersNames], key, kept);
        if is("cookie") && path.is_some() {
            read_normal_cookies(value, inputs);
        } else if is("cookie") {
            read_cookies(value, kept, inputs);
        } else if is("content-type") {
            processor = processor_for(value, &config.unpicked_processors).or(processor);
        } else if is("host") {
            inputs.set(V::ServerName, host_name(value));
        } else if is("authorization") {
            read_credentials(value, inputs);
        }
    }
    processor
}

fn read_line(
    request: &Request,
    other_path: Option<&[u8]>,
    settings: &Settings,
    bodies: &mut Bodies,
    inputs: &mut Inputs,
) {
    let (method, target, version) = (request.method(), request.uri(), request.version());
    let line = inputs.write(|line| {
        [method, b" ", target, b" ", version].iter().for_each(|part| line.extend_from_slice(part))
    });
    inputs.set_span(V::RequestLine, line);
    inputs.set(V::RequestMethod, method);
    inputs.set(V::RequestProtocol, version);
    let raw = inputs.keep(target);
    inputs.set_span(V::RequestUriRaw, raw);

    let uri = split_once(target, b'#').map_or(target, |(uri, _)| uri);
    let (path, query) = split_once(uri, b'?').unwrap_or((uri, b""));
    inputs.set_span(V::QueryString, raw.narrow(target, query));
    let pieces = other_path.map_or([without_origin(uri), b""], |other| [other, &uri[path.len()..]]);
    inputs.set_with(V::RequestUri, |out| {
        pieces.iter().for_each(|it| percent::decode(it, Plus::Literal, out))
    });
    let decoded =
        inputs.write(|out| percent::decode(other_path.unwrap_or(path), Plus::Literal, out));
    inputs.set_span(V::RequestFilename, decoded);
    inputs.set_span(V::PathInfo, decoded);
    let path = inputs.text(decoded);
    if let Some(slash) = memchr::memrchr2(b'/', b'\\', path) {
        let basename = decoded.narrow(path, &path[slash + 1..]);
        inputs.set_span(V::RequestBasename, basename);
    }
    bodies.read_query(query, settings, inputs);
}

/// Drops the `scheme://host` of an absolute target.
fn without_origin(uri: &[u8]) -> &[u8] {
    let after_scheme = split_once(uri, b':')
        .filter(|_| !uri.starts_with(b"/"))
        .and_then(|(_, rest)| rest.strip_prefix(b"//"));
    after_scheme.and_then(|rest| Some(&rest[memchr::memchr(b'/', rest)?..])).unwrap_or(uri)
}

/// Reads a `Cookie` header, which is already stored in `inputs` at `kept`.
fn read_cookies(header: &[u8], kept: Span, inputs: &mut Inputs) {
    let is_space = |byte: &u8| matches!(byte, b' ' | b'\t'..=b'\r');
    let cookies = header.strip_suffix(b";").unwrap_or(header);
    let end = cookies.iter().rposition(|byte| !is_space(byte)).map_or(0, |last| last + 1);
    let mut start = 0;
    for stop in memchr::memchr_iter(b';', &header[..end]).chain([end]) {
        let cookie = &header[start..stop];
        start = stop + 1;
        let (name, value) = split_once(cookie, b'=').unwrap_or((cookie, b""));
        if let Some(first) = name.iter().position(|byte| !is_space(byte)) {
            let (name, value) = (kept.narrow(header, &name[first..]), kept.narrow(header, value));
            inputs.push_named([V::RequestCookies, V::RequestCookiesNames], name, value);
        }
    }
}

fn read_normal_cookies(header: &[u8], inputs: &mut Inputs) {
    let cookies = header.split(|&byte| byte == b';').map(|cookie| cut(cookie, b'='));
    for (name, value) in cookies.filter(|(name, _)| !name.trim_ascii().is_empty()) {
        let (name, value) = (inputs.keep(name.trim_ascii()), inputs.keep(&cookie::unquoted(value)));
        inputs.push_named([V::RequestCookies, V::RequestCookiesNames], name, value);
    }
}

/// JSON and XML are picked here only if they are among the `unpicked`.
fn processor_for(content_type: &[u8], unpicked: &[Processor]) -> Option<Processor> {
    if is_of_type(content_type, "application/x-www-form-urlencoded") {
        return Some(Processor::UrlEncoded);
    } else if is_of_type(content_type, "multipart/form-data") {
        return Some(Processor::Multipart);
    }
    let (kind, subtype) = cut(media_type(content_type), b'/');
    let syntax = subtype.rsplit(|&byte| byte == b'+').next()?;
    let is_data = kind.eq_ignore_ascii_case(b"application") || kind.eq_ignore_ascii_case(b"text");
    unpicked.iter().copied().find(|it| is_data && syntax.eq_ignore_ascii_case(it.name().as_bytes()))
}

/// In lower case, and with no dot at the end of the name.
fn normal_host(host: &[u8]) -> Vec<u8> {
    let (name, port) = host.split_at(host_name(host).len());
    [name.strip_suffix(b".").unwrap_or(name), port].concat().to_ascii_lowercase()
}

fn host_name(host: &[u8]) -> &[u8] {
    let address_end =
        if host.starts_with(b"[") { memchr::memchr(b']', host).unwrap_or(0) } else { 0 };
    memchr::memchr(b':', &host[address_end..]).map_or(host, |colon| &host[..address_end + colon])
}

fn read_credentials(header: &[u8], inputs: &mut Inputs) {
    let (scheme, credentials) = split_once(header, b' ').unwrap_or((header, b""));
    inputs.set(V::AuthType, scheme);
    let mut decoded = Vec::new();
    if inputs.wants(&[V::RemoteUser])
        && scheme.eq_ignore_ascii_case(b"Basic")
        && Transform::Base64DecodeExt.apply(credentials, &mut decoded)
        && let Some((user, _)) = split_once(&decoded, b':')
    {
        inputs.set(V::RemoteUser, user);
    }
}
