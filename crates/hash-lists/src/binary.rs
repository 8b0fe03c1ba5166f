//! Raw hashes and NumPy arrays.

use std::io::{self, Cursor, Read};

use tamis_hash::Kind;

use crate::{
    Format, ListError, ListSetting,
    error::{Place, Result, invalid},
    record::{Record, Sink},
    text::Text,
};

pub(crate) const NPY_MAGIC: &[u8] = b"\x93NUMPY";

#[derive(Clone, Copy)]
struct Integer {
    size: usize,
    signed: bool,
    big_endian: bool,
}

impl Integer {
    const BYTE: Self = Self { size: 1, signed: false, big_endian: false };

    /// From a NumPy type such as `<i8`.
    fn described(descr: &str) -> Option<Self> {
        let [
            order @ (b'<' | b'>' | b'|'),
            class @ (b'u' | b'i' | b'b'),
            size @ (b'1' | b'2' | b'4' | b'8'),
        ] = *descr.as_bytes()
        else {
            return None;
        };
        Some(Self {
            size: usize::from(size - b'0'),
            signed: class == b'i',
            big_endian: order == b'>',
        })
    }

    fn to_byte(self, bytes: &[u8]) -> Option<u8> {
        let (&low, high) = if self.big_endian { bytes.split_last() } else { bytes.split_first() }?;
        let negative = self.signed && high.is_empty() && low >= 128;
        (!negative && high.iter().all(|&byte| byte == 0)).then_some(low)
    }
}

pub(crate) fn read_raw(bytes: Text, kind: Kind, sink: &mut Sink) -> Result<()> {
    sink.report.format = Some(Format::Raw);
    read_rows(bytes, Integer::BYTE, kind.width(), None, sink)
}

pub(crate) fn read_npy(mut bytes: Text, sink: &mut Sink) -> Result<()> {
    let Ok(header) = npy_header(&mut bytes) else {
        return invalid("expected a NumPy header of at most 64 KiB");
    };
    let value = |key: &str| Some(header.split_once(key)?.1.split_once(':')?.1.trim_start());
    let descr = value("descr").and_then(|descr| descr.split(['\'', '"']).nth(1));
    let Some(integer) = descr.and_then(Integer::described) else {
        return invalid("the array does not hold integers; save it as uint8");
    };
    let shape = value("shape").and_then(|shape| {
        let (sizes, _) = shape.strip_prefix('(')?.split_once(')')?;
        sizes.split_terminator(',').map(|size| size.trim().parse().ok()).collect::<Option<Vec<_>>>()
    });
    let (rows, columns) = match shape.unwrap_or_default()[..] {
        [columns @ (144 | 32 | 256)] => (1, columns as usize),
        [rows, columns @ (144 | 32 | 256)] => (rows, columns as usize),
        ref shape => {
            let expected = "[N, 144], [N, 32] or [N, 256]";
            return invalid(format!("the array's shape is {shape:?}, expected {expected}"));
        }
    };
    if value("fortran_order").is_some_and(|order| order.starts_with("True")) {
        bytes = Text::new(Box::new(Cursor::new(transpose(bytes, rows, columns, integer.size)?)));
    }
    sink.report.format = Some(Format::Npy);
    read_rows(bytes, integer, columns, Some(rows), sink)
}

/// Reads rows that have an integer for each byte of a hash, or for each bit. `declared` is how many
/// rows the header says there are, if there is one.
fn read_rows(
    mut bytes: Text,
    integer: Integer,
    columns: usize,
    declared: Option<u64>,
    sink: &mut Sink,
) -> Result<()> {
    let kind = if columns == 144 { Kind::L2 } else { Kind::Pdq };
    if let Some(expected) = sink.hashes.kind.replace(kind).filter(|&expected| expected != kind) {
        let mut error = ListError::new(format!("the hashes are {kind}, expected {expected}"));
        error.setting = declared.is_none().then_some(ListSetting::Kind);
        return Err(error);
    }
    let (size, mut done) = (columns * integer.size, 0);
    loop {
        let place = Place::Record(done + 1);
        let found = bytes.fill_to(size).map_err(|error| error.at(place))?.len();
        let whole = declared.map_or(u64::MAX, |rows| rows - done).min((found / size) as u64);
        let (count, hashes) = match (whole, declared) {
            (0, Some(rows)) if found > 0 || done < rows => {
                let cause = format!("the array does not have the {rows} rows that its header says");
                return Err(ListError::new(cause).at(place));
            }
            (0, _) if found == 0 => return Ok(()),
            (0, _) => return sink.take(place, invalid(format!("{found} bytes, expected {size}"))),
            _ if size == kind.width() && !integer.signed => {
                (whole, Ok(bytes.take_bytes(whole as usize * size).to_vec()))
            }
            _ => (1, to_hash(bytes.take_bytes(size), integer, columns == 256)),
        };
        sink.take(place, hashes.map(|hashes| Record::Hashes(kind, hashes)))?;
        done += count;
    }
}

fn to_hash(row: &[u8], integer: Integer, are_bits: bool) -> Result<Vec<u8>> {
    let most = if are_bits { 1 } else { 255 };
    let value = |(bytes, number): (&[u8], usize)| match integer.to_byte(bytes) {
        Some(value) if value <= most => Ok(value),
        _ => invalid(format!("value {number} is not from 0 to {most}")),
    };
    let values: Vec<_> = row.chunks(integer.size).zip(1..).map(value).collect::<Result<_>>()?;
    let pack = |bits: &[u8]| bits.iter().fold(0, |byte, bit| byte << 1 | bit);
    Ok(if are_bits { values.chunks(8).map(pack).collect() } else { values })
}

fn npy_header(source: &mut impl Read) -> io::Result<String> {
    let (mut start, mut length) = ([0; 8], [0; 4]);
    source.read_exact(&mut start)?;
    source.read_exact(&mut length[..if start[6] == 1 { 2 } else { 4 }])?;
    let length = u32::from_le_bytes(length);
    if !start.starts_with(NPY_MAGIC) || length > 1 << 16 {
        return Err(io::ErrorKind::InvalidData.into());
    }
    io::read_to_string(source.take(length.into()))
}

/// An array stored column by column cannot be streamed: its first hash ends near the file's end.
fn transpose(source: Text, rows: u64, columns: usize, size: usize) -> Result<Vec<u8>> {
    let mut stored = Vec::new();
    let declared = rows.saturating_mul((columns * size) as u64);
    source.take(declared.saturating_add(1)).read_to_end(&mut stored)?;
    if stored.len() as u64 != declared {
        return invalid("the array's size is not what its header says");
    }
    let rows = rows as usize;
    let cell = |at: usize| &stored[(at % columns * rows + at / columns) * size..][..size];
    Ok((0..rows * columns).flat_map(cell).copied().collect())
}
