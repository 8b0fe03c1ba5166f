use fastrand::Rng;

use super::*;
use crate::rules::Format;

/// Any spelling of any expression, whether or not its types fit.
fn expression(random: &mut Rng, depth: u32) -> String {
    let gap = pick(random, &[" ", " ", "  ", "\n", " \t"]);
    match random.u32(if depth == 0 { 4..9 } else { 0..9 }) {
        0 | 1 => {
            let junction = pick(random, &["and", "&&", "or", "||", "xor", "^^"]);
            let operands = (0..random.u32(2..5)).map(|_| expression(random, depth - 1));
            Vec::from_iter(operands).join(&format!("{gap}{junction} "))
        }
        2 => format!(
            "{}({})",
            pick(random, &["", "", "!", "not ", "any"]),
            expression(random, depth - 1)
        ),
        3 => format!("f({},{gap}(flag), {})", expression(random, depth - 1), literal(random)),
        4 => value(random),
        5 => {
            let patterns = [
                r#""a\.b""#,
                r#""[\"]""#,
                r##"r#"a"b"#"##,
                r#"r"[[]""#,
                "r\"(?x)a\n\n  b\"",
                r#""a\"b: #c""#,
            ];
            format!(
                "{} {}{gap}{}",
                value(random),
                pick(random, &["~", "matches"]),
                pick(random, &patterns)
            )
        }
        6 => {
            let items = (0..random.u32(..20))
                .map(|_| if random.u8(..4) == 0 { "1..5".into() } else { literal(random) });
            let set = format!("{{{}}}", Vec::from_iter(items).join(gap));
            let members = if random.u8(..4) == 0 { "$a.list" } else { &set };
            format!("{} {} {members}", value(random), pick(random, &["in", "not in"]))
        }
        7 => format!("{}n & 0x0f {} 2", pick(random, &["", "all "]), pick(random, &["==", "lt"])),
        _ => {
            let operators = ["==", "ne", ">=", "===", "any_ne", "contains", "strict wildcard", "&"];
            format!("{} {}{gap}{}", value(random), pick(random, &operators), literal(random))
        }
    }
}

fn value(random: &mut Rng) -> String {
    let base = pick(random, &["ssl", "http.request.uri.path", "lower( http.host )", "now()"]);
    let steps = ["", "", "[*]", "[ 0 ]", "[\"a\\x00\"][-1]", "[1:2,:3, 4:,5-6,-3--1,7]"];
    base.to_owned() + pick(random, &steps)
}

fn literal(random: &mut Rng) -> String {
    if random.bool() {
        return pick(random, &["7", "-0x1f", "10.0.0.0/8", "fe80::", "de:ad", "true"]).into();
    }
    let pieces = ["a", " ", "é", "'", "#", ": ", r"\\", r#"\""#, r"\n", r"\xff", r"\u202e", "\n"];
    format!("\"{}\"", String::from_iter((0..random.u32(..6)).map(|_| pick(random, &pieces))))
}

fn pick(random: &mut Rng, options: &[&'static str]) -> &'static str {
    options[random.usize(..options.len())]
}

#[test]
fn text_and_json_both_read_back_as_the_same_tree() {
    let mut random = Rng::with_seed(1);
    for _ in 0..1000 {
        let text = expression(&mut random, 3);
        let formatted = format(&text).unwrap_or_else(|fault| panic!("{text}\n{fault:?}"));
        assert_eq!(tree(&formatted), tree(&text), "{text}");
        assert_eq!(format(&formatted).as_ref(), Ok(&formatted));
        assert_eq!(from_json(&to_json(&text).unwrap()), Ok(formatted));
    }
}

#[test]
fn a_file_keeps_its_comments_and_is_settled_in_one_pass() {
    let mut random = Rng::with_seed(2);
    for _ in 0..500 {
        let text = expression(&mut random, 2);
        let (json, flat) =
            (serde_json::Value::from(&*text), printed(&tree(&text).unwrap(), usize::MAX).unwrap());
        let scalar = match random.u8(..5) {
            0 => format!("{json}"),
            1 => format!("&name !!str {json}  # two"),
            2 => format!("&name |- # two\n     {}", text.replace('\n', "\n     ")),
            3 if !flat.contains('\n') => format!(">\n    {flat}\n"),
            _ => format!("\n    {json}\n      # two"),
        };
        let mut file = format!(
            "# one\n- id: é\n  expression: {scalar}\n# three\n- {{expression: {json}, id: 2}}\n"
        );
        if random.bool() {
            file = file.replace('\n', "\r\n");
        }
        let formatted =
            format_file(&file, Format::Yaml).unwrap_or_else(|fault| panic!("{file}\n{fault:?}"));
        for kept in ["# one", "# two", "# three", "&name", "- id: é", ", id: 2}"] {
            assert_eq!(formatted.contains(kept), file.contains(kept), "{file}\n{formatted}");
        }
        assert!(
            !file.contains('\r') || !formatted.replace("\r\n", "").contains('\n'),
            "{formatted:?}"
        );
        assert_eq!(format_file(&formatted, Format::Yaml).as_ref(), Ok(&formatted), "{file}");
    }
}

#[test]
fn a_word_in_a_tree_cannot_pass_for_syntax() {
    for json in [r#"{"word": "ssl or true"}"#, r#"{"and": []}"#] {
        assert_eq!(from_json(json).unwrap_err().message, "no expression has this syntax tree");
    }
    let json =
        r#"{"test": {"left": {"word": "a"}, "operator": "eq 1 or b eq", "right": {"word": "2"}}}"#;
    let message = "this is not a syntax tree: expected an operator in words, such as `eq`";
    assert_eq!(from_json(json).unwrap_err().message, message);
}

#[test]
fn a_pattern_is_printed_with_nothing_that_steers_a_terminal() {
    let json = r#"{"test": {"left": {"word": "a"}, "operator": "matches",
        "right": {"text": "\u001b[2J]\\\u0007\\\\\u009b\u202e\u000c"}}}"#;
    assert_eq!(from_json(json).unwrap(), r#"a matches "\x1b[2J]\x07\\\u009b\u202e\x0c""#);
    assert_eq!(format("a ~ \"(?x)\x1b\x0c\"").unwrap(), "a matches \"(?x)\\x1b\x0c\"");
}

#[test]
fn the_deepest_expression_is_formatted_or_refused() {
    let text = format!("{}a{}", "b or c and (".repeat(128), ")".repeat(128));
    assert!(format(&text).unwrap_err().message.contains("would not read back"));
    assert!(to_json(&text).unwrap_err().message.contains("too deeply"));
    assert_eq!(format(&format!("{}a{}", "(".repeat(128), ")".repeat(128))).unwrap(), "a");
}
