use std::{io::Write, sync::Arc};

use flate2::{Compression, write::GzEncoder};
use tamis::{Action, Compiler, Limit, MemoryStore, Request, RuleFile, RuleSet};

use super::{SECLANG, complaints, load, part, post};

fn with(limit: Limit, value: u64) -> Compiler {
    Compiler::new().limit(limit, value).clone()
}

/// `probe` gives the complaints against an input of some size, which `value` should just allow.
#[track_caller]
fn holds_at(limit: Limit, value: u64, probe: impl Fn(&Compiler, usize) -> String) {
    let compiler =
        if value == limit.default_value() { Compiler::new() } else { with(limit, value) };
    let size = value as usize;
    assert_eq!(probe(&compiler, size), "");
    let refusal = probe(&compiler, size + 1);
    assert!(refusal.contains(&format!("raise the limit `{limit}` from {value},")), "{refusal}");
    assert_eq!(probe(&with(limit, u64::MAX), size + 1), "");
}

#[track_caller]
fn holds(limit: Limit, probe: impl Fn(&Compiler, usize) -> String) {
    holds_at(limit, limit.default_value(), probe);
}

fn with_header(value: String) -> Request {
    Request::new("GET", "/").add_header("A", value).clone()
}

fn seclang(compiler: &Compiler, rules: &str) -> RuleSet {
    compiler.compile(&[RuleFile::new("rules", format!("{SECLANG}{rules}"))]).unwrap()
}

#[test]
fn regex_size() {
    let rules = |pattern: &str| {
        [
            format!("http.host matches \"{pattern}\""),
            format!("{SECLANG}SecRule ARGS {pattern} id:1"),
            format!("{SECLANG}SecRule ARGS (?=a){pattern} id:1"),
            format!("{SECLANG}SecRule REQUEST_URI %{{ARGS.a}}{pattern} id:1"),
        ]
    };
    let mut compiler = Compiler::new();
    compiler.backtracking_steps(100);
    // A rule set keeps its regexes in the pool, where a lower limit must not find them.
    let _kept = compiler.filter(&rules("a{2000}")[0]).unwrap();
    for (under, over) in rules("a{1000}").iter().zip(&rules("a{2000}")) {
        assert_eq!(load(&compiler, over), "");
        let lowered = compiler.clone().limit(Limit::RegexSize, 50_000).clone();
        assert_eq!(load(&lowered, under), "");
        assert!(load(&lowered, over).contains("`regex-size` from 50000"), "{over}");
    }
}

#[test]
fn alias_size() {
    holds_at(Limit::AliasSize, 1000, |compiler, size| {
        let text = "a".repeat(size - 16);
        load(compiler, &format!("name: &a {text}\ndescription: *a\nrules: []"))
    });
}

#[test]
fn executed_rules() {
    holds_at(Limit::ExecutedRules, 50, |compiler, count| {
        let outer = "- {action: execute, expression: ssl, action_parameters: {id: inner}}";
        let inner = "- {action: log, expression: ssl}\n".repeat(count);
        load(compiler, &format!("{outer}\n---\nid: inner\nrules:\n{inner}"))
    });
}

#[test]
fn included_files() {
    let file = tempfile::NamedTempFile::new().unwrap();
    holds_at(Limit::IncludedFiles, 50, |compiler, count| {
        load(compiler, &format!("Include \"{}\"\n", file.path().display()).repeat(count))
    });
}

#[test]
fn result_size() {
    holds(Limit::ResultSize, |compiler, size| {
        let rule = r#"len(concat(http.request.body.raw, "a")) eq 0"#;
        complaints(compiler.clone().body_limit(size), rule, &post("", vec![0; size - 1]))
    });
}

#[test]
fn padding_cannot_switch_a_rule_off_unseen() {
    let (text, array) = ("http.request.uri.query", "http.request.uri.args.values");
    for call in [
        format!("encode_base64({text})"),
        format!("hex_encode({text})"),
        format!("{text}[:, :]"),
        format!("regex_replace({text}, \".+\", \"${{0}}${{0}}\")"),
        format!("wildcard_replace({text}, \"*\", \"${{1}}${{1}}\")"),
        format!("join({array}, {text})"),
        format!("concat({array}, {array})"),
        format!("concat({array}[*], \"-----\")"),
        format!("starts_with({array}[*], {text})"),
    ] {
        let rule = format!("len({call}) gt 0");
        let rules = with(Limit::ResultSize, 100).compile(&[RuleFile::expression(&rule)]).unwrap();
        // The short one comes last, to show that the notice does not outlast its request.
        for (arguments, expected) in [(30, (0, 1)), (2, (1, 0))] {
            let verdict =
                rules.evaluate(&Request::new("GET", format!("/?{}", "a=1&".repeat(arguments))));
            assert_eq!((verdict.matches().len(), verdict.notices().len()), expected, "{call}");
        }
    }
}

#[test]
fn macro_size() {
    holds(Limit::MacroSize, |compiler, size| {
        let rules = format!("{SECLANG}SecAction id:1,nolog,setvar:tx.a=a%{{REQUEST_HEADERS.a}}");
        complaints(compiler, &rules, &with_header("a".repeat(size - 1)))
    });
}

#[test]
fn a_constant_that_doubles_itself_is_cut_and_noticed() {
    let doublings =
        (2..12).map(|id| format!("SecAction id:{id},nolog,setvar:tx.a=%{{tx.a}}%{{tx.a}}\n"));
    let rules = format!(
        "SecAction id:1,nolog,setvar:tx.a=a\n{}SecRule TX:a \"@eq 1000\" id:12,t:length,deny",
        doublings.collect::<String>()
    );
    let verdict =
        seclang(&with(Limit::MacroSize, 1000), &rules).evaluate(&Request::new("GET", "/"));
    assert_eq!(verdict.rule(), Some("12"));
    assert_eq!(Vec::from_iter(verdict.notices().map(|it| &it[..8])), ["rule 11:"]);
}

#[test]
fn macro_regex_size() {
    holds(Limit::MacroRegexSize, |compiler, size| {
        let rules = format!("{SECLANG}SecRule REQUEST_URI %{{REQUEST_HEADERS.a}} id:1");
        complaints(compiler, &rules, &with_header(format!("a(?#{})", "a".repeat(size - 5))))
    });
}

#[test]
fn regex_matches() {
    for operator in ["@verifyCC 1", "@rxGlobal 1"] {
        holds(Limit::RegexMatches, |compiler, count| {
            let rules = format!("{SECLANG}SecRule REQUEST_HEADERS:a \"{operator}\" id:1,capture");
            complaints(compiler, &rules, &with_header("1".repeat(count)))
        });
    }
}

#[test]
fn collection_size() {
    let rules = |names: &[&str]| {
        let writes = names.iter().map(|name| format!(",setvar:ip.{name}=%{{REQUEST_HEADERS.a}}"));
        format!("{SECLANG}SecAction id:1,nolog{}", writes.collect::<String>())
    };
    holds(Limit::CollectionSize, |compiler, size| {
        complaints(compiler, &rules(&["a"]), &with_header("a".repeat(size.div_ceil(4))))
    });
    // Each member also takes its name and 32 bytes.
    holds(Limit::CollectionSize, |compiler, size| {
        let request = with_header("a".repeat(size.div_ceil(4) - 33));
        complaints(compiler, &rules(&["a", "b", "c", "d"]), &request)
    });
}

#[test]
fn store_size() {
    let remembers = |compiler: &Compiler| {
        let rules = "SecAction id:1,nolog,initcol:ip=%{REQUEST_HEADERS.a}\n\
            SecRule IP:seen 1 id:2,deny\nSecAction id:3,nolog,setvar:ip.seen=1";
        let rules = seclang(compiler, rules);
        let visit = |client: usize| rules.evaluate(&with_header(client.to_string())).action();
        assert!((0..500).all(|client| visit(client) == Action::Allow));
        assert_eq!(visit(499), Action::Block);
        visit(0) == Action::Block
    };
    assert!(remembers(&Compiler::new()) && remembers(&with(Limit::StoreSize, 200_000)));
    assert!(!remembers(&with(Limit::StoreSize, 20_000)));
    let hosts = Arc::new(MemoryStore::default());
    assert!(remembers(Compiler::new().store(hosts).limit(Limit::StoreSize, 20_000)));
}

#[test]
fn match_text_size() {
    for (compiler, sent, kept) in [
        (Compiler::new(), 4096, 4096),
        (Compiler::new(), 4097, 4096),
        (with(Limit::MatchTextSize, 5000), 4097, 4097),
    ] {
        let rules = seclang(&compiler, "SecRule REQUEST_HEADERS:a a id:1,logdata:%{MATCHED_VAR}");
        let verdict = rules.evaluate(&with_header("a".repeat(sent)));
        let found = verdict.matches().next().unwrap();
        assert_eq!([found.value(), found.data()].map(|it| it.unwrap().len()), [kept; 2]);
        assert_eq!(verdict.notices().len(), 0);
    }
}

#[test]
fn body_expansion() {
    // Entities may stand for four times the body, which is padded to 10,000 bytes.
    holds(Limit::BodyExpansion, |compiler, size| {
        let total = 40_000 + size;
        let text = "&k;".repeat(total / 1000) + &"&u;".repeat(total % 1000);
        let entities = format!("<!ENTITY k '{}'><!ENTITY u 'a'>", "a".repeat(1000));
        let body = format!("<!DOCTYPE a [{entities}]><a>{text}</a>");
        complaints(compiler, SECLANG, &post("xml", format!("{body:10000}")))
    });
    // Past 256 bytes each, the ten names may come to the body's length.
    holds(Limit::BodyExpansion, |compiler, size| {
        let key = "k".repeat(20_000 + 256 - "json..array_0".len());
        let mut body = format!(r#"{{"{key}":[0,1,2,3,4,5,6,7,8,9]}}"#).into_bytes();
        body.resize(200_000 - size, b' ');
        complaints(compiler, SECLANG, &post("json", body))
    });
}

#[test]
fn part_headers() {
    holds(Limit::PartHeaders, |compiler, count| {
        let others: String = (1..count).map(|number| format!("H{number}: a\r\n")).collect();
        complaints(compiler, SECLANG, &part(&others))
    });
}

#[test]
fn content_codings() {
    holds(Limit::ContentCodings, |compiler, count| {
        let mut request = post("", "a");
        for _ in 0..count {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
            encoder.write_all(request.body()).unwrap();
            request.set_body(encoder.finish().unwrap()).add_header("Content-Encoding", "gzip");
        }
        let mut transaction =
            seclang(compiler, "SecRule REQUEST_BODY x id:9,phase:2").transaction(request);
        transaction.inflate_bodies().check_request_body().notices().collect()
    });
}

#[test]
fn seclangs_own_directives() {
    let json = |count| post("json", format!("[{}]", vec!["1"; count].join(",")));
    let probes: [(&str, &dyn Fn(usize) -> Request); 5] = [
        ("SecRequestBodyLimit", &|size| post("", "a".repeat(size))),
        ("SecRequestBodyNoFilesLimit", &|size| post("json", "1".repeat(size))),
        ("SecRequestBodyJsonDepthLimit", &|deep| {
            post("json", "[".repeat(deep) + &"]".repeat(deep))
        }),
        ("SecArgumentsLimit", &json),
        ("SecArgumentsLimit", &|count| Request::new("GET", format!("/?{}", "a&".repeat(count)))),
    ];
    for (directive, request) in probes {
        let rules = format!("{SECLANG}{directive} 100000");
        assert_eq!(complaints(&Compiler::new(), &rules, &request(100_000)), "");
        assert!(complaints(&Compiler::new(), &rules, &request(100_001)).contains(directive));
    }
}
