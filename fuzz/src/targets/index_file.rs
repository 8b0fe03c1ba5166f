//! Index files that are damaged, or forged with checksums to match.
//!
//! The first byte chooses a valid file. Each twelve bytes after it overwrite a number in that file.

use std::{fs, ops::Range, sync::OnceLock};

use tamis_hash::{Change, Changes, Entry, HashIndex, Threshold};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Target, checks, hashes, material, scratch};

pub const TARGET: Target = Target { name: "index_file", run, seeds, words: String::new };

const PAGE: usize = 4096;
const ALIGN: usize = 64;
/// Where the header keeps the end of each part, with its checksum after it, and its own checksum.
const BASE_END: usize = 16;
const LOG_END: usize = 32;
const HEADER_SUM: usize = 56;

/// A valid file, its digest, and where its header, arrays and their lengths lie.
struct Sample {
    bytes: Vec<u8>,
    digest: String,
    parts: Vec<Range<usize>>,
}

fn run(input: &[u8]) {
    let Some((&choice, patches)) = input.split_first() else { return };
    let sample = sample(choice % 128);
    let mut bytes = sample.bytes.clone();
    for &[part, width, a, b, value @ ..] in patches.as_chunks::<12>().0 {
        let (part, width) =
            (&sample.parts[usize::from(part) % sample.parts.len()], 1 << (width % 4));
        let at = part.start + usize::from(u16::from_le_bytes([a, b])) * width % part.len();
        bytes[at..].iter_mut().zip(&value[..width]).for_each(|(byte, new)| *byte = *new);
    }
    let is_forged = choice < 128;
    if is_forged {
        mend_checksums(&mut bytes);
    }
    let path = scratch::path("index");
    // The previous run has dropped its mapping, so the file may be overwritten.
    fs::write(&path, &bytes).unwrap();
    let Ok(mut index) = HashIndex::open(&path).inspect_err(checks::message) else { return };
    assert!(is_forged || (bytes == sample.bytes && index.digest() == sample.digest));
    search(&index);
    if index.len() < 1000 {
        for (position, entry) in index.entries().enumerate() {
            assert_eq!(entry.position(), position);
            assert!(index.get(&entry.id()).is_some() || is_forged, "{entry:?}");
            entry.labels().for_each(drop);
        }
        let mut changes = Changes::new(index.kind());
        changes.push(Change::Add(Entry::new(&vec![7; index.kind().width()]).unwrap())).unwrap();
        changes.push(Change::Remove("2".into())).unwrap();
        if index.apply(changes).inspect_err(checks::message).is_ok() {
            index.optimize();
            search(&index);
        }
    }
}

/// A forged structure may hide entries, but it cannot make up a match.
fn search(index: &HashIndex) {
    let kind = index.kind();
    let entries = [0, index.len() / 2].into_iter().filter_map(|position| index.at(position));
    let queries: Vec<u8> = entries.flat_map(|entry| entry.hash()).map(|byte| byte ^ 1).collect();
    for threshold in [Threshold::DEFAULT, Threshold::distance(40.0).unwrap(), Threshold::UNLIMITED]
    {
        let found = index.search(threshold).unwrap().nearest_k_batch(kind, &queries, 3).unwrap();
        for (hits, query) in found.iter().zip(queries.chunks(kind.width())) {
            assert!(hits.is_sorted_by_key(|hit| hit.measure()));
            for hit in hits {
                assert_eq!(hit.measure(), hashes::measure(hit.entry().hash(), query));
                assert!(hit.measure() <= threshold.limit(kind).unwrap());
                assert!(hit.position() < index.len() && !hit.entry().is_disabled());
            }
        }
    }
}

fn number(bytes: &[u8], at: usize) -> usize {
    u64::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize
}

fn mend_checksums(bytes: &mut [u8]) {
    let (base, log) = (number(bytes, BASE_END), number(bytes, LOG_END));
    for (at, part) in
        [(BASE_END + 8, PAGE..base), (LOG_END + 8, base..log), (HEADER_SUM, 0..HEADER_SUM)]
    {
        let sum = bytes.get(part).map_or(0, xxh3_64);
        bytes[at..at + 8].copy_from_slice(&sum.to_le_bytes());
    }
}

/// The first few are large, since a small index is scanned and its search structures go unused.
fn sample(choice: u8) -> &'static Sample {
    const FIXTURES: [&str; 4] = ["l2-144", "pdq", "l2-144-history", "pdq-history"];
    static SAMPLES: [OnceLock<Sample>; 7] = [const { OnceLock::new() }; 7];
    let number_of_sample = usize::from(if choice < 3 { choice } else { 3 + choice % 4 });
    SAMPLES[number_of_sample].get_or_init(|| {
        let path = scratch::path("sample");
        if let Some(&large) = [0, 1, 3].get(number_of_sample) {
            hashes::large(large).unwrap().clone().save(&path).unwrap();
        } else {
            let kind = FIXTURES[number_of_sample - 3];
            let fixture =
                material::file(&format!("crates/hash/tests/fixtures/format-1-{kind}.tamis"));
            fs::write(&path, fixture).unwrap();
        }
        let (bytes, digest) = (fs::read(&path).unwrap(), HashIndex::open(&path).unwrap().digest());
        let mut mended = bytes.clone();
        mend_checksums(&mut mended);
        assert!(mended == bytes, "the header is no longer as this target has it");
        Sample { parts: parts(&bytes), bytes, digest }
    })
}

fn parts(bytes: &[u8]) -> Vec<Range<usize>> {
    let (mut parts, mut at) = (Vec::new(), PAGE);
    parts.push(0..HEADER_SUM);
    while at < number(bytes, LOG_END) {
        let end = at + ALIGN + number(bytes, at);
        parts.extend([at..at + 8, at + ALIGN..end]);
        at = end.next_multiple_of(ALIGN);
    }
    parts.retain(|part| !part.is_empty());
    parts
}

fn seeds() -> Vec<Vec<u8>> {
    let patches = (0..100).map(|part| [part, 2, 0, 0, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0]);
    let small = [4, 5, 6].map(|choice| material::tagged(&[choice], patches.clone()));
    let sound = [0, 1, 2, 4, 5, 6, 7, 132].map(|choice| [&[choice][..], &[0; 11]].concat());
    [small.concat(), sound.into()].concat()
}
