//! wirefilter's answers.

use std::{collections::BTreeMap, fs, process::Command};

use serde_json::{Value, json};
use tamis::{Compiler, List, Request, RuleFile, RuleSet, Scheme, traffic::Record};

use crate::support::root;

fn read(name: &str) -> String {
    fs::read_to_string(root("corpora/conformance").join(name)).unwrap()
}

fn setting() -> (Compiler, Vec<Request>, Vec<Value>) {
    let mut compiler = Compiler::new();
    compiler.scheme(Scheme::empty()).load_fields(root("corpora/conformance/scheme.json")).unwrap();
    for (name, list) in List::load_named(root("corpora/conformance/lists.json")).unwrap() {
        compiler.list(&name, &list);
    }
    let scheme = compiler.compile(&[]).unwrap().scheme().clone();
    let request = |line| Record::from_json(line, &scheme).unwrap().request().clone();
    let requests = read("records.jsonl").lines().map(request).collect();
    let cases =
        read("cases.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    (compiler, requests, cases)
}

#[test]
fn each_expression_alone() {
    let (compiler, requests, cases) = setting();
    let faults = cases.iter().filter_map(|case| {
        let found = match compiler.filter(case["expr"].as_str().unwrap()) {
            Ok(filter) => json!(Vec::from_iter(requests.iter().map(|it| filter.matches(it)))),
            Err(_) if case["error"] == true => return None,
            Err(error) => json!(error.to_string()),
        };
        (found != case["matches"]).then(|| format!("{case}\n  gave {found}"))
    });
    assert_eq!(faults.collect::<Vec<_>>().join("\n"), "");
    assert_eq!(cases.len(), 1348);
}

#[test]
fn all_expressions_as_one_rule_set() {
    let (compiler, requests, mut cases) = setting();
    cases.retain(|case| case["error"] != true);
    let rules: Value =
        cases.iter().map(|it| json!({"action": "log", "expression": it["expr"]})).collect();
    let rules = compiler.compile(&[RuleFile::new("cases", rules.to_string())]).unwrap();
    for (at, request) in requests.iter().enumerate() {
        let expected = (1..).zip(&cases).filter(|(_, case)| case["matches"][at] == true);
        let found: Vec<_> =
            rules.evaluate(request).matches().map(|it| it.id().to_owned()).collect();
        assert_eq!(found, Vec::from_iter(expected.map(|(id, _)| id.to_string())));
    }
}

#[test]
#[ignore = "slow: generates its rules and traffic with Python"]
fn ten_thousand_rules_on_generated_traffic() {
    let expected: Value = serde_json::from_str(&read("workload-matches.json")).unwrap();
    let generate = |key: &str| {
        let mut command = Command::new("python3");
        command
            .arg(root("benches/workloads/generate.py"))
            .args(expected[key].as_str().unwrap().split(' '));
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    let rules = RuleSet::parse(&generate("rules")).unwrap();
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for (number, line) in (1..).zip(generate("requests").lines()) {
        let verdict = rules.evaluate(Record::from_json(line, rules.scheme()).unwrap().request());
        verdict
            .matches()
            .for_each(|it| found.entry(number.to_string()).or_default().push(it.id().to_owned()));
    }
    assert_eq!(json!(found), expected["matched"]);
}
