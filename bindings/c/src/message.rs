//! Requests and responses.

use std::{
    mem::MaybeUninit,
    time::{Duration, UNIX_EPOCH},
};

use tamis::{Request, Response};

use crate::{
    pointers::{Bytes, required},
    status::{Failure, Result, Status, found, free, guard, output},
};

fn edit(
    request: Option<&mut Request>,
    change: impl FnOnce(&mut Request) -> Result<&mut Request>,
) -> Status {
    guard(|| change(required!(request)).map(drop))
}

/// A plain HTTP/1.1 request with no header. `uri` is the path and query, as sent.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_request_new(
    method: Bytes<'_>,
    uri: Bytes<'_>,
    out: Option<&mut MaybeUninit<Box<Request>>>,
) -> Status {
    output(out, || Ok(Box::new(Request::new(method.get("method")?, uri.get("uri")?))))
}

#[unsafe(no_mangle)]
pub extern "C" fn tamis_request_free(request: Option<Box<Request>>) {
    free(request);
}

/// Sets the protocol, such as "HTTP/2".
#[unsafe(no_mangle)]
pub extern "C" fn tamis_request_set_version(
    request: Option<&mut Request>,
    version: Bytes<'_>,
) -> Status {
    edit(request, |it| Ok(it.set_version(version.get("version")?)))
}

/// Adds a header after the others, even if one has that name.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_request_add_header(
    request: Option<&mut Request>,
    name: Bytes<'_>,
    value: Bytes<'_>,
) -> Status {
    edit(request, |it| Ok(it.add_header(name.get("name")?, value.get("value")?)))
}

/// Sets a body that is all there, free of any transfer or content encoding.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_request_set_body(request: Option<&mut Request>, body: Bytes<'_>) -> Status {
    edit(request, |it| Ok(it.set_body(body.get("body")?).set_body_encoded(false)))
}

/// Sets a body that is all there, and still has its `Content-Encoding`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_request_set_encoded_body(
    request: Option<&mut Request>,
    body: Bytes<'_>,
) -> Status {
    edit(request, |it| Ok(it.set_body(body.get("body")?).set_body_encoded(true)))
}

/// Sets the client's address: 4 or 16 bytes in network order, as in `sin_addr` or `sin6_addr`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_request_set_ip(
    request: Option<&mut Request>,
    address: Bytes<'_>,
) -> Status {
    edit(request, |it| Ok(it.set_ip(address.ip("address")?)))
}

/// Says whether the connection is encrypted.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_request_set_https(request: Option<&mut Request>, yes: bool) -> Status {
    edit(request, |it| Ok(it.set_https(yes)))
}

/// Sets when it arrived, in milliseconds since the Unix epoch. Without it, rate limits go by the
/// system's clock.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_request_set_time(request: Option<&mut Request>, time: u64) -> Status {
    let time = UNIX_EPOCH.checked_add(Duration::from_millis(time));
    edit(request, |it| Ok(it.set_time(time.ok_or_else(|| Failure::invalid("`time` is too late"))?)))
}

/// A response with no header and no body.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_response_new(
    status_code: u16,
    out: Option<&mut MaybeUninit<Box<Response>>>,
) -> Status {
    output(out, || Ok(Box::new(Response::new(status_code))))
}

#[unsafe(no_mangle)]
pub extern "C" fn tamis_response_free(response: Option<Box<Response>>) {
    free(response);
}

/// Adds a header after the others, even if one has that name.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_response_add_header(
    response: Option<&mut Response>,
    name: Bytes<'_>,
    value: Bytes<'_>,
) -> Status {
    guard(|| {
        required!(response).add_header(name.get("name")?, value.get("value")?);
        Ok(())
    })
}

/// Sets a body that is all there, free of any transfer or content encoding.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_response_set_body(
    response: Option<&mut Response>,
    body: Bytes<'_>,
) -> Status {
    guard(|| {
        required!(response).set_body(body.get("body")?).set_body_encoded(false);
        Ok(())
    })
}

/// Sets a body that is all there, and still has its `Content-Encoding`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_response_set_encoded_body(
    response: Option<&mut Response>,
    body: Bytes<'_>,
) -> Status {
    guard(|| {
        required!(response).set_body(body.get("body")?).set_body_encoded(true);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn tamis_response_status_code(
    response: Option<&Response>,
    out: Option<&mut MaybeUninit<u16>>,
) -> Status {
    output(out, || Ok(required!(response).status()))
}

/// The `n`th header.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_response_header<'a>(
    response: Option<&'a Response>,
    n: usize,
    name: Option<&mut MaybeUninit<Bytes<'a>>>,
    value: Option<&mut MaybeUninit<Bytes<'a>>>,
) -> Status {
    guard(|| {
        let (name, value) = (required!(name), required!(value));
        let header = found(required!(response).headers().nth(n))?;
        name.write(header.0.into());
        value.write(header.1.into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn tamis_response_body<'a>(
    response: Option<&'a Response>,
    out: Option<&mut MaybeUninit<Bytes<'a>>>,
) -> Status {
    output(out, || Ok(required!(response).body().into()))
}
