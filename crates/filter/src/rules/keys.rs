//! Warns of unknown and misplaced keys, which would make a rule do less than it appears to.

use crate::{Fault, document::Node};

const RULE_SET: &[&str] =
    &["description", "id", "kind", "last_updated", "name", "phase", "rules", "version"];
const RULE: &[&str] = &[
    "action",
    "action_parameters",
    "categories",
    "description",
    "disabled",
    "enabled",
    "expression",
    "filter",
    "id",
    "last_updated",
    "logging",
    "name",
    "paused",
    "priority",
    "products",
    "ratelimit",
    "ref",
    "version",
];
const FILTER: &[&str] =
    &["expression", "paused", "disabled", "id", "ref", "description", "deleted"];
const RATE_LIMIT: &[&str] = &[
    "characteristics",
    "counting_expression",
    "mitigation_timeout",
    "period",
    "requests_per_period",
    "requests_to_origin",
    "score_per_period",
    "score_response_header_name",
];
const BLOCK: &[&str] = &["response"];
const REPLY: &[&str] = &["status_code", "content_type", "content"];
const REDIRECT: &[&str] = &["from_value", "from_list"];
const FROM_VALUE: &[&str] = &["target_url", "status_code", "preserve_query_string"];
const TARGET_URL: &[&str] = &["value", "expression"];
pub(super) const SKIP: &[&str] = &["ruleset", "phase", "phases", "rulesets", "rules", "products"];
const EXECUTE: &[&str] = &["id", "overrides", "version", "matched_data"];
const OVERRIDES: &[&str] = &["action", "enabled", "categories", "rules", "sensitivity_level"];
const CATEGORY_OVERRIDE: &[&str] = &["category", "action", "enabled", "sensitivity_level"];
const RULE_OVERRIDE: &[&str] =
    &["id", "action", "enabled", "description", "score_threshold", "sensitivity_level"];

/// Whether some key is one that a rule set has, even with no value.
pub(super) fn has_rule_set_key(node: &Node) -> bool {
    node.members().unwrap_or_default().iter().any(|(key, _)| key.is_one_of(RULE_SET))
}

/// Checks a rule set's keys. Exports add their own, so only typos and misplaced keys are reported.
pub(super) fn of_rule_set(node: &Node) -> Vec<Fault> {
    let of_a_rule = ["enabled", "disabled", "paused", "action_parameters", "ratelimit"];
    node.typos(RULE_SET).chain(misplaced(node, &of_a_rule, "to a rule")).collect()
}

/// Checks a rule's keys in the same way. In its nested objects, every unknown key is reported.
pub(super) fn of_rule(rule: &Node) -> Vec<Fault> {
    let mut faults = Vec::from_iter(rule.typos(RULE));
    faults.extend(misplaced(rule, RATE_LIMIT, "under `ratelimit`"));
    for parameters in [BLOCK, REPLY, REDIRECT, &["ruleset", "phases", "rulesets", "overrides"]] {
        faults.extend(misplaced(rule, parameters, "under `action_parameters`"));
    }
    let mut check = |parent, key, known| {
        let node = child(parent, key)?;
        for object in node.list().unwrap_or(std::slice::from_ref(node)) {
            faults.extend(unknown(object, known));
        }
        Some(node)
    };
    let (rule, parameters) = (Some(rule), "action_parameters");
    check(rule, "filter", FILTER);
    check(rule, "ratelimit", RATE_LIMIT);
    let action = child(rule, "action").and_then(|action| action.text().ok());
    match &*action.unwrap_or_default().to_ascii_lowercase() {
        "block" => {
            let block = check(rule, parameters, BLOCK);
            check(block, "response", REPLY);
        }
        "redirect" => {
            let redirect = check(rule, parameters, REDIRECT);
            let from_value = check(redirect, "from_value", FROM_VALUE);
            check(from_value, "target_url", TARGET_URL);
        }
        "execute" => {
            let execute = check(rule, parameters, EXECUTE);
            let overrides = check(execute, "overrides", OVERRIDES);
            check(overrides, "categories", CATEGORY_OVERRIDE);
            check(overrides, "rules", RULE_OVERRIDE);
        }
        "serve_error" => _ = check(rule, parameters, REPLY),
        "skip" => _ = check(rule, parameters, SKIP),
        "log" | "allow" | "challenge" | "js_challenge" | "managed_challenge" => {
            check(rule, parameters, &[]);
        }
        _ => {}
    }
    faults
}

fn child<'n>(parent: Option<&'n Node>, key: &str) -> Option<&'n Node> {
    parent?.get(key).ok()?
}

/// The keys that have a value. Some exports write every key that there is, most of them null.
fn given(node: &Node) -> impl Iterator<Item = &Node> {
    let members = node.members().unwrap_or_default().iter();
    members.filter(|(_, value)| !value.is_null()).map(|(key, _)| key)
}

fn misplaced(node: &Node, keys: &[&str], place: &str) -> impl Iterator<Item = Fault> {
    let found = given(node).filter(|key| key.is_one_of(keys));
    found.map(move |key| key.ignored().help(format!("it belongs {place}")))
}

fn unknown(node: &Node, known: &[&str]) -> impl Iterator<Item = Fault> {
    given(node).filter(|key| !key.is_one_of(known)).map(|key| match known {
        [] => key.ignored().help("this action takes no parameters"),
        _ => key.with_choices(key.ignored(), known.iter().copied()),
    })
}
