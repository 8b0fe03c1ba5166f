//! Places and network numbers from MaxMind-format databases.

use std::{io, net::IpAddr, path::Path, sync::Arc};

use maxminddb::{Reader, geoip2};
use tamis_http::{Geo, Location};

use super::error::LoadError;

/// Country and network number usually come in two files, so all are asked, and the first answer wins.
#[derive(Clone, Default)]
pub(super) struct Databases(Vec<Arc<Reader<Vec<u8>>>>);

impl Databases {
    pub fn add(&mut self, path: &Path) -> Result<(), LoadError> {
        let bytes = std::fs::read(path).map_err(|error| LoadError::unreadable(path, error))?;
        let reader = Reader::from_source(bytes).map_err(|error| {
            let cause = format!("it is not a MaxMind-format database ({error})");
            LoadError::unreadable(path, io::Error::new(io::ErrorKind::InvalidData, cause))
        })?;
        self.0.push(Arc::new(reader));
        Ok(())
    }
}

impl Geo for Databases {
    fn locate(&self, ip: IpAddr) -> Option<Location<'_>> {
        let found = self.0.iter().filter_map(|reader| reader.lookup(ip.to_canonical()).ok());
        found.filter(|found| found.has_data()).fold(None, |known: Option<Location<'_>>, found| {
            let known = known.unwrap_or_default();
            let place: geoip2::City<'_> = found.decode().ok().flatten().unwrap_or_default();
            let network = found.decode::<geoip2::Asn<'_>>().ok().flatten();
            let country = if place.country.iso_code.is_some() {
                place.country
            } else {
                place.registered_country
            };
            let subdivision = |level: usize| place.subdivisions.get(level);
            Some(Location {
                country: known.country.or(country.iso_code),
                country_name: known.country_name.or(country.names.english),
                continent: known.continent.or(place.continent.code),
                // The databases write this only where it is true.
                is_in_european_union: (known.is_in_european_union)
                    .or(country.iso_code.map(|_| country.is_in_european_union == Some(true))),
                region: known.region.or(subdivision(0).and_then(|it| it.names.english)),
                region_codes: [0, 1].map(|level| {
                    known.region_codes[level].or(subdivision(level).and_then(|it| it.iso_code))
                }),
                city: known.city.or(place.city.names.english),
                postal_code: known.postal_code.or(place.postal.code),
                metro_code: known.metro_code.or(place.location.metro_code),
                latitude: known.latitude.or(place.location.latitude),
                longitude: known.longitude.or(place.location.longitude),
                time_zone: known.time_zone.or(place.location.time_zone),
                network: known.network.or(network.and_then(|it| it.autonomous_system_number)),
            })
        })
    }
}
