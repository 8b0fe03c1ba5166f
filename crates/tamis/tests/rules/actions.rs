//! What each action does.

use serde_json::json;
use tamis::{Action, Verdict};

use crate::support::{compile, judge, outcome};

fn reply(verdict: &Verdict) -> String {
    let reply = verdict.reply().unwrap();
    let headers = reply
        .headers()
        .map(|(name, value)| format!(" {}: {}", name.escape_ascii(), value.escape_ascii()));
    format!("{}{} {}", reply.status(), String::from_iter(headers), reply.body().escape_ascii())
}

#[test]
fn the_first_terminating_rule_decides() {
    for action in ["block", "challenge", "js_challenge", "managed_challenge", "serve_error"] {
        let rules = json!([
            {"expression": "true", "action": "log", "description": "Seen", "categories": ["x"]},
            {"expression": "true", "action": "block", "enabled": false},
            {"expression": "ssl", "action": "block"},
            {"expression": "true", "action": action, "ref": "mine"},
            {"expression": "true", "action": "log"},
        ]);
        let verdict = judge(&compile(&[&rules.to_string()]), json!({}));
        assert_eq!((verdict.action().name(), verdict.rule()), (action, Some("mine")));
        let first = verdict.matches().next().unwrap();
        assert_eq!(
            (first.id(), first.message(), first.tags().next()),
            ("1", Some("Seen"), Some("x"))
        );
        assert_eq!((verdict.matches().len(), &*reply(&verdict)), (2, "403 "));
    }
}

#[test]
fn custom_responses() {
    let page = json!({"status_code": 418, "content_type": "text/plain", "content": "No."});
    for (action, parameters) in
        [("block", json!({"response": page})), ("serve_error", page.clone())]
    {
        let rule = json!({"expression": "true", "action": action, "action_parameters": parameters});
        assert_eq!(
            reply(&judge(&compile(&[&rule.to_string()]), json!({}))),
            "418 Content-Type: text/plain No."
        );
    }
}

#[test]
fn redirects() {
    let redirect = |from_value, uri| {
        let rule = json!({"expression": "true", "action": "redirect", "action_parameters": {"from_value": from_value}});
        judge(&compile(&[&rule.to_string()]), json!({"uri": uri}))
    };
    let to =
        |target, keeps| json!({"target_url": {"value": target}, "preserve_query_string": keeps});
    assert_eq!(reply(&redirect(to("/b", false), "/a?x=1")), "301 Location: /b ");
    assert_eq!(reply(&redirect(to("/b#c", true), "/a?x=1")), "301 Location: /b?x=1#c ");
    assert_eq!(reply(&redirect(to("/b?y", true), "/a?x=1")), "301 Location: /b?y&x=1 ");
    assert_eq!(reply(&redirect(to("/b", true), "/a")), "301 Location: /b ");

    let computed =
        |expression| json!({"status_code": 307, "target_url": {"expression": expression}});
    let verdict =
        redirect(computed(r#"concat("/new", url_decode(http.request.uri.path))"#), "/a%0d%0aX: y");
    assert_eq!(
        (verdict.action(), &*reply(&verdict)),
        (Action::Redirect, "307 Location: /new/a%0D%0AX:%20y ")
    );
    let verdict = redirect(computed("cf.ray_id"), "/");
    assert_eq!((verdict.action(), verdict.notices().len()), (Action::Allow, 1));
}

#[test]
fn each_form_of_skip() {
    let log = |id| json!({"id": id, "expression": "true", "action": "log"});
    let later = [
        json!({"id": "M", "phase": "http_request_firewall_managed", "rules": [log("m1"), log("m2")]}),
        json!({"id": "R", "phase": "http_ratelimit", "rules": [log("r")]}),
        json!({"id": "D", "phase": "http_request_firewall_custom", "rules": [log("d")]}),
    ]
    .map(|ruleset| ruleset.to_string());
    for (parameters, expected) in [
        (json!({"products": ["waf"]}), "allow s c d r m1 m2"),
        (json!({"ruleset": "current"}), "allow s d r m1 m2"),
        (json!({"phase": "current"}), "allow s r m1 m2"),
        (json!({"phases": ["http_ratelimit", "http_request_firewall_managed"]}), "allow s c d"),
        (json!({"rulesets": ["D", "M"]}), "allow s c r"),
        (json!({"rules": {"M": ["m1", "r"]}}), "allow s c d r m2"),
        (json!({"ruleset": "current", "phases": ["http_ratelimit"]}), "allow s d m1 m2"),
    ] {
        let skip = json!({"id": "s", "expression": r#"http.request.uri eq "/""#, "action": "skip", "action_parameters": parameters});
        let rules =
            compile(&[&later[0], &later[1], &json!([skip, log("c")]).to_string(), &later[2]]);
        assert_eq!(outcome(&rules, "/"), expected);
        assert_eq!(outcome(&rules, "/other"), "allow c d r m1 m2");
    }
}

#[test]
fn the_older_export() {
    let rules = compile(&[r#"{"result": [
        {"id": "last", "action": "block", "filter": {"id": "f", "expression": "true"}},
        {"id": "allow", "action": "allow", "priority": 9, "filter": {"expression": "http.request.uri eq \"/ok\""}},
        {"id": "paused", "action": "block", "priority": 1, "paused": true, "filter": {"expression": "true"}},
        {"id": "idle", "action": "block", "priority": 1, "filter": {"expression": "true", "paused": true}},
        {"id": "bypass", "action": "bypass", "products": ["bic"], "priority": 2, "filter": {"expression": "true"}}
    ], "success": true}"#]);
    assert_eq!(outcome(&rules, "/ok"), "allow bypass allow");
    assert_eq!(outcome(&rules, "/"), "block bypass last");
    assert_eq!(Vec::from_iter(judge(&rules, json!({})).skipped_products()), ["bic"]);
}

#[test]
fn execute_with_overrides() {
    let managed = r#"{"id": "M", "kind": "managed", "phase": "http_request_firewall_managed", "rules": [
        {"id": "off", "expression": "true", "action": "log", "enabled": false, "categories": ["x"]},
        {"id": "a", "expression": "true", "action": "block", "categories": ["x"]},
        {"id": "b", "expression": "true", "action": "block"}]}"#;
    for (overrides, expected) in [
        (json!({}), "block e a"),
        (json!({"action": "log"}), "allow e a b after"),
        (json!({"enabled": false}), "allow e after"),
        (
            json!({"action": "log", "categories": [{"category": "x", "action": "challenge"}]}),
            "challenge e a",
        ),
        (json!({"categories": [{"category": "x", "enabled": false}]}), "block e b"),
        (
            json!({"categories": [{"category": "x", "enabled": true, "action": "log"}], "rules": [{"id": "a", "action": "js_challenge"}]}),
            "js_challenge e off a",
        ),
    ] {
        let entry = json!([
            {"id": "e", "expression": r#"http.request.uri eq "/""#, "action": "execute", "action_parameters": {"id": "M", "overrides": overrides}},
            {"id": "after", "expression": "true", "action": "log"},
        ]);
        let rules = compile(&[managed, &entry.to_string()]);
        assert_eq!(outcome(&rules, "/"), expected);
        assert_eq!(outcome(&rules, "/other"), "allow after");
    }
    assert_eq!(outcome(&compile(&[managed]), "/"), "block a");
}

#[test]
fn what_belongs_elsewhere_loads_and_is_reported() {
    let rules = compile(&[r#"[
        {"expression": "true", "action": "rewrite", "action_parameters": {"uri": {}}},
        {"expression": "true", "action": "execute", "action_parameters": {"id": "hosted"}}]"#]);
    let warnings = Vec::from_iter(rules.warnings().iter().map(|it| it.message()));
    assert!(
        warnings.len() == 2 && warnings.iter().all(|it| it.contains("not applied")),
        "{warnings:?}"
    );
    assert_eq!(outcome(&rules, "/"), "allow 1 2");
    assert_eq!(
        judge(&rules, json!({})).notices().next(),
        Some("the action `rewrite` of rule 1 was not applied")
    );
}

#[test]
fn rules_on_the_response_wait_for_it() {
    let rules = compile(&[
        r#"[{"expression": "http.response.code ne 200", "action": "block"}, {"expression": "true", "action": "log"}]"#,
    ]);
    assert_eq!(outcome(&rules, "/"), "allow 2");
    assert_eq!(
        crate::support::summary(&judge(&rules, json!({"response": {"status": 500}}))),
        "block 2 1"
    );
}
