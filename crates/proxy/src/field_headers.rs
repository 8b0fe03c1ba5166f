//! The fields whose values come from the headers of a trusted proxy.

use http::{HeaderMap, HeaderName};
use tamis::{Request, Scheme};

/// A field, and the header in which trusted proxies give its value.
#[derive(Clone, Debug)]
pub struct FieldHeader {
    pub(crate) field: String,
    header: HeaderName,
}

impl std::str::FromStr for FieldHeader {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (field, header) = text.split_once('=').ok_or("expected NAME=HEADER")?;
        let header = header.parse().map_err(|_| "expected the name of a header after `=`")?;
        Ok(Self { field: field.into(), header })
    }
}

impl FieldHeader {
    /// Takes the last such header, which the nearest proxy wrote. One that is not of the field's
    /// type leaves the field as it was.
    pub(crate) fn supply(&self, scheme: &Scheme, headers: &HeaderMap, request: &mut Request) {
        if let Some(field) = scheme.field(&self.field)
            && let Some(text) = headers.get_all(&self.header).iter().next_back()
            && let Some(value) = field.ty().parse(text.as_bytes())
        {
            let _ = request.set_field(field, value);
        }
    }
}
