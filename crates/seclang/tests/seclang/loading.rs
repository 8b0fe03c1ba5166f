//! Files, includes, and what a faulty one is told.

use std::fs;

use tamis_diagnostic::Diagnostic;
use tamis_scan::RegexPool;
use tamis_seclang::{Options, RuleFile, parse};

use crate::Twins;

fn diagnose(file: RuleFile) -> Vec<Diagnostic> {
    parse(&[file], &Options::default(), &RegexPool::default())
        .map_or_else(|all| all, |(_, warnings)| warnings)
}

fn folder(files: &[(&str, &str)]) -> (tempfile::TempDir, RuleFile) {
    let folder = tempfile::Builder::new().prefix("rules [a] ").tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let first = RuleFile::read(&folder.path().join(files[0].0)).unwrap();
    (folder, first)
}

#[test]
fn each_fault_is_one_error_with_its_span_and_cause() {
    let cases = [
        ("SecRule ARGZ x id:1", "ARGZ", "is not a variable; did you mean `ARGS`?"),
        ("SecRule ARGS x \"id:1,\\\n  t:lowercas\"", "lowercas", "is not a transformation"),
        ("SecRule ARGS x id:1,dny", "dny", "is not an action"),
        ("SecRule ARGS \"@rxx x\" id:1", "rxx", "is not an operator"),
        ("SecRule ARGS x deny", "SecRule", "needs an `id`"),
        ("SecAction id:1\nSecAction id:1", "id", "already used at a.conf:2"),
        ("SecRule ARGS x id:1,chain", "SecRule", "no rule follows"),
        (
            "SecRule ARGS x id:1,chain\nSecRule ARGS y deny",
            "deny",
            "only the first rule of a chain",
        ),
        ("SecRule ARGS x id:1,msg:%{nothing}", "nothing", "is not a variable"),
        ("SecRule ARGS \"(a)\\1\" id:1", "\\1", "give it a budget of steps"),
        ("SecRule ARGS \"@ipMatch 10.0.0.1,10.0.0.0/33\" id:1", "10.0.0.0/33", "not an IP address"),
        ("SecRule ARGS \"@validateByteRange 1-256\" id:1", "256", "too large"),
        (
            "SecRule ARGS \"@pmFromFile absent.data\" id:1",
            "absent.data",
            "cannot read `absent.data`",
        ),
        ("SecRule FILES \"@inspectFile x\" id:1", "inspectFile", "runs no scripts"),
        ("SecRule XML:/a/b x id:1", "/a/b", "XPath is not supported"),
        ("SecAction id:1,exec:x.lua", "exec", "runs no scripts"),
        ("SecRuleScript x.lua", "SecRuleScript", "runs no scripts"),
        ("SecXmlExternalEntity On", "On", "never loaded"),
        ("SecRuleEngine Yes", "Yes", "expected one of On, Off, DetectionOnly"),
        ("Include absent/*.conf", "absent/*.conf", "no file matches"),
    ];
    for (rules, span, cause) in cases {
        let text = format!("SecRuleEngine On\n{rules}");
        let found = diagnose(RuleFile::from_text("a.conf", &*text));
        let [error] = &found[..] else { panic!("{rules}: {found:#?}") };
        assert!(
            error.is_error() && error.message().contains(cause),
            "{rules}: {}",
            error.message()
        );
        assert_eq!(&text[error.span()], span);
    }
}

#[test]
fn a_regex_that_needs_backtracking_names_its_rule_and_can_be_removed() {
    let rule = "SecRuleEngine On\nSecRule ARGS \"a(?!b)\" id:42\n";
    assert_eq!(diagnose(RuleFile::from_text("a", rule))[0].rule(), Some("42"));
    assert!(diagnose(RuleFile::from_text("a", format!("{rule}SecRuleRemoveById 42"))).is_empty());
}

#[test]
fn what_changes_nothing_draws_a_warning() {
    let found =
        diagnose(RuleFile::from_text("a", "SecAuditLog /x\nSecAction id:1\nSecRuleRemoveById 2"));
    let causes = ["`SecAuditLog` is ignored", "this names no rule"];
    assert_eq!(found.len(), causes.len());
    assert!(
        found
            .iter()
            .zip(causes)
            .all(|(it, cause)| !it.is_error() && it.message().starts_with(cause)),
        "{found:#?}"
    );
}

#[test]
fn includes_are_sorted_and_relative_to_their_file() {
    let (_folder, main) = folder(&[
        (
            "main.conf",
            "\u{feff}SecRuleEngine On\r\nInclude d/*.conf\r\nIncludeOptional none/*.conf\r\n",
        ),
        ("d/2.conf", "SecRule ARGS \"@pmFromFile words.data\" \\\r\n  \"id:1,pass\"\r\n"),
        ("d/1.conf", "SecRule ARGS \"@ipMatchFromFile ips.data\" id:2,pass"),
        ("d/words.data", "# note\r\n\r\n x\r\n.1\r\n"),
        ("d/ips.data", "10.0.0.0/8 # office\n"),
    ]);
    let mut rules = Twins::load(main);
    assert_eq!(
        ["10.0.0.1", "a+X", "x", "note"].map(|q| rules.get(&format!("/?q={q}"))),
        ["2 1", "1", "", ""]
    );
}

#[test]
fn lines_may_end_in_a_bare_carriage_return() {
    let rule = "# note\rSecRule ARGS \"@pmf a.data\" \\\r id:1\r";
    let (_folder, main) = folder(&[("a.conf", rule), ("a.data", "# note\rx\r")]);
    assert_eq!(Twins::load(main).get("/?q=x"), "1");
}

#[test]
fn an_empty_list_draws_a_warning() {
    let rule = "SecRuleEngine On\nSecRule REMOTE_ADDR \"@ipMatchF a.data\" id:1";
    let (_folder, main) = folder(&[("a.conf", rule), ("a.data", "# none yet\n")]);
    assert_eq!(diagnose(main)[0].message(), "`a.data` lists nothing");
}

#[test]
fn faults_are_found_through_includes_and_cycles_are_named() {
    let (_folder, main) =
        folder(&[("a.conf", "Include d/b.conf"), ("d/b.conf", "\nSecOops\nInclude ../a.conf")]);
    let [unknown, cycle] = &diagnose(main)[..] else { panic!() };
    assert!(unknown.file().ends_with("b.conf") && unknown.line() == 2);
    assert!(cycle.message().contains("include each other") && cycle.message().ends_with("a.conf"));
}

#[test]
fn damaged_files_never_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut errors = 0;
    for _ in 0..400 {
        let mut text = crate::random::rule_set(&mut random, 3).into_bytes();
        for _ in 0..random.usize(1..6) {
            let (at, marks) = (random.usize(..text.len()), b"\"'\\\n%{}:,|!&/ =\0\xff\xc3");
            let end = (at + random.usize(..4)).min(text.len());
            text.splice(at..end, [marks[random.usize(..marks.len())]]);
        }
        errors += diagnose(RuleFile::from_text("a", text))
            .iter()
            .filter(|it| it.to_string().contains("a:"))
            .count();
    }
    assert!(errors > 300, "{errors}");
}

#[test]
fn a_rule_that_cannot_do_its_job_says_so() {
    let messages = |rule| {
        let found = diagnose(RuleFile::from_text("a", format!("SecRuleEngine On\n{rule}")));
        String::from_iter(found.iter().map(|it| it.message()))
    };
    assert!(messages("SecRule REQUEST_BODY x id:1").contains("only from phase 2"));
    assert!(messages("SecRule RESPONSE_BODY x id:1,phase:3").contains("only from phase 4"));
    assert!(messages("SecAction id:1,initcol:ip=a,setvar:ip.n=+1").contains("earlier rule"));
    assert!(messages("SecRule ARGS:%{tx.a} x id:1").contains("a macro cannot"));
    assert_eq!(messages("SecRule ARGS|REQUEST_BODY x id:1"), "");
}
