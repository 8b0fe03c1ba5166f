use std::fs;

use insta::assert_snapshot;

use crate::{Folder, SECLANG};

const UNTIDY: &str = r#"# Ours
rules:
  - action: block  # for now
    expression: (http.host=="a")&&!ssl
  - expression: "http.request.uri.path ~ \"^/a\\.b\""   # dots
    action: log
  - action: log
    expression: http.user_agent contains "curl" || http.user_agent contains "wget" && ip.src in {10.0.0.0/8, 192.168.0.0/16, 172.16.0.0/12, 198.18.0.0/15, 192.0.2.0/24, 203.0.113.0/24}
  - action: log
    expression: |
      ssl
        && true

  # The end
"#;

#[test]
fn only_expressions_change() {
    let folder = Folder::new();
    assert_snapshot!(folder.write("untidy.yaml", UNTIDY).run("fmt untidy.yaml"));
    assert_eq!(folder.run("fmt rules.conf").stdout, SECLANG);
    let json = folder.run_with("fmt", &[], r#"[ {"expression" : "a==\"b\"", "n": 1.50} ]"#);
    assert_eq!(json.stdout, r#"[ {"expression" : "a eq \"b\"", "n": 1.50} ]"#);
}

#[test]
fn check_fails_until_the_file_is_written() {
    let folder = Folder::new();
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let read = || fs::read(folder.0.path().join("rule.txt")).unwrap();
    folder.write("rule.txt", utf16("\u{feff}!ssl\r\n")).write("bad.yaml", "- expression: a eq");
    let output = folder.run("fmt --check rules.yaml rule.txt rules.conf");
    assert_eq!((output.status, &*output.stdout), (1, "rule.txt\n"));

    folder.run("fmt --write rule.txt bad.yaml").assert_refused("bad.yaml:1:19");
    assert_eq!(read(), utf16("\u{feff}!ssl\r\n"));
    assert_eq!(folder.run("fmt --write rule.txt").status, 0);
    assert_eq!(read(), utf16("\u{feff}not ssl\r\n"));
    assert_eq!(folder.run("fmt --check rule.txt").status, 0);
}

#[test]
fn a_syntax_tree_goes_to_json_and_back() {
    let folder = Folder::new();
    let text = r#"(not any f(a["k"][*], "\xff")[0][1:2,3-4] in {1..2} xor b & 1 eq 0) or c in $d"#;
    let json = folder.run_with("fmt --json -e", &[text], "").stdout;
    assert_snapshot!(json);
    assert_eq!(folder.run_with("fmt --from-json", &[], &json).stdout.trim_end(), text);
    folder
        .run_with("fmt --from-json", &[], r#"{"nand": []}"#)
        .assert_refused("unknown variant `nand`");
}

#[test]
fn the_starter_rules_are_formatted() {
    let starter = concat!(env!("CARGO_MANIFEST_DIR"), "/../../corpora/rules/starter.yaml");
    assert_eq!(Folder::new().run_with("fmt --check", &[starter], "").status, 0);
}
