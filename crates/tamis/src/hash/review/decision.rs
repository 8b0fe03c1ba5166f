//! The answer to one query, and its JSON form.

use serde::{Serialize, Serializer, ser::SerializeMap};
use strum::IntoStaticStr;
use tamis_hash::{Hit, Kind};
use tamis_picture::Orientation;

use super::{Query, Reviewer, Watchlist};

/// The result of checking a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// An entry is within its list's threshold: a lead for a person to review.
    Match,
    /// No entry is.
    NoMatch,
    /// There were hits, and an allow-list suppressed them all.
    Suppressed,
    /// The picture has too little detail to be matched.
    LowQuality,
    /// The picture could not be decoded, or the record has an empty hash.
    Undecodable,
}

impl Outcome {
    /// The name used in output, such as `no_match`.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// An entry that a query matched, and the list that holds it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ListHit<'a> {
    /// The list.
    pub list: &'a Watchlist,
    /// The entry and its distance.
    pub hit: Hit<'a>,
    /// How the picture was turned to come nearest, if rotations were tried.
    pub orientation: Option<Orientation>,
}

/// The answer to one query. It serialises as a line of `tamis hash match --json`.
#[derive(Clone, Debug)]
pub struct Decision<'a> {
    pub(super) reviewer: &'a Reviewer,
    query: &'a Query,
    pub(super) matches: Vec<ListHit<'a>>,
    suppressed: Vec<ListHit<'a>>,
    allowed_by: Vec<ListHit<'a>>,
    /// Whether each hit says, in JSON, which list holds it.
    pub(super) names_lists: bool,
}

impl<'a> Decision<'a> {
    pub(super) fn new(reviewer: &'a Reviewer, query: &'a Query) -> Self {
        let (matches, suppressed, allowed_by) = Default::default();
        Self {
            reviewer,
            query,
            matches,
            suppressed,
            allowed_by,
            names_lists: reviewer.lists.len() > 1,
        }
    }

    /// The query.
    pub fn query(&self) -> &'a Query {
        self.query
    }

    /// Its result.
    pub fn outcome(&self) -> Outcome {
        if self.query.error().is_some() {
            Outcome::Undecodable
        } else if self.query.quality().is_some_and(|quality| quality < self.reviewer.min_quality) {
            Outcome::LowQuality
        } else if !self.matches.is_empty() {
            Outcome::Match
        } else if !self.suppressed.is_empty() {
            Outcome::Suppressed
        } else {
            Outcome::NoMatch
        }
    }

    /// The hits that were not suppressed, nearest first. Ties go to the earliest list, then the earliest entry.
    pub fn matches(&self) -> &[ListHit<'a>] {
        &self.matches
    }

    /// The hits that an allow-list suppressed.
    pub fn suppressed(&self) -> &[ListHit<'a>] {
        &self.suppressed
    }

    /// The allow-list entries that suppressed them.
    pub fn allowed_by(&self) -> &[ListHit<'a>] {
        &self.allowed_by
    }

    pub(super) fn suppress(
        &mut self,
        allowed_by: Vec<ListHit<'a>>,
        is_covered: impl Fn(&ListHit) -> bool,
    ) {
        self.suppressed.extend(self.matches.extract_if(.., |hit| is_covered(hit)));
        self.allowed_by.extend(allowed_by);
    }

    pub(super) fn sort(&mut self) {
        for hits in [&mut self.matches, &mut self.suppressed] {
            hits.sort_by_key(|found| found.hit.measure());
        }
    }
}

impl<'a> Serialize for Decision<'a> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let shown = |hits: &[ListHit<'a>], names_list| {
            Vec::from_iter(hits.iter().map(|&hit| ShownHit { hit, names_list }))
        };
        map.serialize_entry("query", self.query.name())?;
        map.serialize_entry("outcome", self.outcome().name())?;
        map.serialize_entry("matches", &shown(&self.matches, self.names_lists))?;
        if !self.suppressed.is_empty() {
            map.serialize_entry("suppressed", &shown(&self.suppressed, self.names_lists))?;
            map.serialize_entry("allowed_by", &shown(&self.allowed_by, true))?;
        }
        if let Some(quality) = self.query.quality() {
            map.serialize_entry("quality", &quality)?;
        }
        if self.query.is_constant() {
            map.serialize_entry("constant", &true)?;
        }
        self.query.error().map_or(Ok(()), |error| map.serialize_entry("error", error))?;
        map.end()
    }
}

struct ShownHit<'a> {
    hit: ListHit<'a>,
    names_list: bool,
}

impl Serialize for ShownHit<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ListHit { list, hit: found, orientation } = self.hit;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("id", &found.id())?;
        if list.index().kind() == Kind::Pdq {
            map.serialize_entry("distance", &found.measure())?;
        } else {
            map.serialize_entry("distance", &((found.distance() * 1000.0).round() / 1000.0))?;
            map.serialize_entry("distance_squared", &found.measure())?;
        }
        if self.names_list {
            map.serialize_entry("list", list.name())?;
        }
        let labels: Vec<_> = found.entry().labels().collect();
        if !labels.is_empty() {
            map.serialize_entry("labels", &labels)?;
        }
        if let Some(orientation) = orientation {
            map.serialize_entry("orientation", orientation.name())?;
        }
        map.end()
    }
}
