//! The steps that an inspection takes. `tests/hosts/cases.yaml` has the verdicts.

use std::time::{Duration, UNIX_EPOCH};

use tamis::{Inspection, NoticeCode, Policy, Report, Request, Response, RuleSet, Step};

fn rules(text: &str) -> RuleSet {
    RuleSet::parse(text).unwrap()
}

fn post(uri: &str) -> Request {
    let mut request = Request::new("POST", uri);
    request.add_header("Content-Type", "application/x-www-form-urlencoded");
    request.set_time(UNIX_EPOCH + Duration::from_secs(1000));
    request
}

/// Does as the inspection says, and returns its first step and its report.
fn serve(mut inspection: Inspection, body: &[u8]) -> (Step, Report) {
    let first = inspection.request_head(!body.is_empty());
    let mut step = first;
    loop {
        step = match step {
            Step::Hold | Step::Copy => {
                let taken = inspection.chunk(body);
                inspection.end((body.len() - taken) as u64)
            }
            Step::Offload => inspection.run(),
            Step::Forward | Step::Reply => return (first, inspection.finish(None)),
        };
    }
}

#[test]
fn a_body_is_held_only_where_it_can_change_the_verdict() {
    let filter = rules(
        r#"
- {action: skip, action_parameters: {ruleset: current}, expression: http.request.uri.query eq "skip"}
- {action: block, expression: http.request.uri.path eq "/signin" and http.request.body.raw contains "evil"}
- {action: log, expression: not (http.request.uri.path ne "/watched" or http.request.body.size lt 2)}
- {action: block, expression: http.request.uri.query eq "banned"}
"#,
    );
    let seclang = rules(
        r#"
SecRule QUERY_STRING "@streq skip" "id:1,phase:1,pass,ctl:ruleRemoveById=2"
SecRule REQUEST_FILENAME "@streq /signin" "id:2,phase:2,deny,chain"
SecRule ARGS "@contains evil"
SecRule QUERY_STRING "@streq banned" "id:4,phase:2,deny"
SecRule REQUEST_FILENAME "@streq /watched" "id:5,phase:1,pass,ctl:ruleEngine=DetectionOnly"
SecRule REQUEST_FILENAME "@streq /watched" "id:6,phase:2,pass,log,chain"
SecRule ARGS "@contains evil"
"#,
    );
    for rules in [filter, seclang] {
        for (uri, expected) in [
            ("/signin", Step::Hold),
            ("/x/..%2fsignin", Step::Hold),
            ("/signin?skip", Step::Forward),
            ("/signin?banned", Step::Reply),
            ("/upload", Step::Forward),
            ("/watched", Step::Copy),
        ] {
            assert_eq!(
                serve(Inspection::new(rules.clone(), post(uri)), b"q=evil").0,
                expected,
                "{uri}"
            );
        }
    }
}

#[test]
fn a_response_ends_the_copy_of_a_request() {
    let rules =
        rules(r#"[{"action": "block", "expression": "http.request.body.raw contains \"evil\""}]"#);
    let mut inspection =
        Inspection::new(rules.with_policy(Policy::new().detect_only(true)), post("/"));
    assert_eq!(inspection.request_head(true), Step::Copy);
    inspection.chunk(b"evil, and more to come");
    assert_eq!(inspection.response_head(Response::new(200), true), Step::Forward);
    assert_eq!(inspection.finish(Some(200)).verdict().rule(), Some("1"));
}

const LIMITS: [&str; 2] = [
    r#"
- action: block
  expression: starts_with(http.request.uri.path, "/login")
  ratelimit: {characteristics: [ssl], period: 60, requests_per_period: 3, mitigation_timeout: 0}
"#,
    r#"
SecAction "id:1,phase:1,pass,nolog,initcol:ip=all"
SecRule REQUEST_FILENAME "@beginsWith /login" "id:2,phase:1,pass,nolog,setvar:ip.tries=+1"
SecRule IP:tries "@gt 3" "id:3,phase:1,deny,status:429"
"#,
];

#[test]
fn a_request_counts_once_in_all_its_readings() {
    for text in LIMITS {
        let rules = rules(text);
        let uris = ["/login/a%2fb/../c", "/x/..%2flogin", "/login//x;y", "/login"];
        let verdicts = uris.map(|uri| rules.evaluate(&post(uri)));
        assert_eq!(verdicts.each_ref().map(|it| it.status()), [None, None, None, Some(429)]);
        assert!(verdicts[3].reply().unwrap().header_values("retry-after").eq([b"60"]));
    }
}

#[test]
fn each_site_has_its_own_counters() {
    for text in LIMITS {
        let rules = rules(text);
        let statuses = ["a", "a", "a", "b", "a"].map(|site| {
            let mut inspection = Inspection::new(rules.clone(), post("/login"));
            inspection.site(site);
            serve(inspection, b"").1.verdict().status()
        });
        assert_eq!(statuses, [None, None, None, None, Some(429)]);
    }
}

#[test]
fn applications_have_their_own_collections() {
    let compiler = tamis::Compiler::new();
    let [a, b] = ["a", "b"].map(|id| {
        let file = tamis::RuleFile::new("app.conf", format!("SecWebAppId {id}{}", LIMITS[1]));
        compiler.compile(&[file]).unwrap()
    });
    let statuses = [&a, &a, &a, &b, &a].map(|rules| rules.evaluate(&post("/login")).status());
    assert_eq!(statuses, [None, None, None, None, Some(429)]);
}

/// The plain twin of looking ahead is a replay, which reads every body.
#[test]
fn looking_ahead_lets_through_nothing_that_a_replay_stops() {
    fn condition(random: &mut fastrand::Rng, depth: usize) -> String {
        let letter = random.choice(['a', 'b']).unwrap();
        let mut part = || condition(random, depth - 1);
        let [left, right] = if depth == 0 { Default::default() } else { [part(), part()] };
        match random.usize(..if depth == 0 { 3 } else { 7 }) {
            0 => format!("http.request.uri.path contains \"{letter}\""),
            1 => format!("http.request.uri.query contains \"{letter}\""),
            2 => format!("http.request.body.raw contains \"{letter}\""),
            3 => format!("not ({left})"),
            4 => format!("({left} xor {right})"),
            5 => format!("({left} or {right})"),
            _ => format!("({left} and {right})"),
        }
    }
    let (random, mut unread) = (&mut fastrand::Rng::with_seed(16), 0);
    for _ in 0..200 {
        let actions =
            ["block", "log", "managed_challenge", "skip, action_parameters: {ruleset: current}"];
        let text = String::from_iter((0..4).map(|_| {
            let action = random.choice(actions).unwrap();
            format!("- {{action: {action}, expression: '{}'}}\n", condition(random, 2))
        }));
        let rules = tamis::Compiler::new()
            .body_limit(2)
            .compile(&[tamis::RuleFile::new("r.yaml", &*text)])
            .unwrap();
        for _ in 0..12 {
            let mut word = || random.choice(["a", "b", "ab", "c", "ccc"]).unwrap();
            let (mut request, body) = (post(&format!("/{}?{}", word(), word())), word());
            let (first, served) =
                serve(Inspection::new(rules.clone(), request.clone()), body.as_bytes());
            let (served, replayed) = (served.verdict(), rules.evaluate(request.set_body(body)));
            unread += usize::from(first != Step::Hold);
            if first == Step::Reply {
                assert!(replayed.status().is_some(), "{text}{request:?}");
            } else {
                assert_eq!(*served, replayed, "{text}{request:?}");
                let is_cut = served.notice_codes().any(|it| it == NoticeCode::RequestBodyTruncated);
                assert!(!is_cut || body == "ccc");
            }
        }
    }
    assert!(unread > 400, "{unread}");
}
