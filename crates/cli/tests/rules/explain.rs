use insta::assert_snapshot;
use serde_json::json;

use crate::Folder;

/// Scores as the Core Rule Set does.
const SCORING: &str = r#"SecRuleEngine On
SecAction "id:1,phase:1,nolog,setvar:tx.inbound_anomaly_score_threshold=5,setvar:tx.blocking_paranoia_level=1"
SecRule REQUEST_FILENAME "@streq /a" "id:2,phase:1,nolog,ctl:ruleRemoveById=14"
SecRule ARGS|!ARGS:safe "@rx <scr\w+" "id:10,phase:2,log,msg:'A script',t:trim,t:htmlEntityDecode,t:lowercase,\
    setvar:tx.inbound_anomaly_score_pl1=+5"
SecRule &REQUEST_HEADERS:Accept "@eq 0" "id:11,phase:2,log,msg:'No Accept',setvar:tx.inbound_anomaly_score_pl1=+2"
SecRule ARGS "@contains ;" "id:12,phase:2,log,msg:'A semicolon',setvar:tx.inbound_anomaly_score_pl2=+5"
SecRule REQUEST_METHOD "@streq GET" "id:13,phase:2,log,chain"
    SecRule ARGS|!ARGS:safe "@pm union" "t:lowercase"
SecRule ARGS "@contains x" "id:14,phase:2,log"
SecRule TX:blocking_paranoia_level "@lt 3" "id:15,phase:2,nolog,skip:1"
SecRule ARGS "@contains y" "id:16,phase:2,log"
SecAction "id:20,phase:2,nolog,setvar:tx.blocking_inbound_anomaly_score=%{tx.inbound_anomaly_score_pl1}"
SecRule TX:blocking_inbound_anomaly_score "@ge %{tx.inbound_anomaly_score_threshold}" "id:21,phase:2,deny,log"
SecRule ARGS "@contains z" "id:22,phase:2,log"
SecRule RESPONSE_STATUS "^5" "id:23,phase:3,deny,log"
"#;

const URL: &str = "--url http://shop/a?q=%26lt;SCRIPT%3E&safe=union";

#[test]
fn an_expression_is_shown_part_by_part() {
    let expression = r#"not ssl and lower(url_decode(http.request.uri.query)) matches "<s\w+"
        and (len(http.host) gt 9 or ip.src in {10.0.0.0/8} or any(http.request.headers.names[*] eq "Host"))"#;
    let words = "explain --url http://shop/?q=%1B[2J%22%C2%AB%FF%3CScript%3E -H Accept:* -e";
    assert_snapshot!(Folder::new().run_with(words, &[expression], ""));
}

#[test]
fn a_named_rule_says_why_it_did_not_match() {
    let folder = Folder::new();
    assert_snapshot!(folder.run("explain rules.yaml traffic.jsonl --line 2 --rule no-curl"));
    folder
        .run("explain rules.yaml traffic.jsonl --rule nope")
        .assert_refused("no rule has the id `nope`");
    folder.run("explain rules.yaml traffic.jsonl --line 3").assert_refused("the next is 4");
    folder.run("explain rules.yaml traffic.jsonl --line 9").assert_refused("the last is 5");
    folder.run("explain rules.yaml").assert_refused("no request");
}

#[test]
fn a_rate_limit_has_counted_the_requests_before() {
    let traffic = "{\"ip\":\"192.0.2.1\"}\n".repeat(3);
    let at = |line| {
        Folder::new()
            .run_with("explain limit.json --json --line", &[line], &traffic)
            .json()
            .remove(0)
    };
    assert_eq!(at("2")["rules"][0]["reason"], "its rate limit has not been passed");
    assert_eq!(at("3")["action"], "block");
}

#[test]
fn seclang_shows_its_score_and_the_narrowest_exclusion() {
    let folder = Folder::new();
    folder.write("scoring.conf", SCORING);
    let named = "--rule 13 --rule 14 --rule 16 --rule 22 --rule 23";
    assert_snapshot!(folder.run(&format!("explain scoring.conf {URL} {named}")));

    let line = folder.run(&format!("explain scoring.conf {URL} --json")).json().remove(0);
    let lowered =
        json!({"text": "t:lowercase", "value": "<script>", "found": "<script", "span": [0, 7]});
    assert_eq!(line["rules"][0]["parts"][0]["parts"][0]["parts"][2], lowered);
    assert_eq!(line["exclusion"]["matched"], json!(["11", "12"]));
    assert_eq!(
        folder.run(&format!("explain scoring.conf {URL} --exclusion")).stdout,
        line["exclusion"]["text"]
    );
    assert_eq!(folder.run("explain scoring.conf --url http://shop/ --exclusion").status, 1);
}

#[test]
fn rules_that_only_detect_get_an_exclusion_too() {
    let folder = Folder::new();
    folder.write("detect.conf", SCORING.replace("Engine On", "Engine DetectionOnly"));
    let output = folder.run(&format!("explain detect.conf {URL} --exclusion"));
    assert!(output.stdout.ends_with("ctl:ruleRemoveTargetById=10;ARGS:q\"\n"), "{output}");
}
