//! One value of a column, read directly or as serde sees it.

use arrow_buffer::ArrowNativeType;
use serde::de::{
    Deserializer, Error as _, IntoDeserializer, Visitor,
    value::{BorrowedStrDeserializer, Error, MapDeserializer, SeqDeserializer},
};
use tamis::{Request, Value};

use super::column::{Column, Offsets, Values};

/// A column, with the name of the member of an object that it gives.
pub type Member = (String, Column);

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    column: &'a Column,
    row: usize,
}

impl Column {
    #[inline]
    pub fn cell(&self, row: usize) -> Cell<'_> {
        Cell { column: self, row }
    }
}

impl<'a> Cell<'a> {
    #[inline(always)]
    pub fn is_null(self) -> bool {
        let Self { column: Column { nulls, values, .. }, row } = self;
        nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
            || matches!(values, Values::Float(numbers) if numbers[row].is_nan())
    }

    /// `None` if it is null, or no text.
    #[inline(always)]
    pub fn bytes(self) -> Option<&'a [u8]> {
        match &self.column.values {
            _ if self.is_null() => None,
            Values::Text(offsets, bytes) => Some(&bytes[offsets.of(self.row)]),
            _ => self.indirect_bytes(),
        }
    }

    fn indirect_bytes(self) -> Option<&'a [u8]> {
        match &self.column.values {
            Values::TextView(array) => Some(array.value(self.row)),
            Values::Dictionary(keys, values) => values.cell(keys[self.row]).bytes(),
            _ => None,
        }
    }

    /// The value as that of a field. The cell must not be null.
    #[inline]
    pub fn scalar(self) -> Option<Value> {
        let row = self.row;
        match &self.column.values {
            Values::Bool(array) => Some(Value::Bool(array.value(row))),
            Values::Int(numbers) => Some(Value::Int(numbers[row])),
            Values::Unsigned(numbers) => numbers[row].try_into().ok().map(Value::Int),
            Values::Float(numbers) => whole(numbers[row]).map(Value::Int),
            _ => self.bytes().map(Value::from),
        }
    }

    /// If it is a list of pairs whose texts lie end to end, adds them as headers in one copy.
    #[inline]
    pub fn add_joined_headers(self, request: &mut Request) -> Option<()> {
        fn add<O: ArrowNativeType>(request: &mut Request, offsets: &[O], bytes: &[u8]) {
            let (start, end) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
            let span = |at: usize| [0, 1, 2].map(|step| offsets[2 * at + step].as_usize() - start);
            request.add_joined_headers(&bytes[start..end], (0..offsets.len() / 2).map(span));
        }

        let Values::List(lists, pairs) = &self.column.values else { return None };
        let Column { nulls: None, values: Values::List(pairs, texts), .. } = &**pairs else {
            return None;
        };
        let Column { nulls: None, values: Values::Text(texts, bytes), .. } = &**texts else {
            return None;
        };
        let rows = lists.of(self.row);
        let halves = pairs.start(rows.start)..=pairs.start(rows.end);
        match texts {
            _ if self.is_null() || !pairs.are_pairs(rows) => return None,
            Offsets::Small(offsets) => add(request, &offsets[halves], bytes),
            Offsets::Large(offsets) => add(request, &offsets[halves], bytes),
            Offsets::Fixed(_) => return None,
        }
        Some(())
    }

    /// The items of a list, or the entries of a map.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Self> {
        let (rows, items) = match &self.column.values {
            Values::List(offsets, items) | Values::Map(offsets, items) if !self.is_null() => {
                (offsets.of(self.row), &**items)
            }
            _ => (0..0, self.column),
        };
        rows.map(|row| items.cell(row))
    }

    /// The two items of a list or a struct that has exactly two.
    #[inline]
    pub fn pair(self) -> Option<(Self, Self)> {
        match &self.column.values {
            _ if self.is_null() => None,
            Values::List(offsets, halves) => {
                let rows = offsets.of(self.row);
                (rows.len() == 2).then(|| (halves.cell(rows.start), halves.cell(rows.start + 1)))
            }
            Values::Struct(halves) => match &halves[..] {
                [(name, b), (_, a)] if name == "value" => {
                    Some((a.cell(self.row), b.cell(self.row)))
                }
                [(_, a), (_, b)] => Some((a.cell(self.row), b.cell(self.row))),
                _ => None,
            },
            _ => None,
        }
    }
}

/// The object of those of `members` that are not null in this row.
pub fn object<'a>(
    members: impl IntoIterator<Item = &'a Member>,
    row: usize,
) -> impl Deserializer<'a, Error = Error> {
    let cells =
        members.into_iter().map(move |(key, it)| (BorrowedStrDeserializer::new(key), it.cell(row)));
    MapDeserializer::new(cells.filter(|(_, it)| !it.is_null()))
}

/// A whole number counts as an integer, since pandas turns integers with gaps into floats.
fn whole(number: f64) -> Option<i64> {
    const EXACT_UP_TO: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    (number.fract() == 0.0 && number.abs() <= EXACT_UP_TO).then_some(number as i64)
}

pub fn visit_number<'de, V: Visitor<'de>>(number: f64, visitor: V) -> Result<V::Value, Error> {
    match whole(number) {
        Some(integer) => visit_integer(integer, visitor),
        None => visitor.visit_f64(number),
    }
}

/// As JSON parsers do, it shows an integer as signed only if it is negative.
pub fn visit_integer<'de, V: Visitor<'de>>(number: i64, visitor: V) -> Result<V::Value, Error> {
    match u64::try_from(number) {
        Ok(number) => visitor.visit_u64(number),
        Err(_) => visitor.visit_i64(number),
    }
}

impl<'de> IntoDeserializer<'de> for Cell<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Cell<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let row = self.row;
        let result = match &self.column.values {
            _ if self.is_null() => visitor.visit_unit(),
            Values::Bool(array) => visitor.visit_bool(array.value(row)),
            Values::Int(numbers) => visit_integer(numbers[row], visitor),
            Values::Unsigned(numbers) => visitor.visit_u64(numbers[row]),
            Values::Float(numbers) => visit_number(numbers[row], visitor),
            Values::Dictionary(keys, values) => values.cell(keys[row]).deserialize_any(visitor),
            Values::List(..) => visitor.visit_seq(SeqDeserializer::new(self.items())),
            Values::Map(..) => {
                let entries = self.items().filter_map(Self::pair);
                visitor.visit_map(MapDeserializer::new(entries.filter(|(_, it)| !it.is_null())))
            }
            Values::Struct(members) => object(members, row).deserialize_any(visitor),
            _ => {
                let bytes = self.bytes().unwrap_or_default();
                match str::from_utf8(bytes) {
                    Ok(text) => visitor.visit_borrowed_str(text),
                    Err(_) => visitor.visit_borrowed_bytes(bytes),
                }
            }
        };
        result.map_err(|cause| match &self.column.name {
            Some(name) => Error::custom(format_args!("{cause} (column {name:?})")),
            None => cause,
        })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
