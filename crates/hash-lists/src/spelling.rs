//! From the text of one hash to its bytes.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use tamis_diagnostic::pasted;
use tamis_hash::{Hash, Kind};

use crate::{
    Format, ListError, ListSetting,
    error::{Result, invalid},
};

/// How the bytes of a hash are written as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    Hex,
    Base64,
    Decimal,
}

/// The length of the shortest hash, which is PDQ in base64 without padding.
const SHORTEST: usize = 43;

const HEX_SEPARATORS: [char; 3] = [' ', ':', '\t'];
pub(crate) const DECIMAL_SEPARATORS: [char; 4] = [',', ';', ' ', '\t'];

pub(crate) fn hex_or_decimal() -> ListError {
    let formats = ListSetting::Format(&[Format::Hex, Format::Decimal]);
    ListError::needs(formats, "two-digit numbers may be hex or decimal")
}

impl Format {
    /// The spelling of every hash in this format, if it has just one.
    pub(crate) fn spelling(self) -> Option<Spelling> {
        [Spelling::Hex, Spelling::Base64, Spelling::Decimal]
            .into_iter()
            .find(|spelling| spelling.format() == self)
    }
}

impl Spelling {
    pub fn format(self) -> Format {
        match self {
            Self::Hex => Format::Hex,
            Self::Base64 => Format::Base64,
            Self::Decimal => Format::Decimal,
        }
    }

    /// How `text` is spelled, whether or not it is a whole hash; `None` if that cannot be told.
    /// The length is tested before the characters, since hex digits are valid base64 too.
    pub fn of(text: &str) -> Option<Self> {
        let text = unquote(text);
        if text.contains([',', ';']) {
            Some(Self::Decimal)
        } else if text.contains(HEX_SEPARATORS) {
            let pairs = tokens(text, &HEX_SEPARATORS).all(|token| token.len() == 2);
            let numbers = tokens(text, &DECIMAL_SEPARATORS).all(is_number);
            match (pairs, numbers) {
                (true, true) if tokens(text, &HEX_SEPARATORS).count() == Kind::L2.width() => None,
                (false, true) => Some(Self::Decimal),
                _ => Some(Self::Hex),
            }
        } else if matches!(text.len(), 192 | 43 | 44) {
            Some(Self::Base64)
        } else if matches!(text.len(), 288 | 64) || is_hex(without_hex_prefix(text)) {
            Some(Self::Hex)
        } else {
            Some(Self::Base64)
        }
    }

    fn decode(self, text: &str, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.clear();
        match self {
            Self::Hex => decode_hex(unquote(text), bytes),
            Self::Base64 => decode_base64(unquote(text), bytes),
            Self::Decimal => decode_decimal(unquote(text), bytes),
        }
    }
}

/// Takes off the spaces, quotes and brackets around a hash.
pub(crate) fn unquote(text: &str) -> &str {
    let text = text.trim();
    match text.as_bytes() {
        [b'"', .., b'"'] | [b'\'', .., b'\''] | [b'[', .., b']'] | [b'(', .., b')'] => text
            .trim_matches(['"', '\''])
            .trim_start_matches(['[', '('])
            .trim_end_matches([']', ')'])
            .trim(),
        _ => text,
    }
}

pub(crate) fn tokens<'a>(text: &'a str, separators: &'a [char]) -> impl Iterator<Item = &'a str> {
    text.split(separators).filter(|token| !token.is_empty())
}

/// Digits, or a number as NumPy and spreadsheets write one: `12.0` or `1.2e+01`.
pub(crate) fn is_number(text: &str) -> bool {
    let is_digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    is_digits || text.contains('.') && text.parse::<f64>().is_ok()
}

pub(crate) fn to_byte(number: &str) -> Option<u8> {
    let exactly = |value: f64| Some(value as u8).filter(|&byte| f64::from(byte) == value);
    number
        .parse()
        .ok()
        .or_else(|| number.parse().ok().filter(|_| is_number(number)).and_then(exactly))
}

pub(crate) fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn without_hex_prefix(text: &str) -> &str {
    text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text)
}

fn decode_hex(text: &str, bytes: &mut Vec<u8>) -> Result<()> {
    let digits = without_hex_prefix(text);
    bytes.resize(digits.len() / 2, 0);
    if const_hex::decode_to_slice(digits, bytes).is_ok() {
        return Ok(());
    }
    let is_stray = |c: char| !c.is_ascii_hexdigit() && !HEX_SEPARATORS.contains(&c);
    if let Some(at) = digits.chars().position(is_stray) {
        let at = at + 1 + text.len() - digits.len();
        return invalid(format!("character {at} of the hash is not a hex digit"));
    }
    if !digits.contains(HEX_SEPARATORS) {
        return invalid(format!("an odd number of hex digits, {}", digits.len()));
    }
    bytes.clear();
    for (at, pair) in tokens(digits, &HEX_SEPARATORS).enumerate() {
        match u8::from_str_radix(pair, 16) {
            Ok(byte) if pair.len() == 2 => bytes.push(byte),
            _ => return invalid(format!("byte {} of the hash is not two hex digits", at + 1)),
        }
    }
    Ok(())
}

fn decode_base64(text: &str, bytes: &mut Vec<u8>) -> Result<()> {
    const CONFIG: GeneralPurposeConfig =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    static STANDARD: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, CONFIG);
    static URL_SAFE: GeneralPurpose = GeneralPurpose::new(&alphabet::URL_SAFE, CONFIG);

    let url_safe = memchr::memchr2(b'-', b'_', text.as_bytes()).is_some();
    match if url_safe { &URL_SAFE } else { &STANDARD }.decode_vec(text, bytes) {
        Ok(()) => Ok(()),
        Err(base64::DecodeError::InvalidByte(at, _)) => {
            invalid(format!("character {} of the hash is not base64", at + 1))
        }
        Err(_) => invalid(format!("{} characters do not make a hash in base64", text.len())),
    }
}

fn decode_decimal(text: &str, bytes: &mut Vec<u8>) -> Result<()> {
    let text = text.trim_end_matches(DECIMAL_SEPARATORS);
    let mut push = |number: &str| match to_byte(number.trim()) {
        Some(byte) => {
            bytes.push(byte);
            Ok(())
        }
        None => invalid(format!("value {} is not an integer from 0 to 255", bytes.len() + 1)),
    };
    if text.contains([',', ';']) {
        text.split([',', ';']).try_for_each(&mut push)?;
    } else {
        text.split_ascii_whitespace().try_for_each(&mut push)?;
    }
    match bytes.len() {
        144 => Ok(()),
        count => invalid(format!("{count} values, expected 144")),
    }
}

/// The hash that `text` is, in any spelling.
pub(crate) fn hash_in(text: &str) -> Option<Hash> {
    let mut bytes = Vec::new();
    Spelling::of(text).unwrap_or(Spelling::Hex).decode(text, &mut bytes).ok()?;
    Hash::new(&bytes).ok()
}

pub(crate) fn kind_of(text: &str) -> Option<Kind> {
    hash_in(text).map(|hash| hash.kind())
}

/// The parts of `text` that could be a hash: all of it, its words, and its runs of hex digits.
fn hash_like_parts(text: &str) -> impl Iterator<Item = &str> {
    let text = if text.len() >= SHORTEST { text } else { "" };
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=-_".contains(c));
    let runs = text.split(|c: char| !c.is_ascii_hexdigit());
    [text].into_iter().chain(words).chain(runs).filter(|part| part.len() >= SHORTEST)
}

/// Whether `text` has a hash in it, and so must not be shown as a label.
pub(crate) fn holds_hash(text: &str) -> bool {
    hash_like_parts(text)
        .any(|part| (part.len() >= 64 || part.ends_with('=')) && kind_of(part).is_some())
}

/// Whether `line` has a hash in it, or enough numbers to make one.
pub(crate) fn may_be_record(line: &str) -> bool {
    let numbers = line.split([',', ';', '|', ' ', '\t', '"']).filter(|token| is_number(token));
    holds_hash(line) || numbers.count() >= Kind::L2.width()
}

/// Whether `text` has this very hash in it, in any spelling.
pub(crate) fn contains_this_hash(text: &str, hash: &Hash) -> bool {
    hash_like_parts(text).any(|part| hash_in(part).as_ref() == Some(hash))
}

/// Reads the hashes of one list, and checks that they all have the same spelling and kind.
#[derive(Default)]
pub(crate) struct HashReader {
    pub spelling: Option<Spelling>,
    pub kind: Option<Kind>,
    /// The caller named the kind, so a hash marked as the other kind is passed over.
    kind_was_named: bool,
    /// The kind of the hashes that were passed over, if any were.
    pub other_kind: Option<Kind>,
    pub max_record_bytes: usize,
    bytes: Vec<u8>,
}

impl HashReader {
    pub fn new(kind: Option<Kind>, max_record_bytes: usize) -> Self {
        Self { kind, kind_was_named: kind.is_some(), max_record_bytes, ..Self::default() }
    }

    /// Whether to read a hash that the list marks as being of `kind`.
    pub fn wants(&mut self, kind: Kind) -> Result<bool> {
        if *self.kind.get_or_insert(kind) == kind {
            Ok(true)
        } else if self.kind_was_named {
            self.other_kind = Some(kind);
            Ok(false)
        } else {
            Err(ListError::needs(ListSetting::Kind, "the list has both l2-144 and pdq hashes"))
        }
    }

    pub fn read(&mut self, text: &str) -> Result<Hash> {
        let Some(spelling) = self.spelling.or_else(|| Spelling::of(text)) else {
            return Err(hex_or_decimal());
        };
        if self.spelling.is_none() && text.len() < SHORTEST && !is_hex(text) {
            return invalid("expected a hash in hex, base64 or decimal");
        }
        let hash = self.read_as(spelling, text)?;
        self.spelling = Some(spelling);
        Ok(hash)
    }

    pub fn read_as(&mut self, spelling: Spelling, text: &str) -> Result<Hash> {
        if let Err(error) = spelling.decode(text, &mut self.bytes) {
            // A curly quote or an invisible character is the likelier cause, and hard to spot.
            return pasted(text).next().map_or(Err(error), |found| invalid(found.help));
        }
        let found = self.bytes.len();
        match (Hash::new(&self.bytes), self.kind) {
            (Ok(hash), kind) if kind.is_none_or(|kind| kind == hash.kind()) => {
                self.kind = Some(hash.kind());
                Ok(hash)
            }
            (Ok(hash), Some(kind)) => invalid(format!(
                "{found} bytes, expected {}: this hash is {}, not {kind}",
                kind.width(),
                hash.kind()
            )),
            (_, Some(kind)) => invalid(format!("{found} bytes, expected {}", kind.width())),
            (_, None) => invalid(format!("{found} bytes, expected 144 (or 32 for PDQ)")),
        }
    }
}
