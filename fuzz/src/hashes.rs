//! Synthetic indexes, and the plain scan.

use std::sync::OnceLock;

use tamis_hash::{HashIndex, Kind};

#[path = "../../crates/hash/src/find/tests/lists.rs"]
pub mod lists;

use lists::Shape;

/// Lists that are just long enough to get each search structure.
const LARGE: [(Kind, Shape, usize, &str); 5] = [
    (Kind::L2, Shape::Uniform, 70_001, "pigeonhole tables"),
    (Kind::L2, Shape::Photo, 32_800, "rotated tree"),
    (Kind::L2, Shape::Clustered, 32_800, "rotated tree"),
    (Kind::Pdq, Shape::Uniform, 8200, "multi-index tables"),
    (Kind::Pdq, Shape::Clustered, 8200, "multi-index tables"),
];

pub fn list(kind: Kind, shape: Shape, len: usize, seed: u64) -> Vec<u8> {
    let random = &mut fastrand::Rng::with_seed(seed);
    match kind {
        Kind::L2 => shape.list::<144>(len, random).into_flattened(),
        _ => shape.list::<32>(len, random).into_flattened(),
    }
}

/// One of the large indexes, if `number` names one. Each is built once.
pub fn large(number: usize) -> Option<&'static HashIndex> {
    static BUILT: [OnceLock<HashIndex>; LARGE.len()] = [const { OnceLock::new() }; LARGE.len()];
    let &(kind, shape, len, method) = LARGE.get(number)?;
    Some(BUILT[number].get_or_init(|| {
        let index = HashIndex::from_hashes(kind, list(kind, shape, len, 1)).unwrap();
        assert_eq!(index.method(), method);
        index
    }))
}

/// The squared distance, or the number of bits that differ.
pub fn measure(a: &[u8], b: &[u8]) -> u32 {
    let pairs = a.iter().zip(b);
    match Kind::from_width(a.len()) {
        Some(Kind::L2) => pairs.map(|(&a, &b)| u32::from(a.abs_diff(b)).pow(2)).sum(),
        _ => pairs.map(|(a, b)| (a ^ b).count_ones()).sum(),
    }
}
