//! Writes records as JSON Lines, in a form that reads back to the same record.

use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::Timestamp;
use serde::ser::{Error, Serialize, SerializeMap, Serializer};
use tamis_http::{Request, Response, Value};

use crate::{Record, json::is_gzip};

impl Record {
    /// Writes it as a line of JSON Lines traffic, newline included.
    pub fn write_json(&self, out: impl std::io::Write) -> std::io::Result<()> {
        tamis_diagnostic::write_json_line(out, self)
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let request = &self.request;
        let mut map = serializer.serialize_map(None)?;
        if let Some(time) = request.time() {
            let time = Timestamp::try_from(time).map_err(S::Error::custom)?;
            map.serialize_entry("time", &format_args!("{time}"))?;
        }
        if let Some(ip) = request.ip() {
            map.serialize_entry("ip", &ip)?;
        }
        map.serialize_entry("method", &Json(request.method()))?;
        map.serialize_entry("uri", &Json(request.uri()))?;
        if request.version() != b"HTTP/1.1" {
            map.serialize_entry("version", &Json(request.version()))?;
        }
        if request.is_https() {
            map.serialize_entry("scheme", "https")?;
        }
        headers_and_body(&mut map, request.headers(), request.body(), request.is_body_encoded())?;
        if !request.supplied_fields().is_empty() {
            map.serialize_entry("fields", &Fields(request))?;
        }
        if let Some(response) = &self.response {
            map.serialize_entry("response", &Json(response))?;
        }
        if !self.omitted.is_empty() {
            map.serialize_entry("omitted", &self.omitted)?;
        }
        map.end()
    }
}

fn headers_and_body<'a, M: SerializeMap>(
    map: &mut M,
    headers: impl Iterator<Item = (&'a [u8], &'a [u8])>,
    body: &[u8],
    is_encoded: bool,
) -> Result<(), M::Error> {
    let headers: Vec<_> = headers.map(|(name, value)| [Json(name), Json(value)]).collect();
    if !headers.is_empty() {
        map.serialize_entry("headers", &headers)?;
    }
    if is_encoded != is_gzip(body) {
        map.serialize_entry("body_encoded", &is_encoded)?;
    }
    match str::from_utf8(body) {
        Ok("") => Ok(()),
        Ok(text) => map.serialize_entry("body", text),
        Err(_) => map.serialize_entry("body_base64", &STANDARD.encode(body)),
    }
}

struct Json<'a, T: ?Sized>(&'a T);

impl Serialize for Json<'_, [u8]> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(self.0) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => {
                let digits: String = self.0.iter().map(|byte| format!("{byte:02x}")).collect();
                serializer.collect_map([("hex", digits)])
            }
        }
    }
}

impl Serialize for Json<'_, Response> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("status", &self.0.status())?;
        headers_and_body(&mut map, self.0.headers(), self.0.body(), self.0.is_body_encoded())?;
        map.end()
    }
}

impl Serialize for Json<'_, Value> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Bytes(bytes) => Json(bytes.as_slice()).serialize(serializer),
            Value::Int(number) => number.serialize(serializer),
            Value::Bool(flag) => flag.serialize(serializer),
            Value::Ip(ip) => ip.serialize(serializer),
            Value::Array(items) => serializer.collect_seq(items.iter().map(Json)),
            Value::Map(entries) => serializer.collect_map(
                entries.iter().map(|(key, value)| (String::from_utf8_lossy(key), Json(value))),
            ),
            _ => Err(S::Error::custom("a value of this type has no JSON form")),
        }
    }
}

struct Fields<'a>(&'a Request);

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = self.0.supplied_fields().into_iter();
        serializer.collect_map(fields.map(|(field, value)| (field.name(), Json(value))))
    }
}
