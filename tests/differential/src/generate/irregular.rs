//! Unusual uses of HTTP.

use fastrand::Rng;

use super::{Choose, bodies};
use crate::request::{FORM, JSON, Request};

const PATHS: &str = "/¦/¦a¦docs¦.¦..¦\\¦%2f¦%2E¦%00¦%0a¦%¦%zz¦%c3%a9¦%ff¦%uff0e¦+¦;x=1¦é¦.pdf¦.bak¦.js~¦.git/¦ ¦#top";
const COOKIES: &str = "a¦B¦1¦=¦=¦;¦; ¦ ¦\t¦\"¦%41¦,¦$Version=1¦_ga";

const HEADERS: &[(&str, &str)] = &[
    ("Host", "¦198.18.0.1¦[::1]:80¦example.com:8080¦EXAMPLE.com"),
    ("User-Agent", "¦UP.Browser¦AppleWebKit¦curl/8.0"),
    ("Accept", "¦text/html;q=0.9¦text/html; charset=utf-7¦*"),
    (
        "Accept-Encoding",
        "¦gzip¦other¦gzip, deflate, br, zstd, compress, identity, gzip, deflate, br, zstd, compress, identity, gzip, deflate, br",
    ),
    ("Accept-Charset", "utf-8"),
    ("Cache-Control", "no-cache¦max-age=0, no-store¦private"),
    ("Connection", "close¦keep-alive, close"),
    ("Content-Length", "0¦5¦-1¦5, 5¦"),
    (
        "Content-Type",
        "¦text/plain¦application/json; charset=UTF-8¦application/json;charset=utf-16¦APPLICATION/X-WWW-FORM-URLENCODED¦text/xml; charset=utf-8; charset=ibm037¦text/plain; application/json¦application/soap+xml¦multipart/form-data",
    ),
    ("Content-Encoding", "gzip"),
    ("Expect", "100-continue"),
    ("Proxy", "x"),
    ("Range", "bytes=0-9¦bytes=9-0¦bytes=0-1,2-3,4-5,6-7,8-9,10-11,12-13"),
    ("Request-Range", "bytes=0-9"),
    ("Referer", "https://shop.example.com/a?b=c¦https://other.example/#a b/c*"),
    ("Sec-Fetch-User", "?1¦1"),
    ("Transfer-Encoding", "chunked¦identity"),
    ("X-HTTP-Method-Override", "PUT"),
    ("X-Up-Devcap-Post-Charset", "utf-8"),
];

pub fn request(rng: &mut Rng) -> Request {
    let mut request = if rng.one_in(4) { bodies::request(rng) } else { Request::get("/") };
    for _ in 0..rng.u8(1..4) {
        change(&mut request, rng);
    }
    request
}

fn change(request: &mut Request, rng: &mut Rng) {
    let (name, values) = rng.one(HEADERS);
    match rng.u8(..16) {
        0 => request.method = rng.piece("GET¦HEAD¦POST¦OPTIONS¦PUT¦DELETE¦CONNECT¦TRACE¦get¦PROPFIND").into(),
        1 | 2 => request.uri = format!("/{}", rng.pieces(PATHS, 6)),
        3 => request.uri = rng.piece("*¦a¦?a=1¦//a¦example.com:443¦http://example.com¦http://example.com/a?b=c¦https://u@example.com:1/%41/b.sql").into(),
        4 | 5 => request.uri += &format!("?{}", rng.pieces(bodies::PAIRS, 10)),
        6 => request.uri += rng.piece("?_method=put¦?a=1&a=2¦?a[]=1&A[]=2¦?PHPSESSID=1¦?u=http://other.example/¦?a=1+b%3Db"),
        7 => request.headers.push(("Cookie".into(), rng.pieces(COOKIES, 9))),
        8 if !request.headers.is_empty() => _ = request.headers.remove(rng.usize(..request.headers.len())),
        9 => request.headers.push((rng.one(&[name.to_lowercase(), name.into()]), rng.piece(values).into())),
        10 if rng.one_in(20) => outsize(request, rng),
        _ => request.set_header(name, rng.piece(values)),
    }
}

/// Goes just past a limit, or stops just short of it.
fn outsize(request: &mut Request, rng: &mut Rng) {
    let near = rng.usize(..3);
    match rng.u8(..4) {
        0 => request
            .set_body(FORM, (0..999 + near).map(|n| format!("f{n}=1&")).collect::<String>().into()),
        1 => request.set_body(JSON, format!("[{}1]", "1,".repeat(998 + near)).into()),
        2 => request.set_body(JSON, ["[", "]"].map(|mark| mark.repeat(511 + near)).concat().into()),
        _ => request.set_header("Range", &format!("bytes={}", "1-2,".repeat(62 + near))),
    }
}
