//! Holds `explain`, `profile` and `lint` to what the rules really do.

use fastrand::Rng;
use serde_json::{Value, json};
use tamis::{
    Action, Request, RuleSet,
    analysis::{Profiler, explain, lint},
    traffic::Record,
};

use crate::support::compile;

fn pick<'a>(random: &mut Rng, options: &[&'a str]) -> &'a str {
    options[random.usize(..options.len())]
}

fn condition(random: &mut Rng, depth: u32) -> String {
    let text = pick(random, &["a", "A", "ab", "b"]);
    let field = pick(random, &["http.request.uri.query", "lower(http.request.uri.query)"]);
    match random.u32(if depth == 0 { 3..10 } else { 0..10 }) {
        0 | 1 => {
            let [left, right] = [(); 2].map(|()| condition(random, depth - 1));
            format!("({left} {} {right})", pick(random, &["and", "and", "or", "xor"]))
        }
        2 => format!("not {}", condition(random, depth - 1)),
        3 => format!("len({field}) {} {}", pick(random, &["lt", "eq", "ge"]), random.u8(..4)),
        4 => format!("{}({field}, {text:?})", pick(random, &["starts_with", "ends_with"])),
        5 => {
            format!("{}(http.request.uri.args.names[*] eq {text:?})", pick(random, &["any", "all"]))
        }
        _ => format!(
            "{field} {} {text:?}",
            pick(random, &["eq", "ne", "contains", "matches", "wildcard", "strict wildcard"])
        ),
    }
}

fn expression_rules(random: &mut Rng) -> String {
    let rules = (1..=6).map(|id| {
        let mut rule = json!({"id": format!("r{id}"), "expression": condition(random, 2)});
        rule["action"] = pick(random, &["block", "block", "log", "skip"]).into();
        if rule["action"] == "skip" {
            rule["action_parameters"] = json!({"rules": {"own": [format!("r{}", id + 1)]}});
        }
        rule
    });
    json!({"id": "own", "rules": Vec::from_iter(rules)}).to_string()
}

fn seclang_rules(random: &mut Rng) -> String {
    let rules = (1..=6).map(|id| {
        let target = pick(random, &["QUERY_STRING", "QUERY_STRING", "ARGS_NAMES", "ARGS_NAMES:a"]);
        let operator = pick(random, &["@streq", "@contains", "@beginsWith", "@rx", "!@rx", "@pm"]);
        let (text, transform) = (pick(random, &["a", "A", "ab"]), pick(random, &["none", "lowercase"]));
        let action = pick(random, &["deny", "deny", "deny", "pass", "pass,skip:1", "pass,ctl:ruleRemoveById=3"]);
        format!("SecRule {target} \"{operator} {text}\" \"id:{id},phase:1,log,t:{transform},{action}\"\n")
    });
    format!("SecRuleEngine On\n{}", String::from_iter(rules))
}

fn records() -> Vec<Record> {
    let queries = ["", "a", "A", "b", "B", "ab", "Ab", "ba", "bab", "a&b", "A&ab", "b&a", "c"];
    queries.map(|query| Record::new(Request::new("GET", format!("/?{query}")), None)).into()
}

#[test]
fn a_rule_that_is_said_never_to_match_never_does() {
    let (mut random, records) = (Rng::with_seed(1), records());
    for write in [expression_rules, seclang_rules] {
        let mut counts = [0, 0];
        for _ in 0..150 {
            let text = write(&mut random);
            let rules = compile(&[&text]);
            for warning in lint(&rules) {
                let claims = ["can never match", "is shadowed"];
                let Some(claim) = claims.iter().position(|it| warning.message().contains(it))
                else {
                    continue;
                };
                counts[claim] += 1;
                let matches = |record| {
                    rules
                        .evaluate_record(record)
                        .matches()
                        .any(|it| Some(it.id()) == warning.rule())
                };
                assert!(!records.iter().any(matches), "{warning}\n{text}");
            }
        }
        assert!(counts.iter().all(|&count| count > 10), "{counts:?}");
    }
}

#[test]
fn explanations_and_profiles_agree_with_verdicts() {
    let (mut random, records) = (Rng::with_seed(2), records());
    for _ in 0..20 {
        let mut texts = [expression_rules(&mut random), seclang_rules(&mut random)];
        random.shuffle(&mut texts);
        let rules = compile(&[&texts[0], &texts[1]]);
        let (ids, mut profiler) = (Vec::from_iter(rules.rule_ids()), Profiler::new(&rules));
        let verdicts = Vec::from_iter(records.iter().map(|record| rules.evaluate_record(record)));
        for (record, verdict) in records.iter().zip(&verdicts) {
            profiler.add(record);
            let explanation = explain(&rules, record, &ids).unwrap();
            assert_eq!(explanation.verdict(), verdict, "{texts:#?}");
            let explained = json!(explanation)["rules"].take();
            assert_eq!(explained.as_array().unwrap().len(), ids.len());
            for rule in explained.as_array().unwrap() {
                let is_match = verdict.matches().any(|found| found.id() == rule["id"]);
                assert_eq!(rule["result"], is_match);
                assert!(
                    rule["reason"].is_string() || rule["parts"][0]["result"] == is_match,
                    "{rule}"
                );
            }
        }
        for rule in json!(profiler.profile())["rules"].as_array().unwrap() {
            let matches = verdicts.iter().filter(|it| it.matches().any(|it| it.id() == rule["id"]));
            assert_eq!(rule["matches"], matches.count(), "{rule}\n{texts:#?}");
            assert!(rule["runs"].as_u64() >= rule["matches"].as_u64(), "{rule}");
        }
    }
}

#[test]
fn a_profile_counts_what_gets_past_each_prefilter() {
    let patterns = ["zebra[0-9]", "quokka[0-9]", "wombat[0-9]"];
    let expressions = patterns.map(|it| json!({"action": "log", "expression": format!("lower(http.request.uri.query) matches {it:?}")}));
    let directives = (1..)
        .zip(patterns)
        .map(|(id, it)| format!("SecRule QUERY_STRING {it} id:{id},pass,log,t:lowercase\n"));
    for text in [json!(expressions).to_string(), directives.collect()] {
        let mut profiler = Profiler::new(&compile(&[&text]));
        for uri in ["/?zebra1", "/?zebra2", "/?quokka1", "/?horse1"] {
            profiler.add(&Record::new(Request::new("GET", uri), None));
        }
        let profile = json!(profiler.profile());
        let runs = |id: &str| {
            profile["rules"].as_array().unwrap().iter().find(|it| it["id"] == id).unwrap()["runs"]
                .clone()
        };
        assert_eq!(Value::from_iter(["1", "2", "3"].map(runs)), json!([2, 1, 0]), "{text}");
        assert_eq!(profile["memo"]["entries"][0]["hits"], 12, "{profile}");
    }
}

const DENY_EVIL: &str = r#"SecRuleEngine On
SecRule ARGS "@contains evil" "id:10000,phase:1,deny,log""#;

#[test]
fn an_exclusion_is_for_one_name_on_one_path_whatever_their_bytes() {
    let (mut random, rules) = (Rng::with_seed(3), compile(&[DENY_EVIL]));
    let pieces = [
        "a",
        "%22",
        "'",
        "%5C",
        "%0A",
        "%00",
        "%25%7Btx.a%7D",
        ",",
        "|",
        "%20",
        ";",
        "/",
        "%FF",
        ".",
        "*",
    ];
    for _ in 0..60 {
        let [path, name] = [(); 2]
            .map(|()| String::from_iter((0..random.u8(..4)).map(|_| pick(&mut random, &pieces))));
        let request = |path: &str, name: &str| Request::new("GET", format!("/p{path}?{name}=evil"));
        let explanation = explain(&rules, &Record::new(request(&path, &name), None), &[]).unwrap();
        let exclusion = explanation.exclusion().unwrap_or_else(|| panic!("{explanation}"));
        assert!(exclusion.bytes().all(|it| it.is_ascii_graphic() || b" \n".contains(&it)));
        let tuned = compile(&[exclusion, DENY_EVIL]);
        let action = |path: &str, name: &str| tuned.evaluate(&request(path, name)).action();
        assert_eq!(action(&path, &name), Action::Allow, "{exclusion}");
        assert_eq!(action(&format!("{path}%0A"), &name), Action::Block, "{exclusion}");
        assert_eq!(action(&path, &format!("{name}x")), Action::Block, "{exclusion}");
    }
}

#[test]
fn trying_exclusions_leaves_counters_as_one_request_would() {
    let rules = RuleSet::parse(
        r#"SecRuleEngine On
        SecAction "id:1,phase:1,nolog,initcol:global=site"
        SecAction "id:4,phase:1,nolog,setvar:global.seen=+1"
        SecRule ARGS "@contains evil" "id:2,phase:1,deny,log"
        SecRule GLOBAL:seen "@ge 3" "id:3,phase:1,deny,log""#,
    )
    .unwrap();
    let record = Record::new(Request::new("GET", "/?q=evil"), None);
    let has_exclusion =
        [(); 3].map(|()| explain(&rules, &record, &[]).unwrap().exclusion().is_some());
    assert_eq!(has_exclusion, [true, true, false]);
}
