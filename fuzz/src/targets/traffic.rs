//! The traffic readers. The input is a file.

use std::io::{Cursor, Read};

use tamis_filter::Scheme;
use tamis_traffic::{Reader, Record};

use crate::{Target, checks, material};

pub const TARGET: Target = Target { name: "traffic", run, seeds, words };

/// A little gzip can hold a great many.
const MOST_RECORDS: usize = 200;

fn run(file: &[u8]) {
    let scheme = Scheme::http();
    let whole = read(Cursor::new(file.to_vec()), &scheme);
    for record in whole.iter().flatten() {
        record.warnings().iter().for_each(checks::message);
        let mut line = Vec::new();
        record.write_json(&mut line).unwrap();
        let again = Record::from_json(&line, &scheme).unwrap();
        assert_eq!(again.into_parts(), record.clone().into_parts());
    }
    // How much comes out of damaged gzip before the fault depends on the size of the reads.
    if file.first() != Some(&0x1f) {
        let trickle = checks::Trickle(Cursor::new(file.to_vec()), 5 + file.len() / 16);
        assert_eq!(read(trickle, &scheme), whole, "a pipe gave other records than a file");
    }
}

fn read(input: impl Read + Send + 'static, scheme: &Scheme) -> Vec<Result<Record, Option<u64>>> {
    let records = Reader::new("traffic", input, scheme).take(MOST_RECORDS);
    records.map(|it| it.inspect_err(checks::message).map_err(|error| error.line())).collect()
}

fn seeds() -> Vec<Vec<u8>> {
    let lines = material::text("corpora/traffic/sample.jsonl");
    let mut seeds: Vec<Vec<u8>> = lines.split_inclusive('\n').map(Vec::from).collect();
    seeds.extend([material::gzip(&seeds[0]), material::utf16(&seeds[0])]);
    seeds.push(material::file("corpora/traffic/session.har"));
    for language in ["json", "text", "http"] {
        let samples = material::samples("docs/traffic.md", language);
        seeds.extend(samples.iter().map(|sample| sample.repeat(2)));
    }
    let others = [
        r#"[{"time":1.5,"headers":{"a":["b",{"hex":"ff"}]},"response":{"status":200,"body_base64":"/w=="}},
            {"time":"2026-01-02T03:04:05Z","fields":{"http.request.headers":{"a":["b"]},"ip.src":"::1"}}]"#,
        r#"{"ClientIP":"192.0.2.1","ClientRequestHost":"a","ClientRequestMethod":"GET","ClientRequestURI":"/?a",
            "EdgeStartTimestamp":1767323045000000000,"EdgeResponseStatus":200,"RequestHeaders":{"a":"b"}}"#,
        "PUT http://a/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nab\r\n0\r\n\r\n\
         POST / HTTP/1.0\r\nContent-Length: 2\r\nA: b\r\n c\r\n\r\nab",
    ];
    seeds.extend(others.map(|text| text.replace("\n            ", "").into()));
    seeds
}

fn words() -> String {
    material::code_words("docs/traffic.md") + r" \x22 \u0000 null 1e308 -1 9999-12-31T23:59:59Z"
}
