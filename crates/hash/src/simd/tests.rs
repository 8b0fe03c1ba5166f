//! Holds each instruction set to the portable definitions.

use bytemuck::cast;
use fastrand::Rng;

use super::*;

/// The result of every operation on one set of inputs.
#[inline(always)]
fn results<S: Simd>(simd: S, [a, b, c]: [[u8; LANES]; 3]) -> (Vec<[u8; LANES]>, [u32; 3]) {
    let (table, word): (&[u8; 16], u64) = (c.first_chunk().unwrap(), cast::<_, [u64; 4]>(c)[0]);
    let (small_a, small_b) =
        (simd.load(&a.map(|byte| byte >> 1)), simd.load(&b.map(|byte| byte >> 1)));
    let (a, b, limit) = (simd.load(&a), simd.load(&b), simd.load(&c));
    let [low, high] = simd.nibbles(a);
    let sums = [simd.sum_gaps(a, b), simd.sum_gaps(b, limit)];
    let vectors = [
        simd.splat(word as u8),
        simd.splat_pair(word as u16),
        simd.splat_word(word),
        simd.or(a, b),
        simd.xor(a, b),
        low,
        high,
        simd.look_up(table, low),
        simd.min(a, b),
        simd.saturating_add(a, b),
        simd.saturating_sub(a, b),
        simd.small_gap(small_a, small_b),
        simd.dot_pairs(small_a, small_b),
        simd.saturating_add_pairs(a, b),
        sums[0],
        simd.count_bits(a),
    ];
    let words = simd.words_within(sums, simd.sum_gaps(a, limit));
    (
        vectors.map(cast).to_vec(),
        [simd.bytes_within(a, limit), simd.pairs_within([a, b], limit), words],
    )
}

/// Random bytes, half the time only those at the edges of signed and unsigned ranges.
fn bytes<const N: usize>(rng: &mut Rng) -> [u8; N] {
    let edges = rng.bool();
    std::array::from_fn(|_| if edges { [0, 127, 128, 255][rng.usize(..4)] } else { rng.u8(..) })
}

#[test]
fn every_operation_equals_its_portable_definition() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..2000 {
        let inputs = [bytes(rng), bytes(rng), bytes(rng)];
        for level in Level::all() {
            assert_eq!(
                with_simd!(level, |simd| results(simd, inputs)),
                results(portable::Portable, inputs),
                "{level:?}"
            );
        }
    }
}

#[test]
fn squared_distances_are_exact_up_to_the_farthest_pair() {
    let rng = &mut Rng::with_seed(2);
    for (a, b) in
        (0..500).map(|_| (bytes(rng), bytes(rng))).chain([([0; L2_WIDTH], [255; L2_WIDTH])])
    {
        let expected: u32 = a.iter().zip(b).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum();
        for level in Level::all() {
            assert_eq!(
                with_simd!(level, |simd| simd.squared_distance(&a, &b)),
                expected,
                "{level:?}"
            );
        }
    }
}

#[test]
fn dot_products_are_exact_at_the_ends_of_their_range() {
    let rng = &mut Rng::with_seed(3);
    let random =
        (0..200).map(|_| (cast(bytes::<{ 2 * L2_WIDTH }>(rng)), bytes(rng).map(i16::from)));
    for (a, b) in random.chain([i16::MIN, i16::MAX].map(|end| ([end; L2_WIDTH], [255; L2_WIDTH]))) {
        let expected: i64 = a.iter().zip(b).map(|(&a, b)| i64::from(a) * i64::from(b)).sum();
        for level in Level::all() {
            assert_eq!(
                i64::from(with_simd!(level, |simd| simd.dot(&a, &b))),
                expected,
                "{level:?}"
            );
        }
    }
}

#[cfg(target_arch = "aarch64")]
#[test]
fn neon_is_among_the_levels_tested() {
    assert!(Level::all().any(|level| matches!(level, Level::Neon(_))));
}
