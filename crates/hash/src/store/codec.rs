//! The body of an index file: a run of arrays, each after its length and aligned to a cache line.

use std::io::{self, Write};

use bytemuck::Pod;
use xxhash_rust::xxh3::Xxh3;

use super::{Column, Mapping};
use crate::BadFile;

const _: () =
    assert!(cfg!(target_endian = "little"), "index files are little-endian and read in place");

const ALIGN: usize = 64;

/// Writes arrays, and keeps a checksum of what it writes.
pub(crate) struct Writer<'a> {
    out: &'a mut dyn Write,
    sum: Xxh3,
    len: u64,
}

impl<'a> Writer<'a> {
    /// A writer that continues after `written`. The length and the checksum cover those bytes too.
    pub fn after(written: &[u8], out: &'a mut dyn Write) -> Self {
        let mut sum = Xxh3::new();
        sum.update(written);
        Writer { out, sum, len: written.len() as u64 }
    }

    pub fn array<T: Pod>(&mut self, items: &[T]) -> io::Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(items);
        self.padded(&(bytes.len() as u64).to_le_bytes())?;
        self.padded(bytes)
    }

    pub fn value<T: Pod>(&mut self, value: &T) -> io::Result<()> {
        self.array(std::slice::from_ref(value))
    }

    pub fn option<T>(
        &mut self,
        part: &Option<T>,
        write: impl Fn(&T, &mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        self.value(&u8::from(part.is_some()))?;
        part.iter().try_for_each(|part| write(part, self))
    }

    /// The length and the checksum.
    pub fn finish(self) -> (u64, u64) {
        (self.len, self.sum.digest())
    }

    fn padded(&mut self, bytes: &[u8]) -> io::Result<()> {
        let padding = &[0; ALIGN][..bytes.len().next_multiple_of(ALIGN) - bytes.len()];
        for part in [bytes, padding] {
            self.sum.update(part);
            self.out.write_all(part)?;
            self.len += part.len() as u64;
        }
        Ok(())
    }
}

/// Reads arrays in place.
pub(crate) struct Reader {
    mapping: Mapping,
    at: usize,
}

impl Reader {
    pub fn new(mapping: Mapping) -> Reader {
        Reader { mapping, at: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.mapping.len()
    }

    pub fn array<T: Pod>(&mut self) -> Result<Column<T>, BadFile> {
        self.next().ok_or(BadFile::Malformed("array"))
    }

    /// An array that must have `len` items.
    pub fn sized<T: Pod>(&mut self, len: usize) -> Result<Column<T>, BadFile> {
        self.next().filter(|items| items.len() == len).ok_or(BadFile::Malformed("search structure"))
    }

    pub fn value<T: Pod>(&mut self) -> Result<T, BadFile> {
        match *self.array()? {
            [value] => Ok(value),
            _ => Err(BadFile::Malformed("value")),
        }
    }

    pub fn option<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, BadFile>,
    ) -> Result<Option<T>, BadFile> {
        (self.value::<u8>()? != 0).then(|| read(self)).transpose()
    }

    fn next<T: Pod>(&mut self) -> Option<Column<T>> {
        let len = u64::from_le_bytes(*self.mapping.get(self.at..)?.first_chunk()?);
        let start = self.at + ALIGN;
        let range = start..start.checked_add(len.try_into().ok()?)?;
        bytemuck::try_cast_slice::<u8, T>(self.mapping.get(range.clone())?).ok()?;
        self.at = range.end.next_multiple_of(ALIGN);
        Some(Column::Mapped(self.mapping.clone(), range))
    }
}

/// Refuses the named part of a file unless `is_valid`.
pub(crate) fn ensure(is_valid: bool, part: &'static str) -> Result<(), BadFile> {
    if is_valid { Ok(()) } else { Err(BadFile::Malformed(part)) }
}
