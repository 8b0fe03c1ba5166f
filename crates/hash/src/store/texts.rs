//! A column that holds a byte string for each row.

use std::io;

use super::{Column, Reader, Writer, ensure};
use crate::BadFile;

/// Rows after the last one set are empty and take no room, so a list with no ids or labels pays for
/// neither.
#[derive(Clone, Default)]
pub(crate) struct Texts {
    ends: Column<u64>,
    bytes: Column<u8>,
}

impl Texts {
    /// The number of rows up to the last one set.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, row: usize) -> &[u8] {
        let Some(&end) = self.ends.get(row) else { return &[] };
        let start = row.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.bytes[start as usize..end as usize]
    }

    /// Sets a row that comes after all those set so far to `parts`, joined.
    pub fn set<'a>(&mut self, row: usize, parts: impl IntoIterator<Item = &'a [u8]>) {
        let bytes = self.bytes.to_mut();
        let start = bytes.len();
        parts.into_iter().for_each(|part| bytes.extend_from_slice(part));
        if bytes.len() > start {
            let ends = self.ends.to_mut();
            ends.resize(row, start as u64);
            ends.push(bytes.len() as u64);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|row| self.get(row))
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        out.array(&self.ends)?;
        out.array(&self.bytes)
    }

    pub fn read(input: &mut Reader) -> Result<Texts, BadFile> {
        let texts = Texts { ends: input.array()?, bytes: input.array()? };
        let last = texts.ends.last().copied().unwrap_or(0);
        ensure(texts.ends.is_sorted() && last == texts.bytes.len() as u64, "ids or labels")?;
        Ok(texts)
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for Texts {
    fn from_iter<I: IntoIterator<Item = T>>(each: I) -> Texts {
        let mut texts = Texts::default();
        each.into_iter().for_each(|text| texts.set(texts.len(), [text.as_ref()]));
        texts
    }
}
