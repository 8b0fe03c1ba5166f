//! The rows of a table as records.

use std::{
    ops::{ControlFlow, Range},
    sync::Arc,
};

use arrow_array::{Array, RecordBatch};
use pyo3::{exceptions::PyTypeError, prelude::*};
use tamis::{Request, Scheme, traffic::Record};

use super::{
    cell::{self, Member},
    column::{Column, Values},
    direct::{DirectReader, Part},
    error::RecordError,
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
    header_pairs: Option<Column>,
    single_headers: Vec<Member>,
    /// The path and the query, if the table has no column for the whole URI.
    uri: [Option<Column>; 2],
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
        let input = |at: usize| {
            let expected = "text, bytes, numbers, booleans, timestamps, or lists or maps of those";
            let column = Column::new(batch.column(at)).map_err(|_| refuse(at, expected))?;
            PyResult::Ok(Column {
                name: Some(batch.schema_ref().field(at).name().clone()),
                ..column
            })
        };
        let text = |at: usize| match input(at)? {
            column if column.holds_text() => Ok(column),
            _ => Err(refuse(at, "text or bytes")),
        };
        let each = |columns: &[(String, usize)], read: &dyn Fn(usize) -> PyResult<Column>| {
            columns
                .iter()
                .map(|(key, at)| Ok((key.clone(), read(*at)?)))
                .collect::<PyResult<Vec<_>>>()
        };

        let (mut members, mut header_pairs) = (Vec::new(), None);
        for (key, at) in &layout.members {
            let is_text = Part::from_name(key).is_some() || key == "body_base64";
            match input(*at)? {
                _ if is_text && holds_integers(batch.column(*at)) => {
                    return Err(refuse(*at, "text or bytes"));
                }
                column if key == "headers" && column.holds_pairs() => header_pairs = Some(column),
                column => members.push((key.clone(), column)),
            }
        }
        // Separate columns for the members of an object make a struct, which is null where they all are.
        for (key, columns) in [("fields", &layout.fields), ("response", &layout.response)] {
            if !columns.is_empty() {
                let inner = each(columns, &input)?;
                let is_given = |row| inner.iter().any(|(_, it)| !it.cell(row).is_null());
                let nulls = Some((0..batch.num_rows()).map(is_given).collect());
                members.push((
                    key.into(),
                    Column { name: None, nulls, values: Values::Struct(inner) },
                ));
            }
        }
        let uri = [layout.path.map(text).transpose()?, layout.query.map(text).transpose()?];
        let single_headers = each(&layout.headers, &text)?;
        Ok(Self { scheme, members, header_pairs, single_headers, uri, first_position })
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
                    let object = cell::object(&self.members, row);
                    let whole = Record::from_object(object, position, &self.scheme);
                    record = whole.map_err(|error| error.to_string())?;
                }
                self.add_uri_and_headers(row, record.request_mut())
            };
            visit(
                read()
                    .map(|()| &mut record)
                    .map_err(|cause| RecordError::Item(Some(position), cause)),
            )
        })
    }

    fn add_uri_and_headers(&self, row: usize, request: &mut Request) -> Result<(), String> {
        if self.uri.iter().any(Option::is_some) {
            let [path, query] = self.uri.each_ref().map(|it| it.as_ref()?.cell(row).bytes());
            let query = query.unwrap_or_default();
            // Some logs keep the question mark with the query.
            let mark: &[u8] = if matches!(query, [] | [b'?', ..]) { b"" } else { b"?" };
            request.set_uri(&[path.unwrap_or(b"/"), mark, query].concat());
        }
        if let Some(column) = &self.header_pairs {
            add_pairs(column, row, request)?;
        }
        for (key, column) in &self.single_headers {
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

fn add_pairs(column: &Column, row: usize, request: &mut Request) -> Result<(), String> {
    let cell = column.cell(row);
    if cell.add_joined_headers(request).is_some() {
        return Ok(());
    }
    for item in cell.items() {
        let pair = item.pair().and_then(|(name, value)| Some((name.bytes()?, value)));
        let error = || {
            format!(
                "`headers`: expected a [name, value] pair (column {:?})",
                column.name.as_deref().unwrap_or_default()
            )
        };
        let (name, value) = pair.ok_or_else(error)?;
        if let Some(value) = value.bytes() {
            request.add_header(name, value);
        }
    }
    Ok(())
}
