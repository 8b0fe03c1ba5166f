use tamis_hash::{Change, Changes, Entry, HashIndex, Threshold};
use tamis_hash_lists::{Import, ListOptions};
use tamis_picture::{Pdq, PixelLayout};

use super::*;

/// A hash at distance `gap` from `at(0)`.
fn at(gap: u8) -> [u8; 144] {
    std::array::from_fn(|place| if place == 0 { gap } else { place as u8 })
}

fn index(entries: &[(&str, &[u8], &str)]) -> HashIndex {
    let kind = Kind::from_width(entries[0].1.len()).unwrap();
    let (mut index, mut changes) = (HashIndex::new(kind), Changes::new(kind));
    for &(id, hash, labels) in entries {
        let entry = Entry::new(hash).unwrap().with_id(id).with_labels(labels.split_whitespace());
        changes.push(Change::Add(entry)).unwrap();
    }
    index.apply(changes).unwrap();
    index
}

fn list(name: &str, threshold: f64, entries: &[(&str, &[u8], &str)]) -> Watchlist {
    Watchlist::new(name, index(entries), Threshold::distance(threshold).unwrap()).unwrap()
}

/// The outcome, then the ids of the hits that stand.
fn decide(reviewer: &Reviewer, query: Query) -> String {
    let queries = [query];
    let decision = &reviewer.review(&queries).unwrap()[0];
    let ids = decision.matches().iter().map(|hit| format!(" {}", hit.hit.id()));
    format!("{}{}", decision.outcome().name(), ids.collect::<String>())
}

fn near(gap: u8) -> Query {
    Query::hash("q", &at(gap)).unwrap()
}

#[test]
fn each_list_has_its_own_threshold() {
    let reviewer = Reviewer::new(list("wide", 50.0, &[("w", &at(0), "")]))
        .also(list("tight", 10.0, &[("t", &at(30), "")]))
        .also(list("pdq", 256.0, &[("p", &[1; 32], "")]));
    assert_eq!(decide(&reviewer, near(19)), "match w");
    assert_eq!(decide(&reviewer, near(20)), "match t w");
    assert_eq!(decide(&reviewer, near(51)), "no_match");
    assert_eq!(decide(&reviewer, Query::hash("q", &[2; 32]).unwrap()), "match p");
}

#[test]
fn a_query_of_another_kind_is_refused() {
    let reviewer = Reviewer::new(list("pdq", 31.0, &[("p", &[1; 32], "")]));
    assert!(reviewer.review(&[near(0)]).is_err());
}

#[test]
fn a_filtered_entry_does_not_hide_a_farther_one() {
    let entries =
        [("a", &at(0)[..], "category=0"), ("b", &at(5), "category=1"), ("c", &at(9), "DISPUTED")];
    let reviewer = Reviewer::new(list("l", 220.0, &entries));
    assert_eq!(decide(&reviewer.clone().exclude_label("Category=0"), near(0)), "match b");
    assert_eq!(decide(&reviewer.clone().label("disputed"), near(0)), "match c");
    assert_eq!(decide(&reviewer.label("1").label("disputed").nearest_k(9), near(0)), "match b c");
}

#[test]
fn an_allow_list_suppresses_only_the_lists_that_it_covers() {
    let reviewer = Reviewer::new(list("a", 100.0, &[("a", &at(0), "")])).also(list(
        "b",
        20.0,
        &[("b", &at(0), "")],
    ));
    let allowed = list("ok", 5.0, &[("logo", &at(20), "")]);
    assert_eq!(decide(&reviewer.clone().allow(allowed.clone(), &[]), near(20)), "suppressed");
    let reviewer = reviewer.allow(allowed, &["a"]);
    assert_eq!(decide(&reviewer, near(20)), "match b");
    assert_eq!(decide(&reviewer, near(26)), "match a");
    assert_eq!(
        serde_json::to_string(&reviewer.review(&[near(25)]).unwrap()[0]).unwrap(),
        r#"{"query":"q","outcome":"suppressed","matches":[],"#.to_owned()
            + r#""suppressed":[{"id":"a","distance":25.0,"distance_squared":625,"list":"a"}],"#
            + r#""allowed_by":[{"id":"logo","distance":5.0,"distance_squared":25,"list":"ok"}]}"#
    );
}

#[test]
fn rotations_give_each_entry_once_in_its_best_orientation() {
    let mut pixels = [0; 64 * 64];
    fastrand::Rng::with_seed(1).fill(&mut pixels);
    let pdq = Pdq::from_pixels(&pixels, 64, 64, PixelLayout::Gray).unwrap();
    let turned = pdq.oriented(Orientation::Rotate90).to_bytes();
    let query = || Query::image("q", Ok(pdq.clone()));
    assert_eq!(decide(&Reviewer::new(list("l", 31.0, &[("t", &turned, "")])), query()), "no_match");

    let reviewer = Reviewer::new(list("l", 256.0, &[("far", &[7; 32], ""), ("t", &turned, "")]))
        .rotations(true);
    assert_eq!(decide(&reviewer.clone().nearest_k(usize::MAX), query()), "match t far");
    let queries = [query()];
    let decisions = reviewer.review(&queries).unwrap();
    let [hit] = decisions[0].matches() else { panic!("{decisions:?}") };
    assert_eq!((hit.orientation, hit.hit.measure()), (Some(Orientation::Rotate90), 0));
}

#[test]
fn blank_and_broken_pictures_have_outcomes_of_their_own() {
    let reviewer = Reviewer::new(list("l", 31.0, &[("black", &[0; 32], "")]));
    let black =
        |width| Query::image("q", Pdq::from_pixels(&[0; 100], width, 10, PixelLayout::Gray));
    assert_eq!(decide(&reviewer, black(10)), "low_quality");
    assert_eq!(decide(&reviewer, black(11)), "undecodable");
    assert!(Query::hash("q", &[9; 144]).unwrap().is_constant() && !near(0).is_constant());
}

#[test]
fn an_empty_list_answers_queries_of_any_kind() {
    let mut import = Import::new(ListOptions::new());
    import.read(import.options().read("empty", &b"# nothing\n"[..], None).unwrap()).unwrap();
    let reviewer =
        Reviewer::new(Watchlist::from_import("empty", import, Threshold::DEFAULT).unwrap().0);
    assert_eq!(decide(&reviewer, near(0)), "no_match");
    assert_eq!(decide(&reviewer, Query::hash("q", &[1; 32]).unwrap()), "no_match");
}
