//! Static analysis of matchers, on which both languages base their lints and advice.

mod literal_pattern;

use std::sync::Arc;

use regex_syntax::hir::{Class, Hir, HirKind};

use crate::{ByteSet, Matcher, Transform, prefilter::Clause};
pub use literal_pattern::{Anchor, LiteralPattern};

/// The transformations that a rule applies to a field before it tests it.
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub rule: Arc<str>,
    pub field: String,
    pub chain: Vec<Transform>,
}

/// A rule's regex, and a simpler operator that is equivalent to it.
#[derive(Clone, Debug)]
pub struct Simplification {
    pub rule: Arc<str>,
    pub regex: String,
    pub replacement: String,
}

/// If `chain` removes bytes that `matcher` requires, so that it can never match, names those bytes.
/// `regex` is the matcher's pattern, if it has one.
pub fn removed_requirement(
    chain: &[Transform],
    matcher: &Matcher,
    regex: Option<&Hir>,
) -> Option<&'static str> {
    use Transform::*;
    // These only delete bytes, so they cannot bring back what an earlier transformation removed.
    let only_removes =
        |it: &Transform| matches!(it, Trim | TrimLeft | TrimRight | RemoveNulls | RemoveWhitespace);
    let last = chain.iter().rposition(|it| !only_removes(it)).unwrap_or(0);
    chain[last..].iter().find_map(|transform| {
        let (bytes, name) = match transform {
            Lowercase | CmdLine | HexEncode => (ByteSet::range(b'A', b'Z'), "capital letters"),
            Uppercase => (ByteSet::range(b'a', b'z'), "small letters"),
            RemoveWhitespace => (ByteSet::of(b" \t\r\n"), "white space"),
            RemoveNulls | ReplaceNulls => (ByteSet::of(b"\0"), "null bytes"),
            _ => return None,
        };
        needs_one_of(matcher, regex, bytes).then_some(name)
    })
}

fn needs_one_of(matcher: &Matcher, regex: Option<&Hir>, bytes: ByteSet) -> bool {
    let holds = |text: &[u8]| text.iter().any(|&byte| bytes.contains(byte));
    match matcher {
        Matcher::Equals(text) | Matcher::StartsWith(text) | Matcher::EndsWith(text) => holds(text),
        Matcher::OneOf(texts) => texts.iter().all(|text| holds(text)),
        Matcher::Contains(needle) => holds(needle.bytes()),
        Matcher::Wildcard(pattern) => {
            // A pattern that ignores case still matches its own pieces when their case is swapped.
            let swap = |&byte: &u8| if byte.is_ascii_alphabetic() { byte ^ 0x20 } else { byte };
            let swapped: Vec<u8> = pattern.pieces().flatten().map(swap).collect();
            !pattern.is_match(&swapped) && pattern.pieces().any(holds)
        }
        Matcher::Regex(_) => regex.is_some_and(|hir| regex_needs_one_of(hir, bytes)),
        _ => false,
    }
}

fn regex_needs_one_of(hir: &Hir, bytes: ByteSet) -> bool {
    let needs = |hir| regex_needs_one_of(hir, bytes);
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Unicode(_)) => false,
        HirKind::Literal(literal) => literal.0.iter().any(|&byte| bytes.contains(byte)),
        HirKind::Class(Class::Bytes(class)) => {
            class.iter().all(|it| ByteSet::range(it.start(), it.end()).is_subset(bytes))
        }
        HirKind::Repetition(repetition) => repetition.min > 0 && needs(&repetition.sub),
        HirKind::Capture(group) => needs(&group.sub),
        HirKind::Concat(parts) => parts.iter().any(needs),
        HirKind::Alternation(options) => options.iter().all(needs),
    }
}

/// Whether `wide` is known to match every text that `narrow` matches.
pub fn subsumes(wide: &Matcher, narrow: &Matcher) -> bool {
    use Matcher::*;
    match (wide, narrow) {
        (_, Equals(text)) => wide.is_match(text),
        (_, OneOf(texts)) => texts.iter().all(|text| wide.is_match(text)),
        (Contains(_) | Phrases(_), Contains(needle)) => wide.is_match(needle.bytes()),
        (Contains(_) | Phrases(_) | StartsWith(_), StartsWith(text))
        | (Contains(_) | Phrases(_) | EndsWith(_), EndsWith(text)) => wide.is_match(text),
        _ => wide == narrow,
    }
}

/// Whether it is a regex whose prefilter is so weak that any word passes it.
pub fn has_weak_prefilter(matcher: &Matcher) -> bool {
    let letters = ByteSet::range(b'a', b'z');
    let is_open = |clause: &Clause| clause.iter().all(|atoms| letters.is_subset(atoms.bytes));
    matches!(matcher, Matcher::Regex(_)) && matcher.prefilter().clauses.iter().any(is_open)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_never_gives_what_it_is_said_to_lack() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut lacked = 0;
        for _ in 0..20_000 {
            let byte = *random.choice(b"Aa \t\0").unwrap();
            let chain = [(); 2].map(|()| *random.choice(Transform::ALL).unwrap());
            if removed_requirement(&chain, &Matcher::contains(&[byte]), None).is_none() {
                continue;
            }
            lacked += 1;
            let mut text = b"Aa \t\0%41%61%20%00&#65;\\x41\xc1\xff".to_vec();
            for transform in chain {
                let mut out = Vec::new();
                if transform.apply(&text, &mut out) {
                    text = out;
                }
            }
            assert!(!text.contains(&byte), "{chain:?} gave {byte}");
        }
        assert!(lacked > 100);
    }
}
