//! Requests and responses.

use std::{
    fmt,
    hash::{BuildHasher, RandomState},
    net::IpAddr,
    ops::Range,
    sync::OnceLock,
    time::SystemTime,
};

use crate::{Field, Type, Value, field::FieldValues, framing::Framing};

/// The request line and the headers of a message, in one buffer.
#[derive(Clone, Default, Eq)]
struct Head {
    bytes: Vec<u8>,
    /// Where each header's name starts, where its value starts, and where that ends.
    headers: Vec<[usize; 3]>,
}

impl Head {
    #[inline]
    fn keep(&mut self, text: &[u8]) -> Range<usize> {
        self.bytes.extend_from_slice(text);
        self.bytes.len() - text.len()..self.bytes.len()
    }

    #[inline]
    fn add_header(&mut self, name: &[u8], value: &[u8]) {
        let (name, value) = (self.keep(name), self.keep(value));
        self.headers.push([name.start, value.start, value.end]);
    }

    #[inline]
    fn headers(&self) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> + Clone {
        self.headers
            .iter()
            .map(|&[start, middle, end]| self.bytes[start..end].split_at(middle - start))
    }

    #[inline]
    fn header_values(&self, name: &str) -> impl Iterator<Item = &[u8]> + Clone {
        let is_named = move |header: &(&[u8], _)| header.0.eq_ignore_ascii_case(name.as_bytes());
        self.headers().filter(is_named).map(|(_, value)| value)
    }
}

impl PartialEq for Head {
    fn eq(&self, other: &Self) -> bool {
        self.headers().eq(other.headers())
    }
}

impl fmt::Debug for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = String::from_utf8_lossy;
        f.debug_map()
            .entries(self.headers().map(|(name, value)| (text(name), text(value))))
            .finish()
    }
}

/// An HTTP request, as it was received. Nothing in it has to be valid HTTP or UTF-8.
#[derive(Clone, Eq)]
// This order puts the fields that a precheck reads in one cache line.
#[repr(C)]
pub struct Request {
    ip: Option<IpAddr>,
    https: bool,
    framing: Framing,
    is_body_encoded: bool,
    fields: FieldValues,
    head: Head,
    method: Range<usize>,
    uri: Range<usize>,
    version: Option<Range<usize>>,
    body: Vec<u8>,
    time: Option<SystemTime>,
    random_seed: OnceLock<[[u8; 8]; 2]>,
}

/// A value was not of its field's type.
#[derive(Debug, thiserror::Error)]
#[error("the field `{name}` takes a value of type {expected}")]
pub struct FieldTypeError {
    name: String,
    expected: Type,
}

impl Request {
    /// A plain HTTP/1.1 request with no header. `uri` is the path and query, as sent.
    pub fn new(method: impl AsRef<[u8]>, uri: impl AsRef<[u8]>) -> Self {
        let mut head = Head { bytes: Vec::with_capacity(512), headers: Vec::with_capacity(12) };
        Self {
            method: head.keep(method.as_ref()),
            uri: head.keep(uri.as_ref()),
            head,
            version: None,
            body: Vec::new(),
            ip: None,
            https: false,
            framing: Framing::default().with_target(uri.as_ref()),
            is_body_encoded: false,
            time: None,
            random_seed: OnceLock::new(),
            fields: FieldValues::default(),
        }
    }

    /// Sets the protocol, such as `HTTP/2`.
    pub fn set_version(&mut self, version: impl AsRef<[u8]>) -> &mut Self {
        self.version = Some(self.head.keep(version.as_ref()));
        self
    }

    /// Adds a header after the others, even if one has that name.
    pub fn add_header(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> &mut Self {
        self.framing.add_header(name.as_ref(), value.as_ref());
        self.head.add_header(name.as_ref(), value.as_ref());
        self
    }

    /// Sets the body, free of any transfer encoding. It is taken to be free of its
    /// `Content-Encoding` too, unless [`Self::set_body_encoded`] says otherwise.
    pub fn set_body(&mut self, body: impl Into<Vec<u8>>) -> &mut Self {
        self.body = body.into();
        self
    }

    /// Says whether the body is as it was on the wire, so that it is inflated for the rules.
    pub fn set_body_encoded(&mut self, is_encoded: bool) -> &mut Self {
        self.is_body_encoded = is_encoded;
        self
    }

    /// Whether the body still has its `Content-Encoding`.
    pub fn is_body_encoded(&self) -> bool {
        self.is_body_encoded
    }

    /// Sets the client's address.
    pub fn set_ip(&mut self, ip: IpAddr) -> &mut Self {
        self.ip = Some(ip);
        self
    }

    /// Says whether the connection is encrypted.
    pub fn set_https(&mut self, https: bool) -> &mut Self {
        self.https = https;
        self
    }

    /// Sets when it arrived, which rate limits go by.
    pub fn set_time(&mut self, time: SystemTime) -> &mut Self {
        self.time = Some(time);
        self
    }

    /// Supplies a field, such as one that only the host knows. It overrides a derived value.
    pub fn set_field(
        &mut self,
        field: &Field,
        value: impl Into<Value>,
    ) -> Result<&mut Self, FieldTypeError> {
        let value = value.into();
        if !value.is(field.ty()) {
            return Err(FieldTypeError { name: field.name().into(), expected: field.ty().clone() });
        }
        self.fields.set(field, value);
        Ok(self)
    }

    /// The method.
    #[inline]
    pub fn method(&self) -> &[u8] {
        &self.head.bytes[self.method.clone()]
    }

    /// The request target, as sent.
    #[inline]
    pub fn uri(&self) -> &[u8] {
        &self.head.bytes[self.uri.clone()]
    }

    /// The protocol.
    #[inline]
    pub fn version(&self) -> &[u8] {
        self.version.clone().map_or(b"HTTP/1.1", |span| &self.head.bytes[span])
    }

    /// Each header's name and value, in order.
    #[inline]
    pub fn headers(&self) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> + Clone {
        self.head.headers()
    }

    /// The values of the headers with this name, in any case.
    #[inline]
    pub fn header_values(&self, name: &str) -> impl Iterator<Item = &[u8]> + Clone {
        self.head.header_values(name)
    }

    /// The body.
    #[inline]
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// The client's address.
    #[inline]
    pub fn ip(&self) -> Option<IpAddr> {
        self.ip
    }

    /// Whether the connection is encrypted.
    #[inline]
    pub fn is_https(&self) -> bool {
        self.https
    }

    /// When it arrived.
    #[inline]
    pub fn time(&self) -> Option<SystemTime> {
        self.time
    }

    /// The value of `cf.random_seed`: 16 bytes that are drawn at the first call, and then kept.
    pub fn random_seed(&self) -> &[u8] {
        // Each `RandomState` has another secret key. The time parts processes forked from one parent.
        let draw = |_| RandomState::new().hash_one(SystemTime::now()).to_le_bytes();
        self.random_seed.get_or_init(|| std::array::from_fn(draw)).as_flattened()
    }

    /// The value that [`Self::set_field`] gave to `field`.
    #[inline]
    pub fn field(&self, field: &Field) -> Option<&Value> {
        self.fields.get(field)
    }

    /// Every field that [`Self::set_field`] gave a value to, in order of name.
    pub fn supplied_fields(&self) -> Vec<(&Field, &Value)> {
        let mut fields = Vec::from_iter(self.fields.iter());
        fields.sort_by_key(|(field, _)| field.name());
        fields
    }

    /// Resets it to `GET /` and keeps its buffers, so that many requests can be read into one.
    #[inline]
    pub fn clear(&mut self) {
        let Self { ip, https, fields, head, method, uri, version, body, time, .. } = self;
        (self.framing, self.is_body_encoded) = Default::default();
        head.bytes.clear();
        head.headers.clear();
        body.clear();
        (*method, *uri) = (head.keep(b"GET"), head.keep(b"/"));
        (*ip, *https, *version, *time) = Default::default();
        *fields = FieldValues::default();
        self.random_seed = OnceLock::new();
    }

    /// Replaces the method.
    #[inline]
    pub fn set_method(&mut self, method: &[u8]) {
        self.method = self.head.keep(method);
    }

    /// Replaces the request target.
    #[inline]
    pub fn set_uri(&mut self, uri: &[u8]) {
        self.framing = self.framing.with_target(uri);
        self.uri = self.head.keep(uri);
    }

    /// The buffer of the body, to fill in place.
    #[inline]
    pub fn body_mut(&mut self) -> &mut Vec<u8> {
        &mut self.body
    }

    /// Adds headers that lie side by side in `text`, with a single copy. Each span holds three
    /// offsets into `text`: the start of a name, the start of its value, and the end of that value.
    ///
    /// # Panics
    ///
    /// If the offsets of a span are out of order, or past the end of `text`.
    #[inline]
    pub fn add_joined_headers(&mut self, text: &[u8], spans: impl Iterator<Item = [usize; 3]>) {
        let start = self.head.keep(text).start;
        for [name, value, end] in spans {
            self.framing.add_header(&text[name..value], &text[value..end]);
            self.head.headers.push([name, value, end].map(|at| start + at));
        }
    }
}

impl From<&Request> for Framing {
    #[inline]
    fn from(request: &Request) -> Self {
        request.framing
    }
}

/// `GET /`
impl Default for Request {
    fn default() -> Self {
        Self::new("GET", "/")
    }
}

/// Compares contents, not the layout of the buffer, which depends on the order of the calls.
impl PartialEq for Request {
    fn eq(&self, other: &Self) -> bool {
        let Self { ip, https, is_body_encoded, fields, head, body, time, .. } = self;
        [self.method(), self.uri(), self.version()]
            == [other.method(), other.uri(), other.version()]
            && (*ip, *https, *time) == (other.ip, other.https, other.time)
            && *is_body_encoded == other.is_body_encoded
            && (fields, head, body) == (&other.fields, &other.head, &other.body)
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("method", &String::from_utf8_lossy(self.method()))
            .field("uri", &String::from_utf8_lossy(self.uri()))
            .field("version", &String::from_utf8_lossy(self.version()))
            .field("headers", &self.head)
            .field("body", &String::from_utf8_lossy(&self.body))
            .field("ip", &self.ip)
            .field("fields", &self.supplied_fields())
            .finish_non_exhaustive()
    }
}

/// An HTTP response.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    pub(crate) status: u16,
    is_body_encoded: bool,
    head: Head,
    body: Vec<u8>,
}

impl Response {
    /// A response with no header and no body.
    pub fn new(status: u16) -> Self {
        Self { status, is_body_encoded: false, head: Head::default(), body: Vec::new() }
    }

    /// Adds a header after the others, even if one has that name.
    pub fn add_header(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> &mut Self {
        self.head.add_header(name.as_ref(), value.as_ref());
        self
    }

    /// Sets the body, free of any transfer encoding. It is taken to be free of its
    /// `Content-Encoding` too, unless [`Self::set_body_encoded`] says otherwise.
    pub fn set_body(&mut self, body: impl Into<Vec<u8>>) -> &mut Self {
        self.body = body.into();
        self
    }

    /// Says whether the body is as it was on the wire, so that it is inflated for the rules.
    pub fn set_body_encoded(&mut self, is_encoded: bool) -> &mut Self {
        self.is_body_encoded = is_encoded;
        self
    }

    /// Whether the body still has its `Content-Encoding`.
    pub fn is_body_encoded(&self) -> bool {
        self.is_body_encoded
    }

    /// The status code.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// Each header's name and value, in order.
    pub fn headers(&self) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> + Clone {
        self.head.headers()
    }

    /// The values of the headers with this name, in any case.
    #[inline]
    pub fn header_values(&self, name: &str) -> impl Iterator<Item = &[u8]> + Clone {
        self.head.header_values(name)
    }

    /// The body.
    pub fn body(&self) -> &[u8] {
        &self.body
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_are_equal_in_whatever_order_they_were_built() {
        let mut fields = Vec::from_iter((0..65).map(|at| Field::new(&format!("f{at}"), Type::Int)));
        let (mut first, mut second) = (Request::default(), Request::default());
        first.set_version("HTTP/2").add_header("A", "b");
        second.add_header("A", "b").set_version("HTTP/2");
        for request in [&mut first, &mut second] {
            fields.iter().for_each(|field| _ = request.set_field(field, 1).unwrap());
            fields.reverse();
        }
        assert_eq!(first, second);
        assert_ne!(&first, first.clone().set_version("HTTP/3"));
        assert_ne!(&first, first.clone().add_header("A", "b"));
        assert_ne!(&first, first.clone().set_field(&fields[0], 2).unwrap());
        assert_eq!(Request::default().set_version("HTTP/1.1"), &Request::default());
    }
}
