//! Chains, scores, skips, edits and the other things that rules do.

use std::net::IpAddr;
use std::sync::Arc;

use tamis_http::{Geo, Location, Request, Response};

use crate::{FORM, Twins, at_second, brief, post};

#[test]
fn transformations_run_in_order_on_the_body() {
    let mut rules = Twins::new(
        r#"SecRule REQUEST_BODY "@rx /\x00+evil" "id:1,phase:2,drop,t:urlDecode,t:lowercase""#,
    );
    assert_eq!(rules.on(&post(FORM, "thiSis%2F%00eVil")), "1 block 403");
    assert_eq!(rules.on(&post(FORM, "thiSis%2FeVil")), "");
}

#[test]
fn a_match_tells_what_an_operator_needs() {
    let mut rules = Twins::new(
        r#"SecRule ARGS "@rx b(a+)d" "id:7,phase:2,pass,capture,t:lowercase,msg:'It\'s %{tx.1}',severity:CRITICAL,\
             tag:one,tag:'rule/%{rule.id}',logdata:'%{TX.0} in %{MATCHED_VAR_NAME}',setvar:tx.anomaly_score=+5""#,
    );
    let verdict = rules.verdict(&Request::new("GET", "/?a=bad&b=fine&Q=so+BAAD"), None);
    let detail = verdict.matches[0].detail.as_ref().unwrap();
    assert_eq!(
        (&*detail.message, detail.severity, verdict.inbound_score),
        ("It's aa", Some(2), Some(10))
    );
    assert_eq!(detail.tags, ["one", "rule/7"]);
    assert_eq!(
        [&detail.variable[..], &detail.value, &detail.data],
        [&b"ARGS:Q"[..], b"so baad", b"baad in ARGS:Q"]
    );
}

#[test]
fn a_link_keeps_its_setvars_but_not_its_ctl_when_the_chain_fails() {
    let mut rules = Twins::new(
        r#"SecRule ARGS "x" "id:1,pass,setvar:tx.n=+1,ctl:ruleRemoveById=3,chain"
             SecRule MATCHED_VARS "y"
           SecAction "id:2,pass,msg:%{tx.n}/%{MATCHED_VAR}"
           SecAction "id:3,pass""#,
    );
    assert_eq!(rules.get("/?a=x&b=x&c=y"), "2(2/) 3");
    assert_eq!(rules.get("/?a=xy"), "1 2(1/)");
}

#[test]
fn multi_match_hits_at_each_change() {
    let mut rules = Twins::new(
        r#"SecRule ARGS "(?i)a" "id:1,pass,multiMatch,t:trim,t:lowercase,t:hexEncode,setvar:tx.n=+1,msg:%{tx.n}""#,
    );
    assert_eq!(
        [rules.get("/?q=A"), rules.get("/?q=+A"), rules.get("/?q=J")],
        ["1(2)", "1(3)", "1(1)"]
    );
}

#[test]
fn captures_outlive_their_rule_and_idle_groups_keep_their_value() {
    let mut rules = Twins::new(
        r#"SecRule ARGS:a "(x)(y)" "id:1,pass,nolog,capture"
           SecRule ARGS:b "(x)?(z)" "id:2,pass,capture,msg:%{tx.0}-%{tx.1}-%{tx.2}"
           SecRule ARGS:c "@pm Foo bar" "id:3,pass,capture,msg:%{tx.0}"
           SecRule ARGS:d "@detectSQLi" "id:4,pass,capture,msg:%{tx.0}"
           SecRule ARGS:e "@rxGlobal \d" "id:5,pass,capture,msg:%{tx.0}%{tx.1}%{tx.2}""#,
    );
    assert_eq!(
        rules.get("/?a=xy&b=z&c=fOO&d=1'+or+'1'='1&e=a4b5c6"),
        "2(z-x-z) 3(Foo) 4(s&sos) 5(456)"
    );
}

#[test]
fn operators() {
    let cases = [
        ("@eq 0", "abc", "1"),
        ("@lt -1", "-2x", "-1"),
        ("@within GET HEAD", "T H", "get"),
        ("@containsWord or", "for 1or2", "for"),
        ("@beginsWith %{REQUEST_METHOD}", "GETS", "GE"),
        ("@rx ^%{REQUEST_METHOD}+$", "GETT", "GETS"),
        ("@ipMatch 10.1.2.3/8, ::1", "10.9.9.9", "11.0.0.1"),
        ("@validateByteRange 48-57, 97", "1b", "1a"),
        (r"@verifyCC \d{16}", "14111111111111111", "4111111111111112"),
        (r"@rx (a)\1(?!b)", "aac", "aab"),
        ("!@endsWith .pdf", "a.PDF", "a.pdf"),
    ];
    for (operator, hit, miss) in cases {
        let mut rules = Twins::new(&format!(r#"SecRule ARGS "{operator}" "id:1,pass""#));
        assert_eq!(
            [hit, miss].map(|value| rules.get(&format!("/?q={value}"))),
            ["1", ""],
            "{operator}"
        );
    }
}

#[test]
fn a_regex_that_gives_no_answer_is_reported_to_the_rules_and_the_host() {
    let mut rules = Twins::new(
        r#"SecRule ARGS:a "^(a+)+\1b" "id:1,pass"
           SecRule ARGS:b "%{ARGS.b}" "id:2,pass"
           SecRule TX:MSC_PCRE_LIMITS_EXCEEDED "@eq 1" "id:3,deny""#,
    );
    assert_eq!(rules.get("/?a=aab&b=x"), "1 2");
    for (query, notice) in [
        ("a=".to_owned() + &"a".repeat(60), "rule 1: its regex ran out"),
        ("b=(".into(), "rule 2: "),
    ] {
        let verdict = rules.verdict(&Request::new("GET", format!("/?{query}")), None);
        assert_eq!(brief(&verdict), "3 block 403");
        assert!(verdict.notices[0].text.starts_with(notice), "{:?}", verdict.notices);
    }
}

#[test]
fn geo_lookup_asks_the_host() {
    struct Everywhere;
    impl Geo for Everywhere {
        fn locate(&self, _: IpAddr) -> Option<Location<'_>> {
            Some(Location { country: Some("DE"), ..Location::default() })
        }
    }
    let mut rules = Twins::new(
        "SecRule ARGS @geoLookup id:1,deny,chain\nSecRule GEO:COUNTRY_CODE \"@streq DE\"",
    );
    let notices = rules.verdict(&Request::new("GET", "/?ip=192.0.2.1"), None).notices;
    let expected =
        "rule 1: @geoLookup has no geolocation database; give one with `Compiler::load_geoip`";
    assert_eq!(Vec::from_iter(notices.iter().map(|it| &it.text)), [expected]);
    rules.0.iter_mut().for_each(|(_, _, services)| services.geo = Some(Arc::new(Everywhere)));
    assert_eq!([rules.get("/?ip=192.0.2.1"), rules.get("/?ip=x")], ["1 block 403", ""]);
}

#[test]
fn skips_stay_within_their_phase() {
    let mut rules = Twins::new(
        r#"SecRule ARGS:to "end" "id:1,pass,skipAfter:END"
           SecRule ARGS:to "next" "id:2,pass,skip:1"
           SecAction "id:3,phase:2,pass"
           SecAction "id:4,pass,chain"
             SecAction ""
           SecRule ARGS:to "nowhere" "id:5,pass,skipAfter:MISSING"
           SecMarker END
           SecAction "id:6,pass""#,
    );
    assert_eq!(
        ["end", "next", "nowhere"].map(|to| rules.get(&format!("/?to={to}"))),
        ["1 6 3", "2 6 3", "4 5 3"]
    );
}

#[test]
fn each_disruptive_action_skips_what_it_says() {
    let cases = [
        ("allow", "1 5"),
        ("allow:phase", "1 2 3 4 5"),
        ("allow:request", "1 3 4 5"),
        ("deny,status:429", "1 5 block 429"),
        ("redirect:/login", "1 5 redirect 302"),
        ("block", "1 9 2 3 4 5"),
        ("deny,ctl:ruleEngine=DetectionOnly", "1 9 2 3 4 5"),
        ("deny,ctl:ruleEngine=Off", "1"),
    ];
    for (action, expected) in cases {
        let later = [(9, 1), (2, 2), (3, 3), (4, 4)]
            .map(|(id, phase)| format!("SecAction id:{id},phase:{phase},pass\n"));
        let mut rules = Twins::new(&format!(
            "SecAction id:1,{action}\n{}SecAction id:5,phase:5,deny",
            later.concat()
        ));
        assert_eq!(
            brief(&rules.verdict(&Request::default(), Some(&Response::new(200)))),
            expected,
            "{action}"
        );
    }
}

#[test]
fn a_redirect_cannot_split_its_header() {
    let mut rules = Twins::new(r#"SecAction "id:1,redirect:/login?from=%{ARGS.q}""#);
    let ruling = rules.verdict(&Request::new("GET", "/?q=a%0d%0aX:+1"), None).ruling.unwrap();
    assert_eq!(ruling.reply.headers().next().unwrap().1, b"/login?from=a%0D%0AX:%201");
}

#[test]
fn default_actions_reach_only_what_does_not_override_them() {
    let mut rules = Twins::new(
        r#"SecRule ARGS "^a$" "id:1,block"
           SecDefaultAction "phase:1,deny,status:418,nolog,t:lowercase"
           SecRule ARGS "^b$" "id:2,log,noauditlog"
           SecRule ARGS "^C$" "id:3,log,t:none,block""#,
    );
    assert_eq!(
        ["A", "B", "C"].map(|q| rules.get(&format!("/?q={q}"))),
        ["block 418", "2", "3 block 418"]
    );
}

#[test]
fn edits_at_load_time_and_at_run_time_agree() {
    let cases = [
        ("SecRuleRemoveById 5-10", "ruleRemoveById=5-10", ["11", "11", "11"]),
        ("SecRuleRemoveByTag t", "ruleRemoveByTag=t", ["11", "11", "11"]),
        (
            "SecRuleUpdateTargetById 9-11 !ARGS:A",
            "ruleRemoveTargetById=9-11;ARGS:A",
            ["", "10(m) 11", "10(m) 11"],
        ),
        (
            "SecRuleUpdateTargetByTag t !ARGS:/^[ac]/",
            "ruleRemoveTargetByTag=t;ARGS:/^[ac]/",
            ["11", "10(m) 11", "10(m) 11"],
        ),
        (
            "SecRuleUpdateTargetByMsg m !ARGS",
            "ruleRemoveTargetByMsg=m;ARGS",
            ["11", "11", "10(m) 11"],
        ),
    ];
    let base =
        "SecRule ARGS|ARGS_NAMES x id:10,pass,tag:t,msg:m\nSecRule ARGS|ARGS_NAMES x id:11,pass";
    for (directive, ctl, expected) in cases {
        for edit in [directive.to_owned(), format!("SecAction id:1,pass,nolog,ctl:{ctl}")] {
            let mut rules = Twins::new(&format!("{edit}\n{base}"));
            assert_eq!(["/?a=x", "/?b=x", "/?ax="].map(|uri| rules.get(uri)), expected, "{edit}");
        }
    }
}

#[test]
fn removing_a_key_removes_the_target_that_counts_it() {
    let with = |key| {
        let edit = format!("SecAction id:1,pass,nolog,ctl:ruleRemoveTargetById=2;ARGS:{key}");
        Twins::new(&format!("{edit}\nSecRule &ARGS:a \"@eq 0\" id:2,pass")).get("/")
    };
    assert_eq!([with("A"), with("b")], ["", "2"]);
}

#[test]
fn updating_actions_keeps_the_disruptive_one_unless_it_gives_another() {
    let with = |update| {
        Twins::new(&format!("SecAction id:1,deny\nSecRuleUpdateActionById 1 {update}")).get("/")
    };
    assert_eq!([with("nolog"), with("pass")], ["block 403", "1"]);
}

#[test]
fn collections_last_across_requests_until_they_expire() {
    let mut rules = Twins::new(
        r#"SecCollectionTimeout 100
           SecAction "id:1,pass,nolog,initcol:ip=%{ARGS.who}"
           SecRule IP:banned "@eq 1" "id:2,deny"
           SecAction "id:3,pass,setvar:ip.n=+1,msg:%{ip.N}"
           SecRule IP:n "@eq 2" "id:4,pass,setvar:ip.banned,expirevar:ip.banned=10""#,
    );
    let visits = [(0, "a"), (1, "b"), (2, "a"), (11, "a"), (12, "a"), (111, "a"), (111, "b")];
    let seen = visits.map(|(second, who)| {
        rules.on(&at_second(second, Request::new("GET", format!("/?who={who}"))))
    });
    assert_eq!(seen, ["3(1)", "3(1)", "3(2) 4", "2 block 403", "3(3)", "3(4)", "3(1)"]);
    assert!(rules.0[0].0.is_stateful() && rules.0[0].0.needs_time());
}

#[test]
fn a_flood_of_names_cannot_grow_a_collection_without_bound() {
    let mut rules = Twins::new(
        "SecRule ARGS . id:1,pass,nolog,setvar:global.%{MATCHED_VAR}\nSecRule &GLOBAL . id:2,pass,msg:%{MATCHED_VAR}",
    );
    let counts: Vec<_> = (0..100).map(|n| rules.get(&format!("/?q={n:0>991}"))).collect();
    assert_eq!([&counts[9], &counts[99]], ["2(10)", "2(64)"]);
}
