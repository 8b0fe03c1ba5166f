//! One object of JSON Lines traffic.

use std::{fmt, net::IpAddr};

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use tamis_diagnostic::{Plain, quoted};
use tamis_filter::Scheme;
use tamis_http::{Request, Response};

use super::{
    Error, Omitted, Record,
    fields::Fields,
    members,
    text::{self, BytesVisitor, Text},
    time::Time,
};

impl Record {
    /// Parses one object of JSON Lines traffic. `scheme` gives the types of its `fields`.
    pub fn from_json(json: impl AsRef<[u8]>, scheme: &Scheme) -> Result<Self, Error> {
        // One check of the whole text is quicker than one of each string.
        let json = str::from_utf8(json.as_ref()).map_err(|error| {
            let at = error.valid_up_to() + 1;
            Error::new(format!("byte {at} is not UTF-8; give such a body as `body_base64`"))
        })?;
        if !json.trim_ascii_start().starts_with('{') {
            return Err(Error::new("expected a JSON object"));
        }
        let mut member = "";
        let mut deserializer = serde_json::Deserializer::from_str(json);
        let record = deserializer.deserialize_map(RecordVisitor { scheme, member: &mut member });
        record
            .and_then(|it| deserializer.end().map(|()| it))
            .map_err(|it| Error::json(json.as_bytes(), &it, member))
    }

    /// Like [`Self::from_json`], but reads the object from any self-describing serde source, such
    /// as a parsed YAML mapping. `line` becomes its [line](Self::line).
    pub fn from_object<'de>(
        object: impl Deserializer<'de>,
        line: u64,
        scheme: &Scheme,
    ) -> Result<Self, Error> {
        let mut member = "";
        let record = object.deserialize_map(RecordVisitor { scheme, member: &mut member });
        record.map(|it| Self { line, ..it }).map_err(|it| Error::in_member(&it.to_string(), member))
    }
}

/// Returns the name of the next `known` member, and skips any others with a warning.
fn next_member<'de, A: MapAccess<'de>>(
    map: &mut A,
    known: &[&'static str],
    warnings: &mut Vec<String>,
) -> Result<Option<&'static str>, A::Error> {
    const MAX_WARNINGS: usize = 8;
    while let Some(name) = map.next_key::<Text>()? {
        let among = |names: &[&'static str]| {
            names.iter().copied().find(|it| name.eq_ignore_ascii_case(it.as_bytes()))
        };
        if let Some(member) = among(known) {
            return Ok(Some(member));
        }
        map.next_value::<IgnoredAny>()?;
        if among(members::VERDICT).is_none() && warnings.len() < MAX_WARNINGS {
            let near =
                tamis_diagnostic::nearest(&String::from_utf8_lossy(&name), known.iter().copied());
            let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            let name = quoted(&*name);
            warnings.push(format!("the unknown member {} is ignored{hint}", Plain(&name)));
        }
    }
    Ok(None)
}

fn read_body<'de, A: MapAccess<'de>>(
    map: &mut A,
    member: &str,
    body: &mut Vec<u8>,
) -> Result<(), A::Error> {
    let Some(text) = map.next_value::<Option<Text>>()?.filter(|it| !it.is_empty()) else {
        return Ok(());
    };
    if !body.is_empty() {
        return Err(de::Error::custom("give `body` or `body_base64`, not both"));
    }
    *body = match member {
        "body" => text.0.into_owned(),
        _ => text::base64(&text).map_err(de::Error::custom)?,
    };
    Ok(())
}

/// Whoever captures traffic often leaves a compressed body as it is, without saying so.
pub fn is_gzip(body: &[u8]) -> bool {
    body.starts_with(b"\x1f\x8b")
}

fn address<E: de::Error>(text: Text) -> Result<IpAddr, E> {
    let ip = str::from_utf8(&text).ok().and_then(|text| text.parse().ok());
    ip.ok_or_else(|| E::custom(format!("{} is not an IP address", quoted(&*text))))
}

fn is_https<E: de::Error>(scheme: Text) -> Result<bool, E> {
    match &*scheme {
        name if name.eq_ignore_ascii_case(b"https") => Ok(true),
        name if name.eq_ignore_ascii_case(b"http") => Ok(false),
        name => Err(E::custom(format!("expected `http` or `https`, found {}", quoted(name)))),
    }
}

struct RecordVisitor<'a> {
    scheme: &'a Scheme,
    /// The member that is being read, so that an error can name it.
    member: &'a mut &'static str,
}

impl<'de> Visitor<'de> for RecordVisitor<'_> {
    type Value = Record;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Record, A::Error> {
        let [mut method, mut uri, mut version]: [Option<Text>; 3] = Default::default();
        let (mut ip, mut https, mut time, mut is_encoded) = (None, None, None, None);
        let mut headers: Option<Headers> = None;
        let mut response: Option<Reply> = None;
        let (mut body, mut fields, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        let (mut omitted, mut is_logged, mut has_id) = (None, false, false);
        while let Some(member) = next_member(&mut map, members::REQUEST, &mut warnings)? {
            *self.member = member;
            match member {
                "ip" => ip = map.next_value::<Option<Text>>()?.map(address).transpose()?,
                "method" => method = map.next_value()?,
                "uri" => uri = map.next_value()?,
                "headers" => headers = map.next_value()?,
                "fields" => fields.extend(map.next_value_seed(Fields(self.scheme))?),
                "version" => version = map.next_value()?,
                "scheme" => https = map.next_value::<Option<Text>>()?.map(is_https).transpose()?,
                "time" => time = map.next_value::<Option<Time>>()?,
                "response" => response = map.next_value()?,
                "omitted" => omitted = map.next_value()?,
                "outcome" => is_logged = map.next_value::<Option<IgnoredAny>>()?.is_some(),
                "request_id" => has_id = map.next_value::<Option<IgnoredAny>>()?.is_some(),
                "body_encoded" => is_encoded = map.next_value()?,
                _ => read_body(&mut map, member, &mut body)?,
            }
        }

        let mut request =
            Request::new(method.as_deref().unwrap_or(b"GET"), uri.as_deref().unwrap_or(b"/"));
        request.set_body_encoded(is_encoded.unwrap_or_else(|| is_gzip(&body)));
        request.set_https(https == Some(true)).set_body(body);
        for (name, value) in headers.iter().flat_map(|headers| &headers.0) {
            request.add_header(&**name, &**value);
        }
        if let Some(version) = version {
            request.set_version(&*version);
        }
        if let Some(ip) = ip {
            request.set_ip(ip);
        }
        if let Some(Time(time)) = time {
            request.set_time(time);
        }
        for (field, value) in fields {
            request.set_field(field, value).map_err(de::Error::custom)?;
        }
        let response = response.map(|reply| {
            warnings.extend(reply.warnings);
            reply.response
        });
        let omitted = omitted.unwrap_or_else(|| match is_logged && !has_id {
            true => Omitted::from_unmarked(&request),
            false => Vec::new(),
        });
        if !omitted.is_empty() {
            // Few rules read responses, and those that do get a notice.
            let parts = omitted.iter().copied().filter(|&it| it != Omitted::ResponseBody);
            warnings.extend(Omitted::sentence(parts));
        }
        Ok(Record { warnings, omitted, ..Record::new(request, response) })
    }
}

/// Implements `Deserialize` through a visitor that takes whatever JSON value comes.
macro_rules! deserialize_with {
    ($type:ty, $visitor:ident, $expecting:literal, $($methods:item)*) => {
        struct $visitor;

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any($visitor)
            }
        }

        impl<'de> Visitor<'de> for $visitor {
            type Value = $type;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str($expecting)
            }

            $($methods)*
        }
    };
}

struct Reply {
    response: Response,
    warnings: Vec<String>,
}

deserialize_with! {
    Reply, ReplyVisitor, "an object with `status`, `headers` and `body`",

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Reply, A::Error> {
        let (mut status, mut headers): (Option<Status>, Option<Headers>) = (None, None);
        let (mut body, mut warnings, mut is_encoded) = (Vec::new(), Vec::new(), None);
        while let Some(member) = next_member(&mut map, members::RESPONSE, &mut warnings)? {
            match member {
                "status" => status = map.next_value()?,
                "body_encoded" => is_encoded = map.next_value()?,
                "headers" => headers = map.next_value()?,
                _ => read_body(&mut map, member, &mut body)?,
            }
        }
        let mut response = Response::new(status.map_or(200, |it| it.0));
        for (name, value) in headers.iter().flat_map(|headers| &headers.0) {
            response.add_header(&**name, &**value);
        }
        response.set_body_encoded(is_encoded.unwrap_or_else(|| is_gzip(&body))).set_body(body);
        Ok(Reply { response, warnings })
    }
}

struct Status(u16);

deserialize_with! {
    Status, StatusVisitor, "an HTTP status as an integer, such as 200",

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Status, E> {
        let fault = |_| E::invalid_value(de::Unexpected::Unsigned(number), &self);
        number.try_into().map(Status).map_err(fault)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Status, E> {
        let fault = |_| E::invalid_value(de::Unexpected::Signed(number), &self);
        number.try_into().map(Status).map_err(fault)
    }
}

struct Headers<'a>(Vec<(Text<'a>, Text<'a>)>);

deserialize_with! {
    Headers<'de>, HeadersVisitor, "an array of [name, value] pairs, or an object",

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
        let mut headers = Vec::with_capacity(16);
        while let Some(Pair(name, value)) = seq.next_element()? {
            headers.extend(value.map(|value| (name, value)));
        }
        Ok(Headers(headers))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut headers = Vec::with_capacity(16);
        while let Some((name, Values(values))) = map.next_entry::<Text, Values>()? {
            headers.extend(values.into_iter().map(|value| (Text(name.0.clone()), value)));
        }
        Ok(Headers(headers))
    }
}

/// A header whose value is null is absent.
struct Pair<'a>(Text<'a>, Option<Text<'a>>);

deserialize_with! {
    Pair<'de>, PairVisitor, "a [name, value] pair",

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
        let fault = || de::Error::custom("expected a [name, value] pair");
        let name = seq.next_element()?.ok_or_else(fault)?;
        let value = seq.next_element()?.ok_or_else(fault)?;
        match seq.next_element()? {
            None => Ok(Pair(name, value)),
            Some(IgnoredAny) => Err(fault()),
        }
    }
}

/// A header's values in the object form: one string, or an array for a repeated header.
struct Values<'a>(Vec<Text<'a>>);

deserialize_with! {
    Values<'de>, ValuesVisitor, "a string, or an array of strings",

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        Ok(Values(Vec::new()))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Values(vec![Text(BytesVisitor.visit_str(text)?)]))
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(Values(vec![Text(bytes.to_vec().into())]))
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Values(vec![Text(text.as_bytes().into())]))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        Ok(Values(vec![Text(BytesVisitor.visit_map(map)?)]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Self::Value, A::Error> {
        let values = Vec::<Option<Text>>::deserialize(de::value::SeqAccessDeserializer::new(seq))?;
        Ok(Values(values.into_iter().flatten().collect()))
    }
}
