//! A serde deserializer for a row, so that it is read by the same code as a line of traffic.

use serde::de::{
    self, DeserializeSeed, Deserializer, MapAccess, Visitor,
    value::{BorrowedStrDeserializer, BytesDeserializer, Error, MapAccessDeserializer},
};

use super::column::Column;

/// A column that gives a part of a request.
pub struct NamedColumn {
    /// The member, field or header that it gives.
    pub key: String,
    /// Its name in the table, for errors.
    pub name: String,
    pub column: Column,
}

/// A member of the object that a row stands for.
#[allow(clippy::large_enum_variant, reason = "a table has a handful")]
pub enum Member {
    Column(NamedColumn),
    Object(&'static str, Vec<Member>),
    /// A path and a query.
    Uri(Option<NamedColumn>, Option<NamedColumn>),
}

impl Member {
    pub fn key(&self) -> &str {
        match self {
            Self::Column(input) => &input.key,
            Self::Object(key, _) => key,
            Self::Uri(..) => "uri",
        }
    }

    pub fn is_null(&self, row: usize) -> bool {
        match self {
            Self::Column(input) => input.column.cell(row).is_null(),
            Self::Object(_, members) => members.iter().all(|it| it.is_null(row)),
            Self::Uri(..) => false,
        }
    }
}

/// The object of those of `members` that are not null in this row.
pub fn object<'a>(
    members: impl Iterator<Item = &'a Member>,
    row: usize,
) -> impl Deserializer<'a, Error = Error> {
    MapAccessDeserializer::new(Members { rest: members, current: None, row })
}

/// The parts of a URI, to be joined.
pub fn uri<'a>(
    path: &'a Option<NamedColumn>,
    query: &'a Option<NamedColumn>,
    row: usize,
) -> [&'a [u8]; 3] {
    let [path, query] = [path, query].map(|it| it.as_ref()?.column.cell(row).bytes());
    let query = query.unwrap_or_default();
    // Some logs keep the question mark with the query.
    let mark: &[u8] = if matches!(query, [] | [b'?', ..]) { b"" } else { b"?" };
    [path.unwrap_or(b"/"), mark, query]
}

struct Members<'a, I> {
    rest: I,
    current: Option<&'a Member>,
    row: usize,
}

impl<'de, I: Iterator<Item = &'de Member>> MapAccess<'de> for Members<'de, I> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        key: K,
    ) -> Result<Option<K::Value>, Error> {
        self.current = self.rest.find(|member| !member.is_null(self.row));
        self.current.map(|it| key.deserialize(BorrowedStrDeserializer::new(it.key()))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, value: V) -> Result<V::Value, Error> {
        let row = self.row;
        match self.current.expect("a key comes before its value") {
            Member::Column(NamedColumn { name, column, .. }) => value
                .deserialize(column.cell(row))
                .map_err(|cause| de::Error::custom(format_args!("{cause} (column {name:?})"))),
            Member::Object(_, members) => value.deserialize(Present(object(members.iter(), row))),
            Member::Uri(path, query) => {
                value.deserialize(Present(BytesDeserializer::new(&uri(path, query, row).concat())))
            }
        }
    }
}

/// A value that can also be read as an option.
struct Present<D>(D);

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Present<D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        visitor.visit_some(self.0)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
