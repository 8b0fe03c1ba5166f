//! The operators that rules test values with.

use memchr::memmem;
use tamis_scan::{IpSet, Matcher, Regex, detect::Checksum};

use super::Template;
use crate::pcre::Backtracker;

#[derive(Debug)]
pub(crate) enum Operator {
    Always,
    Never,
    /// A pure test with a fixed argument, which a sieve can run.
    Match(Matcher),
    Number(Comparison, Template),
    Text(TextTest, Template),
    Address(IpSet),
    /// The uses of a regex that a [`Matcher`] does not cover.
    Search(Pattern, MatchMode),
    /// `@geoLookup`
    Locate,
}

#[derive(Debug)]
pub(crate) enum Pattern {
    Linear(Regex),
    Backtracking {
        regex: Box<Backtracker>,
        steps: u64,
    },
    /// Compiled once its macros are expanded.
    Expanded(Template),
}

/// Which matches of a pattern count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MatchMode {
    First,
    /// Every match, each captured in turn, as `@rxGlobal` does.
    Every,
    /// The first with a right check digit.
    Valid(Checksum),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Comparison {
    Eq,
    Ge,
    Gt,
    Le,
    Lt,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum TextTest {
    Equals,
    Contains,
    ContainsWord,
    BeginsWith,
    EndsWith,
    Within,
}

/// The `TX` names that are set when a regex gives no answer. The stock rules deny on them.
pub(crate) const REGEX_ERRORS: [&[u8]; 2] = [b"MSC_PCRE_ERROR", b"MSC_PCRE_LIMITS_EXCEEDED"];

impl Operator {
    pub fn template(&self) -> Option<&Template> {
        match self {
            Self::Number(_, argument) | Self::Text(_, argument) => Some(argument),
            Self::Search(Pattern::Expanded(pattern), _) => Some(pattern),
            _ => None,
        }
    }

    /// Whether it has side effects other than captures.
    pub fn has_effects(&self) -> bool {
        matches!(self, Self::Locate) || self.may_give_up()
    }

    /// Whether it can set [`REGEX_ERRORS`].
    pub fn may_give_up(&self) -> bool {
        match self {
            Self::Search(pattern, mode) => {
                !matches!(pattern, Pattern::Linear(_)) || matches!(mode, MatchMode::Valid(_))
            }
            _ => false,
        }
    }
}

impl Comparison {
    pub fn holds(self, value: &[u8], argument: &[u8]) -> bool {
        let order = leading_integer(value).cmp(&leading_integer(argument));
        match self {
            Self::Eq => order.is_eq(),
            Self::Ge => order.is_ge(),
            Self::Gt => order.is_gt(),
            Self::Le => order.is_le(),
            Self::Lt => order.is_lt(),
        }
    }
}

impl TextTest {
    pub fn holds(self, value: &[u8], argument: &[u8]) -> bool {
        match self {
            Self::Equals => value == argument,
            Self::Contains => memmem::find(value, argument).is_some(),
            Self::ContainsWord => contains_word(value, argument),
            Self::BeginsWith => value.starts_with(argument),
            Self::EndsWith => value.ends_with(argument),
            Self::Within => memmem::find(argument, value).is_some(),
        }
    }
}

/// Reads a number as C's `atoll` does: space, a sign and digits, and 0 if there are none.
pub(crate) fn leading_integer(text: &[u8]) -> i64 {
    let spaces = text.iter().take_while(|byte| matches!(byte, b' ' | b'\t'..=b'\r')).count();
    let (sign, digits) = match &text[spaces..] {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let digits = digits.iter().take_while(|byte| byte.is_ascii_digit());
    digits
        .fold(0, |sum, digit| sum.saturating_mul(10).saturating_add(sign * i64::from(digit - b'0')))
}

/// Whether `word` occurs with no letter on either side. Occurrences may overlap, so this is
/// Knuth-Morris-Pratt, which finds them all in linear time.
fn contains_word(text: &[u8], word: &[u8]) -> bool {
    let Some(first) = memmem::find(text, word) else { return false };
    if word.is_empty() {
        return true;
    }
    let advance = |borders: &[usize], mut matched: usize, byte: u8| {
        while matched > 0 && word.get(matched) != Some(&byte) {
            matched = borders[matched - 1];
        }
        matched + usize::from(word[matched] == byte)
    };
    let mut borders = vec![0];
    for &byte in &word[1..] {
        borders.push(advance(&borders, borders[borders.len() - 1], byte));
    }
    let is_letter = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphabetic);
    let mut matched = 0;
    (first..text.len()).any(|at| {
        matched = advance(&borders, matched, text[at]);
        matched == word.len() && !is_letter(at + 1) && !is_letter(at.wrapping_sub(word.len()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_like_atoll() {
        let texts =
            ["\t -12x", "+7", "abc", "", "- 1", "99999999999999999999", "-9223372036854775809"];
        assert_eq!(
            texts.map(|it| leading_integer(it.as_bytes())),
            [-12, 7, 0, 0, 0, i64::MAX, i64::MIN]
        );
    }

    #[test]
    fn contains_word_agrees_with_trying_each_place() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |length| -> Vec<u8> {
            (0..random.usize(length)).map(|_| b"aa-"[random.usize(..3)]).collect()
        };
        for _ in 0..3000 {
            let (text, part) = (text(0..12), text(1..5));
            let mut places = (0..text.len()).filter(|&at| text[at..].starts_with(&part));

            let free = |at: usize| text.get(at) != Some(&b'a');
            let alone = places.any(|at| free(at.wrapping_sub(1)) && free(at + part.len()));
            assert_eq!(contains_word(&text, &part), alone, "{part:?} in {text:?}");
        }
    }
}
