//! The `fields` of a JSON record, typed by a scheme.

use std::{collections::BTreeMap, fmt, net::IpAddr};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Unexpected, Visitor};
use tamis_diagnostic::quoted;
use tamis_filter::Scheme;
use tamis_http::{Field, Type, Value};

use super::text::{BytesVisitor, Text};

/// Reads an object of field names and values. Null leaves a field missing.
pub struct Fields<'s>(pub &'s Scheme);

impl<'de, 's> DeserializeSeed<'de> for Fields<'s> {
    type Value = Vec<(&'s Field, Value)>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, 's> Visitor<'de> for Fields<'s> {
    type Value = Vec<(&'s Field, Value)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of field names and values")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::new();
        while let Some(name) = map.next_key::<Text>()? {
            let known = str::from_utf8(&name).ok().and_then(|name| self.0.field(name));
            let field = known.ok_or_else(|| de::Error::custom(unknown(&name, self.0)))?;
            let value = map.next_value_seed(Typed { field, ty: field.ty() })?;
            fields.extend(value.map(|value| (field, value)));
        }
        Ok(fields)
    }
}

fn unknown(name: &[u8], scheme: &Scheme) -> String {
    let names = scheme.fields().map(|(name, _)| name);
    match tamis_diagnostic::nearest(&String::from_utf8_lossy(name), names) {
        Some(near) => format!("unknown field {}; did you mean `{near}`?", quoted(name)),
        None => format!("unknown field {}", quoted(name)),
    }
}

/// Reads the value of `field`, or a part of it, of type `ty`. Only the whole value may be null.
#[derive(Clone, Copy)]
struct Typed<'a> {
    field: &'a Field,
    ty: &'a Type,
}

impl Typed<'_> {
    fn accept<E: de::Error>(
        self,
        value: Option<Value>,
        seen: Unexpected,
    ) -> Result<Option<Value>, E> {
        value
            .filter(|value| value.is(self.ty))
            .map(Some)
            .ok_or_else(|| E::invalid_value(seen, &self))
    }
}

impl<'de> DeserializeSeed<'de> for Typed<'_> {
    type Value = Option<Value>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Typed<'_> {
    type Value = Option<Value>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wanted = match self.ty {
            Type::Bytes => "a string",
            Type::Int => "a 64-bit integer",
            Type::Bool => "true or false",
            Type::Ip => "an IP address",
            Type::Array(_) => "an array",
            _ => "an object",
        };
        write!(f, "{wanted} (`{}` is of type {})", self.field.name(), self.field.ty())
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        let is_whole = self.ty == self.field.ty();
        if is_whole { Ok(None) } else { Err(E::invalid_type(Unexpected::Unit, &self)) }
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Self::Value, E> {
        self.accept(Some(value.into()), Unexpected::Bool(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self::Value, E> {
        self.accept(Some(value.into()), Unexpected::Signed(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Self::Value, E> {
        self.accept(value.try_into().ok().map(Value::Int), Unexpected::Unsigned(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        let value = match self.ty {
            Type::Ip => text.parse::<IpAddr>().ok().map(Value::Ip),
            _ => Some(text.into()),
        };
        self.accept(value, Unexpected::Str(text))
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        self.accept(Some(bytes.into()), Unexpected::Bytes(bytes))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
        let Type::Array(ty) = self.ty else { return self.accept(None, Unexpected::Seq) };
        let mut items = Vec::new();
        while let Some(item) = seq.next_element_seed(Self { ty, ..self })? {
            items.extend(item);
        }
        Ok(Some(Value::Array(items)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let ty = match self.ty {
            Type::Map(ty) => ty,
            Type::Bytes => return Ok(Some(BytesVisitor.visit_map(map)?.into_owned().into())),
            _ => return self.accept(None, Unexpected::Map),
        };
        let mut entries = BTreeMap::new();
        while let Some(key) = map.next_key::<Text>()? {
            let value = map.next_value_seed(Self { ty, ..self })?;
            entries.extend(value.map(|value| (key.0.into_owned(), value)));
        }
        Ok(Some(Value::Map(entries)))
    }
}
