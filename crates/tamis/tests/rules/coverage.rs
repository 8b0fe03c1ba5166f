//! Bodies that are compressed or too long.

use std::io::Read;

use flate2::{Compression, read};
use tamis::{Compiler, Coverage, Request, RuleFile, RuleSet};

const LIMIT: usize = 1000;
const RULES: &str = r#"
rules:
  - {id: cut, action: log, expression: http.request.body.truncated}
  - {id: evil, action: log, expression: http.request.body.raw contains "evil"}
"#;

fn rules() -> RuleSet {
    Compiler::new().body_limit(LIMIT).compile(&[RuleFile::new("rules", RULES)]).unwrap()
}

fn all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    all(read::GzEncoder::new(bytes, Compression::best()))
}

/// Also checks that the record of it replays alike.
fn judge(coding: &str, body: &[u8]) -> (Coverage, String) {
    let ids =
        |verdict: &tamis::Verdict| Vec::from_iter(verdict.matches().map(|it| it.id())).join(" ");
    let mut request = Request::new("POST", "/");
    request.add_header("Content-Encoding", coding);
    let mut transaction = rules().transaction(request);
    transaction.inflate_bodies();
    body.chunks(7).for_each(|chunk| transaction.append_request_body(chunk).unwrap());
    transaction.check_request_body();
    let coverage = transaction.request_coverage();
    let (verdict, record) = transaction.into_record();
    assert_eq!(verdict.notices().len(), usize::from(coverage != Coverage::Whole));
    assert_eq!(ids(&rules().evaluate(record.request())), ids(&verdict));
    (coverage, ids(&verdict))
}

#[test]
fn sees_through_each_coding() {
    let text = b"an evil text, an evil text, an evil text";
    for (coding, body) in [
        ("identity", text.to_vec()),
        ("GZip", gzip(text)),
        ("gzip", [gzip(b"an ev"), gzip(b"il text")].concat()),
        ("x-gzip", gzip(text)),
        ("deflate", all(read::ZlibEncoder::new(&text[..], Compression::best()))),
        ("deflate", all(read::DeflateEncoder::new(&text[..], Compression::best()))),
    ] {
        assert_eq!(judge(coding, &body), (Coverage::Whole, "evil".into()), "{coding}");
    }
    assert_eq!(judge("br", b""), (Coverage::Whole, "".into()));
}

#[test]
fn the_limit_bounds_both_forms() {
    let padded = |len: usize| [&vec![b' '; len - 4][..], b"evil"].concat();
    for (coding, encode) in [("", <[u8]>::to_vec as fn(&[u8]) -> Vec<u8>), ("gzip", gzip)] {
        assert_eq!(judge(coding, &encode(&padded(LIMIT))), (Coverage::Whole, "evil".into()));
        for len in [LIMIT + 1, 100 * LIMIT] {
            assert_eq!(judge(coding, &encode(&padded(len))), (Coverage::Truncated, "cut".into()));
        }
    }
    // Empty members fill the limit and stand for nothing.
    let hidden = [gzip(b"").repeat(LIMIT / 10), gzip(b"evil")].concat();
    assert_eq!(judge("gzip", &hidden), (Coverage::Truncated, "cut".into()));
}

#[test]
fn what_cannot_be_inflated_is_inspected_as_sent() {
    let zlib = all(read::ZlibEncoder::new(&b"good"[..], Compression::best()));
    for (coding, body) in [
        ("gzip", b"evil".to_vec()),
        ("compress", b"evil".to_vec()),
        ("gzip", [&gzip(b"good")[..], b"evil"].concat()),
        ("deflate", [&zlib[..], b"evil"].concat()),
    ] {
        assert_eq!(judge(coding, &body), (Coverage::Undecodable, "evil".into()), "{coding}");
    }
    for (coding, whole) in [("gzip", gzip(b"good")), ("deflate", zlib)] {
        for len in 1..whole.len() {
            assert_eq!(judge(coding, &whole[..len]).0, Coverage::Undecodable, "{coding} {len}");
        }
    }
}

#[test]
fn the_lesser_of_the_two_languages_limits_decides() {
    let seclang = RuleFile::new("b.conf", "SecRuleEngine On\nSecRequestBodyAccess On\n");
    let files = [RuleFile::new("a.yaml", RULES), seclang];
    let rules = Compiler::new().body_limit(LIMIT).compile(&files).unwrap();
    let mut transaction = rules.transaction(Request::new("POST", "/"));
    transaction.append_request_body(&[b' '; LIMIT + 1]).unwrap();
    transaction.check_request_body();
    assert_eq!(transaction.request_coverage(), Coverage::Truncated);
}
