//! How far apart two hashes may be and still match.

use crate::{Error, Kind};

/// The greatest distance that counts as a match. Thresholds are inclusive and compared in integers.
///
/// ```
/// # use tamis_hash::{Kind, Threshold};
/// assert_eq!(Threshold::DEFAULT.limit(Kind::L2)?, 220 * 220);
/// assert_eq!(Threshold::distance(12.5)?.limit(Kind::L2)?, 156);
/// assert_eq!(Threshold::distance(12.5)?.limit(Kind::Pdq)?, 12);
/// # Ok::<(), tamis_hash::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Threshold(Given);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Given {
    #[default]
    Default,
    Distance(f64),
    Squared(u64),
}

impl Threshold {
    /// A Euclidean distance of 220 for `l2-144`, and 31 bits for PDQ.
    pub const DEFAULT: Threshold = Threshold(Given::Default);

    /// Every hash matches, so a search for the nearest finds it at any distance.
    pub const UNLIMITED: Threshold = Threshold(Given::Distance(f64::INFINITY));

    /// A Euclidean distance, or for PDQ a number of bits. Fails if it is negative or not a number.
    pub fn distance(distance: f64) -> Result<Threshold, Error> {
        if distance >= 0.0 {
            Ok(Threshold(Given::Distance(distance)))
        } else {
            Err(Error::InvalidThreshold)
        }
    }

    /// A squared Euclidean distance. A search of PDQ hashes refuses it.
    pub const fn squared(squared: u64) -> Threshold {
        Threshold(Given::Squared(squared))
    }

    /// A tighter threshold, for an allow-list: a Euclidean distance of 100, or 14 bits.
    pub fn for_allow_list(kind: Kind) -> Self {
        match kind {
            Kind::L2 => Self::squared(100 * 100),
            Kind::Pdq => Self(Given::Distance(14.0)),
        }
    }

    /// The greatest squared distance, or for PDQ number of bits, that matches.
    pub fn limit(self, kind: Kind) -> Result<u32, Error> {
        let max_measure = kind.max_measure();
        Ok(match (self.0, kind) {
            (Given::Default, Kind::L2) => 220 * 220,
            (Given::Default, Kind::Pdq) => 31,
            (Given::Distance(distance), Kind::L2) => square_within(distance, max_measure),
            (Given::Distance(bits), Kind::Pdq) => (bits as u32).min(max_measure),
            (Given::Squared(squared), Kind::L2) => squared.min(max_measure.into()) as u32,
            (Given::Squared(_), Kind::Pdq) => return Err(Error::SquaredBits),
        })
    }
}

impl Kind {
    /// The greatest squared distance, or number of bits, between two hashes.
    pub(crate) const fn max_measure(self) -> u32 {
        match self {
            Kind::L2 => self.width() as u32 * 255 * 255,
            Kind::Pdq => self.width() as u32 * 8,
        }
    }
}

/// The greatest integer whose root is within `distance`. Squaring rounds, so the neighbours are
/// tried too: a hit's own distance, given back as a threshold, must find it.
fn square_within(distance: f64, max_measure: u32) -> u32 {
    let above = ((distance * distance) as u32).saturating_add(1).min(max_measure);
    (0..=above).rev().find(|&square| f64::from(square).sqrt() <= distance).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distance_given_back_as_a_threshold_matches_exactly_that_far() {
        for square in (0..70_000).chain([Kind::L2.max_measure()]) {
            let distance = f64::from(square).sqrt();
            assert_eq!(Threshold::distance(distance).unwrap().limit(Kind::L2).unwrap(), square);
            if square > 0 {
                assert_eq!(
                    Threshold::distance(distance.next_down()).unwrap().limit(Kind::L2).unwrap(),
                    square - 1
                );
            }
        }
    }

    #[test]
    fn wide_thresholds_stop_at_the_farthest_pair() {
        assert_eq!(Threshold::UNLIMITED.limit(Kind::L2).unwrap(), 9_363_600);
        assert_eq!(Threshold::squared(u64::MAX).limit(Kind::L2).unwrap(), 9_363_600);
        assert_eq!(Threshold::UNLIMITED.limit(Kind::Pdq).unwrap(), 256);
    }

    #[test]
    fn meaningless_thresholds_are_refused() {
        assert!(Threshold::distance(-1.0).is_err());
        assert!(Threshold::distance(f64::NAN).is_err());
        assert!(Threshold::squared(4).limit(Kind::Pdq).is_err());
    }
}
