//! Holds the planned program to the plain interpreter.

use std::path::Path;

use fastrand::Rng;
use tamis_http::{Request, Response};
use tamis_seclang::RuleFile;

use crate::{FORM, Twins, post, random};

/// `TAMIS_TEST_SCALE=100` makes a long run of it.
fn rounds(usual: u64) -> u64 {
    usual * std::env::var("TAMIS_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

#[test]
fn agrees_on_random_rule_sets() {
    let (mut matches, mut blocks) = (0, 0);
    for seed in 0..rounds(500) {
        let mut random = Rng::with_seed(seed);
        let text = random::rule_set(&mut random, 2 + seed as usize % 20);
        let mut rules = Twins::new(&text);
        for _ in 0..12 {
            let (request, response) = random::traffic(&mut random);
            let [planned, plain] = rules.both(&request, response.as_ref());
            assert_eq!(planned, plain, "seed {seed}\n{text}\n{request:?}\n{response:?}");
            matches += planned.matches.len();
            blocks += usize::from(planned.ruling.is_some());
        }
    }
    assert!(matches > 7000 && blocks > 100, "{matches} {blocks}");
}

#[test]
fn removing_a_rule_that_was_folded_undoes_it() {
    let mut rules = Twins::new(
        r#"SecRule ARGS:remove "@streq 2" "id:1,pass,nolog,ctl:ruleRemoveById=2"
           SecRule ARGS:remove "@streq 3" "id:9,pass,nolog,ctl:ruleRemoveById=3"
           SecAction "id:2,pass,nolog,setvar:tx.level=1"
           SecRule TX:level "@lt 2" "id:3,pass,nolog,skip:1"
           SecAction "id:4,pass,msg:%{tx.level}""#,
    );
    assert_eq!(["/?remove=2", "/?remove=3", "/"].map(|uri| rules.get(uri)), ["4", "4(1)", ""]);
}

#[test]
#[ignore = "needs TAMIS_TEST_DATA"]
fn agrees_on_the_core_rule_set() {
    let data = std::env::var_os("TAMIS_TEST_DATA").expect("TAMIS_TEST_DATA is not set");
    let crs = Path::new(&data).join("crs");
    // Words from the rule files themselves, joined by punctuation and escapes, reach many rules.
    let mut paths: Vec<_> =
        crs.join("rules").read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    let text: String = paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let words: Vec<&str> = text.split_whitespace().filter(|word| word.len() < 30).collect();
    let marks = [
        " ", " ", "(", ")", "'", "\"", "<", ">", "=", ";", "/", "../", "%27", "&lt;", "\\x41", "$",
        "\r\n", "é", "1",
    ];
    let mut random = Rng::with_seed(1);
    for entry in ["pl1.conf", "detect-pl4.conf"] {
        let file = format!("Include \"{}\"\nSecResponseBodyAccess On", crs.join(entry).display());
        let mut rules = Twins::load(RuleFile::from_text("crs", file));
        let mut seen = std::collections::BTreeSet::new();
        for _ in 0..rounds(150) {
            let mut value = || -> String {
                let pieces = (0..random.u8(2..9)).map(|_| {
                    let kind = if random.bool() { &words[..] } else { &marks[..] };
                    kind[random.usize(..kind.len())]
                });
                pieces.collect()
            };
            let mut request = post(FORM, &format!("{}={}&a={}", value(), value(), value()));
            request.add_header("Content-Length", "1");
            if value().len() % 2 == 0 {
                request = Request::new(
                    "GET",
                    format!("/{}?q={}", value().replace([' ', '\r', '\n'], "/"), value().len()),
                );
            }
            request
                .add_header("Host", "example.com")
                .add_header("Cookie", format!("a={}", value()));
            request.add_header("User-Agent", value().replace(['\r', '\n'], ""));
            let mut response = Response::new(200);
            response.set_body(value());
            seen.extend(
                rules.verdict(&request, Some(&response)).matches.into_iter().map(|found| found.id),
            );
        }
        assert!(seen.len() > 15, "{entry}: {seen:?}");
    }
}
