//! What a host relies on: its own functions, and transactions.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use serde_json::json;
use tamis::{
    Action, Compiler, Filter, Function, Request, Response, RuleSet, Transaction, Type, Value,
};

use crate::support::{compile, files, outcome, summary};

#[test]
fn a_function_runs_once_and_only_when_a_rule_gets_to_it() {
    let calls = Arc::new(AtomicUsize::new(0));
    let (counter, inner) =
        (calls.clone(), Filter::new(r#"http.request.uri contains "b""#).unwrap());
    let probe = Function::new("probe", [Type::Bytes], Type::Bytes, move |arguments| {
        counter.fetch_add(1, Ordering::Relaxed);
        let [Value::Bytes(uri)] = arguments else { return None };
        Some(inner.matches(&Request::new("GET", uri)).to_string().into())
    });
    let rule = |word| {
        let expression = format!(
            r#"starts_with(http.request.uri, "/a") and probe(http.request.uri) contains "{word}""#
        );
        json!({"action": "log", "expression": expression})
    };
    let text = json!(["tr", "ru", "ue", "tr", "false"].map(rule)).to_string();
    let rules = Compiler::new().function(probe.blocking()).compile(&files(&[&text])).unwrap();
    assert_eq!((&*outcome(&rules, "/b"), calls.load(Ordering::Relaxed)), ("allow", 0));
    assert_eq!((&*outcome(&rules, "/ab"), calls.load(Ordering::Relaxed)), ("allow 1 2 3 4", 1));
    assert!(rules.may_block() && !compile(&["ssl"]).may_block());
}

#[test]
fn a_result_of_the_wrong_type_is_missing() {
    let wrong = Function::new("lower", [], Type::Bytes, |_| Some(Value::Int(1)));
    assert!(
        !Compiler::new()
            .function(wrong)
            .filter("len(lower()) ge 0")
            .unwrap()
            .matches(&Request::default())
    );
}

#[test]
fn chunks_past_the_limit_are_counted_but_not_kept() {
    let text = r#"http.request.body.raw eq "abcd" and http.request.body.size eq 7 and http.request.body.truncated"#;
    let stops = r#"[{"action": "block", "expression": "http.request.body.raw contains \"z\""}]"#;
    let rules = Compiler::new().body_limit(4).compile(&files(&[text, stops])).unwrap();
    assert!(rules.needs_request_body() && !compile(&["ssl"]).needs_request_body());
    let mut request = Request::new("POST", "/");
    request.set_body("a");
    assert_eq!(
        rules.transaction(request.clone().set_body("abcdefg").clone()).finish().status(),
        Some(413)
    );
    let rules = rules.with_policy(tamis::Policy::new().partial_request(tamis::FailMode::Pass));
    let mut transaction = rules.transaction(request);
    drop(rules);
    for chunk in ["", "bc", "def", "g"] {
        transaction.append_request_body(chunk.as_bytes()).unwrap();
    }
    let mut transaction = std::thread::spawn(move || transaction).join().unwrap();
    assert_eq!(summary(transaction.check_request_body()), "allow 1");
    assert!(transaction.append_request_body(b"h").is_err());
    assert_eq!(summary(&transaction.finish()), "allow 1");
}

#[test]
fn no_phase_can_be_passed_over() {
    let rules = compile(&[r#"[{"action": "block", "expression": "http.request.body.size eq 0"}]"#]);
    let start = || rules.transaction(Request::default());
    assert_eq!(start().check_response_headers(Response::new(200)).action(), Action::Block);
    assert_eq!(start().check_response_body().action(), Action::Block);
    assert_eq!(start().finish().action(), Action::Block);
    assert!(start().append_response_body(b"early").is_err());
}

const _: fn() = || {
    fn shared<T: Send + Sync>() {}
    fn sent<T: Send>() {}
    shared::<(Compiler, Filter, RuleSet, tamis::List, tamis::LoadError, tamis::Verdict)>();
    sent::<Transaction>();
};
