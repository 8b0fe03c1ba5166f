//! Random rules that steer one another, as users' own do. They keep clear of the known differences.

use std::fmt::Write;

use fastrand::Rng;

use super::Choose;
use crate::request::{FORM, Request};

const RULES: usize = 10;

/// Each gives one value at most, so the order of a collection does not matter.
const TARGETS: &str = "ARGS:a¦ARGS:a¦ARGS:B¦ARGS_GET:b¦ARGS_POST:c¦ARGS:/^c/¦ARGS|!ARGS:a|!ARGS:/c/¦ARGS:a|ARGS:b¦&ARGS¦&ARGS:a¦&ARGS:a|!ARGS:a¦\
    REQUEST_HEADERS:x¦&REQUEST_HEADERS:X¦REQUEST_COOKIES:a¦REQUEST_METHOD¦TX:a¦tx:a¦TX:b¦&TX:a¦&TX:k1¦TX:0¦TX:1";
const OPERATORS: &str = r"rx a¦rx ^b¦rx (a|b)(.)¦rx (\d)$¦pm ab 1¦streq a¦streq %{tx.b}¦contains 1¦beginsWith a¦endsWith b¦within ab 1¦within %{tx.a}¦eq 0¦eq 1¦ge 1¦lt 2¦gt %{tx.a}¦unconditionalMatch";
const EFFECTS: &str = "t:lowercase¦t:urlDecode¦t:length¦t:none¦capture¦capture¦setvar:tx.a=1¦setvar:tx.b=a¦setvar:tx.a=+1¦setvar:TX.a=+2¦\
    setvar:tx.b=-1¦setvar:tx.b=+%{tx.a}¦setvar:!tx.a¦setvar:tx.b=%{tx.1}¦setvar:'tx.b=%{MATCHED_VAR}'¦setvar:'tx.k%{tx.a}=1'";
const VALUES: &str = "a¦a¦b¦A¦1¦0¦%2561";

/// `count` rule sets in one text. A request's `Program` header picks the one that runs.
pub fn rules(count: usize, rng: &mut Rng) -> Result<String, std::fmt::Error> {
    let mut text = String::from("SecDefaultAction \"phase:2,log,deny\"\n");
    for program in 1..=count {
        let first = 100 * program;
        for phase in [1, 2] {
            let gate = format!(
                "id:{},phase:{phase},pass,nolog,skipAfter:END{program}",
                first + 90 + phase
            );
            writeln!(text, r#"SecRule REQUEST_HEADERS:Program "!@streq {program}" "{gate}""#)?;
        }
        for id in first..first + RULES {
            rule(id, program, &mut text, rng)?;
        }
        writeln!(text, "SecMarker LAST{program}")?;
        writeln!(
            text,
            r#"SecAction "id:{},phase:2,pass,msg:'%{{tx.a}}/%{{tx.b}}/%{{tx.0}}/%{{tx.1}}/%{{tx.k1}}'""#,
            first + 99
        )?;
        writeln!(text, "SecMarker END{program}")?;
    }
    Ok(text)
}

fn rule(id: usize, program: usize, text: &mut String, rng: &mut Rng) -> std::fmt::Result {
    let later = id + rng.usize(1..4);
    let ending = match rng.u8(..14) {
        0 => rng
            .piece("deny¦block¦allow¦allow:phase¦allow:request¦pass,ctl:ruleEngine=DetectionOnly")
            .into(),
        1 => format!("pass,ctl:ruleRemoveById={later}"),
        2 => format!("pass,ctl:ruleRemoveById={later}-{}", later + 2),
        3 => format!("pass,ctl:ruleRemoveTargetById={later};ARGS:a"),
        4 => rng.piece("pass,ctl:ruleRemoveByTag=t¦pass,ctl:ruleRemoveTargetByTag=t;ARGS:a").into(),
        5 if rng.bool() => format!("pass,skipAfter:LAST{program}"),
        _ => String::from("pass"),
    };
    let (phase, tag, log) = (rng.u8(1..=2), rng.piece("t¦u¦u"), rng.piece("log¦log¦nolog"));
    let mut actions = format!(
        "id:{id},phase:{phase},{ending},{log},tag:{tag},msg:'%{{tx.a}}/%{{MATCHED_VAR_NAME}}'"
    );
    for (index, links_left) in (0..rng.one(&[1, 1, 1, 2, 3])).rev().enumerate() {
        for _ in 0..rng.u8(..4) {
            write!(actions, ",{}", rng.piece(EFFECTS))?;
        }
        let target = if index > 0 && rng.one_in(3) {
            rng.piece("MATCHED_VAR¦MATCHED_VAR_NAME")
        } else {
            rng.piece(TARGETS)
        };
        let (negation, chain) = (rng.piece("¦¦¦!"), if links_left > 0 { ",chain" } else { "" });
        writeln!(
            text,
            r#"SecRule {target} "{negation}@{}" "{actions}{chain}""#,
            rng.piece(OPERATORS)
        )?;
        actions = "t:none".into();
    }
    Ok(())
}

pub fn request(programs: usize, rng: &mut Rng) -> Request {
    let [a, b, c, header, cookie] = [(); 5].map(|()| rng.pieces(VALUES, 2));
    let mut request =
        Request::get(&rng.one(&[format!("/?a={a}&b={b}"), format!("/?a={a}"), format!("/?b={b}")]));
    request.set_header("Program", &rng.usize(1..=programs).to_string());
    request.set_header("Cookie", &format!("a={cookie}"));
    if rng.bool() {
        request.set_header("X", &header);
    }
    if rng.bool() {
        request.set_body(FORM, format!("c={c}").into());
    }
    request
}
