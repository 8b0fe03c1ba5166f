//! The types of the Rules language, and owned values of them.

use std::{collections::BTreeMap, net::IpAddr};

/// The type of a field, or of a function's argument or result.
#[derive(Clone, Debug, PartialEq, Eq, Hash, derive_more::Display)]
#[non_exhaustive]
pub enum Type {
    /// Any bytes, not necessarily UTF-8.
    Bytes,
    /// A signed 64-bit integer.
    Int,
    /// True or false.
    Bool,
    /// An IPv4 or IPv6 address.
    Ip,
    /// A sequence.
    #[display("Array<{_0}>")]
    Array(Box<Type>),
    /// Values by key, where keys are bytes.
    #[display("Map<{_0}>")]
    Map(Box<Type>),
}

impl Type {
    /// An array of `element`.
    pub fn array(element: Self) -> Self {
        Self::Array(Box::new(element))
    }

    /// A map from bytes to `value`.
    pub fn map(value: Self) -> Self {
        Self::Map(Box::new(value))
    }

    /// Reads a value of this type as an option or a header spells it. A `Bool` is `true`, `false`, `1`
    /// or `0`, an array is `A,B`, and a map is `KEY=A,OTHER=B`.
    pub fn parse(&self, text: &[u8]) -> Option<Value> {
        let word = || str::from_utf8(text.trim_ascii()).ok();
        let items =
            text.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).filter(|it| !it.is_empty());
        Some(match self {
            Self::Bytes => text.into(),
            Self::Int => Value::Int(word()?.parse().ok()?),
            Self::Ip => Value::Ip(word()?.parse().ok()?),
            Self::Bool => Value::Bool(match &*word()?.to_ascii_lowercase() {
                "true" | "1" => true,
                "false" | "0" => false,
                _ => return None,
            }),
            Self::Array(item) => {
                Value::Array(items.map(|it| item.parse(it)).collect::<Option<_>>()?)
            }
            Self::Map(value) => {
                let entry = |it: &[u8]| {
                    let at = it.iter().position(|&byte| byte == b'=')?;
                    Some((it[..at].to_vec(), value.parse(&it[at + 1..])?))
                };
                Value::Map(items.map(entry).collect::<Option<_>>()?)
            }
        })
    }
}

/// A value of some [`Type`]. Text, numbers, addresses and vectors convert with `into`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Value {
    Bytes(Vec<u8>),
    Int(i64),
    Bool(bool),
    Ip(IpAddr),
    Array(Vec<Value>),
    Map(BTreeMap<Vec<u8>, Value>),
}

impl Value {
    /// Whether it has the type `expected`. An empty array or map matches any type of element.
    pub fn is(&self, expected: &Type) -> bool {
        match (self, expected) {
            (Self::Bytes(_), Type::Bytes) | (Self::Int(_), Type::Int) => true,
            (Self::Bool(_), Type::Bool) | (Self::Ip(_), Type::Ip) => true,
            (Self::Array(items), Type::Array(element)) => items.iter().all(|it| it.is(element)),
            (Self::Map(entries), Type::Map(value)) => entries.values().all(|it| it.is(value)),
            _ => false,
        }
    }
}

macro_rules! conversions {
    ($($from:ty => $variant:ident,)*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions! {
    &str => Bytes,
    String => Bytes,
    &[u8] => Bytes,
    Vec<u8> => Bytes,
    i64 => Int,
    bool => Bool,
    IpAddr => Ip,
    Vec<Value> => Array,
}
