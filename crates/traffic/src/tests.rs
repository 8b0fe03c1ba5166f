use std::{
    io::{self, Cursor, Read, Write},
    time::{Duration, UNIX_EPOCH},
};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use tamis_filter::Scheme;
use tamis_http::{Field, Request, Response, Type};

use super::{Format, Reader, Record};

const LOG: &str = r#"192.0.2.1 - al [ice] [02/Jan/2026:04:04:05 +0100] "GET /a b?q=\x22\"\\ HTTP/2.0" 404 12 "-" "curl/8" "198.51.100.1, 10.0.0.1"
shop.example:443 2001:db8::1 - - [02/Jan/2026:03:04:05 +0000] "POST / HTTP/1.0" 200 - "https://a.example/" "-"
client.example - - [02/Jan/2026:03:04:05 +0000] "\x16\x03" 400 0
"#;

const HAR: &str = r#"{"log": {"creator": {"name": "entries", "entries": [{}]}, "pages": [{"title": "]\"}"}],
 "entries": [
  {"startedDateTime": "2026-01-02T03:04:05.678Z",
   "request": {"method": "POST", "url": "https://u:p@shop.example?a=1#top", "httpVersion": "http/2.0",
     "headers": [{"name": ":authority", "value": "shop.example"}, {"name": "accept", "value": "\\"}],
     "cookies": [{"name": "a", "value": "1"}, {"name": "b", "value": "2"}],
     "postData": {"mimeType": "application/x-www-form-urlencoded", "params": [{"name": "q", "value": "a &b"}]}},
   "response": {"status": 201, "headers": [], "content": {"text": "aGk=", "encoding": "base64"}}},
  {"request": {"method": "GET", "url": "data:image/png;base64,AA=="}},
  {"request": {"method": "GET", "url": "http://b.example:81/x", "httpVersion": ""}, "response": {"status": 0}}
 ], "comment": "after"}}"#;

const RAW: &str = "# captured\nGET /a HTTP/1.1\r\nHost: a\r\nX: 1\r\n\t2\r\n\r\n\
POST /exact HTTP/1.1\nContent-Length: 17\n\nx\nGET / HTTP/1.1\n\
POST /chunks HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nab\r\n1\r\nc\r\n0\r\n\r\n\
POST /edited HTTP/1.1\nContent-Length: 3\n\na=1&b=2\n\n###\n\
PUT /unstated HTTP/1.0\n\none\n\ntwo\n\nGET /last HTTP/1.1\nHost: b";

const LINES: &str = "{\"uri\":\"/é\"}\r\n\n{bad\n{}";
const PRETTY: &str = "{\n \"uri\": \"/a\"\n}\n{\n \"uri\": 7\n}\n[{\"uri\": \"/}\"}, {}]";

/// Each record as JSON with its `line`, or its error as a string.
fn read(input: impl Read + Send + 'static) -> Vec<Value> {
    let as_json = |record: Record| {
        let mut json = serde_json::to_value(&record).unwrap();
        json["line"] = record.line().into();
        if !record.warnings().is_empty() {
            json["warnings"] = record.warnings().into();
        }
        json
    };
    Reader::new("t", input, &Scheme::http())
        .map(|record| record.map_or_else(|error| error.to_string().into(), as_json))
        .collect()
}

fn read_text(text: impl AsRef<[u8]>) -> Value {
    read(Cursor::new(text.as_ref().to_vec())).into()
}

#[test]
fn json_lines_go_on_after_a_fault() {
    let expected = json!([
        {"line": 1, "method": "GET", "uri": "/é"},
        "t, line 3, column 2: invalid JSON: key must be a string",
        {"line": 4, "method": "GET", "uri": "/"},
    ]);
    assert_eq!(read_text(LINES), expected);
    assert_eq!(read_text(""), json!([]));
    assert_eq!(read_text("what?\n{}")[1]["line"], 2);
    assert_eq!(read_text("{\"uri\":\"/\",\n{}")[1]["line"], 2);
    assert_eq!(read_text("{}\n\u{feff}{}")[1]["line"], 2);
}

#[test]
fn a_pasted_character_is_named() {
    for (line, cause) in [
        ("{“uri”: \"/\"}", "replace the curly quotes"),
        ("{\"uri\": “/”}", "replace the curly quotes"),
        ("{\"uri\":\u{a0}\"/\"}", "replace the no-break space"),
        ("{\"uri\": \"“\" é}", "expected `,` or `}`"),
    ] {
        let read = read_text(format!("{{}}\n{line}"));
        assert!(read[1].as_str().unwrap().contains(cause), "{read}");
    }
}

#[test]
fn json_has_other_spellings() {
    let text = r#"{"headers":{"A":"1","B":["2","3"]},"body":null,"body_base64":"/w","time":1.25,"scheme":"HTTPS","url":"/x","fields":{"ip.geoip.asnum":7,"cf.ray_id":null},"response":{}}"#;
    let expected = json!([{
        "line": 1, "method": "GET", "uri": "/", "scheme": "https", "time": "1970-01-01T00:00:01.25Z",
        "headers": [["A", "1"], ["B", "2"], ["B", "3"]], "body_base64": "/w==",
        "fields": {"ip.src.asnum": 7}, "response": {"status": 200},
        "warnings": ["the unknown member `url` is ignored; did you mean `uri`?"],
    }]);
    assert_eq!(read_text(text), expected);
}

#[test]
fn json_faults_name_their_cause() {
    let deep = format!(r#"{{"headers":{}}}"#, "[".repeat(100_000));
    for (text, cause) in [
        (r#"{"ip":"1.2.3"}"#, "`ip`: `1.2.3` is not an IP address"),
        (r#"{"fields":{"ip.src.contry":"DE"}}"#, "did you mean `ip.src.country`?"),
        (r#"{"fields":{"ip.src.asnum":"7"}}"#, "`ip.src.asnum` is of type Int"),
        (r#"{"fields":{"ip.src.asnum":9223372036854775808}}"#, "a 64-bit integer"),
        (r#"{"fields":{"cf.ray_id":{"hex":"abc"}}}"#, "bytes as"),
        (r#"{"headers":[["a"]]}"#, "`headers`: expected a [name, value] pair"),
        (r#"{"time":1767323045000}"#, "expected Unix seconds"),
        (r#"{"time":"2026-01-02T03:04:05"}"#, "RFC 3339"),
        (r#"{"body":"a","body_base64":"YQ=="}"#, "not both"),
        (r#"{"body_base64":"?"}"#, "`body_base64`: expected base64"),
        (r#"{"scheme":"\u001b"}"#, r"found `\u{1b}`"),
        (r#"{"uri":"/"} x"#, "trailing characters"),
        (r#"{"uri":"/"#, "cut short"),
        ("[]", "expected a JSON object"),
        (&deep, "expected a string"),
    ] {
        let error = Record::from_json(text, &Scheme::http()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn json_may_span_lines() {
    let records = read_text(PRETTY);
    assert_eq!(records[0], json!({"line": 1, "method": "GET", "uri": "/a"}));
    assert!(records[1].as_str().unwrap().starts_with("t, line 5, column 9: `uri`"), "{records}");
    assert_eq!(records[2]["uri"], "/}");
    assert_eq!(read_text("[{}, 7, {}]")[1], "t, line 1: expected a JSON object");
}

#[test]
fn access_logs() {
    let time = "2026-01-02T03:04:05Z";
    let expected = json!([
        {"line": 1, "time": time, "ip": "192.0.2.1", "method": "GET", "uri": "/a b?q=\"\"\\",
         "version": "HTTP/2", "response": {"status": 404},
         "headers": [["User-Agent", "curl/8"], ["X-Forwarded-For", "198.51.100.1, 10.0.0.1"]]},
        {"line": 2, "time": time, "ip": "2001:db8::1", "method": "POST", "uri": "/",
         "version": "HTTP/1.0", "scheme": "https", "response": {"status": 200},
         "headers": [["Host", "shop.example"], ["Referer", "https://a.example/"]]},
        {"line": 3, "time": time, "method": "\u{16}\u{3}", "uri": "", "response": {"status": 400},
         "warnings": ["the logged request has no URI; it is judged with an empty one"]},
    ]);
    assert_eq!(read_text(LOG), expected);
    assert!(read_text(LOG.replace('\n', "\r"))[0].as_str().unwrap().contains("carriage return"));
    let cut = read_text(&LOG[..LOG.len() - 9]);
    assert_eq!(cut[2], "t, line 3: the line ends inside a quoted text");
}

#[test]
fn http_archives() {
    let expected = json!([
        {"line": 1, "time": "2026-01-02T03:04:05.678Z", "method": "POST", "uri": "/?a=1",
         "version": "HTTP/2", "scheme": "https", "body": "q=a+%26b",
         "headers": [["Host", "shop.example"], ["accept", "\\"], ["Cookie", "a=1; b=2"],
                     ["Content-Type", "application/x-www-form-urlencoded"]],
         "response": {"status": 201, "body": "hi"}},
        {"line": 3, "method": "GET", "uri": "/x", "headers": [["Host", "b.example:81"]]},
    ]);
    assert_eq!(read_text(HAR), expected);
    assert_eq!(read_text(HAR.replace('\n', "")), expected);
    assert_eq!(read_text(&HAR[..HAR.len() - 40])[1], "t, line 10: the JSON is cut short");
    let faulty = read_text(HAR.replace(r#""url": "http:"#, r#""uri": "http:"#));
    assert_eq!(faulty[1], "t, line 10, entry 3: the request has no `url`");
    assert_eq!(read_text(r#"{"log":{}}"#), json!(["t, line 1: the HAR file has no `log.entries`"]));
}

#[test]
fn logpush_records() {
    let text = r#"{"ClientIP":"192.0.2.1","ClientRequestHost":"a.example","ClientRequestMethod":"PUT","ClientRequestURI":"/a?b\u0026c","ClientRequestProtocol":"HTTP/3","ClientSSLProtocol":"TLSv1.3","ClientCountry":"de","ClientASN":64512,"BotScore":0,"BotDetectionIDs":[7],"RequestHeaders":{"x-key":"k"},"Cookies":{"s":"1"},"EdgeStartTimestamp":1767323045000000001,"EdgeResponseStatus":403,"Other":{}}
{"ClientRequestPath":"/p","ClientRequestQuery":"?q","UserAgent":"ua","Datetime":"2026-01-02T03:04:05Z"}
{"ClientIP":"nowhere"}"#;
    let expected = json!([
        {"line": 1, "time": "2026-01-02T03:04:05.000000001Z", "ip": "192.0.2.1", "method": "PUT",
         "uri": "/a?b&c", "version": "HTTP/3", "scheme": "https", "response": {"status": 403},
         "headers": [["Host", "a.example"], ["x-key", "k"], ["Cookie", "s=1"]],
         "fields": {"ip.src.country": "DE", "ip.src.asnum": 64512, "cf.tls_version": "TLSv1.3",
                    "cf.bot_management.detection_ids": [7]}},
        {"line": 2, "time": "2026-01-02T03:04:05Z", "method": "GET", "uri": "/p?q",
         "headers": [["User-Agent", "ua"]]},
        "t, line 3: `ClientIP`: expected an IP address",
    ]);
    assert_eq!(read_text(text), expected);
}

#[test]
fn raw_requests() {
    let records = read(Cursor::new(RAW));
    let summary: Vec<Value> = records.iter().map(|it| json!([it["line"], it["body"]])).collect();
    let expected = json!([
        [2, null],
        [7, "x\nGET / HTTP/1.1\n"],
        [12, "abc"],
        [21, "a=1&b=2"],
        [27, "one\n\ntwo"],
        [33, null]
    ]);
    assert_eq!(Value::from(summary), expected);
    assert_eq!(records[0]["headers"], json!([["Host", "a"], ["X", "1 2"]]));
    assert_eq!(records.iter().filter(|it| it.get("warnings").is_some()).count(), 1);

    let indented = read_text("  GET / HTTP/1.1\n  A: 1\n  B: 2\n");
    assert_eq!(indented[0]["headers"], json!([["A", "1"], ["B", "2"]]));

    let faulty = read_text("GET / HTTP/1.1\nHost: a\noops\n\nHTTP/1.1 200 OK\n\nGET /b HTTP/1.1\n");
    assert_eq!(faulty[0], "t, line 3: expected `Name: value` or a blank line, found `oops`");
    assert!(faulty[1].as_str().unwrap().starts_with("t, line 5: expected a line such as"));
    assert_eq!(faulty[2]["uri"], "/b");
}

/// Gives a few bytes at a time.
struct Trickle(Cursor<Vec<u8>>, fastrand::Rng);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.1.usize(1..9).min(buffer.len());
        self.0.read(&mut buffer[..length])
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn encodings_change_nothing() {
    for text in [LINES, PRETTY, LOG, HAR, RAW] {
        let marked = format!("\u{feff}{text}");
        let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let (front, back) = text.as_bytes().split_at(9);
        for bytes in [marked.into_bytes(), gzip(&utf16), utf16, [gzip(front), gzip(back)].concat()]
        {
            assert_eq!(read_text(bytes), read_text(text));
        }
    }
    let whole = gzip(LOG.as_bytes());
    let cut: Vec<_> =
        Reader::new("t", Cursor::new(whole[..60].to_vec()), &Scheme::http()).collect();
    assert!(cut.last().unwrap().as_ref().is_err_and(|error| error.is_fatal()));
}

#[test]
fn damaged_files_read_the_same_however_they_arrive() {
    let mut rng = fastrand::Rng::with_seed(8);
    for round in 0..600 {
        let mut bytes = [LINES, PRETTY, LOG, HAR, RAW][round % 5].as_bytes().to_vec();
        for _ in 0..rng.usize(..4) {
            let at = rng.usize(..bytes.len());
            bytes[at] = *rng.choice(b"{}[]\"\\\n ,#0\xff").unwrap();
        }
        let trickled = read(Trickle(Cursor::new(bytes.clone()), rng.fork()));
        assert_eq!(Value::from(trickled), read_text(&bytes), "{}", bytes.escape_ascii());
    }
}

#[test]
fn a_long_first_line_may_arrive_in_small_pieces() {
    let text = format!("{{\"body\":\"{}\"}}\n{{}}", "x".repeat(70_000));
    let records = read(Trickle(Cursor::new(text.into()), fastrand::Rng::with_seed(1)));
    assert_eq!(records[0]["body"].as_str().map(str::len), Some(70_000));
    assert_eq!(records[1]["line"], 2);
}

#[test]
fn a_record_may_be_as_long_as_the_limit_and_no_longer() {
    let time = "[02/Jan/2026:03:04:05 +0000]";
    for padding in ["x".into(), "x".repeat(300_000)] {
        let entry = format!(r#"{{"request": {{"url": "/{padding}"}}}}"#);
        for (before, record, after) in [
            ("", format!(r#"{{"uri": "/{padding}"}}"#), "\r\n{}"),
            ("[", format!(r#"{{"uri": "/{padding}"}}"#), ", {}]"),
            (r#"{"log": {"entries": ["#, entry, "]}}"),
            ("", format!(r#"::1 - - {time} "GET /{padding} HTTP/1.1" 200 0"#), ""),
            ("", format!("PUT /{padding} HTTP/1.1\n\na"), "\nGET / HTTP/1.1\n\n"),
        ] {
            let first = |limit| {
                let text = Cursor::new(format!("{before}{record}{after}"));
                Reader::new("t", text, &Scheme::http()).max_record_bytes(limit).next().unwrap()
            };
            assert_eq!(first(record.len()).unwrap().request().uri().len(), 1 + padding.len());
            let error = first(record.len() - 1).unwrap_err();
            assert!(error.is_fatal() && error.to_string().contains("longer than the limit"));
        }
    }
}

#[test]
fn an_endless_record_is_refused_soon_after_the_limit() {
    const LIMIT: usize = 200_000;
    for (start, byte) in [
        ("", b'x'),
        ("#", b'x'),
        ("[", b'\n'),
        ("{}\n{", b'x'),
        ("[{\"a\":", b'['),
        ("{\"log\":{\"", b'x'),
        ("PUT / HTTP/1.1\n\n", b'\n'),
    ] {
        // Reading on to its end would give another error, or none.
        let input = || Cursor::new(start).chain(io::repeat(byte).take(2 * LIMIT as u64));
        let bomb = gzip(&io::read_to_string(input()).unwrap().into_bytes());
        let damaged = Cursor::new(bomb).chain(Cursor::new("not gzip"));
        for input in [Box::new(input()) as Box<dyn Read + Send>, Box::new(damaged)] {
            let last = Reader::new("t", input, &Scheme::http()).max_record_bytes(LIMIT).last();
            let error = last.unwrap().unwrap_err().to_string();
            assert!(error.contains("longer than the limit of 200000 bytes"), "{start}: {error}");
        }
    }
}

#[test]
fn a_whole_record_is_given_without_waiting_for_more() {
    struct Silent;

    impl Read for Silent {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            panic!("a pipe would block here")
        }
    }

    for (text, format) in [
        ("{}\n{\"uri", Format::JsonLines),
        (LOG, Format::AccessLog),
        ("GET / HTTP/1.1\n\n", Format::RawHttp),
    ] {
        let mut reader = Reader::new("t", Cursor::new(text).chain(Silent), &Scheme::http());
        assert_eq!(reader.next().unwrap().unwrap().line(), 1);
        assert_eq!(reader.format(), Some(format));
    }
}

#[test]
fn written_records_read_back() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut scheme = Scheme::empty();
    let (blobs, count) =
        (Field::new("blobs", Type::array(Type::Bytes)), Field::new("n", Type::Int));
    scheme.add(blobs.clone()).unwrap();
    scheme.add(count.clone()).unwrap();
    for _ in 0..300 {
        let (number, time) = (rng.i64(..), Duration::from_nanos(rng.u64(..)));
        let mut bytes = || -> Vec<u8> {
            (0..rng.usize(..4)).map(|_| *rng.choice(b"ab\"\\\n\0\xc3\xa9").unwrap()).collect()
        };
        let mut request = Request::new(bytes(), bytes());
        request.add_header(bytes(), bytes()).set_body(bytes()).set_time(UNIX_EPOCH + time);
        request.set_field(&blobs, vec![tamis_http::Value::from(bytes())]).unwrap();
        request.set_field(&count, number).unwrap();
        let mut response = Response::new(418);
        response.add_header(bytes(), bytes()).set_body(bytes());
        let record = Record::new(request, Some(response));
        let mut line = Vec::new();
        record.write_json(&mut line).unwrap();
        assert_eq!(Record::from_json(line, &scheme).unwrap(), record);
    }
}

#[test]
fn a_warning_cannot_steer_a_terminal() {
    let record = Record::from_json(r#"{"\u001b[2J\u009b\u0000":1}"#, &Scheme::http()).unwrap();
    assert_eq!(record.warnings(), [r"the unknown member `\u{1b}[2J\u{9b}\u{0}` is ignored"]);
}
