//! A counting sort of rows into buckets, by a key of up to 16 bits.

use std::{io, ops::Range};

use crate::{
    BadFile,
    store::{Column, Reader, Writer, ensure},
};

/// Where each key's rows start in the sorted order.
#[derive(Clone)]
pub(super) struct Buckets(Column<u32>);

/// The size of key that leaves about 16 of `len` rows in a bucket, up to 16 bits.
pub(super) fn key_bits(len: usize) -> usize {
    ((len + len / 2).max(1).ilog2() as usize).clamp(8, 20) - 4
}

impl Buckets {
    pub fn count(keys: &[u16]) -> Buckets {
        let mut starts = vec![0; (1 << key_bits(keys.len())) + 1];
        keys.iter().for_each(|&key| starts[usize::from(key) + 1] += 1);
        (1..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        Buckets(starts.into())
    }

    /// The place of each row in the sorted order, given the keys that were counted.
    pub fn places(&self, keys: &[u16]) -> impl Iterator<Item = usize> {
        let mut next = self.0.to_vec();
        keys.iter().map(move |&key| {
            next[usize::from(key)] += 1;
            next[usize::from(key)] as usize - 1
        })
    }

    pub fn starts(&self) -> &[u32] {
        &self.0
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        out.array(&self.0)
    }

    pub fn read(input: &mut Reader, len: usize) -> Result<Buckets, BadFile> {
        let starts: Column<u32> = input.sized((1 << key_bits(len)) + 1)?;
        ensure(starts.is_sorted() && starts.last() == Some(&(len as u32)), "buckets")?;
        Ok(Buckets(starts))
    }
}

#[inline(always)]
pub(super) fn bucket(starts: &[u32], key: u16) -> Range<usize> {
    starts[usize::from(key)] as usize..starts[usize::from(key) + 1] as usize
}
