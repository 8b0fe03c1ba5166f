//! What reaches the log, and what `tamis eval` makes of it.

use serde_json::{Value, json};

use crate::{
    support::{Proxy, RULES, folder},
    upstream::Upstream,
};

#[test]
fn holds_credentials_only_if_asked_for_whole_requests() {
    let rules = r#"
        SecRuleEngine On
        SecRequestBodyAccess On
        SecRule REQUEST_COOKIES "@contains hunter" "id:1,phase:2,pass,log,logdata:%{MATCHED_VAR}"
        SecRule ARGS:password "@contains hunter" "id:2,phase:2,pass,log,logdata:%{MATCHED_VAR}"
        SecRule REQUEST_URI "@contains token" "id:3,phase:2,pass,log,logdata:%{MATCHED_VAR}"
        SecRule ARGS:q "@contains odd" "id:4,phase:2,pass,log"
    "#;
    for (option, is_whole) in
        [("--redact=iban", false), ("--log-requests", true), ("--no-redact", true)]
    {
        let mut proxy = Proxy::start(&Upstream::start().url, rules, &[option]);
        let secrets =
            ["-HAuthorization: Bearer hunter2", "-bid=hunter2", "-dq=odd&password=hunter2"];
        assert_eq!(proxy.curl("/?token=hunter2", &secrets).0, 200);
        let line = &proxy.stop()[0];
        assert_eq!(line["matched"], json!(["1", "2", "3", "4"]));
        assert_eq!(line["details"][3]["value"], "odd");
        assert_eq!(line.to_string().contains("hunter2"), is_whole, "{line}");
        let replayed = &proxy.eval("log.jsonl", &[])[0];
        assert_eq!(replayed["notice_codes"] == json!(["record_incomplete"]), !is_whole);
    }
}

#[test]
fn the_page_the_rules_and_the_log_have_one_request_id() {
    let rules = "[{action: block, expression: len(cf.ray_id) eq 16}]";
    let mut proxy = Proxy::start(&Upstream::start().url, rules, &["--log-requests"]);
    let answers = [(); 2].map(|()| proxy.curl("/", &["-i", "-HX-Request-Id: mine"]).1);
    let log = proxy.stop();
    assert_ne!(log[0]["request_id"], log[1]["request_id"]);
    for (answer, line) in answers.iter().zip(&log) {
        let id = line["request_id"].as_str().unwrap();
        assert!(answer.contains(&format!("x-request-id: {id}\r\n")), "{answer}");
        assert!(answer.ends_with(&format!("Forbidden\nRequest ID: {id}\n")), "{answer}");
        assert_eq!(line["fields"]["cf.ray_id"], id);
    }
}

#[test]
fn a_torn_line_spoils_neither_the_next_nor_a_replay() {
    let line = r#"{"outcome":"stopped","uri":"/admin/é","headers":[["Host","a"]]}"#;
    let folder = folder(&[("rules", RULES), ("log.jsonl", &line[..30])]);
    let proxy = Proxy::start_in(folder, &Upstream::start().url, &[]);
    assert_eq!(proxy.status("/admin"), 403);
    proxy.signal("TERM");
    let mut proxy = proxy;
    proxy.expect_exit();
    let replayed = proxy.eval("log.jsonl", &[]);
    assert_eq!(Vec::from_iter(replayed.iter().map(|it| &it["line"])), [2]);

    // Torn at every place, with and without a line break after the tear.
    let line = line.as_bytes();
    let torn = (1..line.len()).map(|at| [&line[..at], b"\n", &line[..at], line, b"\n"].concat());
    proxy.write("torn.jsonl", Vec::from_iter(torn.flatten()));
    let replayed = proxy.eval("torn.jsonl", &[]);
    assert!(replayed.len() == line.len() - 1 && replayed.iter().all(|it| it["rule"] == "admin"));
}

#[test]
fn a_line_that_was_redacted_by_name_is_not_replayed_as_whole() {
    let proxy = Proxy::start(&Upstream::start().url, RULES, &[]);
    let lines = [
        json!({"outcome": "stopped", "body": "<code>redacted</code>"}),
        json!({"outcome": "stopped", "headers": [["Content-Length", "9"]]}),
        json!({"outcome": "stopped", "body": "evil"}),
        json!({"body": "<code>redacted</code>"}),
    ];
    proxy.write("old.jsonl", lines.map(|it| format!("{it}\n")).concat());
    let has_notice = |it: &Value| it["notice_codes"] == json!(["record_incomplete"]);
    let noticed = Vec::from_iter(proxy.eval("old.jsonl", &[]).iter().map(has_notice));
    assert_eq!(noticed, [true, true, false, false]);
}

#[test]
fn whatever_the_proxy_finds_malformed_is_counted_and_logged() {
    let mut proxy = Proxy::start(&Upstream::start().url, "ssl", &["--max-head=100000"]);
    let requests = [
        (400, "GET /\x01 HTTP/1.1\r\nHost: a\r\n\r\n".into()),
        (400, "GET / HTTP/1.1\r\nHost : a\r\n\r\n".into()),
        (400, "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\nz\r\n".into()),
        (414, format!("GET /{} HTTP/1.1\r\nHost: a\r\n\r\n", "a".repeat(70_000))),
        (431, format!("GET / HTTP/1.1\r\n{}\r\n", "A: b\r\n".repeat(101))),
        (431, format!("GET / HTTP/1.1\r\nA: {}\r\n\r\n", "b".repeat(100_000))),
    ];
    for (status, request) in &requests {
        assert!(proxy.exchange(request).starts_with(&format!("HTTP/1.1 {status}")));
    }
    proxy.expect_metric(r#"tamis_responses_total{class="4xx"} 6"#);
    let statuses = proxy.stop().into_iter().map(|it| it["response"]["status"].as_u64().unwrap());
    let mut statuses = Vec::from_iter(statuses);
    statuses.sort();
    assert_eq!(statuses, requests.map(|it| it.0));
}
