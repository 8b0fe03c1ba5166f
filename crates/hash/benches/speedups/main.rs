//! What each technique between a plain loop and the index gains, on a million uniform hashes at threshold
//! 220, on one thread.
//!
//! Run with `cargo bench -p tamis-hash --bench speedups`. Times are for one query.

mod baseline;
// The library's own vector code, which is private to it.
#[allow(unused)]
#[path = "../../src/simd/mod.rs"]
mod simd;
mod kind {
    pub const L2_WIDTH: usize = 144;
}

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use tamis_hash::{Changes, HashIndex, Kind, Threshold};

type Row = [u8; 144];
type Answers = Vec<Option<(u32, usize)>>;
type Method<'a> = (&'a str, usize, &'a dyn Fn(&[Row]) -> Answers);

const LIMIT: u32 = 220 * 220;
const BATCH: usize = 512;

fn random_rows(count: usize, seed: u64) -> Vec<Row> {
    let mut rows = vec![[0; 144]; count];
    fastrand::Rng::with_seed(seed).fill(rows.as_flattened_mut());
    rows
}

fn nearest(index: &HashIndex, queries: &[Row]) -> Answers {
    let hits = index
        .search(Threshold::DEFAULT)
        .unwrap()
        .nearest_batch(Kind::L2, queries.as_flattened())
        .unwrap();
    hits.into_iter().map(|hit| hit.map(|hit| (hit.measure(), hit.position()))).collect()
}

fn speedups(criterion: &mut Criterion) {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().unwrap();
    let (rows, mut queries) = (random_rows(1_000_000, 1), random_rows(8 * BATCH, 2));
    queries[1] = rows[777].map(|byte| byte ^ 15);
    let prefixes: Vec<[u8; 32]> = rows.iter().map(|row| *row.first_chunk().unwrap()).collect();
    let (mut scan, mut changes) = (HashIndex::scan_only(Kind::L2), Changes::new(Kind::L2));
    changes.add_hashes(rows.as_flattened()).unwrap();
    scan.apply(changes).unwrap();
    let mut index = scan.clone();
    index.optimize();

    let methods: [Method; 7] = [
        ("1 plain loop", 1, &|batch| {
            batch.iter().map(|query| baseline::plain(&rows, query, LIMIT)).collect()
        }),
        ("2 vector distance", 1, &|batch| {
            batch.iter().map(|query| baseline::vector(&rows, query, LIMIT)).collect()
        }),
        ("3 prefix", 1, &|batch| {
            batch.iter().map(|query| baseline::prefix(&rows, &prefixes, query, LIMIT)).collect()
        }),
        ("4 transposed", 1, &|batch| nearest(&scan, batch)),
        ("5 transposed, batched", BATCH, &|batch| nearest(&scan, batch)),
        ("6 index", 1, &|batch| nearest(&index, batch)),
        ("7 index, batched", BATCH, &|batch| nearest(&index, batch)),
    ];
    let mut group = criterion.benchmark_group("speedups");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(2));
    for (name, size, search) in methods {
        let expected =
            [None, Some((baseline::plain(&rows[777..778], &queries[1], LIMIT).unwrap().0, 777))];
        assert_eq!(search(&queries[..2]), expected, "{name}");
        let mut batches = queries.chunks(size).cycle();
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|count| {
                let (rounds, start) = ((count as usize).div_ceil(size), Instant::now());
                batches.by_ref().take(rounds).for_each(|batch| drop(black_box(search(batch))));
                start.elapsed().mul_f64(count as f64 / (rounds * size) as f64)
            })
        });
    }
    group.finish();
}

criterion_group!(benches, speedups);
criterion_main!(benches);
