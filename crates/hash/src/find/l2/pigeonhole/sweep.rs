//! Takes a batch of queries through one table.
//!
//! The cost is in waiting for memory. So the visits of all the queries are sorted by key, which
//! reads the table from front to back and each part of it once, and then flattened into a list of
//! cache lines, which can be read with steady prefetching and no mispredicted branch.

use super::{
    CANDIDATE_COST, DIMS, LINE_COST, Part, Task,
    table::{LINE, Line, Table, distance_to_cell},
};
use crate::{
    find::buckets::bucket,
    simd::{LANES, Simd, array_of, lanes},
};

/// How many lines to list before reading them, and how far ahead to prefetch.
const RUN: usize = 2048;
const AHEAD: usize = 48;

/// A bucket's key, or a line's number, and the task that wants it.
#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
struct Visit {
    place: u32,
    task: u32,
}

/// A task's part for this table, and a quick test of codes against it.
///
/// For a row under budget, the 16 gaps sum to at most `sqrt(16 * budget)`, by Cauchy-Schwarz. A
/// byte is within 8 of the middle of its code's cell, so the gaps from the query to the middles sum
/// to at most 128 more. Moving the query into the range of the middles only shortens them.
#[derive(Clone, Copy)]
struct Probe {
    part: Part,
    budget: u32,
    /// The part less 8, to be compared with the cells' floors.
    lowered: [u64; 2],
    cutoff: u64,
}

#[derive(Default)]
pub(super) struct Sweep {
    probes: Vec<Probe>,
    buckets: Vec<Visit>,
    spare: Vec<Visit>,
}

impl Sweep {
    /// Adds the next task.
    #[inline(always)]
    pub fn add(&mut self, part: &Part, budget: u32, keys: impl Iterator<Item = u16>) {
        let task = self.probes.len() as u32;
        let lowered = bytemuck::cast::<Part, _>(array_of(|dim| part[dim].clamp(8, 248) - 8));
        let cutoff = u64::from((DIMS as u32 * budget).isqrt()) + 128;
        self.probes.push(Probe { part: *part, budget, lowered, cutoff });
        self.buckets.extend(keys.map(|key| Visit { place: key.into(), task }));
    }

    /// Gives the tasks added the rows that may be under their budgets, and charges them for the
    /// work.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, table: &Table, bits: usize, tasks: &mut [Task]) {
        if self.buckets.len() > RUN {
            self.sort_by_top_byte(bits);
        }
        let (starts, lines, mut count) = (table.buckets.starts(), &mut self.spare, 0);
        for visit in self.buckets.iter().take(RUN) {
            simd.prefetch(starts, visit.place as usize);
        }
        for &Visit { place, task } in &self.buckets {
            // Whole lines are read. Rows of other buckets in them only add candidates.
            let places = bucket(starts, place as u16);
            let (first, len) =
                (places.start / LINE, places.end.div_ceil(LINE) - places.start / LINE);
            if !tasks[task as usize].charge(len * LINE_COST) {
                continue;
            }
            if lines.len() < count + len + 4 {
                lines.resize((2 * (count + len + 4)).max(512), Visit::default());
            }
            let mut at = 0;
            while at < len {
                lines[count + at..][..4].copy_from_slice(&array_of::<_, 4>(|step| Visit {
                    place: (first + at + step) as u32,
                    task,
                }));
                at += 4;
            }
            count += len;
            if count >= RUN {
                filter_rows(simd, table, &lines[..std::mem::take(&mut count)], &self.probes, tasks);
            }
        }
        filter_rows(simd, table, &lines[..count], &self.probes, tasks);
        self.probes.clear();
        self.buckets.clear();
    }

    fn sort_by_top_byte(&mut self, bits: usize) {
        let top = |visit: &Visit| usize::from((visit.place >> bits.saturating_sub(8)) as u8);
        let mut ends = [0; 256];
        self.buckets.iter().for_each(|visit| ends[top(visit)] += 1);
        (1..256).for_each(|byte| ends[byte] += ends[byte - 1]);
        self.spare.resize(self.buckets.len(), Visit::default());
        for visit in &self.buckets {
            ends[top(visit)] -= 1;
            self.spare[ends[top(visit)]] = *visit;
        }
        std::mem::swap(&mut self.buckets, &mut self.spare);
    }
}

#[inline(always)]
fn filter_rows<S: Simd>(
    simd: S,
    table: &Table,
    lines: &[Visit],
    probes: &[Probe],
    tasks: &mut [Task],
) {
    let (codes, rows): (&[Line], &[u32]) = (&table.codes, &table.rows);
    for line in lines.iter().take(AHEAD) {
        simd.prefetch(codes, line.place as usize);
    }
    for (at, &Visit { place, task }) in lines.iter().enumerate() {
        simd.prefetch(codes, lines[(at + AHEAD).min(lines.len() - 1)].place as usize);
        let (line, probe) = (&codes[place as usize], &probes[task as usize]);
        for lane in lanes(near_codes(simd, line, probe)) {
            let task = &mut tasks[task as usize];
            if distance_to_cell(&line.0[lane], &probe.part) < probe.budget
                && task.charge(CANDIDATE_COST)
            {
                task.candidates.extend(rows.get(place as usize * LINE + lane));
            }
        }
    }
}

#[inline(always)]
fn near_codes<S: Simd>(simd: S, line: &Line, probe: &Probe) -> u32 {
    let floors: [u8; 16] = array_of(|code| code as u8 * 16);
    let (high, low) = (simd.splat_word(probe.lowered[0]), simd.splat_word(probe.lowered[1]));
    let vectors: &[[u8; LANES]; 2] = bytemuck::cast_ref(line);
    let mut sums = [simd.splat(0); 2];
    for (sum, codes) in sums.iter_mut().zip(vectors) {
        let [low_codes, high_codes] = simd.nibbles(simd.load(codes));
        let low_gaps = simd.sum_gaps(simd.look_up(&floors, low_codes), low);
        let high_gaps = simd.sum_gaps(simd.look_up(&floors, high_codes), high);
        *sum = simd.saturating_add_pairs(low_gaps, high_gaps);
    }
    simd.words_within(sums, simd.splat_word(probe.cutoff))
}
