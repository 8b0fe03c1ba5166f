//! What a line holds, and what a replay makes of it.

use fastrand::Rng;
use serde_json::{Value, json};
use tamis::{
    Inspection, NoticeCode, Report, Request, Response, RuleSet, Step, Verdict, traffic::Record,
};

use super::{LogSettings, line};

/// They match `evil` wherever it is, and quote all they can.
const RULES: &str = r#"
SecRuleEngine On
SecRequestBodyAccess On
SecResponseBodyAccess On
SecRule REQUEST_HEADERS:Content-Type json "id:1,phase:1,pass,nolog,ctl:requestBodyProcessor=JSON"
SecRule REQUEST_HEADERS:Content-Type xml "id:2,phase:1,pass,nolog,ctl:requestBodyProcessor=XML"
SecRule ARGS "@rx evil" "id:3,phase:2,pass,log,capture,setvar:tx.anomaly_score=+5,tag:plain"
SecRule REQUEST_URI|REQUEST_LINE|QUERY_STRING evil "id:4,phase:2,pass,log,logdata:%{MATCHED_VAR}"
SecRule REQUEST_BODY|XML:/* evil "id:5,phase:2,pass,log,msg:'in %{MATCHED_VAR}'"
SecRule REQUEST_HEADERS evil "id:6,phase:2,pass,log,tag:%{REQUEST_HEADERS.Authorization}"
SecRule REQUEST_COOKIES|ARGS_NAMES evil "id:7,phase:2,pass,log,logdata:%{REQUEST_HEADERS.Cookie}"
SecRule REQUEST_METHOD "@rx (%{REQUEST_HEADERS.X-Own}" "id:8,phase:2,pass,log"
SecRule REQBODY_ERROR "@eq 1" "id:9,phase:2,pass,log,msg:%{REQBODY_ERROR_MSG}"
SecRule ARGS . "id:11,phase:2,pass,log,chain"
SecRule MATCHED_VARS evil
SecRule RESPONSE_BODY evil "id:10,phase:4,deny,log,msg:'score %{TX.anomaly_score}'"
"#;

fn settings(keeps_requests: bool) -> LogSettings {
    LogSettings {
        path: None,
        max_backlog: 0,
        keeps_requests,
        max_line_len: 1 << 20,
        omits_pictures: false,
        secret_names: Vec::new(),
    }
}

/// Shows the request, and then an answer of `page`, as a server does.
fn inspect(rules: &RuleSet, request: Request, body: &str, page: &str) -> Report {
    let mut inspection = Inspection::new(rules.clone(), request);
    let follow = |inspection: &mut Inspection, mut step, body: &str| loop {
        step = match step {
            Step::Hold | Step::Copy => {
                let taken = inspection.chunk(body.as_bytes());
                inspection.end((body.len() - taken) as u64)
            }
            Step::Offload => inspection.run(),
            Step::Forward | Step::Reply => return,
        }
    };
    let step = inspection.request_head(!body.is_empty());
    follow(&mut inspection, step, body);
    let mut response = Response::new(200);
    response.add_header("Content-Type", "text/plain").add_header("Set-Cookie", page);
    let step = inspection.response_head(response, true);
    follow(&mut inspection, step, page);
    let status = inspection.verdict().status().or(Some(200));
    inspection.finish(status)
}

fn post(rules: &RuleSet, uri: &str, body: &str) -> Report {
    let mut request = Request::new("POST", uri);
    request.add_header("Content-Type", "application/x-www-form-urlencoded");
    request.add_header("Content-Length", body.len().to_string());
    inspect(rules, request, body, "page")
}

fn logged(report: &Report, settings: &LogSettings) -> Value {
    serde_json::from_slice(&line::of(report, settings).unwrap()).unwrap()
}

fn replayed(rules: &RuleSet, line: &Value) -> Verdict {
    rules.evaluate_record(&Record::from_json(line.to_string(), rules.scheme()).unwrap())
}

fn is_incomplete(verdict: &Verdict) -> bool {
    verdict.notice_codes().any(|code| code == NoticeCode::RecordIncomplete)
}

/// In these, each `@` is a value, and each `~` a name.
const QUERIES: &[&str] = &["~=@", "~=@&~=@", "~=@&~=@#@", "@", "@==&~=@", "~=/a%3F~%3D@&~=@"];
const HEADERS: &[(&str, &str)] = &[
    ("Authorization", "Bearer @"),
    ("Cookie", "~=@; ~=@"),
    ("Referer", "https://@:@\u{1}a.test/a;~=@?~=@#@"),
    ("Referer", "@"),
    ("User-Agent", "@"),
    ("Origin", "@"),
    ("Accept", "@"),
    ("Content-Encoding", "@"),
    ("Content-Length", "@x"),
    ("Transfer-Encoding", "@"),
    ("X-Own", "@"),
    ("X-Forwarded-For", "@"),
];
const BODIES: &[(&str, &str)] = &[
    ("application/x-www-form-urlencoded", "~=@&~=@&~=@"),
    ("application/x-www-form-urlencoded; a=@", r#"{"~":"@","~":"a&@=b"}"#),
    ("application/json", r#"{"~":"@","~":{"~":["@","@"]}}"#),
    ("application/json", r#"[{"name":"password","value":"@"},{"~":"@"}]"#),
    ("application/json", r#"{"query":"mutation { login(password: \"@\", ~: \"@\") }"}"#),
    ("application/json", r#"{"~":"@","~":@}"#),
    ("application/xml", r#"<a ~="@"><b>@</b><c>@</c></a>"#),
    ("application/xml", "<a>@</@>"),
    ("application/yaml", "~: @\n~: @\n"),
    ("application/@", "@ @"),
    (
        "multipart/form-data; boundary=b",
        "--b\r\nContent-Disposition: form-data; name=\"~\"\r\nX: @\r\n\r\n@\r\n\
         --b\r\nContent-Disposition: form-data; name=\"~\"; filename=\"@\"\r\n\r\n@\r\n--b--\r\n",
    ),
];

#[test]
fn no_secret_in_a_value_that_did_not_match_reaches_a_default_line() {
    let (rules, mut matched) = (RuleSet::parse(RULES).unwrap(), 0);
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let mut secrets = Vec::new();
        // A secret is in letters, digits or both, so that it may look like a name or a number.
        let mut fill = |template: &str, rng: &mut Rng| {
            let piece = |it: char| match it {
                '~' => rng.choice(["q", "a", "note", "otp_code", "card_number"]).unwrap().into(),
                '@' if rng.u8(..8) == 0 => "evil".into(),
                '@' => {
                    let kinds = [Rng::lowercase, Rng::alphanumeric, |it: &mut Rng| it.digit(10)];
                    let kind = kinds[rng.usize(usize::from(template == "@==&~=@")..3)];
                    secrets.push(String::from_iter((0..12).map(|_| kind(rng))));
                    secrets[secrets.len() - 1].clone()
                }
                '\u{1}' => "@".into(),
                other => other.to_string(),
            };
            template.chars().map(piece).collect::<String>()
        };
        let query = fill(rng.choice(QUERIES).unwrap(), rng);
        let mut request = Request::new("POST", format!("/path?{query}"));
        for (name, value) in rng.choose_multiple(HEADERS, 3) {
            request.add_header(name, fill(value, rng));
        }
        let (media_type, body) = rng.choice(BODIES).unwrap();
        request.add_header("Content-Type", fill(media_type, rng));
        let report = inspect(&rules, request, &fill(body, rng), &fill("@ @", rng));

        let line = logged(&report, &settings(false)).to_string();
        matched += usize::from(report.verdict().matches().len() > 0);
        for secret in secrets {
            assert!(!line.contains(&secret), "seed {seed}: {secret} in {line}");
        }
    }
    assert!(matched > 1000, "{matched}");
}

#[test]
fn a_default_line_tells_what_matched_and_where() {
    let rules = RuleSet::parse(RULES).unwrap();
    let body = format!("a=evil&user%5Bname%5D=b&q={}evil{}", "x".repeat(500), "y".repeat(500));
    let report = post(&rules, "/search?page=2", &body);
    let line = logged(&report, &settings(false));
    assert_eq!(line["request_id"], report.id().to_string());
    assert_eq!(line["uri"], "/search");
    assert_eq!(line["argument_names"], json!(["page", "a", "user[name]", "q"]));
    let found = &line["details"][0];
    assert_eq!([&found["score"], &found["tags"]], [&json!(10), &json!(["plain"])]);
    assert_eq!(found["variables"], json!(["ARGS:a", "ARGS:q"]));
    assert_eq!(found["value"], format!("evil{}", "y".repeat(196)));
    assert_eq!(line["details"][1]["message"], "in ...");
    assert_eq!(line["details"][2]["variables"], found["variables"], "those that the chain chose");
    for (media_type, body) in [BODIES[2], BODIES[BODIES.len() - 1]] {
        let mut request = Request::new("POST", "/");
        request.add_header("Content-Type", media_type);
        let report = inspect(&rules, request, &body.replace('~', "q"), "");
        assert_eq!(logged(&report, &settings(false))["argument_names"], json!(["q"]));
    }

    let wary = LogSettings { secret_names: vec!["Q".into()], ..settings(false) };
    assert_eq!(logged(&report, &wary)["details"][0]["value"], Value::Null);
}

#[test]
fn a_default_line_is_under_16_kib_whatever_is_sent() {
    for count in [1, 10, 100, 3000] {
        let rule =
            |id| format!("SecRule ARGS e id:{id},pass,log,msg:{:a<300},tag:{:a<99}\n", "", "");
        let rules = format!(
            "SecRequestBodyAccess On\nSecRuleEngine On\n{}",
            String::from_iter((1..=count).map(rule))
        );
        let long = "\u{1}\"\u{202e}".repeat(5000);
        let query = String::from_iter(
            (0..3_000 / count.max(10)).map(|n| format!("{:a<20}.{:a<20}.b{n}=e\u{202e}&", "", "")),
        );
        let mut request = Request::new(&long, format!("/{long}?{query}z=e{}", &long[..1000]));
        request
            .add_header("Host", "a".repeat(9999))
            .add_header("Referer", format!("http://{long}"));
        let report = inspect(&RuleSet::parse(&rules).unwrap(), request, "", "");
        assert!(line::of(&report, &settings(false)).unwrap().len() < 16 << 10);
        let line = logged(&report, &settings(false));
        assert_eq!(line["matched"][0], "1");
        assert!(count < 100 || line["abridged"] == true);
    }
}

#[test]
fn only_a_whole_line_replays_without_a_notice() {
    let rules = RuleSet::parse(RULES).unwrap();
    let report = post(&rules, "/?password=a", "q=evil&text=<code>a</code>");
    assert!(is_incomplete(&replayed(&rules, &logged(&report, &settings(false)))));
    assert_eq!(&replayed(&rules, &logged(&report, &settings(true))), report.verdict());

    let page = inspect(&rules, Request::new("GET", "/?q=evil"), "", &"a".repeat(20));
    let short = RuleSet::parse(&format!("{RULES}SecResponseBodyLimit 9")).unwrap();
    assert!(!is_incomplete(&replayed(&rules, &logged(&page, &settings(true)))));
    let cut = inspect(&short, Request::new("GET", "/?q=evil"), "", &"a".repeat(20));
    assert!(is_incomplete(&replayed(&short, &logged(&cut, &settings(true)))));

    let long = post(&rules, "/", &format!("q=evil&a={}", "\u{1}".repeat(1000)));
    let line = logged(&long, &LogSettings { max_line_len: 4000, ..settings(true) });
    assert!(line["body"].is_null() && is_incomplete(&replayed(&rules, &line)));
}

#[test]
fn a_body_that_the_server_never_read_is_a_notice_only_for_rules_that_read_it() {
    let by_path = RuleSet::parse("[{action: log, expression: not ssl}]").unwrap();
    let line = logged(&post(&by_path, "/", "q=evil"), &settings(true));
    assert_eq!(line["omitted"], json!(["body", "response_body"]));
    assert!(!is_incomplete(&replayed(&by_path, &line)));
    assert!(is_incomplete(&replayed(&RuleSet::parse(RULES).unwrap(), &line)));
}
