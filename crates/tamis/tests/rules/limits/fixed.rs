use tamis::Compiler;

use super::{SECLANG, complaints, load, part, post};

/// `probe` gives the complaints against an input of some size.
#[track_caller]
fn holds(most: usize, refusal: &str, probe: impl Fn(&Compiler, usize) -> String) {
    let mut compiler = Compiler::new();
    compiler.backtracking_steps(10_000);
    assert_eq!(probe(&compiler, most), "");
    let found = probe(&compiler, most + 1);
    assert!(found.contains(refusal), "{found}");
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + core + &close.repeat(depth)
}

#[test]
fn expressions() {
    holds(128, "128", |it, depth| load(it, &nested("(ssl or ", "ssl", ")", depth)));
    holds(128, "128", |it, depth| load(it, &nested("not ", "ssl", "", depth)));
    holds(128, "128", |it, depth| {
        load(it, &(nested("url_decode(", "http.request.uri", ")", depth) + " eq \"a\""))
    });
    holds(800, "800", |it, depth| {
        load(it, &format!("http.request.uri{} eq \"a\"", "[:]".repeat(depth - 1)))
    });
    holds(250, "250", |it, depth| {
        load(it, &format!("http.request.uri matches \"{}\"", nested("(", ".", ")", depth)))
    });
    holds(255, "255", |it, count| {
        load(it, &format!("http.host eq r{}", nested("#", "\"a\"", "#", count)))
    });
}

#[test]
fn functions() {
    let call = |it: &Compiler, call: String| load(it, &format!("len({call}) eq 1"));
    holds(128, "128", |it, count| call(it, format!("split(http.host, \".\", {count})")));
    holds(128, "too many", |it, count| {
        call(it, format!("lookup_json_string(http.host{})", ", 0".repeat(count)))
    });
    holds(8, "8", |it, count| {
        call(it, format!("regex_replace(http.host, \"a\", \"{}\")", "${0}".repeat(count)))
    });
}

#[test]
fn rule_files() {
    holds(64, "64", |it, depth| {
        load(it, &format!("rules: []\nversion: {}", nested("[", "", "]", depth - 1)))
    });
    holds(64, "64", |it, depth| {
        let executes = |id| {
            let rule = format!("action: execute, expression: ssl, action_parameters: {{id: {id}}}");
            format!("rules: [{{{rule}}}]\n---\nid: {id}\n")
        };
        load(it, &((0..depth).map(executes).collect::<String>() + "rules: []"))
    });
}

#[test]
fn includes() {
    let folder = tempfile::tempdir().unwrap();
    let path = |number: usize| folder.path().join(number.to_string());
    std::fs::write(path(1), "").unwrap();
    (1..70).for_each(|it| std::fs::write(path(it + 1), format!("Include {it}")).unwrap());
    holds(64, "64", |it, depth| load(it, &format!("Include \"{}\"", path(depth).display())));
}

#[test]
fn seclang_regexes() {
    let rule = |pattern: String| format!("{SECLANG}SecRule REQUEST_URI \"{pattern}\" id:1");
    holds(100, "100", |it, depth| load(it, &rule(nested("(a|b", ".", ")+", depth))));
    holds(100, "100", |it, depth| load(it, &rule(nested("(?=", ".", ")", depth))));
    holds(65_535, "65535", |it, count| load(it, &rule(format!("(?=a)a{{{count}}}"))));
}

#[test]
fn bodies() {
    let xml = |it: &Compiler, body: String| complaints(it, SECLANG, &post("xml", body));
    holds(257, "257", |it, depth| xml(it, nested("<a>", "", "</a>", depth)));
    holds(16, "16", |it, depth| {
        let entities: String =
            (1..depth).map(|n| format!("<!ENTITY e{n} '&e{};'>", n + 1)).collect();
        xml(it, format!("<!DOCTYPE a [{entities}<!ENTITY e{depth} 'a'>]><a>&e1;</a>"))
    });
    holds(4093, "too long", |it, length| {
        complaints(it, SECLANG, &part(&format!("A:{}\r\n", "a".repeat(length - 2))))
    });
    holds(1024, "too long", |it, length| {
        let content_type = format!("{:a<length$}", "multipart/form-data; boundary=");
        complaints(it, SECLANG, &post(&content_type, ""))
    });
}
