//! Search by Euclidean distance. A query is offered to the pigeonhole tables, then to the tree, then
//! to the scan. The first two pass on a query that would cost them too much.

mod pigeonhole;
pub(crate) mod scan;
mod tree;

use std::io;

use self::scan::Tiles;
pub(super) use self::{pigeonhole::Tables, tree::Tree};
use super::{BuildMode, Hits, Progress, tighten_limits};
use crate::{
    BadFile,
    kind::L2_WIDTH as WIDTH,
    simd::{Level, Simd},
    store::{Reader, Writer},
};

pub(super) type Row = [u8; WIDTH];
type Query<'q, 'h> = super::Query<'q, 'h, WIDTH>;

/// The squared threshold for which structures are chosen. It has no bearing on answers.
const USUAL_LIMIT: u32 = 220 * 220;

/// Below this many rows, a scan is over before a tree has prepared its query.
const SMALLEST_TREE: usize = 32_768;

#[derive(Clone)]
pub(super) struct Finder {
    pub tiles: Tiles,
    pub tree: Option<Tree>,
    pub tables: Option<Tables>,
}

impl Finder {
    pub fn build(rows: &[Row], build_mode: BuildMode, progress: Progress) -> Finder {
        let mut finder = Finder { tiles: Tiles::build(rows), tree: None, tables: None };
        if build_mode == BuildMode::Full && rows.len() >= SMALLEST_TREE {
            finder.tree = Some(Tree::build(rows, &|done| progress(0.1 + 0.5 * done)));
            finder.tables = Tables::are_worthwhile(rows)
                .then(|| Tables::build(rows, &|done| progress(0.6 + 0.4 * done)));
        }
        finder
    }

    pub fn method(&self) -> &'static str {
        match (&self.tables, &self.tree) {
            (Some(_), _) => "pigeonhole tables",
            (None, Some(_)) => "rotated tree",
            (None, None) => "scan",
        }
    }

    pub fn search(&self, level: Level, rows: &[Row], queries: &mut [Query]) {
        if self.tree.is_some() {
            tighten_limits(queries, 2 * USUAL_LIMIT, USUAL_LIMIT, |trials| {
                self.answer(level, rows, trials)
            });
            let first = &rows[..rows.len() / 128];
            tighten_limits(queries, 4 * USUAL_LIMIT, u32::MAX, |trials| {
                scan::scan_from(level, first, 0, trials)
            });
        }
        self.answer(level, rows, queries);
    }

    fn answer(&self, level: Level, rows: &[Row], queries: &mut [Query]) {
        let mut open: Vec<_> = queries.iter_mut().map(Query::reborrow).collect();
        if let Some(tables) = &self.tables {
            tables.answer(level, rows, &mut open, rows.len() / 2);
            // Where tables are worthwhile, no axis varies much more than the others, so the tree
            // prunes poorly. It then gets only the queries whose limit is too wide for the tiles.
            let tiled = |query: &mut Query| query.hits.limit().and_then(scan::cutoff).is_some();
            self.tiles.answer(level, rows, &mut open.extract_if(.., tiled).collect::<Vec<_>>());
        }
        if let Some(tree) = &self.tree {
            tree.answer(level, rows, &mut open, 1.0 / 16.0);
        }
        self.tiles.answer(level, rows, &mut open);
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        self.tiles.write(out)?;
        out.option(&self.tree, Tree::write)?;
        out.option(&self.tables, Tables::write)
    }

    pub fn read(input: &mut Reader, len: usize) -> Result<Finder, BadFile> {
        let tiles = Tiles::read(input, len)?;
        let tree = input.option(|input| Tree::read(input, len))?;
        Ok(Finder { tiles, tree, tables: input.option(|input| Tables::read(input, len))? })
    }
}

/// Offers each candidate with its full distance. They are scattered in memory, so it prefetches.
#[inline(always)]
fn verify<S: Simd>(simd: S, rows: &[Row], candidates: &[u32], hash: &Row, hits: &mut Hits) {
    const AHEAD: usize = 8;
    for &row in candidates.iter().take(AHEAD) {
        simd.prefetch(rows, row as usize);
    }
    for (at, &row) in candidates.iter().enumerate() {
        if let Some(&later) = candidates.get(at + AHEAD) {
            simd.prefetch(rows, later as usize);
        }
        if let Some(other) = rows.get(row as usize) {
            hits.offer(row as usize, simd.squared_distance(hash, other));
        }
    }
}
