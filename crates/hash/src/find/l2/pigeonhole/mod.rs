//! Pigeonhole tables, for lists that spread through all their dimensions.
//!
//! The dimensions form nine groups of 16, and a query gives each group a budget. The budgets add up
//! to more than the limit, so a row within the limit is under budget in some group: otherwise its
//! distance, the sum of its nine parts, would be at least the sum of the budgets. Each group's
//! table finds the rows that may be under its budget.

mod plan;
mod sweep;
mod table;

use std::{
    io,
    sync::atomic::{AtomicUsize, Ordering},
};

use rayon::prelude::*;

use self::{
    plan::{Keys, split_limit},
    sweep::Sweep,
    table::{LINE, Table},
};
use super::{Query, Row, USUAL_LIMIT, WIDTH, verify};
use crate::{
    BadFile,
    find::{Progress, buckets::key_bits, sample_evenly},
    simd::{Level, Simd, array_of, with_simd},
    store::{Reader, Writer},
};

const DIMS: usize = 16;
const GROUPS: usize = WIDTH / DIMS;

/// What finding a bucket, reading a cache line and verifying a row cost, in rows of a batched scan.
const BUCKET_COST: usize = 16;
const LINE_COST: usize = 12;
const CANDIDATE_COST: usize = 128;

type Part = [u8; DIMS];

#[derive(Clone)]
pub(crate) struct Tables {
    /// The median of each dimension. A row's key in a group has a bit for each byte that reaches
    /// its pivot.
    pivots: Row,
    tables: Vec<Table>,
}

#[inline(always)]
fn part(hash: &Row, group: usize) -> &Part {
    &hash.as_chunks().0[group]
}

#[inline(always)]
fn key(part: &Part, pivots: &Part, bits: usize) -> u16 {
    (0..DIMS).fold(0, |key, dim| key | u16::from(part[dim] >= pivots[dim]) << dim)
        & (u16::MAX >> (DIMS - bits))
}

fn medians(rows: &[Row]) -> Row {
    let sample: Vec<Row> = sample_evenly(rows, 1023).copied().collect();
    array_of(|dim| {
        *sample
            .iter()
            .map(|row| row[dim])
            .collect::<Vec<_>>()
            .select_nth_unstable(sample.len() / 2)
            .1
    })
}

impl Tables {
    /// Whether tables would answer most queries that resemble the list for much less than a scan.
    pub fn are_worthwhile(rows: &[Row]) -> bool {
        let (pivots, bits) = (medians(rows), key_bits(rows.len()));
        let sample: Vec<Row> = sample_evenly(rows, 16_384).copied().collect();
        let mut sizes = vec![vec![0_u32; 1 << bits]; GROUPS];
        for row in &sample {
            for (group, sizes) in sizes.iter_mut().enumerate() {
                sizes[usize::from(key(part(row, group), part(&pivots, group), bits))] += 1;
            }
        }
        let mut keys = Keys::default();
        let cheap = sample_evenly(&sample, 31).filter(|hash| {
            let (budgets, buckets) = split_limit(hash, &pivots, bits, USUAL_LIMIT);
            let sampled = |group: usize| {
                keys.list(part(hash, group), part(&pivots, group), bits, budgets[group]);
                keys.iter().map(|key| sizes[group][usize::from(key)] as usize).sum::<usize>()
            };
            let lines = buckets
                + (0..GROUPS).map(sampled).sum::<usize>() * rows.len() / sample.len() / LINE;
            buckets * BUCKET_COST + lines * LINE_COST <= rows.len() / 3
        });
        cheap.count() > 15
    }

    pub fn build(rows: &[Row], progress: Progress) -> Tables {
        let (pivots, done) = (medians(rows), AtomicUsize::new(1));
        let table = |group| {
            let table = with_simd!(Level::best(), |simd| Table::build(
                simd,
                rows,
                group,
                part(&pivots, group)
            ));
            progress(done.fetch_add(1, Ordering::Relaxed) as f64 / GROUPS as f64);
            table
        };
        Tables { pivots, tables: (0..GROUPS).into_par_iter().map(table).collect() }
    }

    /// Answers and removes the queries that cost no more than a scan of `max_cost` rows.
    pub fn answer(&self, level: Level, rows: &[Row], queries: &mut Vec<Query>, max_cost: usize) {
        with_simd!(level, |simd| self.search(simd, rows, queries, max_cost));
    }

    /// Nothing is offered to a query until all its candidates are known, so one that proves too
    /// costly can still be handed on.
    #[inline(always)]
    fn search<S: Simd>(&self, simd: S, rows: &[Row], queries: &mut Vec<Query>, max_cost: usize) {
        let (bits, mut tasks) = (key_bits(rows.len()), Vec::with_capacity(queries.len()));
        for query in std::mem::take(queries) {
            let Some(limit) = query.hits.limit() else { continue };
            let (budgets, buckets) = split_limit(query.hash, &self.pivots, bits, limit);
            let typical = buckets * (BUCKET_COST + (1 + (rows.len() >> bits) / LINE) * LINE_COST);
            let cost_left = (typical <= max_cost).then(|| max_cost - buckets * BUCKET_COST);
            tasks.push(Task { query, budgets, cost_left, candidates: Vec::new() });
        }
        let (mut keys, mut sweep) = (Keys::default(), Sweep::default());
        for (group, table) in self.tables.iter().enumerate() {
            for task in &tasks {
                let (own, budget) = (
                    part(task.query.hash, group),
                    task.cost_left.map_or(0, |_| task.budgets[group]),
                );
                keys.list(own, part(&self.pivots, group), bits, budget);
                sweep.add(own, budget, keys.iter());
            }
            sweep.run(simd, table, bits, &mut tasks);
        }
        for Task { query, cost_left, mut candidates, .. } in tasks {
            if cost_left.is_none() {
                queries.push(query);
                continue;
            }
            candidates.sort_unstable();
            candidates.dedup();
            verify(simd, rows, &candidates, query.hash, query.hits);
        }
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        out.value(&self.pivots)?;
        self.tables.iter().try_for_each(|table| table.write(out))
    }

    pub fn read(input: &mut Reader, len: usize) -> Result<Tables, BadFile> {
        let pivots = input.value()?;
        Ok(Tables {
            pivots,
            tables: (0..GROUPS).map(|_| Table::read(input, len)).collect::<Result<_, _>>()?,
        })
    }
}

/// A query on its way through the tables.
struct Task<'q, 'h> {
    query: Query<'q, 'h>,
    budgets: [u32; GROUPS],
    /// How much more work it may cause, or `None` once the tables have given up on it.
    cost_left: Option<usize>,
    candidates: Vec<u32>,
}

impl Task<'_, '_> {
    #[inline(always)]
    fn charge(&mut self, cost: usize) -> bool {
        self.cost_left = self.cost_left.and_then(|cost_left| cost_left.checked_sub(cost));
        self.cost_left.is_some()
    }
}
