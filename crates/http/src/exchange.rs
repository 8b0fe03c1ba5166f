//! The inputs that rules are given in each phase.

use std::{net::IpAddr, sync::Arc, time::Duration};

use crate::{MemoryStore, Request, Response, Store};

/// The phases of a transaction, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Phase {
    RequestHeaders,
    RequestBody,
    ResponseHeaders,
    ResponseBody,
    /// Runs last, even after a block or with no response.
    Logging,
}

impl Phase {
    /// Whether it runs before the request is forwarded.
    #[inline]
    pub fn is_of_request(self) -> bool {
        self <= Self::RequestBody
    }
}

/// A request and its response, as far as they have arrived.
#[derive(Clone, Copy, Debug)]
pub struct Exchange<'a> {
    pub request: &'a Request,
    /// Set if the request is being judged in another [reading](crate::target::Reading), to the path in that one.
    pub path: Option<&'a [u8]>,
    /// Use this rather than the request's own body, since the host may have sent it in chunks.
    pub request_body: Body<'a>,
    pub response: Option<&'a Response>,
    pub response_body: Body<'a>,
    /// Since the Unix epoch. Zero if the request has no time and no rule needs one.
    pub now: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Body<'a> {
    /// The start of the body, which is at least as much as any rule inspects.
    pub bytes: &'a [u8],
    /// The length of the whole body.
    pub size: u64,
}

impl<'a> Exchange<'a> {
    /// Makes an exchange from complete messages, using their own bodies and time.
    #[inline]
    pub fn whole(request: &'a Request, response: Option<&'a Response>) -> Self {
        let since_epoch =
            request.time().and_then(|it| it.duration_since(std::time::UNIX_EPOCH).ok());
        Self {
            request,
            path: None,
            request_body: request.body().into(),
            response,
            response_body: response.map(|response| response.body().into()).unwrap_or_default(),
            now: since_epoch.unwrap_or_default(),
        }
    }
}

impl<'a> From<&'a [u8]> for Body<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Self { bytes, size: bytes.len() as u64 }
    }
}

/// The services that the host provides to rules.
#[derive(Clone)]
pub struct Services {
    pub store: Arc<dyn Store>,
    pub geo: Option<Arc<dyn Geo>>,
}

impl Default for Services {
    fn default() -> Self {
        Self { store: Arc::new(MemoryStore::default()), geo: None }
    }
}

/// A geolocation database.
pub trait Geo: Send + Sync {
    /// `None` if nothing is known of `ip`.
    fn locate(&self, ip: IpAddr) -> Option<Location<'_>>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Location<'a> {
    /// ISO 3166 alpha-2.
    pub country: Option<&'a str>,
    pub country_name: Option<&'a str>,
    /// A two-letter code.
    pub continent: Option<&'a str>,
    pub is_in_european_union: Option<bool>,
    pub region: Option<&'a str>,
    /// The codes of the first and second subdivisions, without the country.
    pub region_codes: [Option<&'a str>; 2],
    pub city: Option<&'a str>,
    pub postal_code: Option<&'a str>,
    pub metro_code: Option<u16>,
    pub latitude: Option<f64>,
    pub longitude: Option<f64>,
    pub time_zone: Option<&'a str>,
    /// The number of its autonomous system.
    pub network: Option<u32>,
}
