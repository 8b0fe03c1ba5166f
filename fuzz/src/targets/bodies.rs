//! The body parsers, and inflating. The first byte chooses one, and the rest is the body.
//!
//! After `R` come a target, a content type and a cookie, each on a line, and then the body.

use std::{io::Read, sync::LazyLock};

use flate2::bufread::MultiGzDecoder;
use serde_json::Value;
use tamis::{Compiler, Coverage, Request, RuleFile, RuleSet};
use tamis_scan::Transform;
use tamis_seclang::body::{Error, Form, Json, JsonLimits, Multipart, MultipartLimits, Xml};

use crate::{Target, material};

pub const TARGET: Target = Target { name: "bodies", run, seeds, words };

const EXPANSION: usize = 4000;
const INFLATED_LIMIT: usize = 600;

fn run(input: &[u8]) {
    let Some((choice, body)) = input.split_first() else { return };
    match choice {
        b'R' => request(body),
        _ => [form, json, xml, multipart, inflate][usize::from(choice % 5)](body),
    }
}

fn form(body: &[u8]) {
    let decoded = |text: Option<&[u8]>| {
        let (text, mut out) = (text.unwrap_or_default(), Vec::new());
        if Transform::UrlDecode.apply(text, &mut out) { out } else { text.to_vec() }
    };
    let mut pieces: Vec<_> = body.split(|&byte| byte == b'&').collect();
    pieces.pop_if(|last| last.is_empty());
    let halves = pieces.iter().take(20).map(|piece| piece.splitn(2, |&byte| byte == b'='));
    let expected: Vec<_> = halves.map(|mut it| (decoded(it.next()), decoded(it.next()))).collect();
    let mut found = Vec::new();
    let sink = |name: &[u8], value: &[u8]| found.push((name.to_vec(), value.to_vec()));
    let report = Form::default().parse(body, b'&', 20, sink);
    assert_eq!((found, report.truncated), (expected, pieces.len() > 20));
}

/// It reads whatever `serde_json` does, and misses none of its strings.
fn json(body: &[u8]) {
    fn check(value: &Value, found: &[Vec<u8>]) {
        match value {
            Value::String(text) => assert!(found.iter().any(|it| it == text.as_bytes()), "{text}"),
            Value::Array(items) => items.iter().for_each(|item| check(item, found)),
            Value::Object(members) => members.values().for_each(|item| check(item, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    let result = Json::default().parse(body, JsonLimits::NONE, |_, it| found.push(it.to_vec()));
    assert!(found.iter().map(Vec::len).sum::<usize>() <= body.len());
    lies_within(result.err(), body.len());
    match (serde_json::from_slice(body), result) {
        (Ok(value), Ok(())) => check(&value, &found),
        (Ok(_), Err(error)) => panic!("{error}"),
        // Like ModSecurity's parser, it takes two more blanks and checks only the shape of UTF-8. It
        // is also laxer about surrogates, huge numbers and depth, as `RawValue` is.
        (Err(_), Ok(())) if !body.is_empty() => {
            let text = String::from_utf8_lossy(body).replace(['\x0b', '\x0c'], " ");
            serde_json::from_str::<&serde_json::value::RawValue>(&text).unwrap();
        }
        (Err(_), _) => {}
    }
}

/// Entities stay within bounds, and nothing is left over from the body before.
fn xml(body: &[u8]) {
    let mut xml = Xml::default();
    let mut read = || {
        let result = xml.parse(body, EXPANSION);
        (result, xml.text().into_iter().chain(xml.attributes()).collect::<Vec<_>>().join(&0))
    };
    let (result, values) = read();
    assert!(values.len() <= 20 * body.len() + 2 * EXPANSION);
    assert!(result.is_err() || str::from_utf8(&values).is_ok());
    lies_within(result.err(), 3 * body.len());
    assert_eq!(read(), (result, values));
}

/// The first line is the `Content-Type`.
fn multipart(input: &[u8]) {
    let Some(end) = input.iter().position(|&byte| byte == b'\n') else { return };
    let (content_type, body) = (&input[..end], &input[end + 1..]);
    let mut multipart = Multipart::default();
    for limits in
        [MultipartLimits { files: 1, bytes_outside_files: 150, headers: 2 }, MultipartLimits::NONE]
    {
        let report = multipart.parse(content_type, body, limits);
        lies_within(report.error, body.len());
        let mut read_to = body.as_ptr();
        for part in multipart.parts(body) {
            assert!(
                part.headers()
                    .any(|it| it.to_ascii_lowercase().starts_with(b"content-disposition"))
            );
            let names = part.name().len() + part.filename().map_or(0, <[u8]>::len);
            assert!(names <= part.headers().map(<[u8]>::len).sum());
            let content = part.content().as_ptr_range();
            assert!(content.is_empty() || content.start >= read_to, "parts overlap");
            read_to = read_to.max(content.end);
        }
    }
}

/// However a body is cut into chunks, the rules see the same; and all of it, unless they say not.
fn inflate(body: &[u8]) {
    static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
        let rule = RuleFile::expression(r#"http.request.body.raw contains "ab""#);
        Compiler::new().body_limit(INFLATED_LIMIT).compile(&[rule]).unwrap()
    });
    let judge = |coding: &str, body: &[u8], chunk: usize| {
        let mut request = Request::new("POST", "/");
        request.add_header("Content-Encoding", coding);
        let mut transaction = RULES.transaction(request);
        transaction.inflate_bodies();
        body.chunks(chunk).for_each(|chunk| transaction.append_request_body(chunk).unwrap());
        let has_match = transaction.check_request_body().matches().len() > 0;
        (has_match, transaction.request_coverage())
    };
    let expected = |plain: &[u8]| (plain.windows(2).any(|it| it == b"ab"), Coverage::Whole);
    for coding in ["deflate", "deflate, X-Gzip", "gzip", "br", "zstd"] {
        assert_eq!(judge(coding, body, 7), judge(coding, body, usize::MAX), "{coding}");
    }
    if let found @ (_, Coverage::Whole) = judge("gzip", body, 7)
        && !body.is_empty()
    {
        let mut plain = Vec::new();
        MultiGzDecoder::new(body).read_to_end(&mut plain).unwrap();
        assert!(plain.len() <= INFLATED_LIMIT && found == expected(&plain));
    }
}

/// Whatever `serde_json` finds under `q` is stopped, in any reading of the rest of the request.
fn request(input: &[u8]) {
    static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
        let rule = r#"http.request.uri.path eq "/a" or any(http.request.body.json["q"][*] eq "x")
            or any(http.request.body.multipart["q"][*] eq "x") or any(http.request.cookies["q"][*] eq "x")"#;
        let rule = serde_json::json!([{"action": "block", "expression": rule}]).to_string();
        let seclang =
            r#"SecRule REQUEST_URI|ARGS|REQUEST_COOKIES:q "@streq y" "id:9,phase:2,deny""#;
        Compiler::new()
            .compile(&[RuleFile::new("a.json", rule), RuleFile::new("b.conf", seclang)])
            .unwrap()
    });
    let mut lines = input.splitn(4, |&byte| byte == b'\n');
    let [target, content_type, cookie, body] = [(); 4].map(|()| lines.next().unwrap_or_default());
    let mut request = Request::new("POST", target);
    request.add_header("Content-Type", content_type).add_header("Cookie", cookie).set_body(body);
    let verdict = RULES.evaluate(&request);
    let is_marked = serde_json::from_slice(body).is_ok_and(|json: Value| json["q"] == "x");
    assert!(!is_marked || verdict.status().is_some());
}

fn lies_within(error: Option<Error>, length: usize) {
    assert!(error.and_then(|error| error.offset).is_none_or(|at| at <= length), "{error:?}");
}

fn seeds() -> Vec<Vec<u8>> {
    let traffic = material::text("corpora/traffic/sample.jsonl");
    let xml = [
        material::file("corpora/hashes/tuesday.xml"),
        material::utf16("<a b='é'>c</a>".as_bytes()),
        b"<?xml version='1.0' encoding='ISO-8859-1'?><a xmlns:p='u'>\xe9<![CDATA[<]]><p:q/></a>"
            .into(),
        br#"<!DOCTYPE a [<!ENTITY % p '<!ENTITY e "<b>&f;</b>">'>%p;<!ENTITY f 'F'>
            <!ATTLIST a d CDATA "x"><!ELEMENT a (b|c)*>]><a c='&f;&#9;'>&e;<!--c--><?p i?></a>"#
            .into(),
    ];
    let parts = "multipart/form-data; boundary=b\n--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\
        \r\n1\r\n--b\r\nContent-Disposition: form-data;\r\n name=f; filename=\"a\\\"b\"\r\n\
        Content-Type: text/plain\r\n\r\nx\r\n--b--\r\n";
    let packed = [b"cab".to_vec(), b"a".repeat(1000)].map(|plain| material::gzip(&plain));
    let bare = packed.iter().map(|gzip| &gzip[10..gzip.len() - 8]);
    [
        material::tagged(&[0], ["a+b=%2541%2B=;&&c&%4=%u0041&"]),
        material::tagged(&[1], traffic.lines().chain([r#"[-1.0E+2,null,{"":"\ud83d\ude00"}]"#])),
        material::tagged(&[2], xml),
        material::tagged(&[3], [parts]),
        material::tagged(
            b"R",
            [
                "/b/..%2f.;c\\%61\napplication/json\nq =\"\\171\"\n{\"a\":[{}],\"q\":\"x\"}".into(),
                format!("//?a\n{}", parts.replacen('\n', "\n\n", 1)),
            ],
        ),
        material::tagged(&[4], bare.chain(packed.iter().map(Vec::as_slice))),
    ]
    .concat()
}

fn words() -> String {
    r#"true false null \u0041 \ud800 \udc00 <?xml version= encoding= standalone= UTF-16 UTF-8 <!DOCTYPE
    <!ENTITY <!ATTLIST <!ELEMENT <!NOTATION SYSTEM PUBLIC NDATA #PCDATA #FIXED #IMPLIED <![CDATA[ ]]>
    <!-- --> &#x &amp; &e; %p; xmlns: boundary= Content-Disposition: form-data; name= filename=
    filename*= UTF-8'' --b --b--"#
        .into()
}
