//! The fields of the Rules language, derived from an exchange on demand.

mod content;
mod geo;
mod headers;
mod implied;
mod json;
mod pairs;
mod table;
mod text;
mod uri;

use std::time::UNIX_EPOCH;

use tamis_http::{Exchange, Geo, Phase, json::without_mark, multipart::media_type};

use crate::expr::{Arena, Argument, ValueRef};
use content::PartView;
use geo::GeoField;
use implied::Implied;
use pairs::View;
pub(crate) use table::{ALIASES, standard_fields};
use text::{lower_cased, with_normal_escapes};
use uri::UriPart;

/// How one field is derived.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Derivation(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Method,
    Version,
    Host,
    /// A header's name, and the separator that joins its values if it is repeated.
    Header(&'static str, &'static str),
    Uri {
        part: UriPart,
        raw: bool,
    },
    Headers(View),
    HeadersTruncated,
    Cookies,
    Languages,
    Body,
    BodySize,
    BodyTruncated,
    BodyMime,
    Form(View),
    Json(View),
    Multipart(PartView),
    Ip,
    Ssl,
    Seconds,
    Milliseconds,
    GeoField(GeoField),
    Status,
    ResponseHeaders(View),
    ResponseMediaType,
    Implied(Implied),
}

#[derive(Clone, Copy, Debug)]
pub struct FieldOptions {
    /// Whether the fields that are not `raw.` see a normalised URI, host and form.
    pub normalize_urls: bool,
    /// How many bytes of a body are inspected.
    pub body_limit: usize,
    pub limits: tamis_http::Limits,
}

impl Default for FieldOptions {
    fn default() -> Self {
        Self { normalize_urls: true, body_limit: 1 << 20, limits: Default::default() }
    }
}

/// The inputs from which fields are derived.
#[derive(Clone, Copy)]
pub struct FieldSource<'a> {
    pub exchange: &'a Exchange<'a>,
    pub options: &'a FieldOptions,
    pub geo: Option<&'a dyn Geo>,
    pub context: &'a crate::expr::LazyContext<'a>,
}

impl Derivation {
    pub fn fixed(value: tamis_http::Value) -> Self {
        Self(Kind::Implied(Implied::Fixed(value)))
    }

    /// Whether the client's address is in `list`. `None` if that is a list of something else.
    pub fn listed(list: &crate::NamedList) -> Option<Self> {
        Some(Self(Kind::Implied(Implied::IsListed(list.use_for(&tamis_http::Type::Ip).ok()?))))
    }

    /// Whether it takes precedence over a value that the request supplies.
    #[inline]
    pub fn is_fixed(&self) -> bool {
        matches!(self.0, Kind::Implied(Implied::Fixed(_)))
    }

    /// The first phase in which the field is known.
    pub fn phase(self) -> Phase {
        use Kind::*;
        match self.0 {
            Body | BodySize | BodyTruncated | BodyMime | Form(_) | Json(_) | Multipart(_) => {
                Phase::RequestBody
            }
            Status | ResponseHeaders(_) | ResponseMediaType => Phase::ResponseHeaders,
            _ => Phase::RequestHeaders,
        }
    }

    /// Whether the field differs between the readings of a path.
    pub fn has_path(self) -> bool {
        matches!(self.0, Kind::Uri { part, raw: false } if part.has_path())
    }

    /// Whether the field needs a geolocation database.
    pub fn needs_geo(self) -> bool {
        matches!(self.0, Kind::GeoField(_))
    }

    /// Returns the field's value if the request stores it directly, so that it takes no work.
    #[inline]
    pub fn stored_value<'a>(&self, request: &'a tamis_http::Request) -> Argument<'a> {
        match self.0 {
            Kind::Method => Some(ValueRef::Bytes(request.method())),
            Kind::Version => Some(ValueRef::Bytes(request.version())),
            Kind::Ip => request.ip().map(ValueRef::Ip),
            Kind::Ssl => Some(ValueRef::Bool(request.is_https())),
            _ => None,
        }
    }

    pub fn derive<'a>(&self, source: FieldSource<'a>, arena: &'a Arena) -> Argument<'a> {
        use ValueRef::{Bool, Bytes, Int};
        let Exchange { request, request_body, response, .. } = *source.exchange;
        let body =
            || &request_body.bytes[..request_body.bytes.len().min(source.options.body_limit)];
        let arrival = || request.time()?.duration_since(UNIX_EPOCH).ok();
        Some(match self.0 {
            Kind::Method | Kind::Version | Kind::Ip | Kind::Ssl => self.stored_value(request)?,
            Kind::Host if source.options.normalize_urls => {
                Bytes(headers::normal_host(request, arena))
            }
            Kind::Host => Bytes(headers::host(request, arena)),
            Kind::Header(name, separator) => {
                Bytes(headers::join(headers::named(request.headers(), name), separator, arena))
            }
            Kind::Uri { part, raw } => {
                part.of(source.exchange, source.options.normalize_urls && !raw, arena)
            }
            Kind::Headers(view) => headers::view(request.headers(), view, arena),
            Kind::HeadersTruncated => Bool(false),
            Kind::Cookies => headers::cookies(request, arena),
            Kind::Languages => headers::languages(request, arena),
            Kind::Body => Bytes(body()),
            Kind::BodySize => Int(request_body.size.try_into().ok()?),
            Kind::BodyTruncated => Bool(request_body.size > body().len() as u64),
            Kind::BodyMime => Bytes(content::sniff(body()).as_bytes()),
            Kind::Form(view) if !content::is_form(request) => view.of_query(&[], arena),
            Kind::Form(view) if !source.options.normalize_urls => view.of_query(body(), arena),
            Kind::Form(view) => {
                view.of_query(with_normal_escapes(without_mark(body()), arena), arena)
            }
            Kind::Json(view) => view.of(json::members(body(), arena).iter().copied(), arena),
            Kind::Multipart(view) => view.of(request, body(), arena),
            Kind::Seconds => Int(arrival()?.as_secs().try_into().ok()?),
            Kind::Milliseconds => Int(arrival()?.subsec_millis().into()),
            Kind::GeoField(place) => place.of(request, source.geo?, arena)?,
            Kind::Implied(ref implied) => implied.of(request, arena)?,
            Kind::Status => Int(response?.status().into()),
            Kind::ResponseHeaders(view) => headers::view(response?.headers(), view, arena),
            Kind::ResponseMediaType => {
                let content_type = headers::named(response?.headers(), "content-type").next();
                Bytes(lower_cased(media_type(content_type.unwrap_or_default()), arena))
            }
        })
    }
}
