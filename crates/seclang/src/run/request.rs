//! The variables of the request line, the headers and the connection.

use std::{io::Write, sync::LazyLock};

use tamis_http::{Field, Request, Type, Value};
use tamis_scan::{
    Transform,
    percent::{self, Plus},
};

use super::{
    Bodies,
    values::{Inputs, Span},
};
use crate::{
    model::{Processor, Settings, Variable as V},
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

/// Reads the request line and headers. Returns the body processor that `Content-Type` selects.
pub(crate) fn read_head(
    request: &Request,
    settings: &Settings,
    bodies: &mut Bodies,
    inputs: &mut Inputs,
) -> Option<Processor> {
    read_line(request, settings, bodies, inputs);
    let mut processor = None;
    for (name, value) in request.headers() {
        let (key, kept) = (inputs.keep(name), inputs.keep(value));
        inputs.push_named([V::RequestHeaders, V::RequestHeadersNames], key, kept);
        let is = |wanted: &str| name.eq_ignore_ascii_case(wanted.as_bytes());
        if is("cookie") {
            read_cookies(value, kept, inputs);
        } else if is("content-type") {
            processor = processor_for(value).or(processor);
        } else if is("host") {
            inputs.set(V::ServerName, host_name(value));
        } else if is("authorization") {
            read_credentials(value, inputs);
        }
    }
    processor
}

fn read_line(request: &Request, settings: &Settings, bodies: &mut Bodies, inputs: &mut Inputs) {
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
    inputs.set_with(V::RequestUri, |out| percent::decode(without_origin(uri), Plus::Literal, out));
    let decoded = inputs.write(|out| percent::decode(path, Plus::Literal, out));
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

fn processor_for(content_type: &[u8]) -> Option<Processor> {
    let starts = |prefix: &str| {
        let start = content_type.get(..prefix.len());
        start.is_some_and(|it| it.eq_ignore_ascii_case(prefix.as_bytes()))
    };
    if starts("application/x-www-form-urlencoded") {
        Some(Processor::UrlEncoded)
    } else {
        starts("multipart/form-data").then_some(Processor::Multipart)
    }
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
