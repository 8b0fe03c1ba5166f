//! JSON strings as bytes, borrowed from the file wherever they hold no escape.

use std::{borrow::Cow, fmt};

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};

use super::Error;

/// A string, or `{"hex": "00ff"}` for bytes that are not UTF-8.
#[derive(derive_more::Deref)]
#[deref(forward)]
pub struct Text<'a>(pub Cow<'a, [u8]>);

/// A string from another program, which may hold any byte or half a surrogate pair. Null is empty.
#[derive(Default, derive_more::Deref)]
#[deref(forward)]
pub struct LenientText<'a>(pub Cow<'a, [u8]>);

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(BytesVisitor).map(Text)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for LenientText<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Present<'a>(Cow<'a, [u8]>);

        impl<'de> Deserialize<'de> for Present<'de> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_bytes(BytesVisitor).map(Present)
            }
        }

        let text: Option<Present> = Option::deserialize(deserializer)?;
        Ok(text.map(|text| Self(text.0)).unwrap_or_default())
    }
}

pub struct BytesVisitor;

impl<'de> Visitor<'de> for BytesVisitor {
    type Value = Cow<'de, [u8]>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(text.as_bytes().into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(text.as_bytes().to_vec().into())
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(bytes.into())
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(bytes.to_vec().into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let fault = || de::Error::custom(r#"expected a string, or bytes as {"hex": "00ff"}"#);
        if map.next_key::<String>()?.as_deref() != Some("hex") {
            return Err(fault());
        }
        let digits: String = map.next_value()?;
        let bytes: Option<Vec<u8>> = digits.as_bytes().chunks(2).map(hex_byte).collect();
        match (bytes, map.next_key::<IgnoredAny>()?) {
            (Some(bytes), None) => Ok(bytes.into()),
            _ => Err(fault()),
        }
    }
}

/// The byte that exactly two hex digits stand for.
pub fn hex_byte(digits: &[u8]) -> Option<u8> {
    let &[high, low] = digits else { return None };
    Some((char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8)
}

/// Decodes base64, padded or not, wrapped or not.
pub fn base64(text: &[u8]) -> Result<Vec<u8>, String> {
    const ENGINE: GeneralPurpose = GeneralPurpose::new(
        &alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let unwrapped = || text.iter().copied().filter(|it| !matches!(it, b'\r' | b'\n'));
    ENGINE
        .decode(text)
        .or_else(|_| ENGINE.decode(unwrapped().collect::<Vec<u8>>()))
        .map_err(|_| "expected base64".into())
}

/// Parses a record of another program's JSON format.
pub fn parse_json<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Error> {
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(Error::new("expected a JSON object"));
    }
    serde_json::from_slice(json).map_err(|error| Error::json(json, &error, ""))
}
