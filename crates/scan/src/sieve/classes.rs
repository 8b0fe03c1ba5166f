//! Sums up which bytes a text holds, in one bit for each class of them.
//!
//! Each ASCII byte is a class, with a capital in that of its small letter. The bits of the capitals
//! are then free for the bytes past ASCII, which share them, and for two more facts.

use crate::{ByteSet, prefilter::Alphabet};

pub(super) type Classes = u128;

const SHARED_CLASSES: u8 = 24;
/// The text has some capital.
pub(super) const CAPITAL: Classes = 1 << b'Y';
/// Every text has this one, even the empty one.
pub(super) const ALWAYS: Classes = 1 << b'Z';

const fn class_of(byte: u8) -> Classes {
    1 << if byte.is_ascii() { byte.to_ascii_lowercase() } else { b'A' + byte % SHARED_CLASSES }
}

/// A text with any of `bytes`, in either case, has one of these classes.
pub(super) fn classes_of(bytes: ByteSet) -> Classes {
    bytes.iter().fold(0, |classes, byte| classes | class_of(byte))
}

/// If a text or its lower-cased form has any of `bytes`, the text has one of these classes.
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
        // Binary data soon has them all.
        if classes == Classes::MAX {
            break;
        }
    }
    classes
}

/// The narrowest that spells a text with these classes.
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
