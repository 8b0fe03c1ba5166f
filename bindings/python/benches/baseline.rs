//! Rust's side of benches/suites/python_binding.py. It loads its data, then answers each line of
//! standard input, a pass's name and a number of threads, with that pass's seconds and a checksum
//! of its answers.

use std::{collections::HashMap, env, error::Error, fs, io, time::Instant};

use rayon::{ThreadPoolBuilder, prelude::*};
use tamis::{
    Field, Request, RuleSet,
    hash::{HashIndex, Threshold},
    traffic::{Reader, Record},
};

fn serve(pass: impl Fn(&str) -> usize + Sync) -> Result<(), Box<dyn Error>> {
    // Threads are kept, with their working memory, as the package keeps its own.
    let mut pools = HashMap::new();
    for line in io::stdin().lines() {
        let line = line?;
        let (name, threads) = line.split_once(' ').ok_or("expected a name and a number")?;
        let threads: usize = threads.parse()?;
        let start_pool = || ThreadPoolBuilder::new().num_threads(threads).build().expect("threads");
        let pool = pools.entry(threads).or_insert_with(start_pool);
        let start = Instant::now();
        let checksum = pool.install(|| pass(name));
        println!("{} {checksum}", start.elapsed().as_secs_f64());
    }
    Ok(())
}

/// Builds a request from the parts of another, as a caller does from its own.
fn rebuilt(parts: &Request, fields: &[&Field]) -> Request {
    let mut request = Request::new(parts.method(), parts.uri());
    for (name, value) in parts.headers() {
        request.add_header(name, value);
    }
    request.set_body(parts.body());
    if let Some(ip) = parts.ip() {
        request.set_ip(ip);
    }
    for (field, value) in fields.iter().filter_map(|it| Some((it, parts.field(it)?))) {
        request.set_field(field, value.clone()).expect("it was of that type");
    }
    request
}

fn serve_rules(rules: &str, traffic: &str) -> Result<(), Box<dyn Error>> {
    let rules = RuleSet::load([rules])?;
    let records = Reader::open(traffic, rules.scheme())?.collect::<Result<Vec<_>, _>>()?;
    let is_supplied = |field| records.iter().any(|it| it.request().field(field).is_some());
    let named = rules.scheme().fields().filter(|(name, field)| *name == field.name());
    let fields = Vec::from_iter(named.map(|(_, field)| field).filter(|it| is_supplied(it)));
    let matches = |request: &Request| rules.evaluate(request).matches().len();
    serve(|name| {
        let requests = records.par_iter().map(Record::request);
        match name {
            "building" => requests.map(|parts| matches(&rebuilt(parts, &fields))).sum(),
            _ => requests.map(matches).sum(),
        }
    })
}

fn serve_hashes(index: &str, queries: &str) -> Result<(), Box<dyn Error>> {
    let (index, queries) = (HashIndex::open(index)?, fs::read(queries)?);
    let search = index.search(Threshold::DEFAULT)?;
    serve(|_| {
        let hits = search.nearest_batch(index.kind(), &queries).expect("whole hashes");
        hits.iter().flatten().map(|hit| hit.position()).sum()
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["rules", rules, traffic] => serve_rules(rules, traffic),
        ["hashes", index, queries] => serve_hashes(index, queries),
        _ => {
            eprintln!("run this through `benches/compare python_binding`");
            Ok(())
        }
    }
}
