//! Random expressions and requests, from so few pieces that they often meet.

use fastrand::Rng;
use serde_json::{Value, json};

pub struct Generator(pub Rng);

const PIECES: [&str; 12] = ["a", "a", "b", "ab", "A", "/", "/a", "%41", "%2561", "+", "1", "."];

/// Forms for each type. A letter in braces is a part: see [`Generator::part`].
const TEXTS: &[&str] = &[
    "lower({t})",
    "lower({t})",
    "url_decode({t})",
    "url_decode({t})",
    "upper({t})",
    r#"url_decode({t}, "ur")"#,
    "{a}[0]",
    "{t}[1:]",
    "{t}[0,-1]",
    "concat({t}, {t})",
    "concat({t}, {i})",
    "coalesce({t}, {t})",
    "substring({t}, {i})",
    "decode_base64({t})",
    "encode_base64({t})",
    "remove_bytes({t}, {s})",
    "remove_query_args({t}, {s})",
    r#"regex_replace({t}, "(a+)/?", "${1}b")"#,
    "join({a}, {s})",
    r#"wildcard_replace({t}, "*a*", "${2}")"#,
    r#"lookup_json_string(http.request.body.raw, {s})"#,
    "to_string({c})",
    "to_string({p})",
    "sha256({t})",
    "uuidv4(sha256({t}))",
    "cmd_line({t})",
    "hex_encode({t})",
    "html_entity_decode({t})",
    "normalize_path({t})",
    "slow({t})",
];
const TEXT_FIELDS: &[&str] = &[
    "http.request.uri.path",
    "http.request.uri.query",
    "http.user_agent",
    "cf.ray_id",
    "http.request.body.raw",
    "http.request.uri",
    "raw.http.request.full_uri",
    "http.request.uri.path.extension",
    "http.cookie",
];
const ARRAYS: &[&str] = &[
    "lower({a}[*])",
    "lower({a}[*])",
    "url_decode({a}[*])",
    "concat({a}, {a})",
    "concat({a}[*], {t})",
    "decode_base64({a}[*])",
    r#"split({t}, "/", 3)"#,
    "lower(http.request.uri.args[*][*])",
    "upper(http.request.headers[*][1])",
    "slow({a}[*])",
];
const ARRAY_FIELDS: &[&str] = &[
    "http.request.headers.values",
    "http.request.uri.args.values",
    "cf.waf.content_scan.obj_types",
    r#"http.request.uri.args["a"]"#,
    r#"http.request.cookies["a"]"#,
    "http.request.body.form.names",
];
const INTS: &[&str] = &[
    "len({t})",
    "len({a})",
    "count(({m}))",
    "hash_in_range(0, 4, {t}, {p})",
    r#"lookup_json_integer(http.request.body.raw, "b", 0)"#,
    r#"bit_slice("ip", 5, 8)"#,
];
const ADDRESSES: &[&str] = &["cidr({p}, 31, 127)", "cidr6({p}, 126)", "coalesce({p}, {p})"];
const CONDITIONS: &[&str] = &[
    "({c} and {c})",
    "({c} and {c} and {c})",
    "({c} or {c})",
    "({c} or {c} or {c})",
    "({c} xor {c})",
    "not {c}",
];
const TESTS: &[&str] = &[
    "{t} {T}",
    "{t} {T}",
    "{t} {T}",
    "{t} {T}",
    "{t} {T}",
    "{i} {I}",
    "{p} {P}",
    "any({m})",
    "any({m})",
    "all({m})",
    "starts_with({t}, {s})",
    "ends_with({t}, {t})",
    "ssl",
    "cf.client.bot",
    "cf.client.bot ne ssl",
    "true",
    "{a} === {s}",
    "{a} any_ne {s}",
    "has_key(http.request.uri.args, {t})",
    "has_value({a}, {t})",
    "detect_sqli({t})",
    r#"is_jwt_valid("a")"#,
    r#"is_jwt_present("a")"#,
    r#"is_timed_hmac_valid_v0("k", {t}, 9, {i})"#,
];
const LOGIC: &[&str] = &["({m} and {m})", "({m} or {m})", "({m} xor {m})", "not {m}"];
const ELEMENT_TESTS: &[&str] = &[
    "{a}[*] {T}",
    "{a}[*] {T}",
    "{a}[*] {T}",
    "ends_with({a}[*], {s})",
    "starts_with({a}[*], {s})[*]",
    "len({a}[*])[*] {I}",
    "cf.bot_management.detection_ids[*] {I}",
];
const TEXT_TESTS: &[&str] = &[
    "contains {s}",
    "contains {s}",
    "contains {s}",
    "eq {s}",
    "ne {s}",
    "in { {s} {s} }",
    "lt {s}",
    "eq {t}",
    "ne {t}",
    r#"matches "{w}[ab/]+{w}""#,
    r#"matches "(?i)^{w}|{w}$""#,
    r#"wildcard "*a{w}*""#,
    r#"strict wildcard "{w}*""#,
    "in $texts",
    "not in { {s} }",
];
const INT_TESTS: &[&str] =
    &["eq {n}", "ne {n}", "gt {n}", "le {n}", "in { {n} 3..4 }", "& {n}", "& 3 eq {n}", "lt {i}"];
const ADDRESS_TESTS: &[&str] = &[
    "eq 10.0.0.{n}",
    "ne ::{n}",
    "ge 10.0.0.{n}",
    "lt ::{n}",
    "in { 10.0.0.{n} ::2/127 }",
    "eq {p}",
];

impl Generator {
    fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.0.usize(..options.len())]
    }

    fn word(&mut self, most: usize) -> String {
        (0..self.0.usize(..=most)).map(|_| self.pick(&PIECES)).collect()
    }

    pub fn part(&mut self, letter: char, depth: u32) -> String {
        let (leaves, branches): (&[&str], &[&str]) = match letter {
            'n' => return self.0.u8(..6).to_string(),
            's' => return format!("\"{}\"", self.word(3)),
            'w' => return self.word(2).replace('+', "b"),
            't' => (TEXT_FIELDS, TEXTS),
            'a' => (ARRAY_FIELDS, ARRAYS),
            'i' => (&["cf.threat_score", "http.request.body.size"], INTS),
            'p' => (&["ip.src", "cf.edge.server_ip"], ADDRESSES),
            'c' => (TESTS, CONDITIONS),
            'm' => (ELEMENT_TESTS, LOGIC),
            'T' => (TEXT_TESTS, TEXT_TESTS),
            'I' => (INT_TESTS, INT_TESTS),
            _ => (ADDRESS_TESTS, ADDRESS_TESTS),
        };
        // Most branches come from the start of their list, so that rules share their parts.
        let mut rest = match self.0.u8(..4) {
            _ if depth == 0 => self.pick(leaves),
            0 => self.pick(branches),
            1 => self.pick(&branches[..3]),
            _ => self.pick(leaves),
        };
        let mut text = String::new();
        while let Some(c) = rest.chars().next() {
            if let [b'{', letter @ b'A'..=b'z', b'}', ..] = rest.as_bytes() {
                text += &self.part(char::from(*letter), depth.saturating_sub(1));
                rest = &rest[3..];
            } else {
                text.push(c);
                rest = &rest[1..];
            }
        }
        text
    }

    pub fn rule(&mut self) -> Value {
        let mut rule = json!({"expression": self.part('c', 4), "action": "log"});
        match self.0.u8(..60) {
            0 => rule["action"] = json!("block"),
            1 => rule["action"] = json!("allow"),
            2 => {
                rule["action"] = json!("redirect");
                rule["action_parameters"] =
                    json!({"from_value": {"target_url": {"expression": self.part('t', 2)}}});
            }
            3..=6 => {
                let (key, counting) = (self.part('t', 2), self.part('c', 2));
                rule["ratelimit"] = json!({
                    "characteristics": [key], "counting_expression": counting, "period": 9, "requests_per_period": 1
                });
            }
            _ => {}
        }
        rule
    }

    pub fn request(&mut self) -> Value {
        let address = |random: &mut Rng| {
            format!("{}{}", if random.bool() { "10.0.0." } else { "::" }, random.u8(..6))
        };
        let (ip, server) = (address(&mut self.0), address(&mut self.0));
        let [a, b, c, d, e, f, g, h] = [4, 3, 3, 5, 2, 3, 3, 3].map(|most| self.word(most));
        let mut fields = json!({
            "cf.ray_id": f, "cf.threat_score": self.0.i8(-1..6), "cf.client.bot": self.0.bool(),
            "cf.edge.server_ip": server, "cf.waf.content_scan.obj_types": [g, h], "packet.headers": {"ip": a},
            "cf.bot_management.detection_ids": [self.0.u8(..6), 3], "http.request.jwt.valid": {"a": self.0.bool()},
        });
        fields.as_object_mut().unwrap().retain(|_, _| self.0.u8(..4) > 0);
        json!({
            "ip": ip,
            "scheme": self.pick(&["http", "https"]),
            "uri": format!("{a}?{}={b}&a={c}", self.pick(&["a", "b"])),
            "headers": [["User-Agent", d], ["Cookie", format!("a={e}")], ["Cookie", b], ["Content-Type", "application/x-www-form-urlencoded"]],
            "body": if self.0.bool() { json!({"a": c, "b": [self.0.u8(..6)]}).to_string() } else { format!("{e}&{d}") },
            "fields": fields,
        })
    }
}
