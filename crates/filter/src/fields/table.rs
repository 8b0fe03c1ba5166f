//! The standard fields: their names and types, and how each is derived.

use tamis_http::{
    Field,
    Type::{self, Bool, Bytes, Int, Ip},
};

use super::{Derivation, GeoField, Implied, Kind, PartView, UriPart, View};

/// Aliases, each with the name of the field that it stands for.
pub(crate) const ALIASES: [(&str, &str); 7] = [
    ("ip.geoip.asnum", "ip.src.asnum"),
    ("ip.geoip.continent", "ip.src.continent"),
    ("ip.geoip.country", "ip.src.country"),
    ("ip.geoip.is_in_european_union", "ip.src.is_in_european_union"),
    ("ip.geoip.subdivision_1_iso_code", "ip.src.subdivision_1_iso_code"),
    ("ip.geoip.subdivision_2_iso_code", "ip.src.subdivision_2_iso_code"),
    ("cf.client.bot", "cf.bot_management.verified_bot"),
];

pub(crate) fn standard_fields() -> Vec<(Field, Option<Derivation>)> {
    let mut table = Table(Vec::new());
    table.request();
    table.body();
    table.connection();
    table.response();
    table.implied();
    table.host_supplied();
    table.0
}

struct Table(Vec<(Field, Option<Derivation>)>);

impl Table {
    fn derived(&mut self, name: &str, ty: Type, kind: Kind) {
        self.0.push((Field::new(name, ty), Some(Derivation(kind))));
    }

    /// Adds a map of arrays, and its `.names` and `.values` fields.
    fn pairs(&mut self, name: &str, kind: impl Fn(View) -> Kind) {
        self.derived(name, Type::map(Type::array(Bytes)), kind(View::Map));
        self.derived(&format!("{name}.names"), Type::array(Bytes), kind(View::Names));
        self.derived(&format!("{name}.values"), Type::array(Bytes), kind(View::Values));
    }

    /// Adds fields that only the host can supply: `prefix` followed by each word of `names`.
    fn supplied(&mut self, prefix: &str, ty: Type, names: &str) {
        let field = |name| (Field::new(&format!("{prefix}{name}"), ty.clone()), None);
        self.0.extend(names.split_whitespace().map(field));
    }

    fn request(&mut self) {
        self.derived("http.request.method", Bytes, Kind::Method);
        self.derived("http.request.version", Bytes, Kind::Version);
        self.derived("http.host", Bytes, Kind::Host);
        self.derived("http.user_agent", Bytes, Kind::Header("user-agent", ", "));
        self.derived("http.referer", Bytes, Kind::Header("referer", ", "));
        self.derived("http.cookie", Bytes, Kind::Header("cookie", "; "));
        self.derived("http.x_forwarded_for", Bytes, Kind::Header("x-forwarded-for", ", "));
        for (prefix, raw) in [("http.request", false), ("raw.http.request", true)] {
            for (name, part) in [
                ("full_uri", UriPart::Full),
                ("uri", UriPart::PathAndQuery),
                ("uri.path", UriPart::Path),
                ("uri.path.extension", UriPart::Extension),
                ("uri.query", UriPart::Query),
            ] {
                self.derived(&format!("{prefix}.{name}"), Bytes, Kind::Uri { part, raw });
            }
            let arguments = |view| Kind::Uri { part: UriPart::Arguments(view), raw };
            self.pairs(&format!("{prefix}.uri.args"), arguments);
        }
        self.pairs("http.request.headers", Kind::Headers);
        self.derived("http.request.headers.truncated", Bool, Kind::HeadersTruncated);
        self.derived("http.request.cookies", Type::map(Type::array(Bytes)), Kind::Cookies);
        self.derived("http.request.accepted_languages", Type::array(Bytes), Kind::Languages);
    }

    fn body(&mut self) {
        self.derived("http.request.body.raw", Bytes, Kind::Body);
        self.derived("http.request.body.size", Int, Kind::BodySize);
        self.derived("http.request.body.truncated", Bool, Kind::BodyTruncated);
        self.derived("http.request.body.mime", Bytes, Kind::BodyMime);
        self.pairs("http.request.body.form", Kind::Form);
        self.pairs("http.request.body.json", Kind::Json);
        let by_part = || Type::array(Type::array(Bytes));
        for (suffix, ty, view) in [
            ("", Type::map(Type::array(Bytes)), PartView::Map),
            (".values", Type::array(Bytes), PartView::Values),
            (".fields", Type::array(Bytes), PartView::Fields),
            (".names", by_part(), PartView::Names),
            (".filenames", by_part(), PartView::Filenames),
            (".content_types", by_part(), PartView::Header("content-type")),
            (".content_dispositions", by_part(), PartView::Header("content-disposition")),
            (
                ".content_transfer_encodings",
                by_part(),
                PartView::Header("content-transfer-encoding"),
            ),
        ] {
            let name = format!("http.request.body.multipart{suffix}");
            self.derived(&name, ty, Kind::Multipart(view));
        }
    }

    fn connection(&mut self) {
        self.derived("ip.src", Ip, Kind::Ip);
        self.derived("ssl", Bool, Kind::Ssl);
        self.derived("http.request.timestamp.sec", Int, Kind::Seconds);
        self.derived("http.request.timestamp.msec", Int, Kind::Milliseconds);
        for (name, ty, place) in [
            ("asnum", Int, GeoField::Network),
            ("city", Bytes, GeoField::City),
            ("continent", Bytes, GeoField::Continent),
            ("country", Bytes, GeoField::Country),
            ("is_in_european_union", Bool, GeoField::IsInEuropeanUnion),
            ("lat", Bytes, GeoField::Latitude),
            ("lon", Bytes, GeoField::Longitude),
            ("metro_code", Bytes, GeoField::MetroCode),
            ("postal_code", Bytes, GeoField::PostalCode),
            ("region", Bytes, GeoField::Region),
            ("region_code", Bytes, GeoField::RegionCode),
            ("subdivision_1_iso_code", Bytes, GeoField::Subdivision(0)),
            ("subdivision_2_iso_code", Bytes, GeoField::Subdivision(1)),
            ("timezone.name", Bytes, GeoField::TimeZone),
        ] {
            self.derived(&format!("ip.src.{name}"), ty, Kind::GeoField(place));
        }
    }

    fn response(&mut self) {
        self.derived("http.response.code", Int, Kind::Status);
        self.pairs("http.response.headers", Kind::ResponseHeaders);
        self.pairs("raw.http.response.headers", Kind::ResponseHeaders);
        self.derived("http.response.headers.truncated", Bool, Kind::HeadersTruncated);
        self.derived("http.response.content_type.media_type", Bytes, Kind::ResponseMediaType);
    }

    fn implied(&mut self) {
        for (name, ty, implied) in [
            ("cf.threat_score", Int, Implied::Default(0.into())),
            ("cf.response.1xxx_code", Int, Implied::Default(0.into())),
            ("cf.response.error_type", Bytes, Implied::Default("".into())),
            ("cf.worker.upstream_zone", Bytes, Implied::Default("".into())),
            // The rules of an account are deployed only to zones on this plan.
            ("cf.zone.plan", Bytes, Implied::Default("ENT".into())),
            ("cf.edge.client_tcp", Bool, Implied::IsTcp),
            ("cf.random_seed", Bytes, Implied::RandomSeed),
            ("cf.unique_visitor_id", Bytes, Implied::VisitorId),
        ] {
            self.derived(name, ty, Kind::Implied(implied));
        }
    }

    fn host_supplied(&mut self) {
        let bots = "cf.bot_management.";
        self.supplied(bots, Bool, "verified_bot static_resource corporate_proxy");
        self.supplied(bots, Bool, "js_detection.passed");
        self.supplied(bots, Bytes, "ja3_hash ja4");
        self.supplied(bots, Int, "score");
        self.supplied(bots, Type::array(Int), "detection_ids");

        self.supplied("cf.waf.", Int, "score score.sqli score.xss score.rce");
        self.supplied("cf.waf.", Bytes, "score.class");
        self.supplied("cf.waf.", Bool, "auth_detected");
        let leaks = "password_leaked username_leaked username_and_password_leaked username_password_similar";
        self.supplied("cf.waf.credential_check.", Bool, leaks);
        let scan = "cf.waf.content_scan.";
        self.supplied(scan, Bool, "has_obj has_malicious_obj has_failed");
        self.supplied(scan, Int, "num_obj num_malicious_obj");
        self.supplied(scan, Type::array(Int), "obj_sizes");
        self.supplied(scan, Type::array(Bytes), "obj_types obj_results");

        self.supplied("cf.tls_", Bytes, "version cipher client_random client_extensions_sha1");
        self.supplied("cf.tls_", Int, "client_hello_length");
        let certificate = "cf.tls_client_auth.cert_";
        self.supplied(certificate, Bool, "presented verified revoked");
        self.supplied(certificate, Bytes, "serial ski issuer_serial issuer_ski not_before");
        self.supplied(certificate, Bytes, "not_after fingerprint_sha1 fingerprint_sha256");
        self.supplied(certificate, Bytes, "issuer_dn issuer_dn_rfc2253 issuer_dn_legacy");
        self.supplied(certificate, Bytes, "subject_dn subject_dn_rfc2253 subject_dn_legacy");

        self.supplied("cf.", Ip, "edge.server_ip");
        self.supplied("cf.", Int, "edge.client_port edge.server_port colo.id");
        self.supplied("cf.", Bytes, "verified_bot_category ray_id zone.name hostname.metadata");
        let gateway = "auth_id_present request_violates_schema fallthrough_detected";
        self.supplied("cf.api_gateway.", Bool, gateway);

        self.supplied("cf.tls_", Bytes, "ciphers_sha1 client_extensions_sha1_le");
        self.supplied("cf.timings.", Int, "client_tcp_rtt_msec edge_msec origin_ttfb_msec");
        self.supplied("cf.llm.prompt.", Bool, "detected pii_detected unsafe_topic_detected");
        self.supplied("cf.llm.prompt.", Int, "injection_score");
        let categories = "pii_categories unsafe_topic_categories";
        self.supplied("cf.llm.prompt.", Type::array(Bytes), categories);

        let texts = ["aud", "iss", "sub", "jti"].map(|claim| (claim, Bytes));
        for (claim, ty) in texts.into_iter().chain([("iat.sec", Int), ("nbf.sec", Int)]) {
            let name = format!("http.request.jwt.claims.{claim}");
            self.supplied("", Type::map(Type::array(ty.clone())), &name);
            self.supplied(&name, Type::array(Bytes), ".names");
            self.supplied(&name, Type::array(ty), ".values");
        }
        // What `is_jwt_present`, `is_jwt_valid` and `bit_slice` read.
        self.supplied("http.request.jwt.", Type::map(Bool), "present valid");
        self.supplied("", Type::map(Bytes), "packet.headers");
    }
}
