use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::prefilter::tests::{parse, random_pattern, random_text};
use crate::{ByteSet, Detector, Phrases, RegexPool, Wildcard};

const PIECES: [&str; 14] =
    ["a", "b", "ab", "A", "B", "/", "/", " ", "%41", "%2561", "+", "\\x62", "&#97;", "'"];

fn random_matcher(random: &mut Rng, pool: &RegexPool) -> Matcher {
    let mut text = |max_digits| random_text(random, &PIECES[..8], max_digits);
    let (a, b, c) = (text(3), text(4), text(12));
    match random.u8(..12) {
        0 => Matcher::Equals(a.into()),
        1 => Matcher::OneOf(Arc::new([a.into(), b.into()].into())),
        2 => Matcher::StartsWith(a.into()),
        3 => Matcher::EndsWith(a.into()),
        4 | 5 => Matcher::contains(&b),
        6 => Matcher::Phrases(Arc::new(Phrases::new([b, c]).unwrap())),
        7 => Matcher::AnyByte(a.into_iter().chain([random.u8(..)]).collect::<ByteSet>()),
        8 => {
            let pattern = [&a[..], b"*a", &b, b"*"].concat();
            Matcher::Wildcard(Arc::new(Wildcard::new(&pattern, random.bool()).unwrap()))
        }
        9 => Matcher::Detect(Detector::InvalidUrlEncoding),
        _ => Matcher::Regex(pool.compile(&parse(&random_pattern(random, 2))).unwrap()),
    }
}

fn transformed(chain: &[Transform], value: &[u8]) -> Vec<u8> {
    chain.iter().fold(value.to_vec(), |text, transform| {
        let mut out = Vec::new();
        if transform.apply(&text, &mut out) { out } else { text }
    })
}

#[test]
fn agrees_with_running_each_check() {
    use Transform::*;
    let common = [Lowercase, Lowercase, UrlDecode, CmdLine, JsDecode, Uppercase, RemoveWhitespace];
    let (mut random, pool) = (Rng::with_seed(5), RegexPool::default());
    let (mut scratch, mut matches) = (SieveScratch::default(), 0);
    for round in 0..120 {
        // The large sieves have more chains than there are bits for.
        let (size, palette) = match round % 40 {
            0 => (2000, Transform::ALL),
            1..=9 => (30, Transform::ALL),
            size => (size - 9, &common[..]),
        };
        let mut builder = SieveBuilder::default();
        let checks: Vec<_> = (0..size)
            .map(|_| {
                let chain = (0..random.usize(..4)).map(|_| palette[random.usize(..palette.len())]);
                (chain.collect::<Vec<_>>(), random_matcher(&mut random, &pool))
            })
            .inspect(|(chain, matcher)| _ = builder.add(chain, matcher))
            .collect();
        let sieve = builder.build();
        let selected: Vec<usize> = (0..size).filter(|_| random.u8(..4) > 0).collect();
        let selection = sieve.select(selected.iter().copied().map(CheckId::new));
        for _ in 0..25 {
            // A third of the values keep to each alphabet.
            let kinds = [5, 8, PIECES.len()][random.usize(..3)];
            let value = random_text(&mut random, &PIECES[..kinds], 10);
            let expected: Vec<_> = (selected.iter())
                .map(|&check| (check, transformed(&checks[check].0, &value)))
                .filter(|(check, text)| checks[*check].1.is_match(text))
                .collect();
            let mut found = Vec::new();
            sieve.search(&value, &selection, &mut scratch, |check, text| {
                found.push((check.index(), text.to_vec()))
            });
            found.sort();
            assert_eq!(found, expected, "{} in round {round}", value.escape_ascii());
            matches += found.len();
        }
    }
    assert!(matches > 10_000, "{matches}");
}
