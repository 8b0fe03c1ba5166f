//! Overrides, skips and removals that name what is not there.

use crate::support::compile;

const MANAGED: &str = "id: managed\nrules:
- {id: a, ref: first, action: log, expression: ssl, categories: [sqli], enabled: false}";

fn warnings(files: &[&str]) -> Vec<String> {
    compile(files).warnings().iter().map(|it| it.message().to_owned()).collect()
}

fn rule(action: &str, parameters: &str) -> String {
    format!("- {{action: {action}, expression: ssl, action_parameters: {{{parameters}}}}}")
}

#[test]
fn an_override_of_nothing_is_a_warning() {
    let overrides = "id: managed, overrides: {rules: [{id: a}, {id: first}, {id: b}], \
        categories: [{category: sqli}, {category: xss}]}";
    assert_eq!(
        warnings(&[&rule("execute", overrides), MANAGED]),
        [
            "the rule set `managed` has no rule `b`, so its override changes nothing",
            "the rule set `managed` has no category `xss`, so its override changes nothing",
        ]
    );
}

#[test]
fn a_skip_of_nothing_is_a_warning() {
    let skip = rule("skip", "rulesets: [managed, other], rules: {managed: [a, first, b]}");
    assert_eq!(
        warnings(&[&skip, MANAGED]),
        [
            "the rule set `other` is not loaded, so there is nothing to skip",
            "the rule set `managed` has no rule `b` to skip",
        ]
    );
    let both = [rule("skip", "rulesets: [other]"), rule("execute", "id: other")].join("\n");
    assert_eq!(warnings(&[&both]), ["the rule set `other` is not loaded, so it is not applied"]);
}

#[test]
fn a_ctl_that_removes_nothing_is_a_warning() {
    let text = "SecRuleEngine On
        SecAction id:1,ctl:ruleRemoveById=2,ctl:ruleRemoveById=3,ctl:ruleRemoveByTag=a
        SecAction id:4,ctl:ruleRemoveTargetByTag=b;ARGS
        SecAction id:2,tag:a
        SecRuleRemoveById 2";
    let rules = compile(&[text]);
    let places = Vec::from_iter(rules.warnings().iter().map(|it| &text[it.span()]));
    assert_eq!(places, ["ruleRemoveById=3", "ruleRemoveTargetByTag=b;ARGS"]);
}
