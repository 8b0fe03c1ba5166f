//! The table of one group of dimensions.

use std::io;

use bytemuck::{Pod, Zeroable};

use super::{DIMS, Part, Row, WIDTH, key, part};
use crate::{
    BadFile,
    find::buckets::{Buckets, key_bits},
    simd::{Simd, array_of},
    store::{Column, Reader, Writer, large_filled},
};

/// The top four bits of a part's bytes: those of byte `i` above those of byte `i + 8`.
type Code = [u8; DIMS / 2];

/// The codes in a cache line.
pub(super) const LINE: usize = 8;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line(pub [Code; LINE]);

/// One group's rows in the order of their keys.
#[derive(Clone)]
pub(super) struct Table {
    pub buckets: Buckets,
    pub codes: Column<Line>,
    pub rows: Column<u32>,
}

impl Table {
    #[inline(always)]
    pub fn build<S: Simd>(simd: S, rows: &[Row], group: usize, pivots: &Part) -> Table {
        let bits = key_bits(rows.len());
        let (mut keys, mut unsorted) =
            (large_filled(0, rows.len()), large_filled(Code::default(), rows.len()));
        for (at, row) in rows.iter().enumerate() {
            simd.prefetch(rows.as_flattened(), (at + 16) * WIDTH + group * DIMS);
            let part = part(row, group);
            keys[at] = key(part, pivots, bits);
            unsorted[at] = array_of(|dim| part[dim] & 0xF0 | part[dim + 8] >> 4);
        }
        let buckets = Buckets::count(&keys);
        let (mut codes, mut order) =
            (large_filled(Line::zeroed(), rows.len().div_ceil(LINE)), large_filled(0, rows.len()));
        for (row, place) in buckets.places(&keys).enumerate() {
            codes[place / LINE].0[place % LINE] = unsorted[row];
            order[place] = row as u32;
        }
        Table { buckets, codes: codes.into(), rows: order.into() }
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        self.buckets.write(out)?;
        out.array(&self.codes)?;
        out.array(&self.rows)
    }

    pub fn read(input: &mut Reader, len: usize) -> Result<Table, BadFile> {
        let buckets = Buckets::read(input, len)?;
        Ok(Table { buckets, codes: input.sized(len.div_ceil(LINE))?, rows: input.sized(len)? })
    }
}

/// The least squared distance from `part` to any part with this code.
#[inline(always)]
pub(super) fn distance_to_cell(code: &Code, part: &Part) -> u32 {
    let floors: Part = array_of(|dim| if dim < 8 { code[dim] & 0xF0 } else { code[dim - 8] << 4 });
    let gaps: Part = array_of(|dim| {
        floors[dim].saturating_sub(part[dim]) | part[dim].saturating_sub(floors[dim] | 15)
    });
    gaps.into_iter().map(|gap| u32::from(gap).pow(2)).sum()
}
