//! ModSecurity rules through the public API, and the OWASP Core Rule Set unmodified.

#![cfg(feature = "rules")]

use std::path::{Path, PathBuf};

use tamis::{Action, Compiler, Request, Response, RuleFile, RuleSet, Verdict};

/// Debian's `libnginx-mod-http-modsecurity` installs it.
const STOCK_SETTINGS: &str = "/etc/nginx/modsecurity.conf";

fn crs_folder() -> PathBuf {
    Path::new(&std::env::var_os("TAMIS_TEST_DATA").expect("TAMIS_TEST_DATA is not set")).join("crs")
}

/// The Core Rule Set after `settings`, with `tuning` where its setup ends.
fn crs(folder: &Path, settings: &Path, tuning: &str) -> RuleSet {
    let (settings, folder) = (settings.display(), folder.display());
    let text = format!(
        "Include \"{settings}\"\nInclude \"{folder}/crs-setup.conf\"\n{tuning}\nInclude \"{folder}/rules/*.conf\""
    );
    RuleSet::parse(&text).unwrap_or_else(|error| panic!("{error}"))
}

fn get(uri: &str) -> Request {
    let mut request = Request::new("GET", uri);
    request
        .add_header("Host", "example.com")
        .add_header("User-Agent", "test")
        .add_header("Accept", "*/*");
    request
}

fn page(status: u16, content_type: &str, body: &str) -> Response {
    let mut response = Response::new(status);
    response.add_header("Content-Type", content_type).set_body(body);
    response
}

fn ids(verdict: &Verdict) -> Vec<&str> {
    verdict.matches().map(|found| found.id()).collect()
}

#[test]
fn a_transaction_takes_all_five_phases_with_bodies_in_chunks() {
    let rules = RuleSet::parse(
        r#"SecRuleEngine On
           SecRequestBodyAccess On
           SecResponseBodyAccess On
           SecRule REQUEST_METHOD POST "id:1,phase:1,pass"
           SecRule ARGS:name "^(\w+)$" "id:2,phase:2,pass,capture,setvar:tx.name=%{tx.1}"
           SecRule RESPONSE_STATUS ^2 "id:3,phase:3,pass"
           SecRule RESPONSE_BODY "@contains %{tx.name}" "id:4,phase:4,deny,status:502"
           SecAction "id:5,phase:5,pass,msg:'%{tx.name} got %{RESPONSE_STATUS}'""#,
    )
    .unwrap();
    let mut request = Request::new("POST", "/");
    request.add_header("Content-Type", "application/x-www-form-urlencoded");
    let mut transaction = rules.transaction(request);
    assert_eq!(ids(transaction.check_request_headers()), ["1"]);
    b"name=%41nn".chunks(3).for_each(|chunk| transaction.append_request_body(chunk).unwrap());
    assert_eq!(ids(transaction.check_request_body()), ["1", "2"]);
    assert_eq!(ids(transaction.check_response_headers(Response::new(200))), ["1", "2", "3"]);
    b"Hello, Ann".chunks(4).for_each(|chunk| transaction.append_response_body(chunk).unwrap());
    assert_eq!(transaction.check_response_body().reply().map(Response::status), Some(502));
    let verdict = transaction.finish();
    assert_eq!((verdict.action(), verdict.rule()), (Action::Block, Some("4")));
    assert_eq!(verdict.matches().last().unwrap().message(), Some("Ann got 200"));
}

#[test]
fn transactions_in_flight_together_keep_their_own_variables() {
    let text = "SecRuleEngine On\nSecAction id:1,nolog,setvar:tx.q=%{ARGS.q}\nSecAction id:2,phase:2,msg:%{tx.q}";
    let rules = RuleSet::parse(text).unwrap();
    let mut transactions = ["a", "b"].map(|q| rules.transaction(get(&format!("/?q={q}"))));
    transactions.iter_mut().for_each(|transaction| _ = transaction.check_request_headers());
    let verdicts = transactions.map(|it| std::thread::spawn(|| it.finish()).join().unwrap());
    assert_eq!(
        verdicts.each_ref().map(|it| it.matches().next().unwrap().message()),
        [Some("a"), Some("b")]
    );
}

#[test]
fn backtracking_is_opt_in_and_its_exhaustion_is_reported() {
    let files =
        [RuleFile::new("a.conf", "SecRuleEngine On\nSecRule ARGS \"^(a+)+(?!a)b\" id:7,deny")];
    assert_eq!(Compiler::new().compile(&files).unwrap_err().diagnostics()[0].rule(), Some("7"));
    let rules = Compiler::new().backtracking_steps(10_000).compile(&files).unwrap();
    assert_eq!(rules.evaluate(&get("/?q=aab")).rule(), Some("7"));
    let verdict = rules.evaluate(&get(&format!("/?q={}", "a".repeat(50))));
    assert_eq!(
        verdict.notices().collect::<Vec<_>>(),
        ["rule 7: its regex ran out of steps; give it more with `Compiler::backtracking_steps`"]
    );
}

#[test]
#[ignore = "needs TAMIS_TEST_DATA"]
fn each_paranoia_level_adds_its_rules() {
    let folder = crs_folder();
    // By level, a query and a rule of that level which it trips.
    let probes = [
        ("q=<script>", "941110"),
        ("q=%2541", "920230"),
        ("q=a&q=b", "921180"),
        ("q=a$", "920273"),
    ];
    for level in 1..=4 {
        let tuning = format!(
            "SecAction id:900000,phase:1,pass,nolog,setvar:tx.blocking_paranoia_level={level}"
        );
        let rules = crs(&folder, &folder.join("base.conf"), &tuning);
        assert!(!rules.is_stateful());
        let harmless = rules.evaluate(&get("/shop?q=chair"));
        assert_eq!((ids(&harmless), harmless.anomaly_score()), (vec![], Some(0)));
        for (least, (query, id)) in (1..).zip(probes) {
            let verdict = rules.evaluate(&get(&format!("/?{query}")));
            assert_eq!(ids(&verdict).contains(&id), level >= least, "{id} at level {level}");
        }
        assert_eq!(rules.evaluate(&get("/?q=<script>")).rule(), Some("949110"));
    }
}

#[test]
#[ignore = "needs TAMIS_TEST_DATA"]
fn the_core_rule_set_judges_responses_and_takes_exclusions() {
    let folder = crs_folder();
    let tuning = r#"SecResponseBodyAccess On
        SecResponseBodyMimeType text/html
        SecRule REQUEST_FILENAME "@streq /editor" "id:1,pass,nolog,ctl:ruleRemoveTargetByTag=attack-xss;ARGS:html"
        SecRule REQUEST_FILENAME "@streq /open" "id:2,pass,nolog,ctl:ruleRemoveByTag=OWASP_CRS""#;
    let rules = crs(&folder, &folder.join("base.conf"), tuning);
    let leak = "<h1>Index of /</h1><title>Index of /</title><h1>Index of";
    let verdict = rules.evaluate_with_response(&get("/"), &page(200, "text/html", leak));
    assert_eq!(ids(&verdict), ["950130", "959100", "980170"]);
    assert_eq!((verdict.rule(), verdict.response_anomaly_score()), (Some("959100"), Some(4)));
    for response in [page(200, "text/html", "<h1>Chairs</h1>"), page(200, "image/png", leak)] {
        assert_eq!(ids(&rules.evaluate_with_response(&get("/"), &response)), [""; 0]);
    }
    let uris =
        ["/editor?html=<script>", "/editor?title=<script>", "/?html=<script>", "/open?q=<script>"];
    let blocked = uris.map(|uri| rules.evaluate(&get(uri)).action() == Action::Block);
    assert_eq!(blocked, [false, true, true, false]);
}

#[test]
#[ignore = "needs TAMIS_TEST_DATA"]
fn the_core_rule_set_loads_with_the_stock_settings() {
    let folder = crs_folder();
    assert!(Path::new(STOCK_SETTINGS).exists(), "install libnginx-mod-http-modsecurity");
    let rules = crs(&folder, Path::new(STOCK_SETTINGS), "");
    assert!(rules.warnings().iter().any(|it| it.message().starts_with("`SecAuditLog` is ignored")));
    // They only detect, and their code page reads U+0131, a dotless i, as `i`.
    let verdict = rules.evaluate(&get("/?q=<scr%C4%B1pt>"));
    assert!(verdict.action() == Action::Allow && ids(&verdict).contains(&"941110"), "{verdict:?}");
    let mut request = get("/");
    request.add_header("Content-Type", "application/json").set_body("{");
    assert!(ids(&rules.evaluate(&request)).contains(&"200002"));
}
