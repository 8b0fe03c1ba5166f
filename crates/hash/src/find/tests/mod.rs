//! Compares every method, on every instruction set, with a plain scan. Each is also made to answer
//! queries that it would normally pass on.

mod lists;

use fastrand::Rng;

use self::lists::{Shape, l2_at, pdq_at};
use super::*;
use crate::store::Slot;

const ALL: MatchMode = MatchMode::Nearest(usize::MAX);
const MODES: [MatchMode; 5] =
    [ALL, MatchMode::Nearest(1), MatchMode::Nearest(5), MatchMode::Nearest(0), MatchMode::Any];

/// More than any query costs.
const ANY_COST: usize = usize::MAX / 2;

/// A list, queries with their limits, and the plain scan's answers.
struct Case<const W: usize> {
    name: String,
    rows: Vec<[u8; W]>,
    queries: Vec<[u8; W]>,
    limits: Vec<u32>,
    expected: Vec<Vec<(u32, Slot)>>,
}

fn admits(slot: Slot) -> bool {
    slot.index() % 11 != 10
}

impl<const W: usize> Case<W> {
    /// Half the rows at most are replaced by ones at exactly a query's limit, or one past it.
    fn new(
        shape: Shape,
        len: usize,
        limits: &[u32],
        mut at: impl FnMut(&[u8; W], u32, &mut Rng) -> [u8; W],
    ) -> Self {
        let rng = &mut Rng::with_seed(len as u64);
        let mut rows = shape.list(len + limits.len(), rng);
        let mut queries = rows.split_off(len);
        // One query is unlike the list, and so beyond its grid.
        queries[len % limits.len()] = Shape::Extreme.list(1, rng)[0];
        for turn in 0..(len / 2).min(40 * limits.len()) {
            let query = turn % limits.len();
            rows[rng.usize(..len)] =
                at(&queries[query], limits[query] + u32::from(rng.u8(..4) == 0), rng);
        }
        Case::solve(format!("{len} {shape:?} rows"), rows, queries, limits)
    }

    fn around(hashes: &[u8], limit: u32, at: impl Fn(&[u8; W], u32, &mut Rng) -> [u8; W]) -> Self {
        let (rows, rng) = (hashes.as_chunks().0, &mut Rng::with_seed(1));
        let queries: Vec<_> = sample_evenly(rows, 71).map(|row| at(row, limit, rng)).collect();
        let limits = vec![limit; queries.len()];
        Case::solve("stored rows".into(), rows.to_vec(), queries, &limits)
    }

    fn solve(name: String, rows: Vec<[u8; W]>, queries: Vec<[u8; W]>, limits: &[u32]) -> Self {
        let gap = |(&a, &b): (&u8, &u8)| {
            if W == 32 { (a ^ b).count_ones() } else { u32::from(a.abs_diff(b)).pow(2) }
        };
        let scan = |(query, &limit): (&[u8; W], &u32)| {
            let distances = rows
                .iter()
                .map(|row| row.iter().zip(query).map(gap).sum())
                .zip((0..).map(Slot::new));
            let mut hits: Vec<_> =
                distances.filter(|&(distance, row)| distance <= limit && admits(row)).collect();
            hits.sort_unstable();
            hits
        };
        let expected = queries.iter().zip(limits).map(scan).collect();
        Case { name, rows, queries, limits: limits.to_vec(), expected }
    }

    fn check(&self, method: &str, search: impl Fn(Level, &mut [Hits])) {
        for (level, mode) in Level::all().flat_map(|level| MODES.map(|mode| (level, mode))) {
            let mut hits: Vec<_> =
                self.limits.iter().map(|&limit| Hits::new(limit, mode, &admits)).collect();
            search(level, &mut hits);
            for ((hits, expected), limit) in hits.into_iter().zip(&self.expected).zip(&self.limits)
            {
                let (wanted, found) =
                    (&expected[..hits.max_hits().min(expected.len())], hits.into_sorted());
                let right = match mode {
                    MatchMode::Any => {
                        found.len() == wanted.len()
                            && found.iter().all(|hit| expected.contains(hit))
                    }
                    MatchMode::Nearest(_) => found == wanted,
                };
                assert!(right, "{method} on {}, {level:?}, {mode:?} within {limit}", self.name);
            }
        }
    }

    fn check_forced(&self, method: &str, answer: impl Fn(Level, &mut Vec<Query<W>>)) {
        self.check(method, |level, hits| {
            let mut queries = Query::all(self.queries.as_flattened(), hits);
            answer(level, &mut queries);
            assert!(queries.is_empty(), "{method} declined a query");
        });
    }

    /// Checks the finder's own choice of methods, with the last `late` rows added after the build.
    fn check_finder(&self, build_mode: BuildMode, late: usize) -> &'static str {
        let built = self.rows[..self.rows.len() - late].as_flattened();
        let finder = Finder::build(Kind::from_width(W).unwrap(), built, build_mode, &|_| ());
        let (rows, queries) = (self.rows.as_flattened(), self.queries.as_flattened());
        self.check("finder", |level, hits| finder.search(level, rows, queries, hits));
        finder.method()
    }
}

/// Limits on both sides of where 16-bit sums end, whole and halved.
const L2_LIMITS: [u32; 12] =
    [0, 1, 71, 144, 5_000, 48_400, 48_400, 65_536, 253_008, 253_009, 1_000_000, 9_363_600];
const PDQ_LIMITS: [u32; 12] = [0, 1, 7, 15, 16, 30, 31, 32, 44, 45, 63, 256];

fn l2_case(shape: Shape, len: usize, limits: &[u32]) -> Case<144> {
    Case::new(shape, len, limits, |query, distance, rng| {
        l2_at(query, distance, [1, 4, 16, 138, 144][rng.usize(..5)], rng)
    })
}

fn pdq_case(shape: Shape, len: usize, limits: &[u32]) -> Case<32> {
    Case::new(shape, len, limits, |query, distance, rng| {
        pdq_at(query, distance, [1, 8, 16, 16][rng.usize(..4)], rng)
    })
}

#[test]
fn scans_equal_the_plain_scan_at_every_size() {
    for (len, shape) in
        (0..10).chain([31, 32, 33, 511, 513, 1023, 1024, 1025]).zip(Shape::ALL.into_iter().cycle())
    {
        l2_case(shape, len, &L2_LIMITS).check_finder(BuildMode::ScanOnly, len % 3);
        pdq_case(shape, len, &PDQ_LIMITS).check_finder(BuildMode::ScanOnly, len % 3);
    }
}

#[test]
fn the_tree_equals_the_plain_scan() {
    for (shape, len) in Shape::ALL
        .map(|shape| (shape, 1100))
        .into_iter()
        .chain([(Shape::Photo, 1), (Shape::Uniform, 33)])
    {
        let case = l2_case(shape, len, &L2_LIMITS);
        let tree = l2::Tree::build(&case.rows, &|_| ());
        case.check_forced("tree", |level, queries| tree.answer(level, &case.rows, queries, 1.0));
    }
}

/// A list that varies along one line has its whole distance on one axis, where the tree's bounds
/// are tightest.
#[test]
fn the_tree_keeps_hits_that_lie_along_its_axes() {
    let rows: Vec<[u8; 144]> = (0..256 * 32).map(|row| [(row / 32) as u8; 144]).collect();
    let tree = l2::Tree::build(&rows, &|_| ());
    for (level, byte, gap) in
        Level::all().flat_map(|level| (0..=255).map(move |byte| (level, byte, byte % 23)))
    {
        let mut hits = [Hits::new(144 * u32::from(gap).pow(2), ALL, &|_| true)];
        tree.answer(level, &rows, &mut Query::all(&[byte; 144], &mut hits), 1.0);
        let [hits] = hits;
        assert_eq!(
            hits.into_sorted().len(),
            32 * (0..=255).filter(|other| byte.abs_diff(*other) <= gap).count()
        );
    }
}

#[test]
fn pigeonhole_tables_equal_the_plain_scan() {
    for (shape, len) in Shape::ALL
        .map(|shape| (shape, 1100))
        .into_iter()
        .chain([(Shape::Photo, 1), (Shape::Uniform, 33)])
    {
        let case = l2_case(shape, len, &L2_LIMITS);
        let tables = l2::Tables::build(&case.rows, &|_| ());
        case.check_forced("tables", |level, queries| {
            tables.answer(level, &case.rows, queries, ANY_COST)
        });
    }
}

#[test]
fn multi_index_tables_equal_the_plain_scan() {
    for (shape, len) in Shape::ALL
        .map(|shape| (shape, 1100))
        .into_iter()
        .chain([(Shape::Photo, 1), (Shape::Uniform, 33)])
    {
        let case = pdq_case(shape, len, &PDQ_LIMITS);
        let tables = pdq::Tables::build(&case.rows, &|_| ());
        case.check_forced("tables", |level, queries| {
            tables.answer(level, &case.rows, queries, ANY_COST)
        });
    }
}

#[test]
fn finders_equal_the_plain_scan_whatever_they_choose() {
    let limits = [144, 48_400, 250_000, 9_363_600];
    assert_eq!(
        l2_case(Shape::Uniform, 70_001, &limits).check_finder(BuildMode::Full, 9),
        "pigeonhole tables"
    );
    assert_eq!(
        l2_case(Shape::Photo, 33_001, &limits).check_finder(BuildMode::Full, 9),
        "rotated tree"
    );
    l2_case(Shape::Clustered, 32_800, &limits).check_finder(BuildMode::Full, 0);
    for shape in [Shape::Uniform, Shape::Clustered, Shape::Identical] {
        assert_eq!(
            pdq_case(shape, 9000, &[0, 31, 50, 256]).check_finder(BuildMode::Full, 9),
            "multi-index tables"
        );
    }
}

#[test]
#[ignore = "slow: keys reach their full 16 bits only near a million rows"]
fn finders_equal_the_plain_scan_on_large_lists() {
    l2_case(Shape::Uniform, 800_000, &[0, 48_400, 48_400, 48_400, 90_000])
        .check_finder(BuildMode::Full, 0);
    pdq_case(Shape::Uniform, 800_000, &PDQ_LIMITS[..11]).check_finder(BuildMode::Full, 0);
}

impl Finder {
    /// Every structure of the kind, however short the list.
    pub fn complete(kind: Kind, hashes: &[u8]) -> Finder {
        let mut finder = Finder::build(kind, hashes, BuildMode::ScanOnly, &|_| ());
        match &mut finder.method {
            Method::L2(finder) => {
                finder.tree = Some(l2::Tree::build(hashes.as_chunks().0, &|_| ()));
                finder.tables = Some(l2::Tables::build(hashes.as_chunks().0, &|_| ()));
            }
            Method::Pdq(finder) => {
                finder.tables = Some(pdq::Tables::build(hashes.as_chunks().0, &|_| ()))
            }
        }
        finder
    }

    /// Checks each structure of a complete finder with queries at the default threshold from rows
    /// all over it.
    pub fn check_each_structure(&self, hashes: &[u8]) {
        match &self.method {
            Method::L2(finder) => {
                let case =
                    Case::around(hashes, 48_400, |row, limit, rng| l2_at(row, limit, 138, rng));
                let (rows, tree, tables) =
                    (&case.rows, finder.tree.as_ref().unwrap(), finder.tables.as_ref().unwrap());
                case.check_forced("tree", |level, queries| tree.answer(level, rows, queries, 1.0));
                case.check_forced("tables", |level, queries| {
                    tables.answer(level, rows, queries, ANY_COST)
                });
                case.check_forced("tiles", |level, queries| {
                    finder.tiles.answer(level, rows, queries);
                    queries.clear();
                });
            }
            Method::Pdq(finder) => {
                let case = Case::around(hashes, 31, |row, limit, rng| pdq_at(row, limit, 16, rng));
                let tables = finder.tables.as_ref().unwrap();
                case.check_forced("tables", |level, queries| {
                    tables.answer(level, &case.rows, queries, ANY_COST)
                });
            }
        }
    }
}
