//! Each limit, just under it and just over. Tests run on threads with stacks of 2 MiB.

mod adjustable;
mod fixed;

use tamis::{Compiler, Limit, Request, RuleFile};

use crate::support::root;

const SECLANG: &str = "SecRuleEngine On\nSecRequestBodyAccess On\n\
    SecRule REQUEST_HEADERS:Content-Type json id:101,phase:1,nolog,ctl:requestBodyProcessor=JSON\n\
    SecRule REQUEST_HEADERS:Content-Type xml id:102,phase:1,nolog,ctl:requestBodyProcessor=XML\n\
    SecRule REQBODY_ERROR \"@eq 1\" id:103,phase:2,deny,msg:%{REQBODY_ERROR_MSG}\n";

/// All that is said against `rules`, or else against `request` and then by the rules that it matches.
fn complaints(compiler: &Compiler, rules: &str, request: &Request) -> String {
    match compiler.compile(&[RuleFile::new("rules", rules)]) {
        Ok(rules) => {
            let verdict = rules.evaluate(request);
            verdict.notices().chain(verdict.matches().filter_map(|it| it.message())).collect()
        }
        Err(error) => error.to_string(),
    }
}

fn load(compiler: &Compiler, rules: &str) -> String {
    complaints(compiler, rules, &Request::new("GET", "/"))
}

fn post(content_type: &str, body: impl Into<Vec<u8>>) -> Request {
    Request::new("POST", "/").add_header("Content-Type", content_type).set_body(body.into()).clone()
}

/// A body of one part, with these headers after its name.
fn part(headers: &str) -> Request {
    let body = format!("--b\r\nContent-Disposition: form-data; name=a\r\n{headers}\r\n1\r\n--b--");
    post("multipart/form-data; boundary=b", body)
}

#[test]
fn the_manual_has_each_limit_with_its_default() {
    let manual = std::fs::read_to_string(root("docs/limits.md")).unwrap();
    let row = |line: &str| {
        let cells = Vec::from_iter(line.split('|').map(str::trim));
        let name = cells.get(4)?.strip_prefix("Limit `")?.split('`').next()?;
        let (number, unit) = cells[2].split_once(' ').unwrap_or((cells[2], ""));
        let shift = ["", "KiB", "MiB"].iter().position(|it| *it == unit).unwrap() * 10;
        Some((name.parse().unwrap(), number.replace(',', "").parse::<u64>().unwrap() << shift))
    };
    let mut rows: Vec<(Limit, u64)> = manual.lines().filter_map(row).collect();
    rows.sort();
    assert_eq!(rows, Vec::from_iter(Limit::ALL.iter().map(|&it| (it, it.default_value()))));
}

#[test]
fn names_are_read_leniently_and_a_wrong_one_shows_the_rest() {
    assert_eq!("Regex_Size".parse(), Ok(Limit::RegexSize));
    let error = "regex".parse::<Limit>().unwrap_err().to_string();
    assert!(error.starts_with("unknown limit `regex`; expected one of: regex-size, "), "{error}");
}
