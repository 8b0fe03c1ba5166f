//! Hostile sizes are refused within a cap on memory and time.

use std::process::Command;

use serde_json::json;

use crate::{Folder, Output};

const SECLANG: &str = "SecRuleEngine On\nSecRequestBodyAccess On\n\
    SecRule REQUEST_HEADERS:Content-Type json id:101,phase:1,nolog,ctl:requestBodyProcessor=JSON\n\
    SecRule REQUEST_HEADERS:Content-Type xml id:102,phase:1,nolog,ctl:requestBodyProcessor=XML\n\
    SecRule REQBODY_ERROR \"@eq 1\" id:103,phase:2,deny,msg:%{REQBODY_ERROR_MSG}\n";

/// With 400 MB of memory and 20 seconds of the processor.
fn capped(folder: &Folder, words: &str) -> Output {
    let script = format!("ulimit -d 400000 && ulimit -t 20 && exec \"$0\" --threads 1 {words}");
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_tamis")]).current_dir(folder.0.path());
    let output = command.output().unwrap();
    Output {
        status: output.status.code().unwrap_or(-1),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (1..=count).map(text).collect()
}

#[test]
fn the_option_is_repeatable_and_checked() {
    let folder = Folder::new();
    let check = |options: &str| {
        folder.run_with(&format!("check {options} -e"), &[r#"http.host matches "a{100}""#], "")
    };
    let lowered = check("--limit regex-size=100 --limit images=1");
    assert!(lowered.status != 0 && lowered.stderr.contains("`--limit regex-size=N`"), "{lowered}");
    assert_eq!(check("--limit regex-size=100 --limit regex-size=100000").status, 0);
    check("--limit regex=1").assert_refused("expected one of: regex-size,");
    assert_eq!(check("--limit regex-size=100k").status, 0);
    check("--limit regex-size=1x").assert_refused("whole number");
    check("--body-limit -1").assert_refused("-1");
    check("--threads 0").assert_refused("from 1 up");
    check("--limit 100").assert_refused("NAME=VALUE");
}

#[test]
fn hostile_rules_are_refused() {
    let execute =
        |id| format!("- {{action: execute, expression: ssl, action_parameters: {{id: {id}}}}}\n");
    let sets = each(30, |id| format!("id: {id}\nrules:\n{}---\n", execute(id + 1).repeat(2)));
    let aliases = each(30, |n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let long_alias = format!("- &a {{action: log, expression: ssl{}}}\n", " or ssl".repeat(10_000));
    let (folder, bomb) = (Folder::new(), "(((a{1000}){1000}){1000}){1000}");
    for number in 1..40 {
        folder.write(&number.to_string(), format!("Include {}\n", number + 1).repeat(2));
    }
    folder.write("40", "");
    for (rules, cause) in [
        (format!("a0: &a0 a\n{aliases}"), "`alias-size`"),
        (long_alias + &"- *a\n".repeat(100_000), "`alias-size`"),
        (sets + "id: 31\nrules: []", "`executed-rules`"),
        (format!("http.host matches \"{bomb}\""), "`regex-size`"),
        (format!("SecRule ARGS {bomb} id:1"), "`regex-size`"),
        (format!("SecRule ARGS (?=a){bomb} id:1"), "`regex-size`"),
        (format!("SecRule ARGS {} id:1", "(".repeat(1 << 20)), "nested"),
        ("(".repeat(1 << 20) + "ssl", "nested"),
        (format!("{{\"rules\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000)), "nested"),
        ("- ".repeat(100_000) + "a", "nested"),
        ("Include bomb".into(), "include each other"),
        ("Include 1".into(), "`included-files`"),
    ] {
        // The lower count spares a debug build some seconds.
        let words = "check --backtracking-steps 9 --limit included-files=2000 bomb";
        let output = capped(folder.write("bomb", rules), words);
        assert!(
            (1..=2).contains(&output.status) && output.stderr.contains(cause),
            "{cause}: {output}"
        );
    }
}

#[test]
fn hostile_requests_are_judged() {
    let entities = each(15, |n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(9)));
    let headers = each(50_000, |n| format!("H{n}: a\r\n"));
    let doublings = each(60, |id| format!("SecAction id:{id},setvar:tx.a=a%{{tx.a}}%{{tx.a}}\n"));
    let body = "http.request.body.raw";
    let doubled = (0..60).fold(body.to_owned(), |it, _| format!("{it}[:, :]"));
    let folder = Folder::new();
    for (rules, content_type, body, cause) in [
        (SECLANG.into(), "json", "[".repeat(1 << 20), "SecRequestBodyJsonDepthLimit"),
        (
            SECLANG.into(),
            "json",
            format!("{{\"{}\":[{}", "k".repeat(1 << 18), "0,".repeat(1 << 18)),
            "`body-expansion`",
        ),
        (SECLANG.into(), "xml", "<a>".repeat(1 << 18), "nested too deeply"),
        (
            SECLANG.into(),
            "xml",
            format!("<!DOCTYPE a [<!ENTITY e0 'a'>{entities}]><a>&e15;</a>"),
            "`body-expansion`",
        ),
        (
            SECLANG.into(),
            "multipart/form-data; boundary=b",
            format!("--b\r\n{headers}\r\n--b--"),
            "`part-headers`",
        ),
        (format!("{SECLANG}{doublings}"), "", String::new(), "`macro-size`"),
        (
            format!("{SECLANG}SecRule REQUEST_URI %{{REQUEST_BODY}} id:1,phase:2"),
            "",
            "(((a{999}){999}){999}){999}".into(),
            "`regex-size`",
        ),
        (format!("len({doubled}) eq 1"), "", "a".into(), "`result-size`"),
    ] {
        let request = json!({"headers": {"Content-Type": content_type}, "body": body});
        folder.write("bomb", rules).write("bomb.jsonl", request.to_string());
        let output = capped(&folder, "eval --json bomb bomb.jsonl");
        assert!(output.status == 0 && output.stdout.contains(cause), "{cause}: {output}");
    }
}

#[test]
fn a_gzip_bomb_in_traffic_is_refused() {
    let folder = Folder::new();
    folder.write("member", vec![b'a'; 1 << 20]).write("start", "{\"uri\": \"");
    let gzip = |name| {
        Command::new("gzip")
            .args(["-c", name])
            .current_dir(folder.0.path())
            .output()
            .unwrap()
            .stdout
    };
    folder.write("bomb.gz", [gzip("start"), gzip("member").repeat(4000)].concat());
    capped(&folder, "eval rules.yaml bomb.gz").assert_refused("134217728 bytes");
}

#[test]
fn skips_do_not_take_memory_by_the_square() {
    let skips =
        each(8000, |n| format!("SecRule ARGS:a \"@eq 1\" id:{n},setvar:tx.{n}a=1,skipAfter:{n}\n"));
    let landings = each(8000, |n| format!("SecMarker {n}\nSecAction id:{}\n", 8000 + n));
    let output = capped(Folder::new().write("skips", skips + &landings), "check skips");
    assert_eq!(output.status, 0, "{output}");
}

#[test]
fn a_body_past_the_limit_gets_a_notice() {
    let folder = Folder::new();
    folder.write("r.txt", r#"http.request.body.raw contains "b""#);
    for (len, expected) in [(1024, false), (1025, true)] {
        let traffic = json!({"method": "POST", "body": "a".repeat(len)}).to_string();
        for command in ["eval", "explain"] {
            let output =
                folder.run_with(&format!("{command} --body-limit 1k r.txt"), &[], &traffic);
            let has_notice = output.stdout.contains("only its first 1024 bytes were inspected");
            assert_eq!((output.status, has_notice), (0, expected), "{output}");
        }
    }
}
