//! Row numbers stored in no more bits than they need.

use std::io;

use super::{Column, Reader, Writer};
use crate::BadFile;

/// A permutation of `0..len`.
#[derive(Clone)]
pub(crate) struct Packed {
    bits: usize,
    /// Ends in padding, so that any number can be read as eight bytes.
    bytes: Column<u8>,
}

impl Packed {
    pub fn new(rows: &[u32]) -> Packed {
        let (bits, size) = Packed::shape(rows.len());
        let (mut bytes, mut pending, mut held) = (Vec::with_capacity(size), 0_u64, 0);
        for &row in rows {
            (pending, held) = (pending | u64::from(row) << held, held + bits);
            if held >= 32 {
                bytes.extend_from_slice(&(pending as u32).to_le_bytes());
                (pending, held) = (pending >> 32, held - 32);
            }
        }
        bytes.extend_from_slice(&pending.to_le_bytes());
        bytes.resize(size, 0);
        Packed { bits, bytes: bytes.into() }
    }

    pub fn get(&self, at: usize) -> u32 {
        let bit = at * self.bits;
        let word = u64::from_le_bytes(bytemuck::pod_read_unaligned(&self.bytes[bit / 8..][..8]));
        (word >> (bit % 8) & ((1 << self.bits) - 1)) as u32
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        out.array(&self.bytes)
    }

    pub fn read(input: &mut Reader, len: usize) -> Result<Packed, BadFile> {
        let (bits, size) = Packed::shape(len);
        Ok(Packed { bits, bytes: input.sized(size)? })
    }

    fn shape(len: usize) -> (usize, usize) {
        let bits = len.next_power_of_two().ilog2() as usize;
        (bits, len * bits / 8 + 8)
    }
}
