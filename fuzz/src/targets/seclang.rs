//! SecLang: loading, and the planned program against the interpreter.
//!
//! Lines of the input that start with `{` are requests, and the others are the rules.

use std::time::UNIX_EPOCH;

use tamis_filter::Scheme;
use tamis_http::{Exchange, Phase, Services, Verdict};
use tamis_scan::RegexPool;
use tamis_seclang::{Options, Program, RuleFile, State, parse};
use tamis_traffic::Record;

use crate::{Target, checks, material, scratch};

#[path = "../../../crates/seclang/tests/seclang/random.rs"]
mod random;

pub const TARGET: Target = Target { name: "seclang", run, seeds, words };

fn run(input: &[u8]) {
    let lines = input.split_inclusive(|&byte| byte == b'\n');
    let (requests, rules): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with(b"{"));
    let (rules, scheme) = (rules.concat(), Scheme::http());
    if scratch::may_leave(&rules) {
        return;
    }
    let settings = "SecRuleEngine On\nSecRequestBodyAccess On\nSecResponseBodyAccess On\n";
    let files = [
        RuleFile::from_text("settings", settings),
        RuleFile::from_text("rules", rules).located_at(scratch::path("rules")),
    ];
    let options = Options { backtracking_steps: Some(2000), ..Options::default() };
    let pool = RegexPool::default();
    let load = || parse(&files, &options, &pool);
    let (config, warnings) = match load() {
        Ok(loaded) => loaded,
        Err(errors) => return errors.iter().for_each(checks::diagnostic),
    };
    let programs = [Program::compile(config), Program::interpret(load().unwrap().0)];
    warnings.iter().chain(&programs[0].lint()).for_each(checks::diagnostic);

    let mut twins = programs.map(|program| (program, State::default(), Services::default()));
    let own = requests.iter().take(8).flat_map(|line| Record::from_json(line, &scheme));
    for record in own.chain(traffic(&mut fastrand::Rng::with_seed(1), 3)) {
        let [planned, plain] = twins.each_mut().map(|twin| verdict(twin, record.clone()));
        assert_eq!(planned, plain, "{record:?}");
    }
}

fn verdict((program, state, services): &mut (Program, State, Services), record: Record) -> Verdict {
    use Phase::*;
    let (mut request, response) = record.into_parts();
    request.set_time(request.time().unwrap_or(UNIX_EPOCH));
    // `UNIQUE_ID` is drawn from this.
    fastrand::seed(0);
    let (exchange, mut verdict) =
        (Exchange::whole(&request, response.as_ref()), Verdict::default());
    for phase in [RequestHeaders, RequestBody, ResponseHeaders, ResponseBody, Logging] {
        if response.is_some() || !matches!(phase, ResponseHeaders | ResponseBody) {
            program.run(phase, &exchange, state, services, &mut verdict);
        }
    }
    verdict
}

fn traffic(random: &mut fastrand::Rng, count: usize) -> Vec<Record> {
    let pairs = (0..count).map(|_| random::traffic(random));
    pairs.map(|(request, response)| Record::new(request, response)).collect()
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = material::samples("docs/modsecurity.md", "apache");
    let others = [
        "Include m*.conf\nIncludeOptional none\nSecUnicodeMapFile map 20127\n\
         SecRule REMOTE_ADDR \"@ipMatchFromFile nets\" id:1,deny,status:404",
        "Include loop.conf",
        r#"SecDefaultAction "phase:2,log,deny,t:lowercase"
           SecRule ARGS|XML:/*|FILES "@detectSQLi" \
               "id:1,block,capture,logdata:'%{tx.0}',tag:a,setenv:a=b,redirect:/%{ENV.a}"
           SecRuleUpdateTargetByTag a !ARGS:b
           SecRuleUpdateActionById 1 "pass,severity:CRITICAL"
           SecRuleRemoveById 5-9
{"uri":"/?a=1'or'1'='1","ip":"::1"}"#,
        r#"SecAction "id:1,phase:1,pass,ctl:requestBodyProcessor=XML,setsid:a,setvar:session.a=+1,expirevar:session.a=9"
           SecRule XML://@*|SESSION:a|TIME_EPOCH|REQBODY_ERROR "!@verifyCC \d+" "id:2,pass,msg:%{MATCHED_VAR}"
{"method":"POST","body":"<a b='c'>d</a>","time":5}"#,
        r#"SecRule MULTIPART_PART_HEADERS|FILES_SIZES|MULTIPART_STRICT_ERROR "@ge 0" "id:1,pass,multiMatch,t:sha1"
{"headers":{"Content-Type":"multipart/form-data; boundary=b"},"body":"--b\r\nContent-Disposition: form-data; name=a; filename=b\r\n\r\nx\r\n--b--"}"#,
    ];
    seeds.extend(others.map(Vec::from));
    let random = &mut fastrand::Rng::with_seed(1);
    for size in (1..6).cycle().take(60) {
        let mut seed = (random::rule_set(random, size) + "\n").into_bytes();
        traffic(random, 1)[0].write_json(&mut seed).unwrap();
        seeds.push(seed);
    }
    seeds
}

fn words() -> String {
    material::code_words("docs/modsecurity.md") + " %{ %{tx. 9223372036854775807 4294967296 =+ =-"
}
