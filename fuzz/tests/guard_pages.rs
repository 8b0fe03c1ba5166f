//! The vector searchers and kernels read nothing before or after their input.
//!
//! Each is given inputs of every short length that touch an unreadable page, so a stray read ends
//! the test. `TAMIS_SIMD` is read once, so `scripts/test-fuzz` runs this at each level.

#![cfg(unix)]

use std::sync::Arc;

use memmap2::MmapMut;
use tamis::hash::{
    HashIndex, Kind, Threshold,
    pdq::{Pdq, PixelLayout},
};
use tamis_fuzz::hashes;
use tamis_scan::{
    ByteSet, Detector, Matcher, Phrases, RegexPool, SieveBuilder, SieveScratch, Transform, Wildcard,
};

/// A multiple of any page size.
const PAGE: usize = 64 << 10;

/// A page between two unreadable ones.
struct Fenced(&'static mut [u8]);

impl Fenced {
    #[allow(unsafe_code)]
    fn new() -> Self {
        let pages = Box::leak(Box::new(MmapMut::map_anon(3 * PAGE).unwrap()));
        let start = pages.as_mut_ptr();
        // SAFETY: all three pages are in the mapping, which is never freed or used again, and only
        // the one that stays readable is lent out.
        unsafe {
            for fence in [start, start.add(2 * PAGE)] {
                assert_eq!(libc::mprotect(fence.cast(), PAGE, libc::PROT_NONE), 0);
            }
            Self(std::slice::from_raw_parts_mut(start.add(PAGE), PAGE))
        }
    }

    /// `read` gives the same for `bytes` against either fence as anywhere else. Returns that.
    fn check<T: PartialEq>(&mut self, bytes: &[u8], mut read: impl FnMut(&[u8]) -> T) -> T {
        let expected = read(bytes);
        for start in [0, PAGE - bytes.len()] {
            let place = &mut self.0[start..start + bytes.len()];
            place.copy_from_slice(bytes);
            assert!(read(place) == expected, "{} at {start}", bytes.escape_ascii());
        }
        expected
    }
}

/// Texts of each length that start or end with `needle`, or with all of it but one byte.
fn texts(needle: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..=130).chain([1023, 1024, 1025]).flat_map(move |len| {
        let filler = b"-".repeat(len);
        let ending = |end: &[u8]| [&filler, end].concat()[end.len()..].to_vec();
        let starting = |start: &[u8]| [start, &filler].concat()[..len].to_vec();
        [
            ending(needle),
            ending(&needle[..needle.len() - 1]),
            starting(needle),
            starting(&needle[1..]),
        ]
    })
}

#[test]
fn searchers() {
    let (mut fenced, pool) = (Fenced::new(), RegexPool::default());
    for len in (1..=18).chain(31..=34) {
        let needle = &b"abcdefghijklmnopqrstuvwxyz0123456789"[..len];
        let pattern = [b"*", needle, b"*"].concat();
        let matchers = [
            Matcher::contains(needle),
            Matcher::Phrases(Arc::new(Phrases::new([needle, b"other"]).unwrap())),
            Matcher::Wildcard(Arc::new(Wildcard::new(&pattern, len % 2 == 0).unwrap())),
            Matcher::Regex(
                tamis_seclang::pcre::compile(needle, true, &pool, &Default::default()).unwrap(),
            ),
        ];
        let mut builder = SieveBuilder::default();
        for chain in [&[][..], &[Transform::Lowercase], &[Transform::UrlDecode]] {
            matchers.iter().for_each(|matcher| _ = builder.add(chain, matcher));
        }
        builder.add(&[], &Matcher::AnyByte(ByteSet::of(b"!")));
        let (sieve, mut scratch) = (builder.build(), SieveScratch::default());
        for text in texts(needle) {
            let found = fenced.check(&text, |text| {
                let mut count = matchers.iter().filter(|matcher| matcher.is_match(text)).count();
                sieve.search(text, &sieve.select_all(), &mut scratch, |_, _| count += 1);
                count
            });
            let is_there = text.windows(len).any(|window| window == needle);
            assert_eq!(found, if is_there { 4 * matchers.len() } else { 0 });
        }
    }
}

#[test]
fn transformations_and_detectors() {
    let mut fenced = Fenced::new();
    for text in texts(b"%41 /*<A'\\x4").chain(texts(b"QUJD&#6%4")) {
        for transform in Transform::ALL {
            fenced.check(&text, |text| {
                let mut out = Vec::new();
                transform.apply(text, &mut out).then_some(out)
            });
        }
        fenced.check(&text, |text| Detector::ALL.map(|detector| detector.is_match(text)));
    }
}

#[test]
fn hash_queries() {
    let mut fenced = Fenced::new();
    let small = [Kind::L2, Kind::Pdq].map(|kind| {
        let list = hashes::list(kind, hashes::lists::Shape::Photo, 70, 1);
        HashIndex::from_hashes(kind, list).unwrap()
    });
    for index in small.into_iter().chain([0, 1, 3].map(|it| hashes::large(it).unwrap().clone())) {
        let search = index.search(Threshold::DEFAULT).unwrap();
        for count in 0..=9 {
            let queries: Vec<u8> =
                index.entries().take(count).flat_map(|it| it.hash()).copied().collect();
            let found = fenced.check(&queries, |queries| {
                let hits = search.nearest_batch(index.kind(), queries).unwrap();
                hits.iter().map(|hit| hit.unwrap().position()).collect::<Vec<_>>()
            });
            assert!(found.into_iter().eq(0..count), "{}", index.method());
        }
    }
}

#[test]
fn pixels() {
    let mut fenced = Fenced::new();
    for width in 5..=70 {
        for (layout, channels) in
            [(PixelLayout::Gray, 1), (PixelLayout::Rgb, 3), (PixelLayout::Rgba, 4)]
        {
            let pixels: Vec<u8> = (0..width * 6 * channels).map(|at| (at * 37) as u8).collect();
            fenced.check(&pixels, |pixels| {
                Pdq::from_pixels(pixels, width, 6, layout).unwrap().to_hex()
            });
        }
    }
}
