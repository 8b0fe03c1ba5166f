//! Raw hashes and NumPy arrays.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use tamis_hash::{Hash, Kind};

use crate::{
    error::{ParseError, Place, Spoils, bad_list, bad_record},
    parser::{Next, Parser, Record},
    spelling::HashReader,
    text::Source,
};

pub(crate) const NPY_MAGIC: &[u8] = b"\x93NUMPY";

/// Rows of integers, one hash each.
pub(crate) struct Rows<'a> {
    source: BufReader<Source<'a>>,
    kind: Kind,
    integer: Integer,
    /// One value for each byte of the hash, or for each bit.
    columns: usize,
    /// How many rows the header declares.
    declared: Option<u64>,
    /// How many rows have been begun, which is the number of the current one.
    started: u64,
    row: Vec<u8>,
}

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

impl<'a> Rows<'a> {
    pub fn raw(source: Source<'a>, kind: Kind) -> Self {
        Self {
            source: BufReader::with_capacity(128 << 10, source),
            kind,
            integer: Integer::BYTE,
            columns: kind.width(),
            declared: None,
            started: 0,
            row: Vec::new(),
        }
    }

    pub fn npy(mut source: Source<'a>) -> Result<Self, ParseError> {
        let Ok(header) = npy_header(&mut source) else {
            return bad_list("expected a NumPy header of at most 64 KiB");
        };
        let value = |key: &str| Some(header.split_once(key)?.1.split_once(':')?.1.trim_start());
        let descr = value("descr").and_then(|descr| descr.split(['\'', '"']).nth(1));
        let Some(integer) = descr.and_then(Integer::described) else {
            return bad_list("the array does not hold integers; save it as uint8");
        };
        let shape: Option<Vec<u64>> = value("shape")
            .and_then(|shape| shape.strip_prefix('(')?.split_once(')'))
            .and_then(|(sizes, _)| {
                sizes.split_terminator(',').map(|size| size.trim().parse().ok()).collect()
            });
        let (rows, columns) = match shape.as_deref() {
            Some(&[columns @ (144 | 32 | 256)]) => (1, columns as usize),
            Some(&[rows, columns @ (144 | 32 | 256)]) => (rows, columns as usize),
            Some(shape) => {
                return bad_list(format!(
                    "the array's shape is {shape:?}, expected [N, 144], [N, 32] or [N, 256]"
                ));
            }
            None => return bad_list("the NumPy header has no shape"),
        };
        if value("fortran_order").is_some_and(|order| order.starts_with("True")) {
            source = Box::new(Cursor::new(transpose(source, rows, columns, integer.size)?));
        }
        let kind = if columns == 144 { Kind::L2 } else { Kind::Pdq };
        Ok(Self { integer, columns, declared: Some(rows), ..Self::raw(source, kind) })
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Turns the row's integers into the hash's bytes.
    fn convert_row(&mut self) -> Result<(), ParseError> {
        let most = if self.columns == self.kind.width() { 255 } else { 1 };
        let mut values = Vec::with_capacity(self.columns);
        for (at, bytes) in self.row.chunks_exact(self.integer.size).enumerate() {
            match self.integer.to_byte(bytes) {
                Some(value) if value <= most => values.push(value),
                _ => return bad_record(format!("value {} is not from 0 to {most}", at + 1)),
            }
        }
        let pack = |bits: &[u8]| bits.iter().fold(0, |byte, bit| byte << 1 | bit);
        self.row = if most == 1 { values.chunks(8).map(pack).collect() } else { values };
        Ok(())
    }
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
fn transpose(
    source: Source,
    rows: u64,
    columns: usize,
    size: usize,
) -> Result<Vec<u8>, ParseError> {
    let mut stored = Vec::new();
    let declared = rows.saturating_mul((columns * size) as u64);
    source.take(declared.saturating_add(1)).read_to_end(&mut stored)?;
    if stored.len() as u64 != declared {
        return bad_list("the array's size is not what its header says");
    }
    let rows = rows as usize;
    let cell = |at: usize| &stored[(at % columns * rows + at / columns) * size..][..size];
    Ok((0..rows * columns).flat_map(cell).copied().collect())
}

impl Parser for Rows<'_> {
    fn next(&mut self, _: &mut HashReader) -> Next {
        let (size, done) = (self.columns * self.integer.size, self.started);
        self.started += 1;
        self.row.clear();
        self.source.by_ref().take(size as u64).read_to_end(&mut self.row)?;
        match (self.row.len(), self.declared) {
            (0, declared) if declared.is_none_or(|rows| rows == done) => return Ok(None),
            (found, Some(rows)) if found < size || done == rows => {
                return bad_list(format!(
                    "the array does not have the {rows} rows that its header says"
                ));
            }
            (found, None) if found < size => {
                return bad_record(format!("{found} bytes, expected {size}"));
            }
            _ => {}
        }
        if size != self.kind.width() || self.integer.signed {
            self.convert_row()?;
        }
        let hash = Hash::new(&self.row)
            .map_err(|error| ParseError::new(Spoils::List, error.to_string()))?;
        Ok(Some(Record::Entry(hash.into(), None)))
    }

    fn take_bare(&mut self, _: &HashReader, hashes: &mut Vec<u8>) {
        let width = self.kind.width();
        if self.columns * self.integer.size != width || self.integer.signed {
            return;
        }
        let left = self.declared.map_or(u64::MAX, |rows| rows.saturating_sub(self.started));
        let rows = left.min((self.source.buffer().len() / width) as u64);
        let length = rows as usize * width;
        hashes.extend_from_slice(&self.source.buffer()[..length]);
        self.source.consume(length);
        self.started += rows;
    }

    fn place(&self) -> Place {
        Place::Record(self.started)
    }
}
