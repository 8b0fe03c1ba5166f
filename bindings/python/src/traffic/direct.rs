//! Fills in a record directly from the columns of the common types. Other columns go through serde.

use tamis::{Field, Scheme, Type, traffic::Record};

use super::{
    column::{Column, Values},
    members::{self, Member, NamedColumn},
    parts::Part,
};

pub struct DirectReader<'a> {
    scheme: &'a Scheme,
    parts: Vec<(Part, &'a Column)>,
    uri: Option<(&'a Option<NamedColumn>, &'a Option<NamedColumn>)>,
    fields: Vec<FieldColumn<'a>>,
    /// The members that are left to serde.
    rest: Vec<&'a Member>,
}

struct FieldColumn<'a> {
    field: Field,
    column: &'a Column,
    /// The struct column that holds this one. Where that is null, so is this.
    parent: Option<&'a Column>,
}

impl<'a> DirectReader<'a> {
    pub fn new(members: &'a [Member], scheme: &'a Scheme) -> Self {
        let (mut parts, mut uri, mut rest) = (Vec::new(), None, Vec::new());
        let fields = scalar_fields(members, scheme);
        // A row may then have both forms of the body, and serde reports that.
        let has_base64 = members.iter().any(|it| it.key() == "body_base64");
        for member in members {
            match (member, Part::from_name(member.key())) {
                (_, Some(Part::Body)) if has_base64 => rest.push(member),
                (Member::Column(NamedColumn { column, .. }), Some(part)) if column.holds_text() => {
                    parts.push((part, column))
                }
                (Member::Uri(path, query), _) => uri = Some((path, query)),
                _ if member.key() == "fields" && fields.is_some() => {}
                _ => rest.push(member),
            }
        }
        Self { scheme, parts, uri, fields: fields.unwrap_or_default(), rest }
    }

    /// `None` if the whole row has to go through serde.
    #[inline]
    pub fn read(&self, row: usize, line: u64, record: &mut Record) -> Option<()> {
        if self.rest.iter().all(|member| member.is_null(row)) {
            record.clear(line);
        } else {
            let rest = members::object(self.rest.iter().copied(), row);
            *record = Record::from_object(rest, line, self.scheme).ok()?;
        }
        let request = record.request_mut();
        for (part, column) in &self.parts {
            if let Some(text) = column.cell(row).bytes() {
                part.set(request, text)?;
            }
        }
        if let Some((path, query)) = self.uri {
            request.set_uri(&members::uri(path, query, row).concat());
        }
        for FieldColumn { field, column, parent } in &self.fields {
            if !column.cell(row).is_null() && parent.is_none_or(|it| !it.cell(row).is_null()) {
                column.cell(row).scalar()?.set(request, field)?;
            }
        }
        Some(())
    }
}

/// The columns of every field, in order, if all of those fields are scalars.
fn scalar_fields<'a>(members: &'a [Member], scheme: &Scheme) -> Option<Vec<FieldColumn<'a>>> {
    let mut all = Vec::new();
    let mut add = |name: &str, column, parent| {
        let field = scheme.field(name)?;
        // A new field rather than a clone, or threads would contend for its reference count.
        let field = Field::new(field.name(), field.ty().clone());
        matches!(field.ty(), Type::Bytes | Type::Int | Type::Bool)
            .then(|| all.push(FieldColumn { field, column, parent }))
    };
    for member in members.iter().filter(|it| it.key() == "fields") {
        match member {
            Member::Column(NamedColumn { column: parent, .. }) => {
                let Values::Struct(inner) = &parent.values else { return None };
                inner.iter().try_for_each(|(name, column)| add(name, column, Some(parent)))?;
            }
            Member::Object(_, inner) => inner.iter().try_for_each(|it| match it {
                Member::Column(input) => add(&input.key, &input.column, None),
                _ => None,
            })?,
            Member::Uri(..) => return None,
        }
    }
    Some(all)
}
