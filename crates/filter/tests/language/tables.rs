//! Runs the tables of expressions and values, through the planner and through the interpreter.

use std::collections::BTreeSet;

use tamis_filter::{
    Derivation, Environment, FieldSource, Interpreter, Planned, Scheme, Scratch,
    expr::{Arena, Argument, LazyContext, ValueRef},
    functions,
};
use tamis_http::Exchange;
use tamis_traffic::Record;

const FUNCTIONS: &str = include_str!("functions.txt");
const FIELDS: &str = include_str!("fields.txt");

fn show(value: Argument<'_>) -> String {
    let list = |items: Vec<String>| items.join(", ");
    match value {
        None => "missing".into(),
        Some(ValueRef::Bytes(bytes)) => format!("\"{}\"", bytes.escape_ascii()),
        Some(ValueRef::Int(int)) => int.to_string(),
        Some(ValueRef::Bool(bool)) => bool.to_string(),
        Some(ValueRef::Ip(ip)) => ip.to_string(),
        Some(ValueRef::Array(items)) => {
            format!("[{}]", list(items.iter().map(|&it| show(Some(it))).collect()))
        }
        Some(ValueRef::Map(entries)) => {
            let entry = |&(key, value)| {
                format!("{}: {}", show(Some(ValueRef::Bytes(key))), show(Some(value)))
            };
            format!("{{{}}}", list(entries.iter().map(entry).collect()))
        }
    }
}

/// Checks that the planner and the interpreter give one value, and shows it.
fn value_of(expression: &str, environment: &Environment, record: &Record) -> String {
    let term =
        environment.value(expression).unwrap_or_else(|fault| panic!("{expression}: {fault:?}"));
    let exchange = Exchange::whole(record.request(), record.response());
    let (options, context) = (&environment.fields, &LazyContext::new(environment.limits(), None));
    let source = FieldSource { exchange: &exchange, options, geo: None, context };
    let (planned, nodes) = Planned::new([], [&term], &environment.scheme);
    let found = show(planned.evaluate(source, &mut Scratch::default()).value(nodes[0]));
    assert_eq!(
        found,
        show(Interpreter::new(&environment.scheme, source, &Arena::new()).value(&term))
    );
    found
}

fn check(table: &str) {
    let record = |json| Record::from_json(json, &Scheme::http()).unwrap();
    let as_sent = || {
        let mut environment = Environment::default();
        environment.fields.normalize_urls = false;
        environment
    };
    let (mut environment, mut request, mut faults) = (as_sent(), record("{}"), String::new());
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.strip_prefix("@ ") {
            Some("normalize") => environment.fields.normalize_urls = true,
            Some("limit 7") => environment.fields.body_limit = 7,
            Some("missing is not unequal") => environment.missing_is_unequal = false,
            Some(json) => (environment, request) = (as_sent(), record(json)),
            None => {
                let (expression, expected) = line.rsplit_once(" => ").unwrap();
                let found = value_of(expression, &environment, &request);
                if found != expected {
                    faults += &format!("{line}, but it gave {found}\n");
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn every_function() {
    check(FUNCTIONS);
    for function in functions::all() {
        assert!(
            FUNCTIONS.contains(&format!("{}(", function.name)),
            "{} is not tested",
            function.name
        );
    }
}

#[test]
fn every_derived_field() {
    check(FIELDS);
    let tested: BTreeSet<_> =
        FIELDS.lines().filter_map(|line| line.split([' ', '[']).next()).collect();
    let scheme = Scheme::http();
    for (name, field) in scheme.fields() {
        let is_from_request = Derivation::of(field, &scheme).is_some_and(|it| !it.needs_geo());
        assert!(!is_from_request || tested.contains(name), "{name} is not tested");
    }
}

#[test]
fn every_host_field_is_missing_until_supplied() {
    let environment = Environment::default();
    let sample = |ty: &str| match ty {
        "Bytes" => r#""a""#,
        "Int" => "1",
        "Bool" => "true",
        "Ip" => r#""::1""#,
        _ if ty.starts_with("Array") => "[]",
        _ => "{}",
    };
    for (name, field) in environment.scheme.fields() {
        let value = sample(&field.ty().to_string());
        let record = |json: &str| Record::from_json(json, &environment.scheme).unwrap();
        let supplied =
            value_of(name, &environment, &record(&format!(r#"{{"fields":{{"{name}":{value}}}}}"#)));
        assert_eq!(supplied.trim_matches('"'), value.trim_matches('"'));
        if Derivation::of(field, &environment.scheme).is_none_or(Derivation::needs_geo) {
            assert_eq!(value_of(name, &environment, &record("{}")), "missing");
        }
    }
}

#[test]
fn extensions() {
    check(include_str!("extensions.txt"));
}

#[test]
fn growth_and_depth_are_bounded() {
    let environment = Environment::default();
    let value = |expression: &str, body: String| {
        let mut record = Record::from_json("{}", &environment.scheme).unwrap();
        record
            .request_mut()
            .add_header("Content-Type", "application/x-www-form-urlencoded")
            .set_body(body);
        value_of(&expression.replace("BODY", "http.request.body.raw"), &environment, &record)
    };
    let eightfold = |times| {
        let call = |inner| format!(r#"wildcard_replace({inner}, "*", "{}")"#, "${1}".repeat(8));
        format!("len({})", (0..times).fold("BODY".to_owned(), |inner, _| call(inner)))
    };
    assert_eq!(value(&eightfold(8), "ab".into()), (32 << 20).to_string());
    assert_eq!(value(&eightfold(100), "ab".into()), "missing");

    let each_with_body = "len(starts_with(http.request.body.form.names[*], BODY))";
    assert_eq!(value(each_with_body, "a&".repeat(4000)), "4000");
    assert_eq!(value(each_with_body, "a&".repeat(5000)), "missing");

    let deep = format!(r#"{{"a":{}0{},"b":7}}"#, "[".repeat(50_000), "]".repeat(50_000));
    assert_eq!(value(r#"lookup_json_integer(BODY, "b")"#, deep), "7");
    assert_eq!(value(r#"url_decode(BODY, "r")"#, format!("%{}41", "25".repeat(100_000))), "\"A\"");
}

#[test]
fn nesting_is_limited() {
    let (environment, record) =
        (Environment::default(), Record::from_json("{}", &Scheme::http()).unwrap());
    for (opening, core, closing, value) in [
        ("(", "ssl", " or ssl)", "false"),
        ("not ", "ssl", "", "false"),
        ("lower(", "http.host", ")[0:]", "\"\""),
        ("to_string(", "ssl", " and ssl xor ssl or ssl) eq \"false\"", "true"),
    ] {
        let nested =
            |depth: usize| format!("{}{core}{}", opening.repeat(depth), closing.repeat(depth));
        assert_eq!(value_of(&nested(128), &environment, &record), value);
        for depth in [129, 100_000] {
            assert!(environment.value(&nested(depth)).unwrap_err().message.contains("nested"));
        }
    }
    let slices = format!("http.host{}", "[0:]".repeat(100_000));
    assert!(environment.value(&slices).unwrap_err().message.contains("nested"));
    assert_eq!(value_of(&["ssl"; 20_000].join(" xor "), &environment, &record), "false");
}
