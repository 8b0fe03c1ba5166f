//! Rule files in JSON and YAML: loading, `fmt`, and their actions as planned and as interpreted.
//!
//! The input is a file.

use serde_json::{Value, json};
use tamis::{Compiler, RuleFile, analysis};
use tamis_diagnostic::Source;
use tamis_filter::{canonical, rules::Format};

use crate::{
    Target, checks,
    material::{self, expressions::Generator},
    scratch, twins,
};

pub const TARGET: Target = Target { name: "rule_files", run, seeds, words };

fn run(file: &[u8]) {
    let Ok(source) = Source::decode("rules", file).inspect_err(checks::diagnostic) else { return };
    let environment = twins::environment(file.len());
    let format = Format::of(source.text().as_bytes(), &environment.scheme);
    if format == Format::SecLang || scratch::may_leave(file) {
        return;
    }
    let verdicts = twins::verdicts(&source, format, &environment, &[]);
    match canonical::format_file(source.text(), format) {
        Err(fault) => checks::diagnostic(&fault.error(&source)),
        Ok(formatted) if formatted != source.text() => {
            assert_eq!(canonical::format_file(&formatted, format).as_ref(), Ok(&formatted));
            let again =
                twins::verdicts(&Source::new("rules", &*formatted), format, &environment, &[]);
            assert!(verdicts.is_none() || again.is_some(), "no longer loads: {formatted}");
        }
        Ok(_) => {}
    }
    if verdicts.is_some() {
        let file = RuleFile::new("rules", file).located_at(scratch::path("rules"));
        if let Ok(rules) = Compiler::new().scheme(environment.scheme).compile(&[file]) {
            let record = tamis::traffic::Record::from_url("GET", "https://a/admin?a=b").unwrap();
            let ids: Vec<&str> = rules.rule_ids().collect();
            checks::message(&analysis::explain(&rules, &record, &ids).unwrap());
        }
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = material::samples("docs/rule-sets.md", "yaml");
    seeds.extend([material::file("corpora/rules/starter.yaml"), material::utf16(&seeds[0])]);
    let others = [
        "- &a {expression: 'ssl&&  true', action: log}\n- <<: *a\n  expression: |-\n    !ssl ||\n    ssl\n",
        "---\nrules:\n- action: block\n  expression: >\n    http.host==\"a\" # b\n  action_parameters:\n    \
         response: {status_code: 404, content_type: text/plain, content: \"no\\n\"}\n",
        r#"{"result":{"id":"a","phase":"http_ratelimit","rules":[{"id":"b","action":"skip","expression":"!ssl",
            "action_parameters":{"phases":["http_request_sbfm"],"products":["waf"],"rules":{"a":["c"]}}}]}}"#,
        r#"[{"id":"m","kind":"managed","rules":[{"id":"r","action":"block","expression":"ssl","categories":["c"]}]},
            {"rules":[{"action":"execute","expression":"true","action_parameters":{"id":"m","overrides":
            {"action":"log","rules":[{"id":"r","enabled":true}],"categories":[{"category":"c","action":"log"}]}}}]}]"#,
        r#"[{"filter":{"expression":"ssl","paused":false},"action":"allow","priority":2}]"#,
        "not ssl\n  && http.host == \"a\"\n",
    ];
    seeds.extend(others.map(Vec::from));
    let mut generator = Generator(fastrand::Rng::with_seed(3));
    let rules = std::iter::repeat_with(|| generator.rule());
    let rules: Vec<Value> = rules.filter(|it| it.as_object().unwrap().len() > 2).take(20).collect();
    seeds.extend(rules.chunks(2).map(|rules| json!({"rules": rules}).to_string().into()));
    seeds
}

fn words() -> String {
    material::code_words("docs/rule-sets.md")
        + " --- ... %YAML !!str &a *a <<: |+ >- |2 \\u \\x ? // /*"
}
