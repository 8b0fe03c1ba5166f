//! Between the messages of `http` and those of `tamis`.

use std::{net::IpAddr, time::SystemTime};

use bytes::Bytes;
use http::{
    HeaderMap, HeaderName, HeaderValue, Response, StatusCode, Version,
    header::{CACHE_CONTROL, CONTENT_TYPE, COOKIE, HOST},
    request, response,
    uri::Authority,
};

const X_REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// What only the server knows of a request. The layer looks for one in its extensions.
#[derive(Clone, Debug)]
pub struct Client {
    ip: IpAddr,
    is_https: bool,
    header_names: Vec<Bytes>,
}

impl Client {
    /// A client at this address, on a plain connection.
    pub fn new(ip: IpAddr) -> Self {
        Self { ip: ip.to_canonical(), is_https: false, header_names: Vec::new() }
    }

    /// Says whether its connection is encrypted.
    #[must_use]
    pub fn https(self, is_https: bool) -> Self {
        Self { is_https, ..self }
    }

    /// Gives the names of the headers in the case that it sent, which `http` does not keep.
    #[must_use]
    pub fn header_names(self, header_names: Vec<Bytes>) -> Self {
        Self { header_names, ..self }
    }
}

pub(crate) fn request_of(head: &request::Parts) -> tamis::Request {
    let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
    let mut request = tamis::Request::new(head.method.as_str(), target);
    match head.version {
        Version::HTTP_09 => request.set_version("HTTP/0.9"),
        Version::HTTP_10 => request.set_version("HTTP/1.0"),
        Version::HTTP_2 => request.set_version("HTTP/2"),
        Version::HTTP_3 => request.set_version("HTTP/3"),
        _ => &mut request,
    };
    request.set_time(SystemTime::now());

    let client = head.extensions.get::<Client>();
    if let Some(client) = client {
        request.set_ip(client.ip).set_https(client.is_https);
    }
    // The target may name the host, as it does in HTTP/2. If the header differs, that makes two.
    let is_in_header = |name: &&str| {
        head.headers
            .get(HOST)
            .is_some_and(|host| host.as_bytes().eq_ignore_ascii_case(name.as_bytes()))
    };
    if let Some(name) = head.uri.authority().map(Authority::as_str).filter(|it| !is_in_header(it)) {
        request.add_header("host", name);
    }
    let sent_names = client.map_or(&[][..], |client| &client.header_names);
    for name in head.headers.keys() {
        let (lower, values) = (name.as_str().as_bytes(), head.headers.get_all(name));
        if name == COOKIE && head.version >= Version::HTTP_2 {
            // These versions may split the one header into crumbs.
            let crumbs: Vec<_> = values.iter().map(HeaderValue::as_bytes).collect();
            request.add_header(lower, crumbs.join(&b"; "[..]));
            continue;
        }
        let mut spellings = sent_names.iter().filter(|sent| sent.eq_ignore_ascii_case(lower));
        for value in values {
            request.add_header(spellings.next().map_or(lower, |sent| sent), value);
        }
    }
    request
}

pub(crate) fn response_of(head: &response::Parts) -> tamis::Response {
    let mut response = tamis::Response::new(head.status.as_u16());
    for (name, value) in &head.headers {
        response.add_header(name, value);
    }
    response
}

/// A verdict's reply. One that is only a status gets a page with that status's name and the id.
pub(crate) fn answer_of(reply: &tamis::Response, id: tamis::RequestId) -> Response<Bytes> {
    let status = StatusCode::from_u16(reply.status()).expect("a reply has a final status");
    let reason = status.canonical_reason().unwrap_or("Refused");
    let has_page =
        ["content-type", "location"].iter().any(|it| reply.header_values(it).next().is_some());
    let mut response = Response::new(match reply.body().is_empty() && !has_page {
        true => format!("{reason}\nRequest ID: {id}\n").into(),
        false => Bytes::copy_from_slice(reply.body()),
    });
    *response.status_mut() = status;
    *response.headers_mut() = HeaderMap::from_iter([
        (CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8")),
        (CACHE_CONTROL, HeaderValue::from_static("no-store")),
        (X_REQUEST_ID, id.to_string().try_into().expect("it is hexadecimal")),
    ]);
    for (name, value) in reply.headers() {
        if let (Ok(name), Ok(value)) =
            (HeaderName::from_bytes(name), HeaderValue::from_bytes(value))
        {
            response.headers_mut().insert(name, value);
        }
    }
    response
}
