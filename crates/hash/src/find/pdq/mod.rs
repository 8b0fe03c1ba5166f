//! Search by Hamming distance: multi-index tables, and a scan for the queries that would cost them too much.

pub(super) mod scan;
mod tables;

use std::io;

pub(super) use self::tables::Tables;
use super::{BuildMode, Progress, tighten_limits};
use crate::{
    BadFile,
    kind::PDQ_WIDTH as WIDTH,
    simd::Level,
    store::{Reader, Writer},
};

type Row = [u8; WIDTH];
type Query<'q, 'h> = super::Query<'q, 'h, WIDTH>;

/// A limit that the tables answer quickly. It has no bearing on answers.
const USUAL_LIMIT: u32 = 31;

/// Below this many rows, a scan is as quick as the tables.
const SMALLEST_TABLES: usize = 8192;

#[derive(Clone)]
pub(super) struct Finder {
    pub tables: Option<Tables>,
}

impl Finder {
    pub fn build(rows: &[Row], build_mode: BuildMode, progress: Progress) -> Finder {
        let worthwhile = build_mode == BuildMode::Full && rows.len() >= SMALLEST_TABLES;
        Finder { tables: worthwhile.then(|| Tables::build(rows, progress)) }
    }

    pub fn method(&self) -> &'static str {
        if self.tables.is_some() { "multi-index tables" } else { "scan" }
    }

    pub fn search(&self, level: Level, rows: &[Row], queries: &mut [Query]) {
        let mut open: Vec<_> = queries.iter_mut().map(Query::reborrow).collect();
        if let Some(tables) = &self.tables {
            tighten_limits(&mut open, 3 * USUAL_LIMIT / 2, USUAL_LIMIT, |trials| {
                tables.answer(level, rows, trials, rows.len())
            });
            tables.answer(level, rows, &mut open, rows.len());
        }
        scan::scan_from(level, rows, 0, &mut open);
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        out.option(&self.tables, Tables::write)
    }

    pub fn read(input: &mut Reader, len: usize) -> Result<Finder, BadFile> {
        Ok(Finder { tables: input.option(|input| Tables::read(input, len))? })
    }
}

#[inline(always)]
fn words(hash: &Row) -> [u64; 4] {
    bytemuck::cast(*hash)
}

#[inline(always)]
fn distance(a: &Row, b: &Row) -> u32 {
    words(a).into_iter().zip(words(b)).map(|(a, b)| (a ^ b).count_ones()).sum()
}
