//! A line of a traffic file.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub const FORM: &str = "application/x-www-form-urlencoded";
pub const JSON: &str = "application/json";
pub const XML: &str = "application/xml";
pub const MULTIPART: &str = "multipart/form-data; boundary=b0";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub ip: String,
    pub method: String,
    pub uri: String,
    pub headers: Vec<(String, String)>,
    #[serde(
        rename(serialize = "body_base64"),
        serialize_with = "base64",
        deserialize_with = "text"
    )]
    pub body: Vec<u8>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub response: Option<Response>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    #[serde(rename = "body_base64", serialize_with = "base64")]
    pub body: Vec<u8>,
}

fn base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&STANDARD.encode(bytes))
}

fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    String::deserialize(deserializer).map(String::into_bytes)
}

impl Request {
    /// A request that no rule objects to.
    pub fn get(uri: &str) -> Self {
        let headers =
            [("Host", "shop.example.com"), ("User-Agent", "Mozilla/5.0"), ("Accept", "*/*")];
        Self {
            ip: "198.18.0.7".into(),
            method: "GET".into(),
            uri: uri.into(),
            headers: headers.map(|(name, value)| (name.into(), value.into())).into(),
            body: Vec::new(),
            response: None,
        }
    }

    pub fn post(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let mut request = Self::get("/");
        request.set_body(content_type, body.into());
        request
    }

    pub fn set_body(&mut self, content_type: &str, body: Vec<u8>) {
        self.method = "POST".into();
        self.set_header("Content-Type", content_type);
        self.set_header("Content-Length", &body.len().to_string());
        self.body = body;
    }

    pub fn set_header(&mut self, name: &str, value: &str) {
        self.headers.retain(|header| !header.0.eq_ignore_ascii_case(name));
        self.headers.push((name.into(), value.into()));
    }

    pub fn header(&self, name: &str) -> impl Iterator<Item = &str> {
        self.headers
            .iter()
            .filter(move |header| header.0.eq_ignore_ascii_case(name))
            .map(|header| header.1.as_str())
    }

    pub fn content_type(&self) -> &str {
        self.header("Content-Type").last().unwrap_or_default()
    }

    pub fn response(&mut self) -> &mut Response {
        let headers = vec![("Content-Type".into(), "text/html".into())];
        self.response.get_or_insert(Response { status: 200, headers, body: Vec::new() })
    }
}
