//! Puts a string where a variable will find it.

use fastrand::Rng;

use super::{Choose, encode};
use crate::request::{FORM, JSON, MULTIPART, Request, XML};
use crate::rules::Link;

const NAMES: &str = "q¦id¦name¦comment¦Page¦user_id¦items[]¦data.text";

/// Whether the link reads what a client or a server sends, rather than what rules make.
pub fn is_in_traffic(link: &Link) -> bool {
    let target = link.targets[0].trim_start_matches('&');
    !["TX", "MATCHED", "REQBODY", "REMOTE", "UNIQUE"].iter().any(|made| target.starts_with(made))
}

pub fn put(target: &str, text: &[u8], request: &mut Request, rng: &mut Rng) {
    let (variable, key) = target.split_once(':').unwrap_or((target, ""));
    let name = Some(key).filter(|key| !key.is_empty() && !key.starts_with('/'));
    let (field, plain) = (name.unwrap_or_else(|| rng.piece(NAMES)), encode::text(text));
    match variable {
        "ARGS" => argument(field.as_bytes(), text, request, rng),
        "ARGS_NAMES" => argument(text, b"1", request, rng),
        "ARGS_GET" => query(&pair(field.as_bytes(), text, rng), request),
        "ARGS_GET_NAMES" => query(&pair(text, b"1", rng), request),
        "QUERY_STRING" => query(&plain, request),
        "REQUEST_COOKIES" if rng.bool() => cookie(field, &plain, request),
        "REQUEST_COOKIES" => cookie(field, &encode::percent(text, ""), request),
        "REQUEST_COOKIES_NAMES" => cookie(&plain, "1", request),
        "REQUEST_HEADERS" => request
            .set_header(name.unwrap_or_else(|| rng.piece("Referer¦User-Agent¦X-Note")), &plain),
        "&REQUEST_HEADERS" if rng.bool() => request.headers.push((key.into(), plain)),
        "&REQUEST_HEADERS" => request.headers.retain(|header| header.0 != key),
        "REQUEST_HEADERS_NAMES" if !plain.is_empty() => request.headers.push((plain, "1".into())),
        "REQUEST_METHOD" if !plain.is_empty() => request.method = plain.replace('\0', "-"),
        "REQUEST_URI" if rng.bool() => query(&pair(field.as_bytes(), text, rng), request),
        "REQUEST_FILENAME" | "REQUEST_BASENAME" | "REQUEST_URI" => {
            request.uri = format!("{}{}", rng.piece("/¦/docs/"), encode::percent(text, "/.-_~:"));
        }
        "REQUEST_URI_RAW" | "REQUEST_LINE" => {
            request.uri = format!("{}{}", rng.piece("/¦/?q="), plain.replace('\0', "%00"))
        }
        "REQUEST_BODY" => request.set_body(rng.one(&[FORM, FORM, "text/plain"]), text.into()),
        "XML" => request.set_body(rng.one(&[XML, "text/xml"]), xml(key, text, rng).into()),
        "FILES" => {
            part(&[b"\"file\"; filename=", &encode::quoted(text)[..]].concat(), b"x", request)
        }
        "FILES_NAMES" => {
            part(&[&encode::quoted(text)[..], b"; filename=\"a.txt\""].concat(), b"x", request)
        }
        "MULTIPART_PART_HEADERS" => part(&[b"\"a\"\r\n", text].concat(), b"x", request),
        "RESPONSE_BODY" => request.response().body.extend(text),
        "RESPONSE_STATUS" => {
            request.response().status =
                plain.parse().ok().filter(|status| (100..600).contains(status)).unwrap_or(200)
        }
        "RESPONSE_HEADERS" => request.response().headers.push((field.into(), plain)),
        _ => {}
    }
}

fn argument(name: &[u8], value: &[u8], request: &mut Request, rng: &mut Rng) {
    match rng.u8(..7) {
        0 | 1 => request.set_body(FORM, format!("{}&page=2", pair(name, value, rng)).into()),
        2 => {
            let shape = rng.piece(r#"{K:V}¦{"order":{"n":1,K:[true,V]}}¦[{K:V}]"#);
            let (before, after) = shape.split_once('V').unwrap_or_default();
            request.set_body(
                JSON,
                [&before.replace('K', &encode::json(name)), &encode::json(value), after]
                    .concat()
                    .into(),
            );
        }
        3 => part(&encode::quoted(name), value, request),
        _ => query(&pair(name, value, rng), request),
    }
}

fn pair(name: &[u8], value: &[u8], rng: &mut Rng) -> String {
    let kept = rng.piece("-_.¦-_. ¦-_.!$'()*,/:;<>?@[]{|}~");
    [name, value].map(|text| encode::percent(text, kept).replace(' ', "+")).join("=")
}

fn query(pair: &str, request: &mut Request) {
    request.uri += &format!(
        "{}{}",
        if request.uri.contains('?') { '&' } else { '?' },
        pair.replace('\0', "%00")
    );
}

fn cookie(name: &str, value: &str, request: &mut Request) {
    let others = request.header("Cookie").next().unwrap_or("theme=dark");
    request.set_header("Cookie", &format!("{others}; {name}={value}"));
}

fn xml(path: &str, text: &[u8], rng: &mut Rng) -> String {
    let escaped = encode::xml(text);
    match path {
        "//@*" => format!("<order id=\"1\"><item note=\"{escaped}\"/></order>"),
        _ if rng.one_in(4) => format!("<note><![CDATA[{}]]></note>", encode::text(text)),
        _ => format!("<?xml version=\"1.0\"?>\n<order><note>{escaped}</note></order>"),
    }
}

fn part(name: &[u8], content: &[u8], request: &mut Request) {
    let body = [
        b"--b0\r\nContent-Disposition: form-data; name=",
        name,
        b"\r\n\r\n",
        content,
        b"\r\n--b0--\r\n",
    ];
    request.set_body(MULTIPART, body.concat());
}
