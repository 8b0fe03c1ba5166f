//! libinjection's keywords and fingerprints, hashed.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use libinjectionrs::sqli::sqli_data::SQL_KEYWORDS;

use super::Fingerprint;

/// The length of the longest keyword.
pub(super) const MAX_WORD: usize = 31;

const FINGERPRINT: u8 = b'F';

static KEYWORDS: LazyLock<HashMap<&[u8], u8>> = LazyLock::new(|| {
    let keywords = SQL_KEYWORDS.iter().filter(|entry| entry.token_type != FINGERPRINT);
    keywords.map(|entry| (entry.word.as_bytes(), entry.token_type)).collect()
});

/// By first and last letter, a bit for each length that a keyword has. It rules out most words.
static KEYWORD_LENGTHS: LazyLock<[[u32; 32]; 32]> = LazyLock::new(|| {
    let mut lengths = [[0; 32]; 32];
    for word in KEYWORDS.keys() {
        lengths[letter(word[0])][letter(word[word.len() - 1])] |= 1 << word.len();
    }
    lengths
});

fn letter(byte: u8) -> usize {
    usize::from(byte % 32)
}

/// The fingerprints, packed into integers. The table spells them in upper case, after a `0`.
static FINGERPRINTS: LazyLock<HashSet<u64>> = LazyLock::new(|| {
    let fingerprints = SQL_KEYWORDS.iter().filter(|entry| entry.token_type == FINGERPRINT);
    fingerprints
        .map(|entry| entry.word[1..].bytes().rev().fold(0, |key, kind| key << 8 | u64::from(kind)))
        .collect()
});

/// Looks up `words`, joined by spaces and in any case. Returns the keyword's spelling and kind.
#[inline]
pub(super) fn keyword<const N: usize>(words: [&[u8]; N]) -> Option<(&'static [u8], u8)> {
    let length = words.iter().map(|word| word.len() + 1).sum::<usize>() - 1;
    let lengths = KEYWORD_LENGTHS[letter(*words[0].first()?)][letter(*words[N - 1].last()?)];
    if length > MAX_WORD || lengths >> length & 1 == 0 {
        return None;
    }
    let (mut key, mut start) = ([b' '; MAX_WORD + 1], 0);
    for word in words {
        key[start..][..word.len()].copy_from_slice(word);
        start += word.len() + 1;
    }
    key.make_ascii_uppercase();
    KEYWORDS.get_key_value(&key[..length]).map(|(&word, &kind)| (word, kind))
}

pub(super) fn is_listed(mut fingerprint: Fingerprint) -> bool {
    fingerprint.0.make_ascii_uppercase();
    FINGERPRINTS.contains(&u64::from_le_bytes(fingerprint.0))
}
