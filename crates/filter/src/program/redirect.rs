//! Builds the reply of a redirect.

use tamis_http::{Request, Response};

use crate::rules::Redirect;

pub(super) fn reply(redirect: &Redirect, target: &[u8], request: &Request) -> Response {
    let query = request.uri().splitn(2, |&byte| byte == b'?').nth(1).unwrap_or_default();
    let (address, fragment) = target.split_at(memchr::memchr(b'#', target).unwrap_or(target.len()));
    let (mark, query): (&[u8], &[u8]) = match redirect.keeps_query && !query.is_empty() {
        true if address.contains(&b'?') => (b"&", query),
        true => (b"?", query),
        false => (b"", b""),
    };
    // Escape the target, so that a line break from the client cannot end the header.
    let mut location = Vec::new();
    for byte in [address, mark, query, fragment].concat() {
        match byte {
            b'!'..=b'~' => location.push(byte),
            _ => location.extend(format!("%{byte:02X}").bytes()),
        }
    }
    let mut reply = Response::new(redirect.status);
    reply.add_header("Location", location);
    reply
}
