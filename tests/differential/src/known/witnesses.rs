//! For each known difference, the smallest case that shows it.

use anyhow::{Result, ensure};

use crate::engines::{Engines, Verdict};
use crate::request::{JSON, MULTIPART, Request, XML};
use crate::suites::PROBE_SETTINGS;

/// In `rules`, `FIRE` stands for the actions of the rule on which the engines disagree.
struct Witness {
    name: &'static str,
    rules: &'static str,
    request: Request,
    fires_in_tamis: bool,
}

fn witnesses() -> Vec<Witness> {
    let (get, body) = (Request::get, |body: &str| Request::post("text/plain", body));
    let field = |rest: &str| {
        Request::post(
            MULTIPART,
            format!("--b0\r\nContent-Disposition: form-data; name=a\r\n{rest}\r\n--b0--\r\n"),
        )
    };
    let xml = |body: &str| Request::post(XML, body);
    let only_ours = |name, rules, request| Witness { name, rules, request, fires_in_tamis: true };
    let only_theirs =
        |name, rules, request| Witness { name, rules, request, fires_in_tamis: false };
    vec![
        only_ours(
            "D2",
            "SecRule ARGS \"@rx a\" \"FIRE,multiMatch,chain\"\nSecRule ARGS \"@rx a\" \"t:none\"",
            get("/?q=a"),
        ),
        only_ours(
            "D3",
            "SecRule ARGS \"@rx .\" \"FIRE,capture,chain\"\nSecRule TX:0 \"@streq 3\" \"t:none\"",
            get("/?a=1&b=2&a=3"),
        ),
        only_ours("D4", r#"SecRule ARGS "@pm abcx bd c" "FIRE""#, get("/?q=abc")),
        only_ours("D5", r#"SecRule ARGS "@rx \n" "FIRE""#, field("\r\nx\r\ny")),
        only_ours("D7", r#"SecRule REQUEST_FILENAME "@endsWith .bak" "FIRE""#, get("/a%3Fb.bak")),
        only_theirs(
            "D9",
            "SecRule ARGS:a \"@rx x\" \"id:2,phase:2,pass,nolog\"\nSecRule ARGS:b \"@rx y\" \"FIRE,chain\"\nSecRule MATCHED_VARS \"@rx x\" \"t:none\"",
            get("/?a=x&b=y"),
        ),
        only_ours(
            "D10",
            "SecRule ARGS|REQUEST_COOKIES \"@rx x\" \"FIRE\"\nSecRuleUpdateTargetById 1 \"!REQUEST_COOKIES:/^_ga/\"",
            get("/?_ga=x"),
        ),
        only_theirs("D11", r#"SecRule MULTIPART_PART_HEADERS "@rx \r" "FIRE""#, field("\r\nx")),
        only_ours("D13", r#"SecRule ARGS "@rx x" "FIRE,log,noauditlog""#, get("/?q=x")),
        only_ours("D15", r#"SecRule ARGS "@rx x" "FIRE,t:cssDecode""#, get("/?q=%00x")),
        only_ours("D16", "SecRequestBodyAccess Off\nSecRule ARGS \"@rx x\" \"FIRE\"", get("/?q=x")),
        only_ours(
            "D17",
            "SecRule ARGS \"@rx x\" \"id:2,phase:2,deny\"\nSecRuleUpdateActionById 2 \"nolog\"",
            get("/?q=x"),
        ),
        only_ours("F1", r#"SecRule REQUEST_BODY "@streq abc" "FIRE,t:sqlHexDecode""#, body("abc")),
        only_ours(
            "F2",
            r#"SecRule REQUEST_BODY "@streq ABC" "FIRE,t:base64DecodeExt""#,
            body("Q=UJD"),
        ),
        only_ours(
            "F3",
            r#"SecRule REQUEST_BODY "@streq ab" "FIRE,t:removeComments""#,
            body("a/**//**/b"),
        ),
        only_ours(
            "F4",
            r#"SecRule REQUEST_BODY "@streq a/b" "FIRE,t:normalizePathWin""#,
            body(r"a//\b"),
        ),
        only_theirs("F5", r#"SecRule ARGS "@eq 0" "FIRE""#, get("/?q=5000000000")),
        only_theirs(
            "F6",
            r#"SecRule MULTIPART_UNMATCHED_BOUNDARY "@eq 2" "FIRE""#,
            field("\r\nx\r\n--b0x"),
        ),
        only_ours("F7", r#"SecRule REQBODY_ERROR "@eq 1" "FIRE""#, Request::post(JSON, r#"{} "x"#)),
        only_ours(
            "F8",
            r#"SecRule XML:/* "@rx x" "FIRE""#,
            xml("<!DOCTYPE a [<!ENTITY e 'x'>]><a xmlns='u&e;'>&e;</a>"),
        ),
        only_ours(
            "F9",
            r#"SecRule ARGS "@rx <" "FIRE""#,
            Request::post(JSON, r#"["\ud800\u003c"]"#),
        ),
        only_ours("F10", r#"SecRule ARGS "@rx x" "FIRE""#, Request::post(JSON, "\u{feff}[\"x\"]")),
        only_ours("G1", r#"SecRule ARGS "@rx \n^" "FIRE""#, get("/?q=a%0A")),
        only_ours(
            "G2",
            r#"SecRule REQBODY_ERROR "@eq 1" "FIRE""#,
            xml("<?xml version='1.0' encoding='ISO-8859.-1'?><a/>"),
        ),
        only_theirs(
            "G3",
            r#"SecRule REQBODY_ERROR "@eq 1" "FIRE""#,
            xml("<!DOCTYPE a [<!ELEMENT a B>]><a/>"),
        ),
    ]
}

/// Fails unless each engine still takes its side of each difference.
pub fn check(engines: &Engines) -> Result<()> {
    let witnesses = witnesses();
    for Witness { name, rules, request, fires_in_tamis } in &witnesses {
        let rules = rules.replace("FIRE", "id:1,phase:2,pass,msg:'x'");
        let config = format!("{PROBE_SETTINGS}{rules}\n");
        let fires = |verdict: &Verdict| verdict.action == "block" || verdict.message("1").is_some();
        for (ours, theirs) in engines.run("witness", &config, std::slice::from_ref(request))? {
            ensure!(
                fires(&ours) == *fires_in_tamis && fires(&theirs) != *fires_in_tamis,
                "{name} does not show: tamis {ours:?}, reference {theirs:?}"
            );
        }
    }
    println!("witnesses: each of {} known differences shows", witnesses.len());
    Ok(())
}
