//! PCRE patterns: the linear engines against the backtracker, and the sieve against those.
//!
//! The input is three bytes that choose the case and two transformations, a pattern, and texts, each
//! after a zero byte.

use tamis_http::Limits;
use tamis_scan::{Matcher, Regex, RegexPool, SieveBuilder, SieveScratch, Transform, id::Id};
use tamis_seclang::pcre::{self, Backtracker};

use crate::{Target, material};

pub const TARGET: Target = Target { name: "regexes", run, seeds, words };

fn run(input: &[u8]) {
    let Some((&[case, first, second], rest)) = input.split_first_chunk() else { return };
    let mut pieces = rest.split(|&byte| byte == 0);
    let (pattern, caseless) = (pieces.next().unwrap_or_default(), case % 2 == 1);
    let texts: Vec<&[u8]> = pieces.take(8).collect();
    let refuse = |error: &pcre::Error| {
        assert!(pattern.get(error.span.clone()).is_some(), "{error:?}");
    };
    let linear = pcre::compile(pattern, caseless, &RegexPool::default(), &Default::default())
        .inspect_err(refuse)
        .ok();
    let backtracker =
        Backtracker::new(pattern, caseless, &Limits::default()).inspect_err(refuse).ok();
    for &text in &texts {
        let mut groups = Vec::new();
        let expected = backtracker.as_ref().map(|it| it.search(text, 0, &mut 5000, &mut groups));
        if let Some(Ok(true)) = expected {
            assert!(groups.iter().flatten().all(|span| text.get(span.clone()).is_some()));
        }
        let Some(regex) = &linear else { continue };
        let found = regex.find(text);
        assert_eq!(regex.is_match(text), found.is_some());
        let mut spans = Vec::new();
        assert_eq!(regex.captures(text, 0, &mut spans).then(|| spans[0].clone().unwrap()), found);
        // `pcre::compile` tells how the two differ after a final line feed.
        if let (Some(Ok(expected)), false) = (expected, text.ends_with(b"\n")) {
            let expected = expected.then(|| groups[0].clone().unwrap());
            assert_eq!(found, expected, "on {}", text.escape_ascii());
        }
    }
    if let Some(regex) = linear {
        let chain = [first, second].map(|at| Transform::ALL.get(usize::from(at % 64)).copied());
        search(regex, &chain.into_iter().flatten().collect::<Vec<_>>(), &texts);
    }
}

/// No prefilter rejects a text that matches, at any step of a chain.
fn search(regex: Regex, chain: &[Transform], texts: &[&[u8]]) {
    let (matcher, mut builder) = (Matcher::Regex(regex), SieveBuilder::default());
    (0..=chain.len()).for_each(|steps| _ = builder.add(&chain[..steps], &matcher));
    let (sieve, mut scratch) = (builder.build(), SieveScratch::default());
    for &text in texts {
        let mut steps = vec![text.to_vec()];
        for transform in chain {
            let (last, mut out) = (&steps[steps.len() - 1], Vec::new());
            steps.push(if transform.apply(last, &mut out) { out } else { last.clone() });
        }
        let expected: Vec<_> =
            (0..steps.len()).filter(|&at| matcher.is_match(&steps[at])).collect();
        let mut found = Vec::new();
        sieve.search(text, &sieve.select_all(), &mut scratch, |check, _| found.push(check.index()));
        found.sort_unstable();
        assert_eq!(found, expected, "{chain:?} on {}", text.escape_ascii());
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let cases = [
        (r"(?i)\bunion\s+(?:all\s+)?select\b", "1 UNION  select\0union%20select"),
        (r"^[^\x00-\x1f]{2,4}$|\.(?:env|git)\z", "abc\0/.env\0a\nbc"),
        (r"(?<q>['`]).*?\k<q>\g{-1}", "'a`'`''"),
        (r"\((?:[^()]|(?R))*\)", "((a)(b(c))"),
        (r"(<)?a(?(1)>|!)(?<=a.)(?!b)\K", "<a! <a>"),
        (r"(?x) a++ [[:digit:]\Q-]\E]* (?>b|c) \R? # note", "aa1-b\r\nx"),
        (r"(?|(a)|(b))(?-s:.)\h\N\o{101}\cA?", "bx yA"),
    ];
    let cases = cases.map(|(pattern, texts)| format!("{pattern}\0{texts}"));
    [material::tagged(&[0, 63, 63], &cases), material::tagged(&[1, 31, 12], &cases)].concat()
}

fn words() -> String {
    r"(?: (?i) (?-i) (?s) (?m) (?-m) (?x) (?U) (?J) (?n) (?^) (?> (?= (?! (?<= (?<! (?| (?# (?<n> (?P<n>
    (?P=n) (?P>n) (?&n) (?R) (?1) (?-1) (?(1) (?(DEFINE) (*FAIL) (*UTF) \k<n> \g{1} \g<1> \1 \b \B \A \z
    \Z \G \K \R \X \N \h \v \w \W \s \S \d \D \Q \E \x41 \x{ff} \101 \o{7} \cA \pL \p{Lu} [^ [a-z]
    [[:alpha:]] [[:^space:]] [[:<:]] {2} {1,3} {2,} {,2} {0} *? +? ?? *+ ++ ?+ .* %41 &lt;"
        .into()
}
