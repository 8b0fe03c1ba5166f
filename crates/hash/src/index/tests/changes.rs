//! What each change does, and that a set of them does what a plain list would.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;

fn remove_hash(byte: u8) -> Change {
    Change::RemoveHash(Hash::new(&hash(byte)).unwrap())
}

#[test]
fn hashes_without_ids_are_numbered_on_and_no_number_returns() {
    let mut index = index_of([add("", 1), add("x", 2), add("", 3)]);
    assert_eq!(ids(&index), ["0", "x", "2"]);
    index.apply(changes([Change::Remove("2".into())])).unwrap();
    index.optimize();
    index.apply(changes([add("", 1), add("", 5), add("4", 6)])).unwrap();
    assert_eq!(ids(&index), ["0", "x", "3", "5", "4"]);
    assert_eq!(matching(&index, 1), ["0", "3"]);
}

#[test]
fn ids_that_only_resemble_numbers_are_distinct() {
    let index = index_of([add("", 1), add("00", 2), add("+0", 3)]);
    assert_eq!(["0", "00", "+0"].map(|id| index.get(id).unwrap().hash()[0]), [1, 2, 3]);
}

#[test]
fn a_disabled_id_outlasts_replacement_and_removal() {
    let mut index = index_of([add("a", 1), add("b", 1), Change::Disable("a".into())]);
    index.apply(changes([Change::Remove("a".into())])).unwrap();
    assert_eq!(index.apply(changes([add("a", 1)])).unwrap().kept_disabled, 1);
    assert_eq!(matching(&index, 1), ["b"]);
    index.apply(changes([Change::Enable("a".into())])).unwrap();
    assert_eq!(matching(&index, 1), ["b", "a"]);
}

#[test]
fn entries_named_by_hash_are_added_once_and_removed_alone() {
    let once = |byte| Change::AddOnce(entry("", byte));
    let update = || changes([once(1), once(1), remove_hash(2), once(2), once(3), remove_hash(3)]);
    let mut index = index_of([add("named", 1)]);
    assert_eq!(index.apply(update()).unwrap().added, 2);
    assert!(!index.apply(update()).unwrap().changed());

    let second = matching(&index, 2).remove(0);
    index.apply(changes([Change::Disable(second)])).unwrap();
    assert_eq!(index.apply(changes([remove_hash(1), remove_hash(2)])).unwrap().removed, 2);
    index.apply(changes([once(2)])).unwrap();
    assert_eq!([1, 2, 3].map(|byte| matching(&index, byte)), [vec!["named"], vec![], vec![]]);
}

#[test]
fn the_summary_counts_each_outcome() {
    let mut index = index_of([add("same", 1), add("new hash", 2), add("gone", 3)]);
    let remove = |id: &str| Change::Remove(id.into());
    let update = [
        add("same", 1),
        add("new hash", 9),
        remove("gone"),
        remove("never"),
        add("n", 4),
        add("n", 5),
    ];
    let expected = Summary {
        added: 1,
        replaced: 1,
        unchanged: 1,
        superseded: 1,
        removed: 1,
        unknown: 1,
        ..Summary::default()
    };
    assert_eq!(index.apply(changes(update)).unwrap(), expected);
}

#[test]
fn the_digest_follows_content_not_history() {
    let direct = index_of([add("a", 1), add("b", 2)]);
    let mut roundabout = index_of([add("b", 7), add("c", 3)]);
    roundabout.apply(changes([add("b", 2), add("a", 1), Change::Remove("c".into())])).unwrap();
    assert_eq!(direct.digest(), roundabout.digest());
    for change in
        [add("a", 2), Change::Add(entry("a", 1).with_label("x")), Change::Disable("a".into())]
    {
        let mut other = direct.clone();
        other.apply(changes([change])).unwrap();
        assert_ne!(direct.digest(), other.digest());
    }
}

#[test]
fn a_few_changes_leave_the_search_structure_alone_and_many_rebuild_it() {
    let mut index = HashIndex::from_hashes(Kind::Pdq, random_hashes(Kind::Pdq, 10_000)).unwrap();
    let before = index.clone();
    index.apply(changes((0..1000).map(|id| add(&id.to_string(), 1)))).unwrap();
    assert!(Arc::ptr_eq(&index.base, &before.base));
    assert_eq!((matching(&index, 1).len(), matching(&before, 1).len()), (1000, 0));
    index.apply(changes((0..3000).map(|_| add("", 2)))).unwrap();
    assert_eq!((index.pending(), index.len(), matching(&index, 1).len()), (0, 13_000, 1000));
}

/// An index as a list, changed one step at a time.
#[derive(Default)]
struct Model {
    entries: Vec<Entry>,
    disabled: BTreeSet<String>,
}

impl Model {
    fn apply(&mut self, changes: &[Change]) {
        let before = self.entries.clone();
        for change in changes {
            match change {
                Change::Add(entry) => {
                    self.entries.retain(|old| old.id() != entry.id());
                    self.entries.push(entry.clone());
                }
                Change::Remove(id) => self.entries.retain(|old| old.id() != Some(id)),
                Change::Disable(id) => _ = self.disabled.insert(id.clone()),
                Change::Enable(id) => _ = self.disabled.remove(id),
                _ => unreachable!(),
            }
        }
        // An entry that ends up as it was keeps its place.
        self.entries
            .sort_by_key(|entry| before.iter().position(|old| old == entry).unwrap_or(usize::MAX));
    }

    fn check(&self, index: &HashIndex) {
        let copy = |entry: EntryRef| {
            Entry::new(entry.hash()).unwrap().with_id(entry.id()).with_labels(entry.labels())
        };
        assert_eq!(index.entries().map(copy).collect::<Vec<_>>(), self.entries);
        for (position, entry) in self.entries.iter().enumerate() {
            assert_eq!(index.get(entry.id().unwrap()).unwrap().position(), position);
            assert_eq!(copy(index.at(position).unwrap()), *entry);
        }
        assert!(index.at(self.entries.len()).is_none());
        for byte in 0..3 {
            let same = self
                .entries
                .iter()
                .filter(|entry| entry.hash() == hash(byte))
                .filter_map(Entry::id);
            assert_eq!(
                matching(index, byte),
                same.filter(|&id| !self.disabled.contains(id)).collect::<Vec<_>>()
            );
        }
    }

    fn random_change(&self, rng: &mut Rng) -> Change {
        let id = ["0", "1", "2", "7", "a", "b", "é", "c d"][rng.usize(..8)];
        match rng.u8(..8) {
            0..2 => Change::Remove(id.into()),
            2 if self.entries.iter().any(|entry| entry.id() == Some(id)) => {
                Change::Disable(id.into())
            }
            3 => Change::Enable(id.into()),
            _ => Change::Add(
                entry(id, rng.u8(..3)).with_labels(["", "x"].into_iter().take(rng.usize(..3))),
            ),
        }
    }
}

#[test]
fn random_changes_act_as_on_a_plain_list_in_memory_and_on_disk() {
    let (rng, folder) = (&mut Rng::with_seed(1), tempfile::tempdir().unwrap());
    let (mut model, mut index, path) =
        (Model::default(), HashIndex::new(Kind::Pdq), folder.path().join("index"));
    index.save(&path).unwrap();
    let mut reader = HashIndex::open(&path).unwrap();
    for round in 0..400 {
        let update: Vec<_> = (0..rng.usize(..7)).map(|_| model.random_change(rng)).collect();
        model.apply(&update);
        let summary = index.apply(changes(update.clone())).unwrap();
        assert!(!index.apply(changes(update.clone())).unwrap().changed(), "{update:?} twice");
        if rng.u8(..10) == 0 {
            index.optimize();
        }
        model.check(&index);
        if round < 40 {
            assert_eq!(HashIndex::update(&path, changes(update)).unwrap().1, summary);
            assert_eq!(reader.reload().unwrap(), summary.changed());
            assert_eq!(reader.digest(), index.digest());
            model.check(&reader);
        }
    }
}
