use insta::assert_snapshot;
use serde_json::json;

use crate::Folder;

#[test]
fn for_people() {
    assert_snapshot!(Folder::new().run("eval rules.yaml traffic.jsonl"));
}

#[test]
fn as_json() {
    assert_snapshot!(Folder::new().run("eval --json rules.yaml traffic.jsonl"));
}

#[test]
fn seclang_details() {
    let folder = Folder::new();
    assert_snapshot!(folder.run("eval --only-matches rules.conf traffic.jsonl"));
    assert_snapshot!(folder.run("eval --only-matches --json rules.conf traffic.jsonl"));
}

#[test]
fn rule_files_run_in_order_and_traffic_files_are_named() {
    let command = "eval --json --rules rules.conf --rules rules.yaml traffic.jsonl -";
    let output = Folder::new().run_with(command, &[], r#"{"uri":"/admin"}"#);
    assert_eq!(output.column("rule"), json!([null, "no-admin", "3", "no-curl", "no-admin"]));
    assert_eq!(output.column("line"), json!([1, 2, 4, 5, 1]));
    assert_eq!(output.json()[4]["file"], "standard input");
}

#[test]
fn a_bad_record_stops_the_run_after_the_results_before_it() {
    let folder = Folder::new();
    folder.write("bad.jsonl", "{}\n{\"ip\":\"nowhere\"}\n{\"url\":\"/\"}\n");
    assert_snapshot!(folder.run("eval --json -e ssl bad.jsonl"));
    assert_snapshot!(folder.run("eval --json -e ssl bad.jsonl --skip-invalid"));
}

#[test]
fn empty_traffic_is_valid() {
    let output = Folder::new().run("eval --json rules.yaml");
    assert_eq!((output.status, &*output.stdout, &*output.stderr), (0, "", "0 requests\n"));
}

#[test]
fn bad_usage() {
    let folder = Folder::new();
    for (command, cause) in [
        ("eval", "no rules"),
        ("eval -", "must be in a file"),
        ("eval absent.yaml", "cannot read absent.yaml"),
        ("eval rules.yaml absent.jsonl", "cannot read absent.jsonl"),
        ("eval rules.yaml . --skip-invalid", "cannot be read"),
        ("eval -e sll traffic.jsonl", "did you mean `ssl`?"),
        ("eval -e ssl traffic.jsonl --url /", "not both"),
        ("eval -e ssl --url ftp://a.example/", "http:// or https://"),
        ("eval -e ssl --url / -H oops", "'Name: value'"),
        ("eval -e ssl --list Bad=x", "lower-case"),
    ] {
        folder.run(command).assert_refused(cause);
    }
}

#[test]
fn one_request_in_curls_spelling() {
    let folder = Folder::new();
    folder.write("body.txt", "b=2");
    let sent = |more: &[&str]| {
        folder.run_with("eval --json --with-request -e ssl --url", more, "").json().remove(0)
    };
    let url = "https://shop.example:8443/a?b#c";
    let expected = json!({
        "line": 1, "action": "allow", "rule": null, "matched": ["1"],
        "method": "POST", "uri": "/a?b", "scheme": "https", "body": "a=1&b=2",
        "headers": [["Host", "shop.example:8443"], ["X", "1"], ["X", "2"], ["Content-Length", "7"],
                    ["Content-Type", "application/x-www-form-urlencoded"]],
    });
    assert_eq!(sent(&[url, "-d", "a=1", "-d", "@body.txt", "-H", "X: 1", "-H", "X:2"]), expected);
    let chunked = sent(&[url, "-d", "a=1", "-H", "Transfer-Encoding: chunked"]);
    assert_eq!(chunked["action"], "allow");
    let bare = sent(&["shop.example", "-X", "PUT", "-H", "host:", "-H", "Accept;"]);
    assert_eq!((&bare["method"], &bare["headers"]), (&json!("PUT"), &json!([["Accept", ""]])));
}

#[test]
fn what_the_traffic_lacks_is_said_once() {
    let line = r#"192.0.2.1 - - [02/Jan/2026:03:04:05 +0000] "GET / HTTP/1.1" 200 1 "-" "-""#;
    let expression = r#"http.host eq "a.example" or cf.waf.score gt 5 or ip.src.asnum eq 1"#;
    let folder = Folder::new();
    folder.write("a.log", format!("{line}\n{line}\n"));
    folder.write("b.jsonl", r#"{"headers":{"host":"b.example"},"fields":{"ip.src.asnum":2}}"#);
    let more = ["-H", "Host: a.example", "-e", expression];
    assert_snapshot!(folder.run_with("eval a.log a.log b.jsonl", &more, ""));
}

#[test]
fn own_fields_and_lists() {
    let folder = Folder::new();
    folder.write("scheme.json", r#"{"fields": {"order": "Int", "peer": "Ip"}}"#);
    folder.write("lists.json", r#"{"orders": [9007199254740993]}"#);
    folder.write("peers.txt", "# the office\n192.0.2.0/24\n");
    let records =
        [r#""order":9007199254740993"#, r#""order":9007199254740992"#, r#""peer":"192.0.2.7""#];
    let traffic = records.map(|field| format!("{{\"fields\":{{{field}}}}}\n")).concat();
    let options = "--lists lists.json --list peers=peers.txt -e";
    for fields in ["--scheme", "--fields"] {
        let command = format!("eval --json {fields} scheme.json {options}");
        let output = folder.run_with(&command, &["order in $orders or peer in $peers"], &traffic);
        assert_eq!(output.column("matched"), json!([["1"], [], ["1"]]));
    }
    folder.run("eval --scheme scheme.json -e ssl").assert_refused("unknown field");
    assert_eq!(folder.run("eval --fields scheme.json -e ssl").status, 0);
    folder.run("eval --lists lists.json --list orders=peers.txt -e ssl").assert_refused("twice");
}

#[test]
fn options_reach_the_compiler() {
    let folder = Folder::new();
    for (option, expression) in [
        ("--normalize-urls=off", r#"http.request.uri.path eq "/a/../b""#),
        ("--body-limit=2", "http.request.body.truncated"),
        ("--missing-is-false", "not cf.waf.score ne 1"),
        ("--ip=192.0.2.1", "ip.src eq 192.0.2.1"),
    ] {
        let matched = |more: &[&str]| {
            folder.run_with("eval --json --url /a/../b -d abc -e", more, "").column("matched")
        };
        assert_eq!(matched(&[expression]), json!([[]]), "{option}");
        assert_eq!(matched(&[expression, option]), json!([["1"]]), "{option}");
    }
}

#[test]
fn a_reply_is_shown() {
    let folder = Folder::new();
    let target = json!({"from_value": {"target_url": {"value": "/new"}}});
    folder.write(
        "to.json",
        json!([{"expression": "true", "action": "redirect", "action_parameters": target}])
            .to_string(),
    );
    let reply = json!({"status": 301, "headers": [["Location", "/new"]], "body": ""});
    assert_eq!(folder.run("eval --json to.json traffic.jsonl").json()[0]["reply"], reply);
    assert!(folder.run("eval to.json traffic.jsonl").stdout.contains("answer 301, Location: /new"));
}

#[test]
fn the_other_commands_keep_up_with_replies() {
    let folder = Folder::new();
    let rules = |status| {
        format!("SecRuleEngine On\nSecRule REQUEST_URI \"!@rx admin\" id:1,deny,status:{status}")
    };
    folder.write("a.conf", rules(429)).write("b.conf", rules(500));
    folder.write("cases", folder.run("eval --json --with-request a.conf traffic.jsonl").stdout);
    assert_eq!(folder.run("test a.conf cases").status, 0);
    assert_eq!(folder.run("diff --check a.conf b.conf traffic.jsonl").status, 1);
    assert!(folder.run("profile a.conf traffic.jsonl").stdout.contains("!@contains admin"));
}

#[test]
fn an_exclusion_of_a_parsing_error_warns() {
    let folder = Folder::new();
    let rules = "SecRuleEngine On\nSecRequestBodyAccess On\nSecRule REQBODY_ERROR \"!@eq 0\" id:1,phase:2,deny";
    let request =
        json!({"method": "POST", "headers": {"Content-Type": "multipart/form-data"}, "body": "x"});
    folder.write("a.conf", rules).write("t", request.to_string());
    assert!(folder.run("explain --exclusion a.conf t").stdout.starts_with("# Warning"));
}

#[test]
fn the_limit_on_a_record_can_be_set() {
    let run = |command| Folder::new().run_with(command, &[], r#"{"uri":"/"}"#);
    assert_eq!(run("eval rules.yaml --max-record-bytes 11").status, 0);
    run("eval rules.yaml --max-record-bytes 10")
        .assert_refused("longer than the limit of 10 bytes");
}

#[test]
fn verdicts_with_their_requests_replay_with_no_warning() {
    let folder = Folder::new();
    let rules = "[{action: skip, expression: not ssl, action_parameters: {products: [waf]}},
        {action: serve_error, expression: not ssl}]";
    let pinned =
        folder.write("more.yaml", rules).run("eval --json --with-request more.yaml traffic.jsonl");
    assert_eq!(pinned.json()[0]["skipped_products"][0], "waf");
    let output = folder.run_with("eval more.yaml", &[], &pinned.stdout);
    assert!(output.status == 0 && !output.stderr.contains("warning"), "{output}");
}
