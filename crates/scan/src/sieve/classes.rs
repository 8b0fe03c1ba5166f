//! Summarises which bytes a text contains, as a set of 128 byte classes.
//!
//! Each ASCII byte has its own class, except that a capital shares that of its small letter. Of the
//! 26 bits that this frees, 24 are shared by the bytes past ASCII, and two are flags.

use crate::{ByteSet, prefilter::Alphabet};

pub(super) type Classes = u128;

const SHARED_CLASSES: u8 = 24;
/// Set if the text contains a capital letter.
pub(super) const CAPITAL: Classes = 1 << b'Y';
/// Set for every text, even the empty one.
pub(super) const ALWAYS: Classes = 1 << b'Z';

const fn class_of(byte: u8) -> Classes {
    1 << if byte.is_ascii() { byte.to_ascii_lowercase() } else { b'A' + byte % SHARED_CLASSES }
}

/// Returns the classes of `bytes`, ignoring case.
pub(super) fn classes_of(bytes: ByteSet) -> Classes {
    bytes.iter().fold(0, |classes, byte| classes | class_of(byte))
}

/// Like [`classes_of`], but a capital gives [`CAPITAL`], so that small letters do not count for it.
pub(super) fn cased_classes_of(bytes: ByteSet) -> Classes {
    let class = |byte: u8| if byte.is_ascii_uppercase() { CAPITAL } else { class_of(byte) };
    bytes.iter().fold(0, |classes, byte| classes | class(byte))
}

static CLASSES_BY_BYTE: [Classes; 256] = {
    let mut table = [0; 256];
    let mut at = 0;
    while at < table.len() {
        table[at] = class_of(at as u8) | if (at as u8).is_ascii_uppercase() { CAPITAL } else { 0 };
        at += 1;
    }
    table
};

#[inline]
pub(super) fn classify(text: &[u8]) -> Classes {
    let mut classes = ALWAYS;
    for block in text.chunks(4096) {
        classes = block.iter().fold(classes, |all, &byte| all | CLASSES_BY_BYTE[usize::from(byte)]);
        // Binary data soon has every class, and then the rest cannot change the result.
        if classes == Classes::MAX {
            break;
        }
    }
    classes
}

/// Returns the narrowest alphabet that contains every byte of a text with these classes.
#[inline]
pub(super) fn alphabet_of(classes: Classes) -> Alphabet {
    const fn outside(alphabet: Alphabet) -> Classes {
        let (mut classes, mut byte) = (0, 0);
        while byte < 256 {
            classes |= if alphabet.bytes().contains(byte as u8) { 0 } else { class_of(byte as u8) };
            byte += 1;
        }
        classes
    }
    let leaves = |outside: Classes| usize::from(classes & outside != 0);
    Alphabet::ALL
        [leaves(const { outside(Alphabet::Word) }) + leaves(const { outside(Alphabet::Text) })]
}
