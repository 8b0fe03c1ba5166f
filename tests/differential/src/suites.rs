//! The rule sets that are compared, and the requests for each.

use std::{fmt::Write, path::Path};

use anyhow::Result;
use fastrand::Rng;
use tamis_scan::Transform;
use tamis_seclang::pcre;

use crate::{
    generate::{self, Choose, bodies, irregular, programs, sample},
    request::Request,
    rules::{self, Rule},
};

pub struct Suite {
    pub name: &'static str,
    pub config: String,
    pub rules: Vec<Rule>,
    pub requests: Vec<Request>,
    /// The rules write what they saw in their messages, which are compared too.
    pub is_probe: bool,
}

/// Turns on the rules that CRS leaves off until it is given a limit.
const OPTIONS: &str = "SecAction \"id:900300,phase:1,pass,nolog,setvar:tx.crs_validate_utf8_encoding=1,\
    setvar:tx.max_num_args=4,setvar:tx.arg_name_length=40,setvar:tx.arg_length=60,setvar:tx.total_arg_length=200,\
    setvar:tx.max_file_size=200,setvar:tx.combined_file_sizes=5,setvar:tx.early_blocking=1\"\n";

/// The rules for `REQBODY_ERROR` and `MULTIPART_STRICT_ERROR`, here as in stock configurations.
pub const BODY_FAULT_RULES: [&str; 2] = ["200002", "200003"];

pub const PROBE_SETTINGS: &str = r#"SecRuleEngine On
SecRequestBodyAccess On
SecRule REQUEST_HEADERS:Content-Type "@beginsWith application/xml" "id:200000,phase:1,pass,nolog,ctl:requestBodyProcessor=XML"
SecRule REQUEST_HEADERS:Content-Type "@beginsWith application/json" "id:200001,phase:1,pass,nolog,ctl:requestBodyProcessor=JSON"
"#;

pub fn core_rule_set(
    crs: &Path,
    ordinary: &[Request],
    scale: usize,
    rng: &mut Rng,
) -> Result<Vec<Suite>> {
    let rules = rules::read_folder(&crs.join("rules"))?;
    let include = |file: &str| format!("Include {}\n", crs.join(file).display());
    let aimed = |phases: [u8; 2], count: usize, rng: &mut Rng| {
        generate::aimed(rules.iter().filter(|rule| phases.contains(&rule.phase)), count, rng)
    };
    let mixed = |count: usize, rng: &mut Rng| {
        let mut requests = aimed([1, 2], 6 * count, rng);
        requests.extend((0..2 * count).map(|_| irregular::request(rng)));
        requests.extend(ordinary.iter().take(2 * count).cloned());
        requests
    };
    // The reference is not taken through phase 5, where 980170 reports the scores.
    let with_responses = include("pl4.conf")
        + "SecResponseBodyAccess On\nSecResponseBodyMimeType text/html\nSecRuleRemoveById 980170\n";
    let suites = [
        ("detect-pl4", include("detect-pl4.conf"), mixed(10 * scale, rng)),
        ("pl1", include("pl1.conf"), mixed(3 * scale, rng)),
        ("pl4-options", OPTIONS.to_owned() + &include("pl4.conf"), mixed(2 * scale, rng)),
        ("responses", with_responses, aimed([3, 4], 10 * scale, rng)),
    ];
    Ok(suites
        .map(|(name, config, requests)| Suite {
            name,
            config,
            rules: rules.clone(),
            requests,
            is_probe: false,
        })
        .into())
}

/// The suites that need no rules but their own.
pub const PROBES: [fn(usize, &mut Rng) -> Result<Suite>; 6] =
    [transformations, operators, patterns, backtracking, variables, programs];

fn probe(name: &'static str, config: String, requests: Vec<Request>) -> Result<Suite> {
    let rules = rules::read(&config, Path::new("."))?;
    Ok(Suite { name, config: PROBE_SETTINGS.to_owned() + &config, rules, requests, is_probe: true })
}

/// Random bytes, or pieces with a random byte among them now and then.
fn random_body(pieces: &[&str], rng: &mut Rng) -> Request {
    let mut body = match pieces.get(rng.usize(..=pieces.len())) {
        Some(pieces) => rng.pieces(pieces, 12).into_bytes(),
        None => (0..rng.usize(..24)).map(|_| rng.u8(..)).collect(),
    };
    while rng.one_in(4) {
        generate::damage(&mut body, rng);
    }
    Request::post("application/octet-stream", body)
}

const PERCENT: &str = "%¦%u¦%U¦+¦4¦1¦a¦F¦ff¦00¦25¦z¦ ";
const UTF8: &str = "a¦é¦€¦😀¦\u{a0}¦\u{ff21}¦\u{10ffff}¦\u{800}¦\0";

fn transformations(scale: usize, rng: &mut Rng) -> Result<Suite> {
    let mut config = String::new();
    let names = Transform::ALL
        .iter()
        .map(|transform| transform.name())
        .filter(|name| Transform::from_name(name).is_some());
    for (id, name) in (1..).zip(names) {
        writeln!(
            config,
            r#"SecRule REQUEST_BODY "@unconditionalMatch" "id:{id},phase:2,pass,t:{name},t:hexEncode,msg:'x%{{MATCHED_VAR}}'""#
        )?;
    }
    let pieces = [
        PERCENT,
        UTF8,
        "\\¦\\¦x¦X¦u¦0¦1¦4¦7¦9¦41¦ff¦00¦a¦n¦z¦ ¦\n¦?¦'",
        "&¦&#¦&#x¦&#X¦;¦0¦6¦5¦41¦99999999999¦lt¦AMP¦quot¦nbsp¦gt¦z",
        "/¦/¦\\¦.¦..¦a¦b",
        "/*¦*/¦/¦*¦<!--¦-->¦--¦-¦#¦a¦ ",
        " ¦\t¦\r¦\n¦\x0b¦\0¦,¦;¦/¦(¦^¦\"¦'¦\\¦A¦b",
        "QUJD¦QQ¦R¦+¦/¦=¦==¦ ¦\r\n¦\n¦-",
        "0x¦0X¦0¦4¦1¦a¦F¦g¦ ",
    ];
    probe("transformations", config, (0..200 * scale).map(|_| random_body(&pieces, rng)).collect())
}

const OPERATORS: &[&str] = &[
    "eq 0",
    "eq 12",
    "ge 12",
    "gt -1",
    "le 12",
    "lt 0",
    "streq ab",
    "contains ab",
    "strmatch ab",
    "containsWord ab",
    "beginsWith ab",
    "endsWith ab",
    "within ab ba,b",
    "pm ab BA1 b-",
    "pm ab1x b- 1",
    "unconditionalMatch",
    "noMatch",
    "ipMatch 10.1.0.0/16,1.1.1.1,::1,1::/16",
    "validateByteRange 10,32-126",
    "validateUrlEncoding",
    "validateUtf8Encoding",
    "detectSQLi",
    "detectXSS",
    r"verifyCC \d{4,16}",
    r"verifySSN \d{3}-?\d{2}-?\d{4}",
    r"verifyCPF \d{11}",
    r"verifySVNR \d{10}",
];

fn operators(scale: usize, rng: &mut Rng) -> Result<Suite> {
    let mut config = String::new();
    for (id, operator) in (1..).zip(OPERATORS) {
        writeln!(config, r#"SecRule REQUEST_BODY "@{operator}" "id:{id},phase:2,pass,msg:'x'""#)?;
    }
    config += &capturing(100, "detectSQLi");
    let pieces = [
        PERCENT,
        UTF8,
        sample::SQL,
        sample::SQL,
        sample::SQL,
        sample::HTML,
        sample::HTML,
        "a¦b¦ab¦B¦A¦1¦ ¦_¦-¦,",
        "0¦1¦2¦12¦-¦+¦ ¦.¦x",
        "0¦1¦666¦37¦48¦529¦905¦123456789¦1111",
        "10.1.¦1.¦1¦10¦1.1¦::¦:1",
    ];
    probe("operators", config, (0..400 * scale).map(|_| random_body(&pieces, rng)).collect())
}

/// A rule whose message is what the operator captured.
fn capturing(id: usize, operator: &str) -> String {
    format!(
        "SecAction \"id:{},phase:2,pass,nolog,setvar:!tx.0\"\n\
         SecRule REQUEST_BODY \"@{operator}\" \"id:{id},phase:2,pass,capture,msg:'x%{{MATCHED_VAR}}',chain\"\n\
         SecRule TX:0 \"@unconditionalMatch\" \"t:hexEncode\"\n",
        id + 100_000
    )
}

const REGULAR: &str = r"a¦b¦a¦b¦A¦1¦-¦.¦\n¦\w¦\W¦\s¦\d¦\h¦\v¦\R¦\x{e9}¦\101¦\<¦[ab]¦[^a]¦[a-]¦[]a]¦[[:upper:]\d]¦[a&&b]¦\pL¦(a|ab)¦(?:b|)¦(?i)¦(?-s)¦(?i:a.)¦(?>a+)¦|¦*¦+¦?¦*?¦++¦{2}¦{1,2}¦{¦^¦$¦\b¦\B¦\A¦\z¦\Q.\E";
const IRREGULAR: &str = r"a¦b¦.¦\w¦\R¦(¦(¦(?:¦(?>¦(?=¦(?!¦(?<=¦(?<!¦(?(1)¦)¦)¦)¦)¦(a|ab)¦(.)¦(?=b)¦(?<!a|b1)¦\1¦\g{-1}¦(a(?1)?b)¦(?(?=a).b|1)¦\K¦\Z¦(?i)¦|¦*¦+¦?¦*?¦*+¦{1,2}¦^¦$";

fn patterns(scale: usize, rng: &mut Rng) -> Result<Suite> {
    random_patterns(
        "patterns",
        REGULAR,
        |pattern| pcre::translate(pattern, false).is_ok(),
        scale,
        rng,
    )
}

fn backtracking(scale: usize, rng: &mut Rng) -> Result<Suite> {
    let is_irregular = |pattern: &[u8]| {
        pcre::translate(pattern, false).is_err()
            && pcre::Backtracker::new(pattern, false, &Default::default()).is_ok()
    };
    random_patterns("backtracking", IRREGULAR, is_irregular, scale, rng)
}

fn random_patterns(
    name: &'static str,
    pieces: &str,
    is_wanted: fn(&[u8]) -> bool,
    scale: usize,
    rng: &mut Rng,
) -> Result<Suite> {
    let patterns = std::iter::repeat_with(|| format!("(?:{}).?", rng.pieces(pieces, 6)));
    let wanted = patterns.filter(|pattern| is_wanted(pattern.as_bytes()));
    let config = (1..=4 * scale)
        .zip(wanted)
        .map(|(id, pattern)| capturing(id, &format!("rx {pattern}")))
        .collect();
    let pieces = ["a¦a¦b¦A¦B¦1¦-¦.¦ ¦\r¦\n¦<¦&¦]¦{¦é¦\u{85}"; 9];
    probe(name, config, (0..600).map(|_| random_body(&pieces, rng)).collect())
}

fn programs(scale: usize, rng: &mut Rng) -> Result<Suite> {
    let config = programs::rules(2 * scale, rng)?;
    probe("programs", config, (0..30 * scale).map(|_| programs::request(2 * scale, rng)).collect())
}

const VARIABLES: &str = "ARGS ARGS_NAMES ARGS_GET ARGS_POST ARGS_POST_NAMES ARGS:a &ARGS \
    REQUEST_LINE REQUEST_URI REQUEST_URI_RAW REQUEST_FILENAME REQUEST_BASENAME PATH_INFO QUERY_STRING \
    REQUEST_HEADERS REQUEST_HEADERS_NAMES REQUEST_COOKIES REQUEST_COOKIES_NAMES REQUEST_BODY REQBODY_PROCESSOR \
    XML:/* XML://@* FILES FILES_NAMES FILES_SIZES MULTIPART_PART_HEADERS";

const NUMBERS: &str = "REQBODY_ERROR MULTIPART_STRICT_ERROR URLENCODED_ERROR REQUEST_BODY_LENGTH MULTIPART_UNMATCHED_BOUNDARY MULTIPART_BOUNDARY_QUOTED \
    MULTIPART_BOUNDARY_WHITESPACE MULTIPART_MISSING_SEMICOLON MULTIPART_DATA_BEFORE MULTIPART_DATA_AFTER MULTIPART_HEADER_FOLDING \
    MULTIPART_INVALID_HEADER_FOLDING MULTIPART_LF_LINE MULTIPART_CRLF_LF_LINES MULTIPART_INVALID_QUOTING MULTIPART_INVALID_PART";

fn variables(scale: usize, rng: &mut Rng) -> Result<Suite> {
    let mut config = String::new();
    for (id, variable) in (100..).zip(VARIABLES.split_whitespace()) {
        let actions = format!(
            "t:hexEncode,setvar:'tx.v{id}=%{{tx.v{id}}} x%{{MATCHED_VAR}}',msg:'%{{tx.v{id}}}'"
        );
        writeln!(
            config,
            r#"SecRule {variable} "@unconditionalMatch" "id:{id},phase:2,pass,{actions}""#
        )?;
    }
    for (id, flag) in (200_002..).zip(NUMBERS.split_whitespace()) {
        writeln!(
            config,
            r#"SecRule {flag} "!@eq 0" "id:{id},phase:2,pass,msg:'x%{{MATCHED_VAR}}'""#
        )?;
    }
    let requests = (0..200 * scale)
        .map(|index| if index % 4 == 0 { irregular::request(rng) } else { bodies::request(rng) });
    // libmodsecurity cuts a long message short.
    probe("variables", config, requests.filter(|request| request.body.len() < 1500).collect())
}
