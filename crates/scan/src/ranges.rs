//! Sets of integers and of addresses, as sorted ranges.

use std::{net::IpAddr, ops::RangeInclusive, str::FromStr};

/// A union of inclusive ranges.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RangeSet<T> {
    /// Sorted and disjoint.
    ranges: Box<[(T, T)]>,
}

impl<T: Copy + Ord> RangeSet<T> {
    #[inline]
    pub fn contains(&self, value: T) -> bool {
        let after = self.ranges.partition_point(|&(start, _)| start <= value);
        after > 0 && value <= self.ranges[after - 1].1
    }

    pub fn iter(&self) -> impl Iterator<Item = RangeInclusive<T>> {
        self.ranges.iter().map(|&(start, end)| start..=end)
    }
}

impl<T: Copy + Ord> FromIterator<RangeInclusive<T>> for RangeSet<T> {
    fn from_iter<I: IntoIterator<Item = RangeInclusive<T>>>(ranges: I) -> Self {
        let filled = ranges.into_iter().filter(|range| !range.is_empty());
        let mut ranges: Vec<_> = filled.map(RangeInclusive::into_inner).collect();
        ranges.sort_unstable();
        ranges.dedup_by(|later, kept| {
            let overlaps = later.0 <= kept.1;
            kept.1 = if overlaps { kept.1.max(later.1) } else { kept.1 };
            overlaps
        });
        Self { ranges: ranges.into() }
    }
}

/// An inclusive range of IPv4 or of IPv6 addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IpRange {
    first: IpAddr,
    last: IpAddr,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IpRangeError {
    #[error("expected an IP address")]
    Address,
    #[error("expected a prefix length from 0 to {0}")]
    Prefix(u32),
    #[error("the address has bits set after its prefix; the network is {0}/{1}")]
    HostBits(IpAddr, u32),
    #[error("a range cannot mix IPv4 and IPv6")]
    Families,
    #[error("the range ends before it starts")]
    Reversed,
}

impl IpRange {
    pub fn new(first: IpAddr, last: IpAddr) -> Result<Self, IpRangeError> {
        if first.is_ipv4() != last.is_ipv4() {
            return Err(IpRangeError::Families);
        }
        if first <= last { Ok(Self { first, last }) } else { Err(IpRangeError::Reversed) }
    }

    /// The addresses that share their first `prefix` bits with `address`.
    pub fn network(address: IpAddr, prefix: u32) -> Result<Self, IpRangeError> {
        match address {
            IpAddr::V4(address) if prefix <= 32 => {
                let (bits, host) = (address.to_bits(), u32::MAX.unbounded_shr(prefix));
                Self::new(IpAddr::V4((bits & !host).into()), IpAddr::V4((bits | host).into()))
            }
            IpAddr::V6(address) if prefix <= 128 => {
                let (bits, host) = (address.to_bits(), u128::MAX.unbounded_shr(prefix));
                Self::new(IpAddr::V6((bits & !host).into()), IpAddr::V6((bits | host).into()))
            }
            _ => Err(IpRangeError::Prefix(if address.is_ipv4() { 32 } else { 128 })),
        }
    }

    pub fn first(self) -> IpAddr {
        self.first
    }

    pub fn last(self) -> IpAddr {
        self.last
    }
}

impl From<IpAddr> for IpRange {
    fn from(address: IpAddr) -> Self {
        Self { first: address, last: address }
    }
}

/// Reads an address, `first..last`, or a CIDR block with no host bit set.
impl FromStr for IpRange {
    type Err = IpRangeError;

    fn from_str(text: &str) -> Result<Self, IpRangeError> {
        let address = |text: &str| text.parse::<IpAddr>().map_err(|_| IpRangeError::Address);
        if let Some((start, prefix)) = text.split_once('/') {
            let start = address(start)?;
            let prefix =
                prefix.parse().ok().filter(|_| !prefix.starts_with('+')).unwrap_or(u32::MAX);
            let network = Self::network(start, prefix)?;
            let host_bits = IpRangeError::HostBits(network.first, prefix);
            return if network.first == start { Ok(network) } else { Err(host_bits) };
        }
        match text.split_once("..") {
            Some((first, last)) => {
                Self::new(address(first.trim_end())?, address(last.trim_start())?)
            }
            None => address(text).map(Self::from),
        }
    }
}

/// A set of addresses. IPv4 and IPv6 are separate: no IPv6 range contains an IPv4 address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct IpSet {
    pub v4: RangeSet<u32>,
    pub v6: RangeSet<u128>,
}

impl IpSet {
    #[inline]
    pub fn contains(&self, address: IpAddr) -> bool {
        match address {
            IpAddr::V4(address) => self.v4.contains(address.to_bits()),
            IpAddr::V6(address) => self.v6.contains(address.to_bits()),
        }
    }
}

impl FromIterator<IpRange> for IpSet {
    fn from_iter<I: IntoIterator<Item = IpRange>>(ranges: I) -> Self {
        let (mut v4, mut v6) = (Vec::new(), Vec::new());
        for range in ranges {
            match (range.first, range.last) {
                (IpAddr::V4(first), IpAddr::V4(last)) => v4.push(first.to_bits()..=last.to_bits()),
                (IpAddr::V6(first), IpAddr::V6(last)) => v6.push(first.to_bits()..=last.to_bits()),
                _ => {}
            }
        }
        Self { v4: v4.into_iter().collect(), v6: v6.into_iter().collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_holds_what_its_ranges_hold() {
        fastrand::seed(6);
        for count in 0..200 {
            let ranges: Vec<_> =
                (0..count % 9).map(|_| fastrand::u8(..)..=fastrand::u8(..)).collect();
            let set: RangeSet<u8> = ranges.iter().cloned().collect();
            for value in 0..=u8::MAX {
                assert_eq!(set.contains(value), ranges.iter().any(|range| range.contains(&value)));
            }
        }
    }

    #[test]
    fn reads_blocks_and_ranges() {
        let ends = |text: &str| text.parse().map(|it: IpRange| format!("{} {}", it.first, it.last));
        assert_eq!(ends("0.0.0.0/0").unwrap(), "0.0.0.0 255.255.255.255");
        assert_eq!(ends("::1/128").unwrap(), "::1 ::1");
        assert_eq!(ends("10.0.0.9..10.0.0.1"), Err(IpRangeError::Reversed));
        assert_eq!(ends("10.0.0.0/33"), Err(IpRangeError::Prefix(32)));
        assert_eq!(ends("10.0.0.1/8"), Err(IpRangeError::HostBits([10, 0, 0, 0].into(), 8)));
    }
}
