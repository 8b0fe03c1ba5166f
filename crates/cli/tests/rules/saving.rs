//! Every kind of file, saved in every way.

use std::fs;

use serde_json::Value;

use crate::{Folder, Output, RULES, TRAFFIC};

struct Kind {
    name: &'static str,
    text: &'static str,
    /// Those that may be in another letter case.
    words: &'static str,
    /// `{}` stands for the file, here and in `wrapper`.
    command: &'static str,
    /// The rules of `wrapper.conf`.
    wrapper: &'static str,
    /// For each request, the rules that match or `-`.
    expected: &'static str,
}

const RULE_FILE: Kind = Kind {
    name: "",
    text: "",
    words: "",
    command: "eval --json {} traffic.jsonl",
    wrapper: "",
    expected: "- 1 1 -",
};
const WRAPPED: Kind = Kind { command: "eval --json wrapper.conf traffic.jsonl", ..RULE_FILE };
const LIST: Kind =
    Kind { command: "eval --json --list paths={} in-list.txt traffic.jsonl", ..RULE_FILE };
const CASES: Kind = Kind { command: "test --json rules.yaml {}", ..REQUESTS };
const REQUESTS: Kind =
    Kind { command: "eval --json rules.yaml {}", expected: "audit no-curl", ..RULE_FILE };

const DIRECTIVES: &str = "SecRuleEngine On\n# Ours\nSecRule REQUEST_FILENAME \\\n  \"@streq /admin\" \"id:1,phase:1,deny\"\n";
const FIELDS: &str = "{\"fields\": {\n  \"tier\": \"Int\",\n  \"tags\": {\"Array\": \"Bytes\"}}}\n";

const KINDS: &[Kind] = &[
    Kind {
        name: "r.json",
        text: "// Ours\n{\"rules\": [\n  {\"action\": \"block\", \"expression\": \"http.request.uri.path eq \\\"/admin\\\"\"},\n  {\"action\": \"log\", \"expression\": \"true\", \"enabled\": false}\n]}\n",
        words: "rules action block expression enabled",
        ..RULE_FILE
    },
    Kind {
        name: "r.yaml",
        text: "# Café\nrules:\n  - action: block\n    expression: |\n      http.request.uri.path\n      eq \"/admin\"\n  - action: log\n    expression: not ssl\n    enabled: false\n",
        words: "rules action block expression enabled false",
        ..RULE_FILE
    },
    Kind { name: "r.txt", text: "http.request.uri.path\neq \"/admin\"\n", ..RULE_FILE },
    Kind { name: "r.conf", text: DIRECTIVES, words: "SecRule On streq phase deny", ..RULE_FILE },
    Kind { name: "r.conf", text: DIRECTIVES, wrapper: "Include \"{}\"", ..WRAPPED },
    Kind {
        name: "words.data",
        text: "/admin\n# Ours\n/café\n",
        wrapper: "SecRule REQUEST_URI \"@pmFromFile {}\" \"id:1,phase:1,deny\"",
        ..WRAPPED
    },
    Kind {
        name: "addresses.data",
        text: "192.0.2.1\n# Ours\n2001:db8::/32\n",
        wrapper: "SecRule REMOTE_ADDR \"@ipMatchFromFile {}\" \"id:1,phase:1,deny\"",
        expected: "- - 1 -",
        ..WRAPPED
    },
    Kind {
        name: "unicode.mapping",
        text: "20127 (US-ASCII)\n00e1:61 00ed:69\n",
        wrapper: "SecUnicodeMapFile \"{}\" 20127\nSecRule REQUEST_URI \"@streq /admin\" \"id:1,phase:1,deny,t:urlDecodeUni\"",
        command: "eval --json wrapper.conf --url /%u00e1dm%u00edn",
        expected: "1",
        ..WRAPPED
    },
    Kind { name: "l.txt", text: "/admin\n# Ours\n/café\n", ..LIST },
    Kind { name: "l.csv", text: "note,value\nours,/admin\nx,/café\n", words: "value", ..LIST },
    Kind { name: "l.csv", text: "sep=;\nnote, if any;value\n/api;/admin\n", ..LIST },
    Kind { name: "l.csv", text: "Paths to watch,\nnote,value\n/api,/admin\n", ..LIST },
    Kind { name: "l.json", text: "[\n{\"value\": \"/admin\"}\n]\n", words: "value", ..LIST },
    Kind {
        name: "lists.json",
        text: "{\n\"paths\": [\"/admin\"]\n}\n",
        words: "paths",
        command: "eval --json --lists {} in-list.txt traffic.jsonl",
        ..LIST
    },
    Kind {
        name: "scheme.json",
        text: FIELDS,
        words: "fields Int Array Bytes",
        command: "eval --json --scheme {} -e tier>1 tiers.jsonl",
        expected: "- 1",
        ..RULE_FILE
    },
    Kind {
        name: "fields.json",
        text: FIELDS,
        command: "eval --json --fields {} -e tier>1&&!ssl tiers.jsonl",
        expected: "- 1",
        ..RULE_FILE
    },
    Kind {
        name: "cases.yaml",
        text: "cases:\n  - request: {uri: /admin, ip: 192.0.2.1}\n    response: {status: 200}\n    expect: {action: allow, rule: null}\n  - headers: {User-Agent: curl}\n    expect: challenge\n",
        words: "cases request uri response status expect action rule headers challenge",
        ..CASES
    },
    Kind {
        name: "cases.jsonl",
        text: "# Ours\n{\"uri\": \"/admin\", \"ip\": \"192.0.2.1\", \"action\": \"allow\"}\n// curl\n{\"headers\": {\"User-Agent\": \"curl\"}, \"rule\": \"no-curl\"}\n",
        words: "uri ip action headers rule",
        ..CASES
    },
    Kind {
        name: "t.jsonl",
        text: "{\"uri\": \"/admin\", \"ip\": \"192.0.2.1\"}\n{\"headers\": {\"User-Agent\": \"curl\"}}\n",
        words: "uri ip headers User-Agent",
        ..REQUESTS
    },
    Kind {
        name: "t.har",
        text: "{\"log\": {\"entries\": [\n{\"request\": {\"url\": \"http://a/admin\"}},\n{\"request\": {\"url\": \"http://a/\", \"headers\": [{\"name\": \"User-Agent\", \"value\": \"curl\"}]}}\n]}}\n",
        words: "log entries request \"url headers name value",
        command: "eval --json rules.yaml --ip 192.0.2.1 {}",
        ..REQUESTS
    },
    Kind {
        name: "t.log",
        text: "192.0.2.1 - - [02/Jan/2026:03:04:05 +0000] \"GET /admin HTTP/1.1\" 200 0\n::1 - - [02/Jan/2026:03:04:05 +0000] \"GET / HTTP/1.1\" 200 0 \"-\" \"curl\"\n",
        ..REQUESTS
    },
    Kind {
        name: "t.ndjson",
        text: "{\"ClientIP\": \"192.0.2.1\", \"ClientRequestURI\": \"/admin\"}\n{\"ClientRequestURI\": \"/\", \"ClientRequestUserAgent\": \"curl\"}\n",
        words: "ClientIP ClientRequestURI ClientRequestUserAgent",
        ..REQUESTS
    },
    Kind {
        name: "t.http",
        text: "GET /admin HTTP/1.1\nHost: a\n\nGET / HTTP/1.1\nUser-Agent: curl\n",
        words: "Host User-Agent",
        command: "eval --json rules.yaml --ip 192.0.2.1 {}",
        ..REQUESTS
    },
    Kind {
        name: "e.txt",
        text: "!\nssl\n",
        command: "fmt --json {}",
        expected: r#"{"not":{"word":"ssl"}}"#,
        ..RULE_FILE
    },
    Kind {
        name: "tree.json",
        text: "{\"not\":\n{\"word\": \"ssl\"}}\n",
        command: "fmt --from-json {}",
        expected: "not ssl",
        ..RULE_FILE
    },
];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

impl Kind {
    /// Each way's name, the path and the bytes.
    fn ways(&self) -> Vec<(&'static str, String, Vec<u8>)> {
        let Self { name, text, words, .. } = *self;
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let upper = |text: String, word: &str| text.replace(word, &word.to_uppercase());
        // In these two a blank line ends something.
        let spaced = match name {
            "t.http" | "r.conf" => text.into(),
            _ => text.replace('\n', "\n\n"),
        };
        let ways = [
            ("plain", text.into()),
            ("a byte-order mark", format!("\u{feff}{text}").into()),
            ("CRLF", text.replace('\n', "\r\n").into()),
            ("UTF-16LE", utf16(&windows, u16::to_le_bytes)),
            ("UTF-16BE", utf16(&windows, u16::to_be_bytes)),
            ("no final newline", text.trim_end().into()),
            ("blank lines", format!("\n \n{spaced}\n\n").into()),
            ("upper case", words.split_whitespace().fold(text.into(), upper).into()),
        ];
        let ways = ways.into_iter().map(|(way, bytes)| (way, name.into(), bytes));
        ways.chain([("an odd path", format!("été [2]/à moi {name}"), text.into())]).collect()
    }

    fn run(&self, folder: &Folder, path: &str, bytes: &[u8]) -> Output {
        let wrapper = format!("SecRuleEngine On\n{}", self.wrapper.replace("{}", path));
        folder.write(path, bytes).write("wrapper.conf", wrapper);
        let words = Vec::from_iter(self.command.split(' ').map(|it| it.replace("{}", path)));
        folder.run_with(&words[0], &Vec::from_iter(words[1..].iter().map(|it| &**it)), "")
    }
}

/// What a line of output comes to in [`Kind::expected`].
fn gist(line: &str) -> Option<String> {
    let json: Value = serde_json::from_str(line).unwrap_or_default();
    match json["matched"].as_array().map(Vec::as_slice) {
        Some([]) => Some("-".into()),
        Some(ids) => Some(Vec::from_iter(ids.iter().filter_map(Value::as_str)).join("+")),
        None => json.get("untriggered").is_none().then(|| line.into()),
    }
}

#[test]
fn every_kind_of_file_reads_the_same_however_it_is_saved() {
    let folder = Folder::new();
    fs::create_dir(folder.0.path().join("été [2]")).unwrap();
    folder.write("in-list.txt", "http.request.uri.path in $paths");
    folder.write("tiers.jsonl", "{\"fields\": {\"tier\": 1}}\n{\"fields\": {\"tier\": 2}}");
    for kind in KINDS {
        for (way, path, bytes) in kind.ways() {
            let output = kind.run(&folder, &path, &bytes);
            let gist = Vec::from_iter(output.stdout.lines().filter_map(gist)).join(" ");
            let found = (output.status, &*gist, output.stderr.contains("warning"));
            assert_eq!(found, (0, kind.expected, false), "{path} with {way}: {output}");
        }
    }
}

#[test]
fn a_file_that_is_not_plain_text_is_called_what_it_is() {
    let folder = Folder::new();
    folder.write("in-list.txt", "http.request.uri.path in $paths");
    for kind in KINDS {
        for (bytes, cause) in [
            (utf16(kind.text, u16::to_le_bytes), "UTF-16 with no byte-order mark"),
            (b"PK\x03\x04\x14\0".into(), "zip archive"),
        ] {
            kind.run(&folder, kind.name, &bytes).assert_refused(cause);
        }
    }
    let old_mac = TRAFFIC.replace('\n', "\r");
    for traffic in [format!("# Ours\r{old_mac}"), old_mac] {
        folder.run_with("eval rules.yaml", &[], &traffic).assert_refused("bare carriage return");
    }
}

#[test]
fn what_came_along_with_a_paste_is_named() {
    let (curly, space) = ("replace the curly quotes", "replace the no-break space (U+00A0)");
    let yaml = |more: &str| format!("rules:\n  - action: log\n    expression: ssl\n{more}\n");
    let seclang = |rule: &str| format!("SecRuleEngine On\n{rule}\n");
    for (text, status, cause) in [
        ("http.host eq “a”".into(), 2, curly),
        ("http.host eq\u{a0}\"a\"".into(), 2, space),
        ("http.host\u{200b} eq \"a\"".into(), 2, "invisible character (U+200B)"),
        (r#"[{“action”: "log"}]"#.into(), 2, curly),
        ("[{\"action\":\u{a0}\"log\"}]".into(), 2, space),
        (yaml("  - {action: “log”, expression: ssl}"), 2, curly),
        (yaml("    “enabled”: false"), 2, curly),
        (yaml("    enabled:\u{a0}false"), 2, space),
        (yaml("\u{a0}\u{a0}\u{a0}\u{a0}enabled: false"), 2, space),
        (yaml("\tenabled: false"), 2, "not tabs"),
        (format!("```yaml\n{RULES}```"), 2, "code fence"),
        (seclang("SecRule ARGS “@rx a” “id:1,deny”"), 2, curly),
        (seclang("SecRule ARGS \"@rx a\" \\\n\u{a0}\u{a0}\"id:1,deny\""), 2, space),
        ("SecRuleEngine\u{a0}On".into(), 2, space),
        (seclang("SecRule ARGS “a” \"id:1,deny\""), 0, curly),
        (seclang("SecRule ARGS \"@contains\u{a0}a\" \"id:1,deny\""), 0, space),
        (" \n".into(), 2, "the file is empty"),
    ] {
        let output = Folder::new().run_with("check", &[], &text);
        let is_named = format!("{}{}", output.stdout, output.stderr).contains(cause);
        assert!(output.status == status && is_named, "{text}\n{output}");
    }
    let meant = seclang("SecRule ARGS \"[“”]\" \"id:1,deny,msg:'Refusé\u{a0}: “a”'\"");
    assert_eq!(Folder::new().run_with("check --json", &[], &meant).stdout, "");
}

#[test]
fn a_phrase_that_is_not_what_it_seems_gets_a_warning() {
    let folder = Folder::new();
    folder.write("r.conf", "SecRuleEngine On\nSecRule ARGS \"@pmFromFile a.data\" id:1,deny");
    for (phrase, cause) in [
        (&b"b "[..], "the blanks at its end"),
        (b"caf\xe9", "it is not UTF-8"),
        ("“b”".as_bytes(), "replace the curly quotes"),
        ("b\u{a0}".as_bytes(), "replace the no-break space"),
    ] {
        folder.write("a.data", [" it’s\n".as_bytes(), phrase].concat());
        let output = folder.run_with("eval r.conf traffic.jsonl", &[], "");
        let expected = format!("line 2 of `a.data` is taken literally: {cause}");
        assert!(output.status == 0 && output.stderr.contains(&expected), "{output}");
    }
}

#[test]
fn json_output_cannot_steer_a_terminal() {
    let (folder, uri) = (Folder::new(), "/\u{9b}2J\u{202e}é");
    let traffic = format!(r#"{{"uri": "{uri}"}}"#);
    for command in ["eval --json --with-request rules.yaml", "explain --json rules.yaml"] {
        let output = folder.run_with(command, &[], &traffic);
        assert!(!output.stdout.contains(['\u{9b}', '\u{202e}']), "{output}");
    }
    let output = folder.run_with("eval --json --with-request rules.yaml", &[], &traffic);
    assert_eq!(output.json()[0]["uri"], uri);
}
