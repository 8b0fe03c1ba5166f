//! Files of format 1, which every later version must open and search. They are never written again.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::*;
use crate::find::Finder;

fn path(kind: Kind) -> PathBuf {
    path_of(kind, "")
}

fn path_of(kind: Kind, suffix: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/fixtures/format-1-{kind}{suffix}.tamis"))
}

#[test]
fn format_1_opens_with_its_entries_and_every_search_structure() {
    for (kind, digest) in [
        (Kind::L2, "46cc2f007a262286881891e8bb202249"),
        (Kind::Pdq, "5264ec3b90d265297297d218c9203fa9"),
    ] {
        let index = HashIndex::open(path(kind)).unwrap();
        assert_eq!((index.kind(), index.len(), index.digest().as_str()), (kind, 71, digest));
        assert_eq!(ids(&index)[67..], ["68", "69", "named", "71"]);
        assert!(index.get("named").unwrap().labels().eq(["category=A1", "é"]));
        assert!(index.get("3").is_none() && index.get("5").unwrap().is_disabled());
        let search = index.search(Threshold::DEFAULT).unwrap();
        assert_eq!(search.nearest(&vec![9; kind.width()]).unwrap().unwrap().id(), "71");
        index.base.finder.check_each_structure(index.base.table.hashes());
    }
}

#[test]
#[ignore = "writes any fixture that is missing"]
fn write_fixtures() {
    for kind in [Kind::L2, Kind::Pdq].into_iter().filter(|&kind| !path(kind).exists()) {
        let flat = |byte| Entry::new(&vec![byte; kind.width()]).unwrap();
        let (mut index, mut first, mut later) =
            (HashIndex::new(kind), Changes::new(kind), Changes::new(kind));
        first.add_hashes(random_hashes(kind, 70)).unwrap();
        first
            .push(Change::Add(flat(200).with_id("named").with_labels(["category=A1", "é"])))
            .unwrap();
        first.push(Change::Add(flat(9))).unwrap();
        index.apply(first).unwrap();
        let base = Arc::make_mut(&mut index.base);
        base.finder = Finder::complete(kind, base.table.hashes());
        index.save(path(kind)).unwrap();
        let relabelled = flat(9).with_id("71").with_label("late");
        for change in
            [Change::Remove("3".into()), Change::Disable("5".into()), Change::Add(relabelled)]
        {
            later.push(change).unwrap();
        }
        HashIndex::update(path(kind), later).unwrap();
    }
}

/// Enough entries for two nodes of the tree and keys of more than the least size.
const LARGE: usize = 1100;

#[test]
fn format_1_opens_with_structures_of_several_levels() {
    for (kind, digest) in [
        (Kind::L2, "ac6146a02f026741c2261e74fda6cd15"),
        (Kind::Pdq, "1773af6a0014b4f3f48efbbd7e20a27f"),
    ] {
        let index = HashIndex::open(path_of(kind, "-large")).unwrap();
        assert_eq!((index.len(), index.digest().as_str()), (LARGE, digest));
        index.base.finder.check_each_structure(index.base.table.hashes());
    }
}

/// No optional structure, numbers that are not slots, every kind of log record, and an append that
/// was cut short.
#[test]
fn format_1_opens_with_a_history() {
    for kind in [Kind::L2, Kind::Pdq] {
        let mut index = HashIndex::open(path_of(kind, "-history")).unwrap();
        assert_eq!(ids(&index), ["1", "3", "4"]);
        assert_eq!(index.disabled_ids().collect::<Vec<_>>(), ["2", "3"]);
        let flat = |byte| Entry::new(&vec![byte; kind.width()]).unwrap();
        index.apply(changes_of(kind, [Change::AddOnce(flat(2)), Change::Add(flat(7))])).unwrap();
        assert_eq!(ids(&index), ["1", "3", "4", "2", "6"]);
        let search = index.search(Threshold::distance(0.0).unwrap()).unwrap();
        assert_eq!(
            [1, 2, 3, 4].map(|byte| search.any(flat(byte).hash()).unwrap()),
            [true, false, false, true]
        );
    }
}

#[test]
#[ignore = "writes any fixture that is missing"]
fn write_large_fixtures() {
    for kind in [Kind::L2, Kind::Pdq].into_iter().filter(|&it| !path_of(it, "-large").exists()) {
        let mut index = HashIndex::from_hashes(kind, random_hashes(kind, LARGE)).unwrap();
        let base = Arc::make_mut(&mut index.base);
        base.finder = Finder::complete(kind, base.table.hashes());
        index.save(path_of(kind, "-large")).unwrap();
    }
}

#[test]
#[ignore = "writes any fixture that is missing"]
fn write_history_fixtures() {
    for kind in [Kind::L2, Kind::Pdq].into_iter().filter(|&it| !path_of(it, "-history").exists()) {
        let path = path_of(kind, "-history");
        let flat = |byte| Change::Add(Entry::new(&vec![byte; kind.width()]).unwrap());
        let (disable, remove) =
            (|id: &str| Change::Disable(id.into()), |id: &str| Change::Remove(id.into()));
        let mut index = HashIndex::new(kind);
        index.apply(changes_of(kind, [flat(0), flat(1), flat(2), flat(3), remove("0")])).unwrap();
        index.save(&path).unwrap();
        let update = |list: Vec<Change>| {
            HashIndex::update(&path, changes_of(kind, list)).unwrap();
            fs::read(&path).unwrap()
        };
        update(vec![disable("1"), disable("2"), disable("3"), flat(4)]);
        let old = update(vec![Change::Enable("1".into()), remove("2")]);
        let new = update(vec![flat(5)]);
        fs::write(&path, &super::files::under_way(&old, &new)[..old.len() + 100]).unwrap();
    }
}
