//! Arrow arrays, with their types resolved once.

use std::ops::Range;

use arrow_array::{
    Array, ArrowPrimitiveType, BinaryViewArray, BooleanArray, GenericByteArray, cast::AsArray,
    types::*,
};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, TimeUnit};

pub struct Column {
    /// Its name in the table, for errors. One inside a list or a struct has none.
    pub name: Option<String>,
    pub nulls: Option<NullBuffer>,
    pub values: Values,
}

pub enum Values {
    Null,
    Bool(BooleanArray),
    Int(Vec<i64>),
    Unsigned(Vec<u64>),
    /// Floats, and times that are not whole Unix seconds.
    Float(Vec<f64>),
    /// Strings or bytes, end to end.
    Text(Offsets, Buffer),
    TextView(BinaryViewArray),
    Dictionary(Vec<usize>, Box<Column>),
    List(Offsets, Box<Column>),
    /// Its entries are structs of a key and a value.
    Map(Offsets, Box<Column>),
    Struct(Vec<(String, Column)>),
}

pub enum Offsets {
    Small(OffsetBuffer<i32>),
    Large(OffsetBuffer<i64>),
    Fixed(usize),
}

impl Offsets {
    #[inline(always)]
    pub fn start(&self, row: usize) -> usize {
        match self {
            Self::Small(offsets) => offsets[row] as usize,
            Self::Large(offsets) => offsets[row] as usize,
            Self::Fixed(size) => row * size,
        }
    }

    #[inline(always)]
    pub fn of(&self, row: usize) -> Range<usize> {
        self.start(row)..self.start(row + 1)
    }

    /// Whether each of these rows has two items.
    #[inline]
    pub fn are_pairs(&self, rows: Range<usize>) -> bool {
        let ends = rows.start..=rows.end;
        match self {
            Self::Small(offsets) => offsets[ends].windows(2).all(|it| it[1] - it[0] == 2),
            Self::Large(offsets) => offsets[ends].windows(2).all(|it| it[1] - it[0] == 2),
            Self::Fixed(size) => *size == 2,
        }
    }
}

fn text<T: ByteArrayType>(
    array: &GenericByteArray<T>,
    offsets: fn(OffsetBuffer<T::Offset>) -> Offsets,
) -> Values {
    Values::Text(offsets(array.offsets().clone()), array.values().clone())
}

fn widened<T: ArrowPrimitiveType<Native: Into<Wide>>, Wide>(array: &dyn Array) -> Vec<Wide> {
    array.as_primitive::<T>().values().iter().map(|&it| it.into()).collect()
}

/// Reads fixed-point numbers that have this many decimal digits, as times and decimals do.
fn scaled<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array, digits: u32) -> Values {
    let counts = array.as_primitive::<T>().values().iter().map(|&it| it.into());
    let unit = 10i128.pow(digits);
    let whole = |count| i64::try_from(count / unit).ok().filter(|_| count % unit == 0);
    let float = |count| (count / unit) as f64 + (count % unit) as f64 / unit as f64;
    // Integers stay exact where floats would not.
    match counts.clone().map(whole).collect() {
        Some(integers) => Values::Int(integers),
        None => Values::Float(counts.map(float).collect()),
    }
}

impl Column {
    /// Fails with the type of the array if no part of a request can have that type.
    pub fn new(array: &dyn Array) -> Result<Self, DataType> {
        let inner = |array: &dyn Array| Self::new(array).map(Box::new);
        let values = match array.data_type() {
            DataType::Null => Values::Null,
            DataType::Boolean => Values::Bool(array.as_boolean().clone()),
            DataType::Int8 => Values::Int(widened::<Int8Type, _>(array)),
            DataType::Int16 => Values::Int(widened::<Int16Type, _>(array)),
            DataType::Int32 => Values::Int(widened::<Int32Type, _>(array)),
            DataType::Int64 => Values::Int(widened::<Int64Type, _>(array)),
            DataType::UInt8 => Values::Unsigned(widened::<UInt8Type, _>(array)),
            DataType::UInt16 => Values::Unsigned(widened::<UInt16Type, _>(array)),
            DataType::UInt32 => Values::Unsigned(widened::<UInt32Type, _>(array)),
            DataType::UInt64 => Values::Unsigned(widened::<UInt64Type, _>(array)),
            DataType::Float32 => Values::Float(widened::<Float32Type, _>(array)),
            DataType::Float64 => Values::Float(widened::<Float64Type, _>(array)),
            &DataType::Decimal32(_, scale @ 0..=38) => scaled::<Decimal32Type>(array, scale as u32),
            &DataType::Decimal64(_, scale @ 0..=38) => scaled::<Decimal64Type>(array, scale as u32),
            &DataType::Decimal128(_, scale @ 0..=38) => {
                scaled::<Decimal128Type>(array, scale as u32)
            }
            DataType::Timestamp(unit, _) => match unit {
                TimeUnit::Second => scaled::<TimestampSecondType>(array, 0),
                TimeUnit::Millisecond => scaled::<TimestampMillisecondType>(array, 3),
                TimeUnit::Microsecond => scaled::<TimestampMicrosecondType>(array, 6),
                TimeUnit::Nanosecond => scaled::<TimestampNanosecondType>(array, 9),
            },
            DataType::Utf8 => text(array.as_string(), Offsets::Small),
            DataType::LargeUtf8 => text(array.as_string(), Offsets::Large),
            DataType::Binary => text(array.as_binary(), Offsets::Small),
            DataType::LargeBinary => text(array.as_binary(), Offsets::Large),
            DataType::FixedSizeBinary(size) => {
                let bytes = array.as_fixed_size_binary().values().clone();
                Values::Text(Offsets::Fixed(*size as usize), bytes)
            }
            DataType::Utf8View => Values::TextView(array.as_string_view().clone().to_binary_view()),
            DataType::BinaryView => Values::TextView(array.as_binary_view().clone()),
            DataType::Dictionary(..) => match array.as_any_dictionary() {
                empty if empty.values().is_empty() => Values::Null,
                array => Values::Dictionary(array.normalized_keys(), inner(array.values())?),
            },
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                Values::List(Offsets::Small(list.offsets().clone()), inner(list.values())?)
            }
            DataType::LargeList(_) => {
                let list = array.as_list::<i64>();
                Values::List(Offsets::Large(list.offsets().clone()), inner(list.values())?)
            }
            DataType::FixedSizeList(_, size) => {
                let items = inner(array.as_fixed_size_list().values())?;
                Values::List(Offsets::Fixed(*size as usize), items)
            }
            DataType::Map(..) => {
                let map = array.as_map();
                Values::Map(Offsets::Small(map.offsets().clone()), inner(map.entries())?)
            }
            DataType::Struct(fields) => Values::Struct(
                (fields.iter().zip(array.as_struct().columns()))
                    .map(|(field, member)| Ok((field.name().clone(), Self::new(member)?)))
                    .collect::<Result<_, _>>()?,
            ),
            other => return Err(other.clone()),
        };
        Ok(Self { name: None, nulls: array.logical_nulls(), values })
    }

    /// Whether each cell is a sequence of pairs of texts, in whatever way Arrow can say so.
    pub fn holds_pairs(&self) -> bool {
        let (Values::List(_, items) | Values::Map(_, items)) = &self.values else { return false };
        match &items.values {
            Values::List(_, halves) => halves.holds_text(),
            Values::Struct(halves) => {
                matches!(&halves[..], [(_, a), (_, b)] if a.holds_text() && b.holds_text())
            }
            _ => false,
        }
    }

    pub fn holds_text(&self) -> bool {
        match &self.values {
            Values::Dictionary(_, values) => values.holds_text(),
            Values::Bool(_) | Values::Int(_) | Values::Unsigned(_) | Values::Float(_) => false,
            Values::List(..) | Values::Map(..) | Values::Struct(_) => false,
            _ => true,
        }
    }
}
