//! Dicts as records. A serde deserializer lets the code that reads a line of traffic read them too.

use std::{cell::OnceCell, ffi::CString};

use pyo3::{
    PyTypeInfo,
    exceptions::{PyOverflowError, PyValueError},
    prelude::*,
    sync::PyOnceLock,
    types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple},
};
use serde::de::{
    self, Deserializer, IntoDeserializer, Visitor,
    value::{Error, MapDeserializer, SeqDeserializer},
};
use tamis::{Scheme, traffic::Record};

use super::{
    cell::{visit_integer, visit_number},
    error::RecordError,
};
use crate::errors::TrafficWarning;

/// An exception that is not about a bad value, such as `KeyboardInterrupt`. It is kept here because
/// serde would keep only its message.
type Raised = OnceCell<PyErr>;

/// Reads a dict, which is at `row` if it is one of many. The outer error is for what is no dict at
/// all, and for what was [`Raised`].
pub fn read(
    request: &Bound<'_, PyAny>,
    row: Option<u64>,
    scheme: &Scheme,
) -> PyResult<Result<Record, RecordError>> {
    static AS_DICT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let dict = match request.is_exact_instance_of::<PyDict>() {
        true => request.clone(),
        false => {
            AS_DICT.import(request.py(), "tamis._values", "as_request")?.call1((request, row))?
        }
    };
    let raised = Raised::new();
    let record = Record::from_object(Object::new(dict, &raised), row.unwrap_or(1), scheme);
    let record = record.map_err(|error| RecordError::Item(row, error.to_string()));
    raised.into_inner().map_or(Ok(record), Err)
}

/// Reads a single dict, issues its warnings, and runs `work` on it. That keeps the interpreter lock
/// unless the bodies are long, since taking the lock back can cost milliseconds.
pub fn with_one<T: Send>(
    dict: &Bound<'_, PyAny>,
    scheme: &Scheme,
    work: impl FnOnce(&Record) -> T + Send,
) -> PyResult<T> {
    let (py, record) = (dict.py(), &read(dict, None, scheme)??);
    for warning in record.warnings() {
        PyErr::warn(py, &TrafficWarning::type_object(py), &CString::new(warning.as_str())?, 2)?;
    }
    Ok(if body_bytes(record) < 16 << 10 { work(record) } else { py.detach(|| work(record)) })
}

pub fn body_bytes(record: &Record) -> usize {
    record.request().body().len() + record.response().map_or(0, |it| it.body().len())
}

struct Object<'py, 'r> {
    value: Bound<'py, PyAny>,
    /// Whether the value is a result of [`Self::plain`], and so cannot be converted further.
    is_plain: bool,
    raised: &'r Raised,
}

impl<'py, 'r> Object<'py, 'r> {
    fn new(value: Bound<'py, PyAny>, raised: &'r Raised) -> Self {
        Self { value, is_plain: false, raised }
    }

    fn failure(&self, error: PyErr) -> Error {
        let py = self.value.py();
        let message = de::Error::custom(error.value(py));
        if !error.is_instance_of::<PyValueError>(py) && !error.is_instance_of::<PyOverflowError>(py)
        {
            self.raised.get_or_init(|| error);
        }
        message
    }

    /// pandas writes NaN for a missing value.
    fn is_missing(&self) -> bool {
        self.value.is_none() || self.value.cast::<PyFloat>().is_ok_and(|it| it.value().is_nan())
    }

    /// The built-in value that a time, an address or one of NumPy's values stands for.
    fn plain(self) -> Result<Self, Error> {
        static PLAIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let (py, value) = (self.value.py(), &self.value);
        let plain = PLAIN.import(py, "tamis._values", "plain").and_then(|it| it.call1((value,)));
        Ok(Self { value: plain.map_err(|error| self.failure(error))?, is_plain: true, ..self })
    }

    fn is_built_in(&self) -> bool {
        let value = &self.value;
        value.is_instance_of::<PyString>()
            || value.is_instance_of::<PyList>()
            || value.is_exact_instance_of::<PyDict>()
            || value.is_instance_of::<PyInt>()
            || value.is_instance_of::<PyBytes>()
            || value.is_instance_of::<PyFloat>()
            || value.is_none()
    }
}

impl<'de> IntoDeserializer<'de> for Object<'_, '_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Object<'_, '_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let (value, inner) = (&self.value, |value| Self::new(value, self.raised));
        if let Some(text) = value.cast::<PyString>().ok().and_then(|it| it.to_str().ok()) {
            visitor.visit_str(text)
        } else if let Ok(list) = value.cast::<PyList>() {
            visitor.visit_seq(SeqDeserializer::new(list.iter().map(inner)))
        } else if let Ok(tuple) = value.cast::<PyTuple>() {
            visitor.visit_seq(SeqDeserializer::new(tuple.iter().map(inner)))
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            // It is copied because `plain` runs Python code, which could change it. A subclass may
            // have its own order, so it is left to `plain`.
            let dict = dict.copy().map_err(|error| self.failure(error))?;
            let entries = dict.iter().map(|(key, value)| (inner(key), inner(value)));
            visitor.visit_map(MapDeserializer::new(entries.filter(|(_, it)| !it.is_missing())))
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            visitor.visit_bytes(bytes.as_bytes())
        } else if let Ok(truth) = value.cast::<PyBool>() {
            visitor.visit_bool(truth.is_true())
        } else if value.is_instance_of::<PyInt>() {
            let too_large = |_| de::Error::custom("expected an integer that fits in 64 bits");
            visit_integer(value.extract().map_err(too_large)?, visitor)
        } else if self.is_missing() {
            visitor.visit_unit()
        } else if let Ok(number) = value.cast::<PyFloat>() {
            visit_number(number.value(), visitor)
        } else if self.is_plain {
            let found = value.get_type().name().map(|it| it.to_string()).unwrap_or_default();
            Err(de::Error::invalid_type(de::Unexpected::Other(&found), &visitor))
        } else {
            self.plain()?.deserialize_any(visitor)
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let this = if self.is_built_in() { self } else { self.plain()? };
        if this.is_missing() { visitor.visit_none() } else { visitor.visit_some(this) }
    }

    /// An ignored value is not looked into: it may be anything, even a list that holds itself.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier
    }
}
