//! Dicts as records. One that has only the common members and types is read directly, and any
//! other goes through serde.

use std::ffi::CString;

use pyo3::{
    PyTypeInfo,
    prelude::*,
    types::{IntoPyDict, PyBool, PyBytes, PyDict, PyInt, PyList, PyString, PyTuple},
};
use tamis::{Request, Scheme, traffic::Record};

use super::{
    error::RecordError,
    object,
    parts::{Part, Scalar},
};
use crate::errors::TrafficWarning;

type Entry<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>);

/// Reads a dict, which is at `position` if it is one of many. The outer error is for what is no
/// dict at all, and for an exception that is no fault of the dict's.
pub fn read(
    dict: &Bound<'_, PyAny>,
    position: Option<u64>,
    scheme: &Scheme,
) -> PyResult<Result<Record, RecordError>> {
    let line = position.unwrap_or(1);
    let (mut record, mut rest) = (Record::new(Request::default(), None), Vec::new());
    record.clear(line);
    if read_directly(dict, scheme, record.request_mut(), &mut rest).is_some() {
        if rest.is_empty() {
            return Ok(Ok(record));
        }
        let rest = rest.into_py_dict(dict.py())?;
        if let Ok(mut whole) = object::record(&rest, position, line, scheme)? {
            if let Some(time) = whole.request().time() {
                record.request_mut().set_time(time);
            }
            *whole.request_mut() = record.into_parts().0;
            return Ok(Ok(whole));
        }
    }
    let record = object::record(dict, position, line, scheme)?;
    Ok(record.map_err(|error| RecordError::Item(position, error.to_string())))
}

/// Reads a single dict, and issues its warnings.
pub fn read_one(dict: &Bound<'_, PyAny>, scheme: &Scheme) -> PyResult<Record> {
    let record = read(dict, None, scheme)??;
    for warning in record.warnings() {
        let message = CString::new(warning.as_str())?;
        PyErr::warn(dict.py(), &TrafficWarning::type_object(dict.py()), &message, 2)?;
    }
    Ok(record)
}

/// Reads a single dict and runs `work` on it, without the interpreter lock if that will take long.
pub fn with_one<T: Send>(
    dict: &Bound<'_, PyAny>,
    scheme: &Scheme,
    work: impl FnOnce(&Record) -> T + Send,
) -> PyResult<T> {
    let record = &read_one(dict, scheme)?;
    Ok(if has_short_bodies(record) { work(record) } else { dict.py().detach(|| work(record)) })
}

pub fn body_bytes(record: &Record) -> usize {
    record.request().body().len() + record.response().map_or(0, |it| it.body().len())
}

/// Whether to judge it with the interpreter lock held. Taking that back can cost milliseconds.
pub fn has_short_bodies(record: &Record) -> bool {
    body_bytes(record) < 16 << 10
}

/// Fills in `request`, and leaves `time` and `response` in `rest` for serde. Returns `None` for
/// whatever is uncommon or wrong. It runs no Python code, so the dict cannot change meanwhile.
fn read_directly<'py>(
    dict: &Bound<'py, PyAny>,
    scheme: &Scheme,
    request: &mut Request,
    rest: &mut Vec<Entry<'py>>,
) -> Option<()> {
    for (name, value) in entries(dict)? {
        match as_str(&name)? {
            "headers" => add_headers(&value, request)?,
            "fields" => entries(&value)?.try_for_each(|(name, value)| {
                scalar(&value)?.set(request, scheme.field(as_str(&name)?)?)
            })?,
            "time" | "response" => rest.push((name, value)),
            "line" => {}
            name => Part::from_name(name)?.set(request, as_bytes(&value)?)?,
        }
    }
    Some(())
}

fn add_headers(headers: &Bound<'_, PyAny>, request: &mut Request) -> Option<()> {
    let mut add = |name: Bound<'_, PyAny>, value: Bound<'_, PyAny>| {
        request.add_header(as_bytes(&name)?, as_bytes(&value)?);
        Some(())
    };
    let Ok(pairs) = headers.cast_exact::<PyList>() else {
        return entries(headers)?.try_for_each(|(name, value)| add(name, value));
    };
    pairs.iter().try_for_each(|pair| match pair.cast_exact::<PyList>() {
        Ok(list) if list.len() == 2 => add(list.get_item(0).ok()?, list.get_item(1).ok()?),
        _ => {
            let tuple = pair.cast_exact::<PyTuple>().ok().filter(|it| it.len() == 2)?;
            add(tuple.get_item(0).ok()?, tuple.get_item(1).ok()?)
        }
    })
}

/// The entries of a dict whose values are not `None`.
fn entries<'py>(dict: &Bound<'py, PyAny>) -> Option<impl Iterator<Item = Entry<'py>>> {
    Some(dict.cast_exact::<PyDict>().ok()?.iter().filter(|(_, value)| !value.is_none()))
}

fn as_str<'a>(value: &'a Bound<'_, PyAny>) -> Option<&'a str> {
    value.cast_exact::<PyString>().ok()?.to_str().ok()
}

fn as_bytes<'a>(value: &'a Bound<'_, PyAny>) -> Option<&'a [u8]> {
    let bytes = || Some(value.cast_exact::<PyBytes>().ok()?.as_bytes());
    as_str(value).map(str::as_bytes).or_else(bytes)
}

fn scalar<'a>(value: &'a Bound<'_, PyAny>) -> Option<Scalar<'a>> {
    match value.cast_exact::<PyBool>() {
        Ok(truth) => Some(Scalar::Bool(truth.is_true())),
        _ if value.is_exact_instance_of::<PyInt>() => value.extract().ok().map(Scalar::Int),
        _ => as_bytes(value).map(Scalar::Text),
    }
}
