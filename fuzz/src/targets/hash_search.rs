//! Every hash search against the plain scan, on an index that has been changed.
//!
//! The input is a series of choices: the list, the threshold, the queries and the changes.

use arbitrary::{Result, Unstructured};
use tamis_hash::{Change, Changes, Entry, EntryRef, Hash, HashIndex, Hit, Kind, Threshold};

use crate::{
    Target,
    hashes::{self, lists},
    material,
};

pub const TARGET: Target = Target { name: "hash_search", run, seeds, words: String::new };

fn run(input: &[u8]) {
    _ = play(&mut Unstructured::new(input));
}

fn play(choices: &mut Unstructured) -> Result<()> {
    let number = usize::from(choices.arbitrary::<u8>()?);
    let mut index = hashes::large(number).cloned().map_or_else(|| small(choices), Ok)?;
    let kind = index.kind();
    let threshold = match (choices.ratio(1, 4)?, kind) {
        (true, _) => *choices.choose(&[Threshold::DEFAULT, Threshold::UNLIMITED])?,
        (_, Kind::L2) => {
            Threshold::squared(choices.int_in_range(0..=1 << 22)? >> choices.int_in_range(0..=12)?)
        }
        _ => Threshold::distance(choices.int_in_range(0..=130_u8)?.into()).unwrap(),
    };
    let limit = threshold.limit(kind).unwrap();
    let queries = (0..choices.int_in_range(1..=3)?).map(|_| near(&index, limit, choices));
    let queries = queries.collect::<Result<Vec<_>>>()?;
    for _ in 0..choices.int_in_range(0..=2)? {
        let mut changes = Changes::new(kind);
        for _ in 0..choices.int_in_range(0..=6)? {
            let query = choices.choose(&queries)?;
            changes.push(change(moved(query, limit, choices)?, choices)?).unwrap();
        }
        index.apply(changes).unwrap();
        if index.len() < 1000 && choices.arbitrary()? {
            index.optimize();
        }
    }
    compare(&index, threshold, &queries, choices.int_in_range(0..=70)?, choices.arbitrary()?);
    Ok(())
}

fn small(choices: &mut Unstructured) -> Result<HashIndex> {
    let kind = *choices.choose(&[Kind::L2, Kind::Pdq])?;
    let (shape, len) = (*choices.choose(&lists::Shape::ALL)?, choices.int_in_range(0..=300)?);
    let list = hashes::list(kind, shape, len, choices.arbitrary::<u8>()?.into());
    Ok(HashIndex::from_hashes(kind, list).unwrap())
}

/// A hash about as far from some entry as the limit, or one taken from the input.
fn near(index: &HashIndex, limit: u32, choices: &mut Unstructured) -> Result<Vec<u8>> {
    match index.at(choices.int_in_range(0..=index.len() + index.len() / 8)?) {
        Some(entry) => moved(entry.hash(), limit, choices),
        None => (0..index.kind().width()).map(|_| choices.arbitrary()).collect(),
    }
}

fn moved(hash: &[u8], limit: u32, choices: &mut Unstructured) -> Result<Vec<u8>> {
    let distance = *choices.choose(&[limit, limit + 1, limit / 2, 0])?;
    let random = &mut fastrand::Rng::with_seed(choices.arbitrary::<u8>()?.into());
    Ok(match hash.try_into() {
        Ok(wide) => lists::l2_at(wide, distance, choices.int_in_range(1..=144)?, random).into(),
        Err(_) => {
            let parts = 1 << choices.int_in_range(0..=5)?;
            lists::pdq_at(hash.try_into().unwrap(), distance, parts, random).into()
        }
    })
}

fn change(hash: Vec<u8>, choices: &mut Unstructured) -> Result<Change> {
    let id = (*choices.choose(&["0", "1", "299", "300", "01", "a", "b"])?).to_owned();
    let entry = Entry::new(&hash).unwrap();
    Ok(match choices.int_in_range(0..=6)? {
        0 => Change::Add(entry),
        1 => Change::Add(entry.with_id(id).with_label("a")),
        2 => Change::AddOnce(entry),
        3 => Change::Remove(id),
        4 => Change::RemoveHash(Hash::new(&hash).unwrap()),
        5 => Change::Disable(id),
        _ => Change::Enable(id),
    })
}

fn compare(index: &HashIndex, threshold: Threshold, queries: &[Vec<u8>], k: usize, filters: bool) {
    let keep = |entry: EntryRef| !filters || entry.position() % 3 != 1;
    let (kind, search) = (index.kind(), index.search(threshold).unwrap().filter(keep));
    let (limit, together) = (threshold.limit(kind).unwrap(), queries.concat());
    let plain = |hits: &[Hit]| -> Vec<_> {
        hits.iter().map(|hit| (hit.measure(), hit.position())).collect()
    };
    let any = search.any_batch(kind, &together).unwrap();
    let nearest = search.nearest_batch(kind, &together).unwrap();
    let few = search.nearest_k_batch(kind, &together, k).unwrap();
    let all = search.all_batch(kind, &together).unwrap();
    for (at, query) in queries.iter().enumerate() {
        let mut expected: Vec<_> = (index.entries().zip(0..))
            .map(|(entry, position)| (entry, (hashes::measure(entry.hash(), query), position)))
            .filter(|&(entry, hit)| hit.0 <= limit && !entry.is_disabled() && keep(entry))
            .map(|(_, hit)| hit)
            .collect();
        expected.sort_unstable();
        let first = |count: usize| &expected[..count.min(expected.len())];
        assert_eq!([any[at], search.any(query).unwrap()], [!expected.is_empty(); 2]);
        assert_eq!(plain(nearest[at].as_slice()), first(1));
        assert_eq!(plain(search.nearest(query).unwrap().as_slice()), first(1));
        assert_eq!(plain(&few[at]), first(k));
        assert_eq!(plain(&search.nearest_k(query, k).unwrap()), first(k));
        assert_eq!(plain(&all[at]), expected);
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let large = (0..5).flat_map(|number| material::tagged(&[number], material::noise(2, 60)));
    large.chain(material::tagged(&[0xff], material::noise(40, 300))).collect()
}
