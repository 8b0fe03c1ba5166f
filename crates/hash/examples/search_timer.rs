//! Times the search alone, for `benches/compare hash_search`.
//!
//! ```text
//! search_timer KIND INDEX|LIST.bin QUERIES.bin THRESHOLD nearest|all BATCH
//! ```
//!
//! Like `benches/peers/transposed.c`, it prints "position measure" of each query's nearest hit ("-1
//! -1" for none), and `{"ns_per_query":N}` on standard error. That is CPU time on one thread, and
//! elapsed time on more. `RAYON_NUM_THREADS` sets the threads.

use std::{env, error::Error, fs, time::Instant};

use cpu_time::ProcessTime;
use tamis_hash::{Changes, HashIndex, Hit, Kind, Threshold};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [kind, list, queries, threshold, want, batch] = &arguments[..] else {
        return Err("see the head of search_timer.rs for usage".into());
    };
    let kind: Kind = kind.parse()?;
    let (index, queries) = (load(kind, list)?, fs::read(queries)?);
    let search = index.search(Threshold::distance(threshold.parse()?)?)?;

    let mut answers: Vec<Option<Hit>> = Vec::new();
    let (wall, cpu) = (Instant::now(), ProcessTime::now());
    for queries in queries.chunks(batch.parse::<usize>()? * kind.width()) {
        if want == "all" {
            answers
                .extend(search.all_batch(kind, queries)?.iter().map(|hits| hits.first().copied()));
        } else {
            answers.extend(search.nearest_batch(kind, queries)?);
        }
    }
    let spent = if rayon::current_num_threads() == 1 { cpu.elapsed() } else { wall.elapsed() };

    eprintln!(r#"{{"ns_per_query":{}}}"#, spent.as_nanos() / answers.len().max(1) as u128);
    for hit in answers {
        match hit {
            Some(hit) => println!("{} {}", hit.position(), hit.measure()),
            None => println!("-1 -1"),
        }
    }
    Ok(())
}

fn load(kind: Kind, path: &str) -> Result<HashIndex, Box<dyn Error>> {
    if HashIndex::is_index_file(path) {
        return Ok(HashIndex::open(path)?);
    }
    let (mut index, mut changes) = (HashIndex::scan_only(kind), Changes::new(kind));
    changes.add_hashes(fs::read(path)?)?;
    index.apply(changes)?;
    Ok(index)
}
