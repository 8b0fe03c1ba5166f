//! Disabled ids through removals, providers' updates and new builds.

use super::*;

fn once(byte: u8) -> Change {
    Change::AddOnce(entry("", byte))
}

fn disable(id: &str) -> Change {
    Change::Disable(id.into())
}

#[test]
fn a_withdrawn_hash_is_revived_only_by_its_provider_and_then_stays_disabled() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("index");
    let withdraw = || Change::RemoveHash(Hash::new(&hash(1)).unwrap());
    let enable = || Change::Enable("0".into());
    for (steps, entries, expected) in [
        (vec![withdraw(), enable()], 1, &[][..]),
        (vec![withdraw(), once(1)], 2, &[]),
        (vec![Change::Remove("0".into()), once(1)], 2, &[]),
        (vec![withdraw(), once(1), enable()], 2, &["0"]),
        (vec![withdraw(), enable(), once(1)], 2, &["2"]),
    ] {
        index_of([once(1), once(2), disable("0")]).save(&path).unwrap();
        for step in steps.clone() {
            HashIndex::update(&path, changes([step])).unwrap();
        }
        let index = HashIndex::open(&path).unwrap();
        assert_eq!(index.len(), entries, "{steps:?}");
        assert_eq!(matching(&index, 1), expected, "{steps:?}");
    }
}

#[test]
fn a_new_build_keeps_entries_disabled_even_if_they_moved() {
    let old = index_of([add("", 0), add("", 1), add("x", 2), disable("1"), disable("x")]);
    let mut new = index_of([add("", 1), add("", 0), add("x", 3)]);
    assert_eq!(new.keep_disabled(&old), 2);
    assert_eq!(new.disabled_ids().collect::<Vec<_>>(), ["0", "x"]);
}

#[test]
fn a_disabled_id_outlasts_its_removal_and_a_build_without_it() {
    for id in ["7", "x"] {
        let all = || index_of([add(id, 1), add("9", 1)]);
        let mut old = all();
        old.apply(changes([disable(id)])).unwrap();
        old.apply(changes([Change::Remove(id.into())])).unwrap();
        let mut without = index_of([add("9", 1)]);
        assert_eq!(without.keep_disabled(&old), 0);
        for old in [old, without] {
            let mut new = all();
            assert_eq!((new.keep_disabled(&old), matching(&new, 1)), (1, vec!["9".into()]));
        }
    }
}
