//! Expressions: parsing, the canonical form, and the planned program against the interpreter.
//!
//! Each line of the input is an expression or, if it starts with `{`, a request or a syntax tree.

use serde_json::{Value, json};
use tamis_diagnostic::Source;
use tamis_filter::{Environment, Fault, canonical, rules::Format};
use tamis_traffic::Record;

use crate::{
    Target, checks,
    material::{self, expressions::Generator},
    twins,
};

pub const TARGET: Target = Target { name: "expressions", run, seeds, words };

fn run(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let environment = twins::environment(input.len());
    let (mut rules, mut records) = (Vec::new(), Vec::new());
    for line in text.lines().take(40) {
        if line.starts_with('{') {
            records.extend(Record::from_json(line, &environment.scheme));
            if let Ok(text) = canonical::from_json(line).inspect_err(|it| refused(it, line)) {
                assert_eq!(canonical::format(&text).as_ref(), Ok(&text));
            }
        } else if let Some(formatted) = check(line, &environment) {
            rules.extend([line, &formatted].map(|it| json!({"expression": it, "action": "log"})));
        }
    }
    if rules.is_empty() {
        return;
    }
    let source = Source::new("rules", Value::Array(rules).to_string());
    let verdicts = twins::verdicts(&source, Format::Json, &environment, &records);
    for verdict in verdicts.unwrap_or_default() {
        // Rules are numbered from 1, and each odd one is followed by its canonical form.
        let ids: Vec<u32> = verdict.matches.iter().map(|it| it.id.parse().unwrap()).collect();
        let is_pair = |pair: &[u32]| pair[0] % 2 == 1 && pair.get(1) == Some(&(pair[0] + 1));
        assert!(ids.chunks(2).all(is_pair), "the canonical form has another meaning: {ids:?}");
    }
}

/// The canonical form of a valid expression.
fn check(text: &str, environment: &Environment) -> Option<String> {
    let is_valid = environment.condition(text).inspect_err(|it| refused(it, text)).is_ok();
    let formatted = canonical::format(text).inspect_err(|it| refused(it, text)).ok()?;
    assert_eq!(canonical::format(&formatted).as_ref(), Ok(&formatted));
    if let Ok(tree) = canonical::to_json(text) {
        assert_eq!(canonical::from_json(&tree).as_ref(), Ok(&formatted), "{tree}");
    }
    assert!(!is_valid || environment.condition(&formatted).is_ok(), "{formatted}");
    is_valid.then_some(formatted)
}

fn refused(fault: &Fault, text: &str) {
    assert!(text.get(fault.span.clone()).is_some(), "{fault:?}");
    checks::diagnostic(&fault.clone().error(&Source::new("expression", text)));
}

fn seeds() -> Vec<Vec<u8>> {
    let cases = material::conformance_expressions();
    let mut seeds: Vec<Vec<u8>> = cases.chunks(3).map(|it| it.join("\n").into()).collect();
    seeds.extend(cases.iter().step_by(40).flat_map(|it| canonical::to_json(it)).map(Vec::from));
    let mut generator = Generator(fastrand::Rng::with_seed(1));
    for count in (1..7).cycle().take(120) {
        let mut lines: Vec<_> = (0..count).map(|_| generator.part('c', 3)).collect();
        lines.push(generator.request().to_string());
        seeds.push(lines.join("\n").into());
    }
    seeds
}

fn words() -> String {
    let scheme = twins::environment(0).scheme;
    let fields: Vec<_> = scheme.fields().map(|(name, _)| name).collect();
    format!("{} {} [*] “", material::code_words("docs/rules-language.md"), fields.join(" "))
}
