use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use insta::assert_snapshot;
use serde_json::json;

use crate::Folder;

const CASES: &str = r#"cases:
  - name: strangers stay out
    request: {uri: /admin, ip: 192.0.2.9}
    expect: {action: block, rule: no-admin, matched: [audit, no-admin]}
  - name: the office gets in
    request:
      uri: /admin
      ip: 192.0.2.1
      headers: {Content-Length: 0}
      fields: {cf.threat_score: 7, cf.client.bot: no, cf.ray_id: 12}
    response: {status: 200}
    expect: allow
  - request: {uri: /admin/help}
    expect: {action: allow, rule: null, must_match: no-curl, must_not_match: [audit]}
  - name: only the audit
    request: {uri: /admin}
    expect: {matched: [audit]}
"#;

#[test]
fn failures_say_what_differs() {
    let folder = Folder::new();
    folder.write("cases.yaml", CASES);
    assert_snapshot!(folder.run("test rules.yaml cases.yaml"));
    let output = folder.run("test --json rules.yaml cases.yaml");
    assert_eq!(output.column("passed"), json!([true, true, false, false, null]));
    assert_eq!(output.json()[4], json!({"untriggered": ["no-curl"]}));
}

#[test]
fn verdicts_with_their_requests_are_cases() {
    let folder = Folder::new();
    let pinned = folder.run("eval --json --with-request rules.conf traffic.jsonl").stdout;
    let output = folder.run_with("test --require-coverage rules.conf", &[], &pinned);
    assert_eq!(output.status, 0, "{output}");
    assert_eq!(folder.run_with("test rules.yaml", &[], &pinned).status, 1);
}

#[test]
fn coverage_can_be_required() {
    let (folder, cases) = (Folder::new(), r#"[{"request": {}, "expect": "allow"}]"#);
    let output = folder.run_with("test rules.conf", &[], cases);
    assert!(output.status == 0 && output.stdout.ends_with("3 rules: 2, 3, 4\n"), "{output}");
    assert_eq!(folder.run_with("test --require-coverage rules.conf", &[], cases).status, 1);
}

#[test]
fn cases_share_a_rate_limit() {
    let cases =
        ["allow", "allow", "block"].map(|it| format!("- {{ip: 192.0.2.1, expect: {it}}}\n"));
    assert_eq!(Folder::new().run_with("test limit.json", &[], &cases.concat()).status, 0);
}

#[test]
fn a_case_that_would_check_nothing_is_refused() {
    let faulty = "\
- {request: {uri: /}, expcet: block}
- {request: {url: /}, expect: block}
- {request: {uri: /}}
- {request: {ip: nowhere}, expect: allow}
- {request: {uri: /}, expect: log}
";
    let folder = Folder::new();
    assert_snapshot!(folder.run_with("test rules.yaml", &[], faulty));
    folder.run("test rules.yaml").assert_refused("no case");
    let lines = "{\"action\":\"allow\"}\n{\"action\":\"alow\"}\n";
    folder.run_with("test rules.yaml", &[], lines).assert_refused("standard input:2:11");
}

#[test]
fn cases_may_be_gzipped_and_as_long_as_the_limit() {
    let cases = "{\"uri\": \"/admin\", \"action\": \"block\"}\n".repeat(100);
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(cases.as_bytes()).unwrap();
    let folder = Folder::new();
    folder.write("cases.gz", gzip.finish().unwrap());
    let run = |limit| folder.run(&format!("test rules.yaml cases.gz --max-cases-bytes {limit}"));
    assert_eq!(run(cases.len()).stderr, "100 cases: 100 passed, 0 failed\n");
    run(cases.len() - 1).assert_refused("raise --max-cases-bytes");
}
