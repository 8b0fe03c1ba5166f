use fastrand::Rng;
use regex_syntax::{ParserBuilder, hir::Hir};

use super::Alphabet;
use crate::{Prefilter, RegexPool};

pub fn parse(pattern: &str) -> Hir {
    ParserBuilder::new().unicode(false).utf8(false).build().parse(pattern).unwrap()
}

pub fn random_pattern(random: &mut Rng, depth: u32) -> String {
    const ATOMS: [&str; 16] = [
        "a",
        "b",
        "A",
        "ab",
        "/a",
        "bb/",
        "[ab]",
        "[A/]",
        "[^a]",
        ".",
        r"\b",
        "^",
        "$",
        "(?u:é)",
        "(?u:[aé])",
        r"\s",
    ];
    let mut part = || random_pattern(random, depth.saturating_sub(1));
    if depth == 0 {
        return ATOMS[random.usize(..ATOMS.len())].into();
    }
    let (a, b, c) = (part(), part(), part());
    match random.u8(..10) {
        0..=2 => format!("{a}{b}"),
        3 => format!("{a}{b}{c}"),
        4 => format!("(?:{a}|{b})"),
        5 => format!("({a}|{b}|{c})"),
        6 => format!("(?i:{a})"),
        _ => format!(
            "{b}(?:{a}){}",
            ["?", "*", "+", "{2}", "{0}", "{2,3}", "{5}"][random.usize(..7)]
        ),
    }
}

pub fn random_text(random: &mut Rng, pieces: &[&str], max_digits: usize) -> Vec<u8> {
    (0..random.usize(..=max_digits))
        .flat_map(|_| pieces[random.usize(..pieces.len())].bytes())
        .collect()
}

#[test]
fn never_turns_a_match_away() {
    let (mut random, pool) = (Rng::with_seed(4), RegexPool::default());
    let (mut matches, mut turned_away) = (0, 0);
    for round in 0..600 {
        let pattern = random_pattern(&mut random, 1 + round % 4);
        let regex = pool.compile(&parse(&pattern)).unwrap();
        for _ in 0..40 {
            let pieces = ["a", "a", "b", "ab", "A", "B", "/", "é", " ", "\n"];
            let kinds = [6, 9, 10][random.usize(..3)];
            let text = random_text(&mut random, &pieces[..kinds], 14);
            let mut alphabets = Alphabet::ALL.into_iter().filter(|it| it.contains_all(&text));
            let admitted = alphabets.all(|alphabet| regex.prefilter(alphabet).may_match(&text));
            let is_match = regex.is_match(&text);
            assert!(admitted || !is_match, "{pattern} on {}", text.escape_ascii());
            matches += usize::from(is_match);
            turned_away += usize::from(!admitted);
        }
    }
    assert!(matches > 4000 && turned_away > 4000, "{matches} {turned_away}");
}

#[test]
fn wide_alternations_stay_sound() {
    let words = |letter: char| (0..60).map(|n| format!(r"{letter}{n}\s*_{n}")).collect::<Vec<_>>();
    let [a, b, c] = ['a', 'b', 'c'].map(|letter| words(letter).join("|"));
    let prefilter = Prefilter::of_regex(&parse(&format!("(?:{a})(?:{b})(?:{c})")), Alphabet::Any);
    assert!((0..60).all(|n| prefilter.may_match(format!("a{n} _{n}b7_7c{n}_{n}").as_bytes())));
    assert!(!prefilter.may_match(b"a1_1 and c1_1 alone"));
}

#[test]
fn finds_the_literals_a_reader_would() {
    let clauses =
        |pattern| format!("{:?}", Prefilter::of_regex(&parse(pattern), Alphabet::Any).clauses);
    assert_eq!(clauses(r"(?i)UNION\s*.*sel(?:ect|l)"), r#"[[{"union"}, {"select", "sell"}]]"#);
    assert_eq!(clauses(r"[0-9]+\.(?:bak|old)$"), r#"[[{".bak", ".old"}, {[0-9]}]]"#);
    assert_eq!(clauses("https?:"), r#"[[{"http:", "https:"}]]"#);
    assert_eq!(clauses("a|.*"), "[[]]");
}

#[test]
fn a_narrow_alphabet_drops_branches_and_joins_literals() {
    let hir = parse(r#"c["']*a["']*t\s*x|<script"#);
    let clauses = [Alphabet::Word, Alphabet::Text]
        .map(|it| format!("{:?}", Prefilter::of_regex(&hir, it).clauses));
    assert_eq!(clauses, [r#"[[{"catx"}]]"#, r#"[[{"cat"}, {[Xx]}]]"#]);
}
