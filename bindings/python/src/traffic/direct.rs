//! Fills in a record directly from the columns of the common types. Other columns go through serde.

use tamis::{Field, Request, Scheme, Type, traffic::Record};

use super::{
    cell::{self, Member},
    column::{Column, Values},
};

/// A member of a request that is one text.
#[derive(Clone, Copy)]
pub enum Part {
    Method,
    Uri,
    Version,
    Scheme,
    Ip,
    Body,
}

impl Part {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "method" => Self::Method,
            "uri" => Self::Uri,
            "version" => Self::Version,
            "scheme" => Self::Scheme,
            "ip" => Self::Ip,
            "body" => Self::Body,
            _ => return None,
        })
    }

    /// `None` for a text that is unusual or wrong.
    #[inline]
    fn set(self, request: &mut Request, text: &[u8]) -> Option<()> {
        match (self, text) {
            (Self::Method, _) => request.set_method(text),
            (Self::Uri, _) => request.set_uri(text),
            (Self::Version, _) => _ = request.set_version(text),
            (Self::Scheme, b"http" | b"https") => _ = request.set_https(text == b"https"),
            (Self::Scheme, _) => return None,
            (Self::Ip, _) => _ = request.set_ip(str::from_utf8(text).ok()?.parse().ok()?),
            (Self::Body, _) => request.body_mut().extend_from_slice(text),
        }
        Some(())
    }
}

pub struct DirectReader<'a> {
    scheme: &'a Scheme,
    texts: Vec<(Part, &'a Column)>,
    /// Each field with its column, and the struct that holds it. Where that is null, so is the field.
    fields: Vec<(Field, &'a Column, &'a Column)>,
    /// The members that are left to serde.
    rest: Vec<&'a Member>,
}

impl<'a> DirectReader<'a> {
    pub fn new(members: &'a [Member], scheme: &'a Scheme) -> Self {
        let (mut texts, mut rest) = (Vec::new(), Vec::new());
        let fields = scalar_fields(members, scheme);
        // A row may then have both forms of the body, and serde reports that.
        let has_base64 = members.iter().any(|(key, _)| key == "body_base64");
        for member @ (key, column) in members {
            match Part::from_name(key) {
                Some(Part::Body) if has_base64 => rest.push(member),
                Some(part) if column.holds_text() => texts.push((part, column)),
                _ if key == "fields" && fields.is_some() => {}
                _ => rest.push(member),
            }
        }
        Self { scheme, texts, fields: fields.unwrap_or_default(), rest }
    }

    /// `None` if the whole row has to go through serde, which gives the message for what is wrong.
    #[inline]
    pub fn read(&self, row: usize, line: u64, record: &mut Record) -> Option<()> {
        if self.rest.iter().all(|(_, column)| column.cell(row).is_null()) {
            record.clear(line);
        } else {
            let rest = cell::object(self.rest.iter().copied(), row);
            *record = Record::from_object(rest, line, self.scheme).ok()?;
        }
        let request = record.request_mut();
        for (part, column) in &self.texts {
            if let Some(text) = column.cell(row).bytes() {
                part.set(request, text)?;
            }
        }
        for (field, column, parent) in &self.fields {
            if !column.cell(row).is_null() && !parent.cell(row).is_null() {
                request.set_field(field, column.cell(row).scalar()?).ok()?;
            }
        }
        Some(())
    }
}

/// The columns of every field, in order, if all of those fields are scalars.
fn scalar_fields<'a>(
    members: &'a [Member],
    scheme: &Scheme,
) -> Option<Vec<(Field, &'a Column, &'a Column)>> {
    let mut all = Vec::new();
    for (_, parent) in members.iter().filter(|(key, _)| key == "fields") {
        let Values::Struct(inner) = &parent.values else { return None };
        for (name, column) in inner {
            let field = scheme
                .field(name)
                .filter(|it| matches!(it.ty(), Type::Bytes | Type::Int | Type::Bool))?;
            // A new field rather than a clone, or threads would contend for its reference count.
            all.push((Field::new(field.name(), field.ty().clone()), column, parent));
        }
    }
    Some(all)
}
