//! The proxy gives the verdicts of `tamis eval`, and logs what `tamis eval` can replay.

use serde_json::{Value, json};

use crate::{
    support::{Proxy, RULES, folder},
    upstream::Upstream,
};

const WIRESHARK: &str = r#"
rules:
  - {id: audit, action: log, expression: 'http.request.method eq "POST" or http.request.uri.path eq "/login"'}
  - {id: admin, action: block, expression: 'http.request.uri.path eq "/admin" and http.host eq "shop.example.com"'}
  - {id: spelling, action: block, expression: 'any(http.request.headers.names[*] eq "x-ODD")'}
  - {id: bot, action: managed_challenge, expression: 'http.user_agent contains "bot" and ip.src eq 127.0.0.1'}
  - id: page
    action: block
    expression: any(url_decode(http.request.body.form["q"][*])[*] eq "evil")
    action_parameters: {response: {status_code: 451, content_type: text/html, content: <p>No}}
  - id: moved
    action: redirect
    expression: http.request.uri.path eq "/old"
    action_parameters: {from_value: {status_code: 308, target_url: {value: /new}}}
  - id: rate
    action: block
    expression: http.request.uri.path eq "/login"
    ratelimit: {characteristics: [ip.src], period: 3600, requests_per_period: 1, mitigation_timeout: 0}
"#;

const SECLANG: &str = r#"
SecRuleEngine On
SecRequestBodyAccess On
SecResponseBodyAccess On
SecRule ARGS "@detectSQLi" "id:1,phase:2,deny,log,status:406,logdata:%{MATCHED_VAR},setvar:tx.anomaly_score=5"
SecRule RESPONSE_BODY "@contains leak" "id:2,phase:4,deny,log,status:403"
"#;

fn decisions(lines: &[Value]) -> Vec<Value> {
    let matching = lines.iter().filter(|line| line["matched"] != json!([]));
    matching.map(|line| json!([line["action"], line["rule"], line["matched"]])).collect()
}

/// Sends each record with curl, and holds the log and its replay to `tamis eval` of the records.
fn replay(
    mut proxy: Proxy,
    options: &[&str],
    records: &[Value],
) -> (Vec<(u16, String)>, Vec<Value>) {
    let send = |record: &Value| {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut arguments =
            ["-i", "--path-as-is", "-HAccept:", "-HExpect:"].map(String::from).to_vec();
        arguments.push(format!("-X{}", text(&record["method"])));
        for header in record["headers"].as_array().unwrap() {
            arguments.push(format!("-H{}: {}", text(&header[0]), text(&header[1])));
        }
        if let Some(body) = record["body"].as_str().filter(|body| !body.is_empty()) {
            arguments.extend(["--data-binary".into(), proxy.write("body", body)]);
        }
        proxy.curl(&text(&record["uri"]), &Vec::from_iter(arguments.iter().map(String::as_str)))
    };
    let answers: Vec<_> = records.iter().map(send).collect();
    let log = proxy.stop();
    proxy.write("traffic.jsonl", String::from_iter(records.iter().map(|it| format!("{it}\n"))));
    let expected = proxy.eval("traffic.jsonl", options);
    for (verdict, (status, _)) in expected.iter().zip(&answers) {
        assert_eq!(verdict["action"] == "allow", *status == 200, "{verdict}");
    }
    assert_eq!(decisions(&log), decisions(&expected));
    assert_eq!(decisions(&proxy.eval("log.jsonl", options)), decisions(&expected));
    (answers, log)
}

fn record(uri: &str, header: [&str; 2], body: &str) -> Value {
    let mut headers = vec![json!(["Host", "shop.example.com"]), json!(header)];
    if !body.is_empty() {
        headers.push(json!(["Content-Type", "application/x-www-form-urlencoded"]));
        headers.push(json!(["Content-Length", body.len().to_string()]));
    }
    let method = if body.is_empty() { "GET" } else { "POST" };
    // The upstream answers with the request.
    let response = json!({"status": 200, "headers": {"Content-Type": "text/plain"}, "body": uri});
    json!({"ip": "127.0.0.1", "method": method, "uri": uri, "headers": headers, "body": body, "response": response})
}

const BROWSER: [&str; 2] = ["User-Agent", "Mozilla/5.0"];

#[test]
fn agrees_with_eval_in_both_languages() {
    let (upstream, options) = (Upstream::start(), ["--rules", "more.conf"]);
    let folder = folder(&[("rules", WIRESHARK), ("more.conf", SECLANG)]);
    let (statuses, records): (Vec<u16>, Vec<_>) = [
        (200, record("/", BROWSER, "")),
        (200, record("/search", BROWSER, "q=shoes")),
        (451, record("/search", BROWSER, "q=%65vil")),
        (308, record("/old", BROWSER, "")),
        (403, record("/admin", BROWSER, "")),
        (403, record("/", ["x-ODD", "1"], "")),
        (200, record("/", ["X-Odd", "1"], "")),
        (403, record("/", ["User-Agent", "a bot"], "")),
        (200, record("/login", BROWSER, "")),
        (429, record("/login", BROWSER, "")),
        (406, record("/", BROWSER, "q=1%27+or+1%3D1--")),
        (403, record("/leak", BROWSER, "")),
    ]
    .into_iter()
    .unzip();
    let (answers, log) = replay(
        Proxy::start_in(folder, &upstream.url, &[&options[..], &["--log-requests"]].concat()),
        &options,
        &records,
    );
    assert_eq!(Vec::from_iter(log.iter().filter_map(|line| line.get("anomaly_score"))), [5]);
    assert_eq!(Vec::from_iter(answers.iter().map(|it| it.0)), statuses);
    assert!(answers[2].1.contains("content-type: text/html") && answers[2].1.ends_with("\n<p>No"));
    assert!(answers[3].1.contains("location: /new\r\n"));
    assert!(!answers[11].1.contains("leak"));
    assert_eq!(upstream.targets(), ["/", "/search", "/", "/login", "/leak"]);
}

#[test]
#[ignore = "needs TAMIS_TEST_DATA"]
fn agrees_with_eval_on_the_core_rule_set() {
    let data = std::env::var("TAMIS_TEST_DATA").expect("TAMIS_TEST_DATA is not set");
    let rules = format!("Include \"{data}/crs/pl1.conf\"\n");
    let records = [
        record("/shoes?size=42", BROWSER, ""),
        record("/review", BROWSER, "text=They+fit+well"),
        record("/?id=1%27%20or%201=1--", BROWSER, ""),
        record("/review", BROWSER, "text=%3Cscript%3Ealert(1)%3C/script%3E"),
        record("/?file=../../etc/passwd", BROWSER, ""),
        record("/", ["User-Agent", "sqlmap/1.7"], ""),
    ];
    let (answers, _) =
        replay(Proxy::start(&Upstream::start().url, &rules, &["--log-requests"]), &[], &records);
    assert_eq!(Vec::from_iter(answers.iter().map(|it| it.0)), [200, 200, 403, 403, 403, 403]);
}

#[test]
fn detect_only_logs_and_lets_through() {
    let mut proxy = Proxy::start(&Upstream::start().url, RULES, &["--detect-only"]);
    let (status, echo) = proxy.curl("/", &["-d", "evil"]);
    assert!(status == 200 && echo.ends_with("\r\n\r\nevil"));
    let line = &proxy.stop()[0];
    assert_eq!([&line["outcome"], &line["action"], &line["rule"]], ["passed", "block", "evil"]);
}

#[cfg(feature = "hash")]
#[test]
fn stops_a_listed_picture_and_tells_only_the_log() {
    let rules = r#"
      rules:
        - {id: known, action: block, expression: 'any(image_listed(http.request.body.multipart.values[*], "spam"))'}
        - {id: unsure, action: log, expression: 'any(image_unchecked(http.request.body.multipart.values[*]))'}
    "#;
    let corpus = concat!(env!("CARGO_MANIFEST_DIR"), "/../../corpora/hashes");
    let index = format!("--image-index=spam={corpus}/partner.csv");
    let mut proxy = Proxy::start(&Upstream::start().url, rules, &[&index, "--log-requests"]);
    let upload = |name: &str| proxy.curl("/", &["-Fa=b", &format!("-Ff=@{corpus}/uploads/{name}")]);
    let refusal = upload("c.webp");
    assert_eq!([upload("b.jpg").0, upload("g.jpg").0], [200, 200]);

    let log = proxy.stop();
    let id = log[0]["request_id"].as_str().unwrap();
    assert_eq!(refusal, (403, format!("Forbidden\nRequest ID: {id}\n")));
    let hit = json!({"index": "spam", "id": "p1", "distance": 12, "labels": ["category=spam"]});
    assert_eq!(log[0]["image_hits"], json!([hit]));
    assert!(log[0]["body"].is_null() && log[0]["body_base64"].is_null());
    assert_eq!(
        log[1]["notices"],
        json!(["a picture could not be checked: the JPEG file is cut short"])
    );
    assert_eq!(log[1]["matched"], json!(["unsure"]));
}

#[cfg(feature = "hash")]
#[test]
fn logs_no_picture_that_an_earlier_rule_stopped() {
    let corpus = concat!(env!("CARGO_MANIFEST_DIR"), "/../../corpora/hashes");
    let index = format!("--image-index=spam={corpus}/partner.csv");
    let mut proxy = Proxy::start(&Upstream::start().url, RULES, &[&index, "--log-requests"]);
    let picture = format!("-Ff=@{corpus}/uploads/c.webp");
    let encoded = format!("-devil={}", "UklGR+/9".repeat(20));
    for arguments in [&["-Fa=evil", &picture][..], &[&encoded], &["-da=evil"]] {
        assert_eq!(proxy.curl("/", arguments).0, 403);
    }
    let has_body = |line: &Value| !line["body"].is_null() || !line["body_base64"].is_null();
    assert_eq!(Vec::from_iter(proxy.stop().iter().map(has_body)), [false, false, true]);
}
