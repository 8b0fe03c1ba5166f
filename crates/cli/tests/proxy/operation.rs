//! Reloading, watching and stopping a proxy that is serving.

use std::{fs, io::Read, thread};

use crate::{
    support::{Proxy, RULES, folder, wait_until},
    upstream::Upstream,
};

fn blocking(path: &str) -> String {
    format!(r#"[{{action: block, expression: 'http.request.uri.path eq "{path}"'}}]"#)
}

#[test]
fn reloads_on_a_change_and_keeps_the_old_rules_on_a_fault() {
    let proxy = Proxy::start(&Upstream::start().url, &blocking("/a"), &[]);
    proxy.write("rules", blocking("/bb"));
    proxy.expect_message("reloaded");
    assert_eq!([proxy.status("/a"), proxy.status("/bb")], [200, 403]);

    proxy.write("rules", "[{action: block, expression: http.hots eq 1}]");
    proxy.expect_message("the old rules stay");
    proxy.expect_message("http.hots");
    assert_eq!(proxy.status("/bb"), 403);
    assert!(proxy.admin("/metrics").1.contains("tamis_reloads_total{result=\"failed\"} 1\n"));

    proxy.write("rules", blocking("/ccc"));
    wait_until(|| proxy.status("/ccc") == 403);
}

#[test]
fn watches_lists_and_included_files() {
    let folder = folder(&[
        ("rules", "SecRuleEngine On\nInclude *.conf\n"),
        ("a.conf", "SecRule REQUEST_URI \"@pmFromFile words\" id:1,deny\n"),
        ("words", "zzz\n"),
        (
            "listed.yaml",
            "[{id: listed, action: block, expression: http.request.uri.path in $paths}]",
        ),
        ("paths", "/zzz\n"),
    ]);
    let proxy = Proxy::start_in(
        folder,
        &Upstream::start().url,
        &["--rules=listed.yaml", "--list=paths=paths"],
    );
    let new_rule = "SecRule REQUEST_URI \"@streq /three\" id:2,deny";
    for (file, text, path) in
        [("words", "/one", "/one"), ("paths", "/two", "/two"), ("b.conf", new_rule, "/three")]
    {
        assert_eq!(proxy.status(path), 200);
        proxy.write(file, format!("{text}\n"));
        wait_until(|| proxy.status(path) == 403);
    }
}

#[test]
fn sighup_drops_no_request_keeps_counters_and_reopens_the_log() {
    let rules = r#"[{action: block, expression: 'http.request.uri.path eq "/once"',
        ratelimit: {characteristics: [ip.src], period: 3600, requests_per_period: 1, mitigation_timeout: 0}}]"#;
    let upstream = Upstream::start();
    let mut proxy = Proxy::start(&upstream.url, rules, &["--no-watch"]);
    assert_eq!(proxy.status("/once"), 200);
    let gate = upstream.gate.lock().unwrap();
    let mut in_flight = proxy.send("GET /held HTTP/1.0\r\n\r\n");
    wait_until(|| upstream.targets().len() == 2);

    fs::remove_file(proxy.folder.path().join("log.jsonl")).unwrap();
    proxy.signal("HUP");
    proxy.expect_message("reloaded");
    drop(gate);
    let mut answer = String::new();
    in_flight.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.0 200"), "{answer}");
    assert_eq!(proxy.status("/once"), 429);
    assert_eq!(proxy.stop().len(), 1);
}

#[test]
fn sigterm_lets_open_requests_finish() {
    let upstream = Upstream::start();
    let mut proxy =
        Proxy::start(&upstream.url, RULES, &["--shutdown-timeout=600", "--client-timeout=600"]);
    let (gate, _idle) = (upstream.gate.lock().unwrap(), proxy.send(""));
    let url = format!("{}/held", proxy.url);
    let client = thread::spawn(move || crate::support::curl(&url, &[]).0);
    wait_until(|| upstream.targets() == ["/held"]);

    assert_eq!(proxy.admin("/health").0, 200);
    proxy.signal("TERM");
    proxy.expect_message("stopping");
    assert_eq!(proxy.admin("/health").0, 503);
    drop(gate);
    assert_eq!(client.join().unwrap(), 200);
    proxy.expect_exit();
}

#[test]
fn counts_requests_on_a_separate_address() {
    let upstream = Upstream::start();
    let proxy = Proxy::start(&upstream.url, &RULES.replace("id: admin", r#"id: 'a"b'"#), &[]);
    assert_eq!(["/metrics", "/watched", "/admin"].map(|path| proxy.status(path)), [200, 200, 403]);
    assert_eq!(upstream.targets(), ["/metrics", "/watched"]);
    let (_, metrics) = proxy.admin("/metrics");
    for line in [
        r#"tamis_requests_total{outcome="passed"} 2"#,
        r#"tamis_verdicts_total{action="block"} 1"#,
        r#"tamis_rule_matches_total{rule="a\"b"} 1"#,
        r#"tamis_responses_total{class="4xx"} 1"#,
        r#"tamis_response_seconds_bucket{le="+Inf"} 3"#,
        "tamis_rules 3",
    ] {
        assert!(metrics.lines().any(|it| it == line), "{line} in {metrics}");
    }
}

#[test]
fn notices_a_repair_in_a_file_that_it_never_loaded() {
    let proxy = Proxy::start(&Upstream::start().url, "SecRuleEngine On\n", &[]);
    proxy.write("rules", "SecRuleEngine On\nInclude inc/new.conf\n");
    proxy.expect_message("the old rules stay");
    fs::create_dir(proxy.folder.path().join("inc")).unwrap();
    proxy.write("inc/new.conf", "SecRule REQUEST_URI \"@streq /new\" id:1,deny\n");
    wait_until(|| proxy.status("/new") == 403);
}

#[test]
fn a_file_that_has_lost_its_rules_is_a_fault_unless_it_says_so() {
    let folder = folder(&[
        ("rules", &blocking("/a")),
        ("main.conf", "SecRuleEngine On\nInclude own.conf\n"),
        ("own.conf", "SecRule REQUEST_URI \"@streq /b\" id:9,deny\n"),
        ("exclusions.conf", "# None so far.\n"),
    ]);
    let options = ["--no-watch", "--rules=main.conf", "--rules=exclusions.conf"];
    let proxy = Proxy::start_in(folder, &Upstream::start().url, &options);
    for (file, path, none) in [("rules", "/a", "rules: []"), ("own.conf", "/b", "SecMarker none")] {
        proxy.write(file, "\u{feff}# Generated.\r\n\r\n");
        proxy.signal("HUP");
        assert!(proxy.expect_message("only comments").contains(none));
        assert_eq!(proxy.status(path), 403);
        proxy.write(file, none);
        proxy.signal("HUP");
        proxy.expect_message("reloaded");
        assert_eq!(proxy.status(path), 200);
    }
}

#[test]
fn an_emptied_list_of_addresses_loads_with_a_warning() {
    let rules = "[{action: block, expression: ip.src in $banned}]";
    let folder = folder(&[("rules", rules), ("banned", "127.0.0.1\n")]);
    let proxy = Proxy::start_in(folder, &Upstream::start().url, &["--list=banned=banned"]);
    proxy.write("banned", "");
    proxy.expect_message("warning: the list $banned is empty");
    proxy.expect_message("reloaded");
    assert_eq!(proxy.status("/"), 200);
}

#[cfg(feature = "hash")]
#[test]
fn an_emptied_list_of_pictures_is_a_fault() {
    let corpus = concat!(env!("CARGO_MANIFEST_DIR"), "/../../corpora/hashes");
    let rules = r#"[{action: block, expression: 'image_listed(http.request.body.raw, "spam")'}]"#;
    let list = fs::read_to_string(format!("{corpus}/partner.csv")).unwrap();
    let folder = folder(&[("rules", rules), ("spam.csv", &list)]);
    let options = ["--no-watch", "--image-index=spam=spam.csv"];
    let proxy = Proxy::start_in(folder, &Upstream::start().url, &options);
    for emptied in ["", "# None.\n", list.lines().next().unwrap()] {
        proxy.write("spam.csv", emptied);
        proxy.signal("HUP");
        proxy.expect_message("the old rules stay");
        assert_eq!(
            proxy.curl("/", &["--data-binary", &format!("@{corpus}/uploads/c.webp")]).0,
            403
        );
    }
}
