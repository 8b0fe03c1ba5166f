use std::ops::Range;

use regex_automata::nfa::thompson::{self, pikevm::PikeVM};

use super::*;

fn linear(hir: &Hir, text: &[u8]) -> Option<Range<usize>> {
    let mut compiler = thompson::Compiler::new();
    let nfa = compiler.configure(thompson::Config::new().utf8(false)).build_from_hir(hir).unwrap();
    let vm = PikeVM::new_from_nfa(nfa).unwrap();
    vm.find(&mut vm.create_cache(), text).map(|found| found.range())
}

fn backtracking(pattern: &[u8], text: &[u8]) -> Option<Range<usize>> {
    let mut captures = Vec::new();
    let backtracker = Backtracker::new(pattern, false, &Default::default()).unwrap();
    backtracker
        .search(text, 0, &mut 1_000_000, &mut captures)
        .unwrap()
        .then(|| captures[0].clone().unwrap())
}

/// A pattern, a text and the part of it that matches.
type Case = (&'static str, &'static [u8], Option<&'static [u8]>);

#[test]
fn syntax_that_rust_reads_otherwise() {
    let cases: &[Case] = &[
        (r"\<a\>", b"a <a>", Some(b"<a>")),
        (r"[a&&b~~+--]+", b"&~,", Some(b"&~,")),
        (r"\v\h", b"\x85\xa0", Some(b"\x85\xa0")),
        (r"[[\w-.]+[]]", b"[a-.]", Some(b"[a-.]")),
        (r"a{,2}{x}b{2", b"a{,2}{x}b{2", Some(b"a{,2}{x}b{2")),
        (
            r"\0\101\o{102}\e[\b]\cA\x{e9}\x9\18",
            b"\0AB\x1b\x08\x01\xe9\t\x018",
            Some(b"\0AB\x1b\x08\x01\xe9\t\x018"),
        ),
        (r"\Q(a|\E+[\Q^]\E]", b"(a||]", Some(b"(a||]")),
        ("é+", b"\xc3\xa9\xa9", Some(b"\xc3\xa9\xa9")),
        (r"(a(?i)b|c)d", b"CD Cd", Some(b"Cd")),
        (r"(?i)[^a][[:^upper:]]\p{Lu}", b"A1A b1a b1\xc9", Some(b"b1\xc9")),
        ("(?x) a + # b\n(?#c)[ ]", b"aa ", Some(b"aa ")),
        (r"^b.$", b"a\nb\n\nc", Some(b"b\n")),
        (r"(?-ms)^b|a.", b"a\nb", None),
        (r"(?U)a+b+?", b"aabb", Some(b"aabb")),
        (r"\d++[a-z]*+\R!", b"12ab\r\n!", Some(b"12ab\r\n!")),
        (r"(?<x>a)(?|(b)|(c))\Z", b"acac", Some(b"ac")),
    ];
    for &(pattern, text, expected) in cases {
        let hir = translate(pattern.as_bytes(), false).unwrap();
        assert_eq!(linear(&hir, text).map(|span| &text[span]), expected, "{pattern}");
        assert_eq!(
            backtracking(pattern.as_bytes(), text).map(|span| &text[span]),
            expected,
            "{pattern}"
        );
    }
}

#[test]
fn patterns_that_need_backtracking() {
    let cases: &[Case] = &[
        (r"a++a", b"aaa", None),
        (r"(?>a|ab)c", b"abc", None),
        (r"\R\n", b"\r\n", None),
        (r"a(?=b).(?!c).", b"abc abd", Some(b"abd")),
        (r"(?<=a|bc)(?<!xa).", b"xa1 bc2", Some(b"2")),
        (r"(\w+) (?i)\1", b"ab cd CD", Some(b"cd CD")),
        (r"(?<q>['`]).*?\k<q>\g{-1}", b"'a`'`''", Some(b"'a`'`''")),
        (r"\((?:[^()]|(?R))*\)", b"((a)(b(c))", Some(b"(a)")),
        (r"(a|b)(?1)\1", b"abb aba", Some(b"aba")),
        (r"(<)?a(?(1)>|!)", b"<a! <a>", Some(b"a!")),
        (r"a\Kb", b"ab", Some(b"b")),
        (r"a\Z\n", b"a\n", Some(b"a\n")),
    ];
    for &(pattern, text, expected) in cases {
        assert!(translate(pattern.as_bytes(), false).unwrap_err().needs_backtracking, "{pattern}");
        assert_eq!(
            backtracking(pattern.as_bytes(), text).map(|span| &text[span]),
            expected,
            "{pattern}"
        );
    }
}

#[test]
fn a_final_line_feed_starts_no_line() {
    let cases = [
        ("^0?$", "1\n", None),
        ("^0?$", "1\n\n", Some(2..2)),
        ("^$", "", Some(0..0)),
        (r"^$|\z", "1\n", Some(2..2)),
    ];
    for (pattern, text, expected) in cases {
        let (regex, text) = (
            compile(pattern.as_bytes(), false, &RegexPool::default(), &Default::default()).unwrap(),
            text.as_bytes(),
        );
        assert_eq!(
            [regex.is_match(text), regex.captures(text, 0, &mut Vec::new())],
            [expected.is_some(); 2]
        );
        assert_eq!(regex.find(text), expected, "{pattern}");
    }
}

#[test]
fn patterns_in_one_pool_stay_apart() {
    let pool = RegexPool::default();
    let [optional, lazy] = ["(?:a+)?", "a+?"]
        .map(|it| compile(it.as_bytes(), false, &pool, &Default::default()).unwrap());
    assert!(optional.is_match(b"") && !lazy.is_match(b""));
}

#[test]
fn errors_point_at_the_fault() {
    let deep = "(".repeat(5000);
    let cases = [
        ("a(b", 1..2, "never closed"),
        ("a)", 1..2, "closes no group"),
        ("a[]", 1..2, "never closed"),
        ("a**", 2..3, "nothing to repeat"),
        ("^*", 1..2, "nothing to repeat"),
        ("a{3,2}", 1..6, "out of order"),
        ("[z-a]", 1..4, "out of order"),
        (r"\x{100}", 0..7, "bytes"),
        (r"\y", 0..2, "unknown"),
        ("a\\", 1..2, "ends in a backslash"),
        ("[:digit:]", 0..9, "POSIX"),
        (r"(a)\2", 3..5, "no such group"),
        ("(?<=a+)", 0..4, "fixed length"),
        ("(?:(?:(?:){999}){999}){999}", 0..27, "too large"),
        (&deep, 100..101, "nested"),
    ];
    for (pattern, span, words) in cases {
        let error = Backtracker::new(pattern.as_bytes(), false, &Default::default()).unwrap_err();
        assert!(error.span == span && error.message.contains(words), "{pattern}: {error:?}");
    }
}

#[test]
fn a_search_stops_at_its_budget() {
    for pattern in ["(?=a)(a+)+b", "(?R)"] {
        let (backtracker, mut steps) =
            (Backtracker::new(pattern.as_bytes(), false, &Default::default()).unwrap(), 50_000);
        assert_eq!(
            backtracker.search(&[b'a'; 64], 0, &mut steps, &mut Vec::new()),
            Err(OutOfSteps)
        );
        assert_eq!(steps, 0);
    }
}

#[test]
fn the_engines_agree_on_random_patterns() {
    let pieces: Vec<&str> = r"a b a b A . \n \w \R [ab] [^a] [ ] - ( (?: (?> (?i) ) ) | * + + ? {2} {1,2} ^ $ \b \B \z \Z \Q \E \".split(' ').collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut compared = 0;
    for _ in 0..8000 {
        let pattern: String =
            (0..rng.usize(..8)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let Ok(hir) = translate(pattern.as_bytes(), false) else { continue };
        for _ in 0..3 {
            let mut text: Vec<u8> =
                (0..rng.usize(..7)).map(|_| b"aaabA-\r\n"[rng.usize(..8)]).collect();
            // The one place where they are known to differ.
            while text.pop_if(|last| *last == b'\n').is_some() {}
            assert_eq!(
                linear(&hir, &text),
                backtracking(pattern.as_bytes(), &text),
                "{pattern} on {}",
                text.escape_ascii()
            );
            compared += 1;
        }
    }
    assert!(compared > 5000);
}
