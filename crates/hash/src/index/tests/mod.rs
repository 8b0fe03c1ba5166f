mod changes;
mod disabled;
mod files;
mod fixtures;

use super::*;
use crate::{Change, Entry, Hash, Threshold};

/// One of 256 PDQ hashes.
fn hash(byte: u8) -> [u8; 32] {
    [byte; 32]
}

fn entry(id: &str, byte: u8) -> Entry {
    Entry::new(&hash(byte)).unwrap().with_id(id)
}

fn add(id: &str, byte: u8) -> Change {
    Change::Add(entry(id, byte))
}

fn changes(list: impl IntoIterator<Item = Change>) -> Changes {
    changes_of(Kind::Pdq, list)
}

fn changes_of(kind: Kind, list: impl IntoIterator<Item = Change>) -> Changes {
    let mut changes = Changes::new(kind);
    list.into_iter().for_each(|change| changes.push(change).unwrap());
    changes
}

fn index_of(list: impl IntoIterator<Item = Change>) -> HashIndex {
    let mut index = HashIndex::new(Kind::Pdq);
    index.apply(changes(list)).unwrap();
    index
}

fn ids(index: &HashIndex) -> Vec<String> {
    index.entries().map(|entry| entry.id().into_owned()).collect()
}

/// The ids of the entries that match `hash(byte)` exactly.
fn matching(index: &HashIndex, byte: u8) -> Vec<String> {
    let hits = index.search(Threshold::distance(0.0).unwrap()).unwrap().all(&hash(byte)).unwrap();
    hits.iter().map(|hit| hit.id().into_owned()).collect()
}

fn random_hashes(kind: Kind, count: usize) -> Vec<u8> {
    let mut hashes = vec![0; count * kind.width()];
    fastrand::Rng::with_seed(count as u64).fill(&mut hashes);
    hashes
}

#[test]
fn hashes_and_thresholds_of_the_other_kind_are_refused() {
    let mut index = index_of([add("a", 1)]);
    assert!(matches!(index.apply(Changes::new(Kind::L2)), Err(Error::WrongKind { .. })));
    assert!(matches!(index.search(Threshold::squared(4)), Err(Error::SquaredBits)));
    let search = index.search(Threshold::DEFAULT).unwrap();
    assert!(matches!(search.nearest(&[1; 144]), Err(Error::WrongKind { .. })));
    assert!(matches!(search.nearest(&[1; 72]), Err(Error::HashLength { bytes: 72 })));
    assert!(matches!(search.nearest_batch(Kind::L2, &[1; 288]), Err(Error::WrongKind { .. })));
    assert!(matches!(search.nearest_batch(Kind::Pdq, &[1; 33]), Err(Error::PartialHash { .. })));
}

#[test]
fn filters_apply_before_the_nearest_is_chosen() {
    let labelled = |id, byte, label| Change::Add(entry(id, byte).with_label(label));
    let index = index_of([labelled("near", 0, "benign"), labelled("far", 1, "abuse")]);
    let search = index.search(Threshold::UNLIMITED).unwrap();
    let nearest =
        |search: Search| search.nearest(&hash(0)).unwrap().map(|hit| hit.id().into_owned());
    assert_eq!(nearest(search.clone()).unwrap(), "near");
    assert_eq!(nearest(search.clone().label("ABUSE")).unwrap(), "far");
    assert_eq!(nearest(search.clone().exclude_label("benign")).unwrap(), "far");
    assert_eq!(nearest(search.clone().label("abuse").label("benign")).unwrap(), "near");
    assert_eq!(nearest(search.label("abuse").exclude_label("abuse")), None);
}

#[test]
fn batches_keep_their_order_on_any_number_of_threads() {
    let hashes = random_hashes(Kind::L2, 2100);
    let index = HashIndex::from_hashes(Kind::L2, &hashes).unwrap();
    let search = index.search(Threshold::DEFAULT).unwrap();
    for (threads, count) in [(1, 0), (1, 2100), (3, 1), (3, 2), (3, 2100)] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let hits = pool.install(|| search.nearest_batch(Kind::L2, &hashes[..count * 144])).unwrap();
        assert!(hits.iter().map(|hit| hit.unwrap().position()).eq(0..count));
    }
}

#[test]
fn progress_is_reported_up_to_the_end() {
    let (sender, reports) = std::sync::mpsc::channel();
    let mut changes = Changes::new(Kind::L2);
    changes.add_hashes(random_hashes(Kind::L2, 33_000)).unwrap();
    changes.on_progress(move |done| sender.send(done).unwrap());
    HashIndex::new(Kind::L2).apply(changes).unwrap();
    let reports: Vec<f64> = reports.try_iter().collect();
    assert!(reports.len() > 2 && reports.iter().all(|done| (0.0..=1.0).contains(done)));
    assert_eq!(reports.last(), Some(&1.0));
}

#[test]
fn debug_output_holds_no_hash() {
    let index = index_of([add("a", 177)]);
    let search = index.search(Threshold::DEFAULT).unwrap();
    let parts =
        (&index, &search, search.all(&hash(177)).unwrap(), add("a", 177), changes([add("a", 177)]));
    let text = format!("{parts:?}");
    assert!(!text.contains("177") && !text.contains("b1"), "{text}");
}
