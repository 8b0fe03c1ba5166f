//! Named lists from files.

use serde_json::json;
use tamis::{Compiler, List, LoadError, RuleFile};

use crate::support::judge;

fn load(name: &str, text: &str) -> Result<List, LoadError> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    List::load(folder.path().join(name))
}

/// Which of `values` of `field` the list holds, as a row of 0 and 1.
fn holds(list: &List, field: &str, values: serde_json::Value) -> String {
    let rules = Compiler::new()
        .list("l", list)
        .compile(&[RuleFile::expression(&format!("{field} in $l"))])
        .unwrap();
    let count =
        |value| judge(&rules, json!({"fields": {field: value}})).matches().len().to_string();
    values.as_array().unwrap().iter().map(count).collect()
}

#[test]
fn addresses_in_every_format() {
    for (name, text) in [
        (
            "a.txt",
            "\u{feff}# Ours\r\n\r\n192.0.2.0/25 ; a remark\r\n2001:db8::1 # another\r\n10.0.0.1 .. 10.0.0.2",
        ),
        ("a.csv", "name,IP\na,192.0.2.0-192.0.2.127\nb,2001:db8::1\nc,10.0.0.2\n"),
        ("a.csv", "192.0.2.0/25,network\n2001:db8::1,host\n10.0.0.2\n"),
        ("a.txt", "192.0.2.0/25,office\n2001:db8::1\tlab\n10.0.0.1..10.0.0.2\n"),
        ("a.CSV", "IP range;Note\n192.0.2.0/25;\"a;\nb\"\n# gone\n;\n\"2001:db8::1\";\n10.0.0.2\n"),
        ("a", "// Ours\n[\"192.0.2.0/25\", /* \"::/0\", */ \"2001:db8::1\", \"10.0.0.2\"]"),
        (
            "a.json",
            r#"{"result": [{"ip": "192.0.2.0/25", "comment": "//"}, {"ip": "2001:db8::1"}, {"ip": "10.0.0.2"}]}"#,
        ),
    ] {
        let addresses =
            json!(["192.0.2.127", "192.0.2.128", "2001:db8::1", "2001:db8::2", "10.0.0.2"]);
        assert_eq!(holds(&load(name, text).unwrap(), "ip.src", addresses), "10101", "{text}");
    }
}

#[test]
fn numbers_and_texts() {
    for (name, text) in [
        ("a", "13335 # ours\n-1\n"),
        ("a.csv", "asn,name\n13335,x\n-1,y"),
        ("a", r#"[{"asn": 13335}, -1]"#),
    ] {
        assert_eq!(holds(&load(name, text).unwrap(), "ip.src.asnum", json!([13335, -1, 1])), "110");
    }
    for (name, text) in [("a.csv", "note,Host Name\nb,a\n"), ("a.tsv", "note\tfqdn\nb\ta\n")] {
        assert_eq!(holds(&load(name, text).unwrap(), "http.host", json!(["a", "b"])), "10");
    }
    let words = load("a.csv", "Bot\n12\na\nb\n").unwrap();
    assert_eq!(holds(&words, "http.host", json!(["Bot", "12"])), "11");
    let texts = load("a", "Bot (a, b)#1 # a remark\n\"404\"\n*.example.com\n\" # \"\n").unwrap();
    let values =
        json!(["Bot (a, b)#1", "404", "a.b.example.com", " # ", "example.com", "bot (a, b)#1"]);
    assert_eq!(holds(&texts, "http.host", values), "111100");
}

#[test]
fn a_faulty_entry_names_its_line() {
    for (name, text, line, cause) in [
        ("a", "10.0.0.1\n\n10.0.0.256\n", 3, "expected an IP address"),
        ("a", "10.0.0.1\n10.0.0.2 10.0.0.3\n", 2, "expected an IP address"),
        ("a.csv", "10.0.0.1,a\n\n10.0.0.1/8,b\n", 3, "the network is 10.0.0.0/8"),
        ("a", "10.0.0.1\n10.0.0.0 /8\n", 2, "expected an IP address"),
        ("a.csv", "10.0.0.0,10.0.0.9,DE\n", 1, "two addresses"),
        ("a", "it’s\n\"a\u{a0}b\"\n“c”\n", 3, "replace the curly quotes"),
        ("a.csv", "host\na\u{200b}\n", 2, "invisible character (U+200B)"),
        ("a", "<html>\n<head><title>404 Not Found</title></head>\n", 1, "a web page"),
        ("a", "1\n2\nx3\n", 3, "expected an integer"),
        ("a", "[1,\n1.5]", 2, "expected a string, or an integer"),
    ] {
        let error = load(name, text).unwrap_err();
        assert!(
            error.diagnostics()[0].line() == line && error.to_string().contains(cause),
            "{error}"
        );
    }
    assert_eq!(List::new(["::1", "::2", "::g"]).unwrap_err().diagnostics()[0].line(), 3);
}

#[test]
fn a_list_in_use_keeps_its_type() {
    let list = List::default();
    assert_eq!(holds(&list, "ip.src.asnum", json!([1])), "0");
    assert!(list.replace(&List::new(["::1"]).unwrap()).is_err());
    list.replace(&List::new(["1"]).unwrap()).unwrap();
    assert_eq!(holds(&list, "ip.src.asnum", json!([1])), "1");
}
