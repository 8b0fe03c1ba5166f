//! Entries together with the structure that searches them.

use std::{io, sync::OnceLock};

use crate::{
    BadFile, Kind,
    find::{BuildMode, Finder, Hits, Progress},
    simd::Level,
    store::{Reader, Row, Slot, Table, Writer},
};

#[derive(Clone)]
pub(super) struct Segment {
    pub table: Table,
    /// It indexes the rows that the table had when it was built, and scans any added since.
    pub finder: Finder,
    digest: OnceLock<u128>,
}

impl Segment {
    pub fn empty(kind: Kind, first: usize) -> Segment {
        Segment {
            table: Table::new(kind, first),
            finder: Finder::empty(kind),
            digest: OnceLock::new(),
        }
    }

    pub fn append(&mut self, rows: Table) {
        self.table.append(rows);
        self.digest.take();
    }

    pub fn unindexed(&self) -> usize {
        self.table.len() - self.finder.len()
    }

    pub fn build_finder(&mut self, build_mode: BuildMode, progress: Progress) {
        self.finder = Finder::build(self.table.kind(), self.table.hashes(), build_mode, progress);
    }

    pub fn search(&self, queries: &[u8], hits: &mut [Hits]) {
        if self.table.len() > 0 {
            hits.iter_mut().for_each(|hits| hits.set_first_slot(Slot::new(self.table.first())));
            self.finder.search(Level::best(), self.table.hashes(), queries, hits);
        }
    }

    /// The sum of the rows' digests.
    pub fn digest(&self) -> u128 {
        *self.digest.get_or_init(|| self.table.rows().map(Row::digest).fold(0, u128::wrapping_add))
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        out.value(&self.digest())?;
        self.table.write(out)?;
        self.finder.write(out)
    }

    pub fn read(input: &mut Reader, kind: Kind) -> Result<Segment, BadFile> {
        let digest = OnceLock::from(input.value::<u128>()?);
        let table = Table::read(input, kind, 0)?;
        let finder = Finder::read(input, kind, table.len())?;
        Ok(Segment { table, finder, digest })
    }
}
