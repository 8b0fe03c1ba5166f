//! The fields that come from a geolocation database.

use std::{fmt, io::Write};

use tamis_http::{Geo, Request};

use super::implied::client;
use crate::expr::{Arena, Argument, ValueRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum GeoField {
    City,
    Continent,
    Country,
    IsInEuropeanUnion,
    Latitude,
    Longitude,
    MetroCode,
    Network,
    PostalCode,
    Region,
    RegionCode,
    Subdivision(usize),
    TimeZone,
}

impl GeoField {
    pub fn of<'a>(self, request: &'a Request, geo: &'a dyn Geo, arena: &'a Arena) -> Argument<'a> {
        let location = geo.locate(client(request)?)?;
        let text = |text: Option<&'a str>| Some(ValueRef::Bytes(text?.as_bytes()));
        let written = |text: fmt::Arguments<'_>| {
            let mut buffer = std::io::Cursor::new([0; 32]);
            buffer.write_fmt(text).ok()?;
            Some(ValueRef::Bytes(
                arena.alloc_slice_copy(&buffer.get_ref()[..buffer.position() as usize]),
            ))
        };
        match self {
            Self::City => text(location.city),
            Self::Continent => text(location.continent),
            Self::Country => text(location.country),
            Self::IsInEuropeanUnion => location.is_in_european_union.map(ValueRef::Bool),
            Self::Latitude => written(format_args!("{:.5}", location.latitude?)),
            Self::Longitude => written(format_args!("{:.5}", location.longitude?)),
            Self::MetroCode => written(format_args!("{}", location.metro_code?)),
            Self::Network => Some(ValueRef::Int(location.network?.into())),
            Self::PostalCode => text(location.postal_code),
            Self::Region => text(location.region),
            Self::RegionCode => text(location.region_codes[0]),
            Self::Subdivision(level) => {
                written(format_args!("{}-{}", location.country?, location.region_codes[level]?))
            }
            Self::TimeZone => text(location.time_zone),
        }
    }
}
