//! The rows of a table as records.

use std::{
    ops::{ControlFlow, Range},
    sync::Arc,
};

use arrow_array::{Array, RecordBatch};
use pyo3::{exceptions::PyTypeError, prelude::*};
use tamis::{Request, Scheme, traffic::Record};

use super::{
    column::Column,
    direct::DirectReader,
    error::RecordError,
    members::{self, Member, NamedColumn},
    parts::Part,
};

/// The attributes of `tamis._columns.Layout`: the position of the column for each part.
#[derive(FromPyObject)]
pub struct Layout {
    members: Vec<(String, usize)>,
    fields: Vec<(String, usize)>,
    response: Vec<(String, usize)>,
    headers: Vec<(String, usize)>,
    path: Option<usize>,
    query: Option<usize>,
}

/// The columns of one Arrow record batch, sorted by the part of a request that each gives.
pub struct Rows {
    scheme: Arc<Scheme>,
    members: Vec<Member>,
    /// Most of a row is headers, so those in the usual shapes do not go through serde.
    header_pairs: Option<NamedColumn>,
    single_headers: Vec<NamedColumn>,
    first_position: u64,
}

impl Rows {
    pub fn new(
        batch: &RecordBatch,
        layout: &Layout,
        first_position: u64,
        scheme: Arc<Scheme>,
    ) -> PyResult<Self> {
        let refuse = |at: usize, expected: &str| {
            let field = batch.schema_ref().field(at);
            let (name, found) = (field.name(), field.data_type());
            PyTypeError::new_err(format!("column {name:?} is of type {found}, expected {expected}"))
        };
        let input = |key: &str, at: usize| {
            let expected = "text, bytes, numbers, booleans, timestamps, or lists or maps of those";
            let column = Column::new(batch.column(at)).map_err(|_| refuse(at, expected))?;
            let name = batch.schema_ref().field(at).name().clone();
            PyResult::Ok(NamedColumn { key: key.into(), name, column })
        };
        let text = |key: &str, at: usize| match input(key, at)? {
            input if input.column.holds_text() => Ok(input),
            _ => Err(refuse(at, "text or bytes")),
        };

        let (mut members, mut header_pairs) = (Vec::new(), None);
        for (key, at) in &layout.members {
            let is_text = Part::from_name(key).is_some() || key == "body_base64";
            match input(key, *at)? {
                _ if is_text && holds_integers(batch.column(*at)) => {
                    return Err(refuse(*at, "text or bytes"));
                }
                input if key == "headers" && input.column.holds_pairs() => {
                    header_pairs = Some(input)
                }
                input => members.push(Member::Column(input)),
            }
        }
        for (key, columns) in [("fields", &layout.fields), ("response", &layout.response)] {
            let inner = columns.iter().map(|(key, at)| input(key, *at).map(Member::Column));
            if !columns.is_empty() {
                members.push(Member::Object(key, inner.collect::<PyResult<_>>()?));
            }
        }
        if layout.path.or(layout.query).is_some() {
            let part = |at: Option<usize>| at.map(|at| text("uri", at)).transpose();
            members.push(Member::Uri(part(layout.path)?, part(layout.query)?));
        }
        let single_headers =
            layout.headers.iter().map(|(name, at)| text(name, *at)).collect::<PyResult<_>>()?;
        Ok(Self { scheme, members, header_pairs, single_headers, first_position })
    }

    /// Passes each of these rows to `visit`. They all reuse the memory of one record.
    pub fn read(
        &self,
        mut rows: Range<usize>,
        mut visit: impl FnMut(Result<&mut Record, RecordError>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let direct = DirectReader::new(&self.members, &self.scheme);
        let mut record = Record::new(Request::default(), None);
        rows.try_for_each(|row| {
            let position = self.first_position + row as u64;
            let mut read = || {
                if direct.read(row, position, &mut record).is_none() {
                    let object = members::object(self.members.iter(), row);
                    let whole = Record::from_object(object, position, &self.scheme);
                    record = whole.map_err(|error| error.to_string())?;
                }
                self.add_headers(row, record.request_mut())
            };
            visit(
                read()
                    .map(|()| &mut record)
                    .map_err(|cause| RecordError::Item(Some(position), cause)),
            )
        })
    }

    fn add_headers(&self, row: usize, request: &mut Request) -> Result<(), String> {
        if let Some(input) = &self.header_pairs {
            add_pairs(input, row, request)?;
        }
        for NamedColumn { key, column, .. } in &self.single_headers {
            if let Some(value) = column.cell(row).bytes()
                && !request.headers().any(|(name, _)| name.eq_ignore_ascii_case(key.as_bytes()))
            {
                request.add_header(key, value);
            }
        }
        Ok(())
    }
}

/// DuckDB gives a column of nulls an integer type.
fn holds_integers(array: &dyn Array) -> bool {
    array.data_type().is_integer() && array.null_count() < array.len()
}

fn add_pairs(input: &NamedColumn, row: usize, request: &mut Request) -> Result<(), String> {
    let cell = input.column.cell(row);
    if cell.add_joined_headers(request).is_some() {
        return Ok(());
    }
    for item in cell.items() {
        let pair = item.pair().and_then(|(name, value)| Some((name.bytes()?, value)));
        let error =
            || format!("`headers`: expected a [name, value] pair (column {:?})", input.name);
        let (name, value) = pair.ok_or_else(error)?;
        if let Some(value) = value.bytes() {
            request.add_header(name, value);
        }
    }
    Ok(())
}
