use insta::assert_snapshot;
use serde_json::json;

use crate::Folder;

const FAULTY: &str = r#"- {id: a, action: block, expression: http.hots eq "x"}
- {id: b, action: block, expression: ssl}
- {id: c, action: blok, expression: ssl}
"#;

#[test]
fn every_faulty_rule_is_reported() {
    let folder = Folder::new();
    folder.write("faulty.yaml", FAULTY);
    assert_snapshot!(folder.run("check faulty.yaml rules.yaml"));
    let output = folder.run_with("check --json", &[], FAULTY);
    assert_eq!((output.column("rule"), output.column("line")), (json!(["a", "c"]), json!([1, 3])));
    assert_eq!(output.status, 2);
}

#[test]
fn warnings_fail_only_on_request() {
    let folder = Folder::new();
    folder.write("audit.conf", "SecAuditLog /var/log/audit.log\n");
    let output = folder.run("check rules.conf audit.conf");
    assert!(output.status == 0 && output.stderr.contains("audit.conf:1"), "{output}");
    assert_eq!(folder.run("check --deny-warnings rules.conf audit.conf").status, 1);
    assert_eq!(folder.run("check --deny-warnings -e ssl").status, 0);
}

#[test]
fn rules_that_cannot_do_their_job_are_warned_of() {
    let folder = Folder::new();
    folder.write(
        "odd.yaml",
        r#"- {id: case, action: block, expression: lower(http.host) eq "ABC"}
- {id: header, action: log, expression: 'ssl or any(http.request.headers["Host"][*] eq "a")'}
- {id: both, action: log, expression: http.host eq "a" and http.host eq "b"}
- {id: wide, action: block, expression: http.request.uri.path contains "/admin"}
- {id: twin, action: block, expression: (http.request.uri.path contains r"/admin")}
- {id: narrow, action: log, expression: ssl and http.request.uri.path eq "/admin/login"}
- {id: open, action: log, expression: 'http.user_agent matches "^.{500}"'}
- {id: guarded, action: log, expression: 'http.host eq "a" and http.user_agent matches "^.{500}"'}
"#,
    );
    folder.write(
        "odd.conf",
        r#"SecRuleEngine On
SecRule ARGS "@rx UNION|SELECT" "id:1,deny,t:lowercase"
SecRule ARGS "@contains evil" "id:2,deny"
SecRule ARGS "@contains evil" "id:3,deny"
SecRule ARGS:q "@streq very evil" "id:4,pass"
SecRule ARGS "@rx ^.{500}" "id:5,deny"
"#,
    );
    assert_snapshot!(folder.run("check odd.yaml odd.conf"));
}

#[test]
fn a_key_that_has_no_effect_gets_a_warning_at_every_level() {
    let rules = r#"
phse: http_ratelimit
enabled: false
rules:
  - {action: log, expression: ssl, enabeld: false, period: 60, own_note: x}
  - {action: log, filter: {expression: ssl, pasued: true}, action_parameters: {enabled: false}}
  - action: block
    expression: ssl
    action_parameters: {status_code: 404, id: null, response: {contnet: x}}
    ratelimit: {characteristics: [], period: 1, requests_per_period: 1, mitigation_timout: 9}
  - {action: serve_error, expression: ssl, action_parameters: {statuscode: 503}}
  - {action: skip, expression: ssl, action_parameters: {ruleset: current, prodcts: [waf]}}
  - action: redirect
    expression: ssl
    action_parameters:
      from_value: {target_url: {value: /, expresion: x}, preserve_querystring: true}
  - action: execute
    expression: ssl
    action_parameters:
      id: other
      overides: {}
      overrides: {acton: log, categories: [{category: a, enable: no}], rules: [{id: a, enbled: no}]}
---
{id: other, rules: [{id: a, categories: [a], action: log, expression: ssl}]}
"#;
    let output = Folder::new().run_with("check --json", &[], rules);
    let mut ignored = output.json();
    ignored.retain(|line| line["message"].as_str().unwrap().ends_with("is ignored"));
    let said = ignored.iter().map(|line| {
        let key = line["message"].as_str().unwrap().split('`').nth(1).unwrap();
        format!("{key}: {}", line["help"].as_str().unwrap())
    });
    let expected = [
        "phse: did you mean `phase`?",
        "enabled: it belongs to a rule",
        "enabeld: did you mean `enabled`?",
        "period: it belongs under `ratelimit`",
        "pasued: did you mean `paused`?",
        "enabled: this action takes no parameters",
        "mitigation_timout: did you mean `mitigation_timeout`?",
        "status_code: expected one of: response",
        "contnet: did you mean `content`?",
        "statuscode: did you mean `status_code`?",
        "prodcts: did you mean `products`?",
        "preserve_querystring: did you mean `preserve_query_string`?",
        "expresion: did you mean `expression`?",
        "overides: did you mean `overrides`?",
        "acton: did you mean `action`?",
        "enable: did you mean `enabled`?",
        "enbled: did you mean `enabled`?",
    ];
    assert_eq!((output.status, Vec::from_iter(said)), (0, expected.map(String::from).into()));
}

#[test]
fn documents_and_includes_may_nest_64_deep_and_no_more() {
    let folder = Folder::new();
    for (depth, status) in [(64, 0), (65, 2)] {
        let lists = "[".repeat(depth - 1) + &"]".repeat(depth - 1);
        folder.write("deep.json", format!(r#"{{"rules": [], "own": {lists}}}"#));
        folder.write("deep.yaml", format!("rules: []\nown: {lists}"));
        for level in 0..depth {
            folder.write(&format!("{level}.conf"), format!("Include {}.conf", level + 1));
        }
        folder.write(&format!("{depth}.conf"), "SecRuleEngine On");
        for name in ["deep.json", "deep.yaml", "0.conf"] {
            let output = folder.run(&format!("check {name}"));
            let is_named = output.stderr.contains("nested more than 64");
            assert_eq!((output.status, is_named), (status, status == 2), "{name}: {output}");
        }
    }
}

#[test]
fn a_huge_file_is_refused_unread() {
    let folder = Folder::new();
    std::fs::File::create(folder.0.path().join("huge")).unwrap().set_len((1 << 30) + 1).unwrap();
    folder.write("include.conf", "Include huge");
    for command in ["check huge", "fmt huge", "check include.conf", "check -e ssl --list a=huge"] {
        folder.run(command).assert_refused("longer than the limit of 1073741824 bytes");
    }
}
