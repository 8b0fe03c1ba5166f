//! Shows Python objects to serde, so that a dict is read by the code that reads a line of traffic.

use pyo3::{
    prelude::*,
    sync::PyOnceLock,
    types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple},
};
use serde::de::{
    self, Deserializer, IntoDeserializer, Visitor,
    value::{Error, MapDeserializer, SeqDeserializer},
};
use tamis::{
    Scheme,
    traffic::{self, Record},
};

use super::cell::{visit_integer, visit_number};

/// The outer error is for what is no dict at all.
pub fn record(
    request: &Bound<'_, PyAny>,
    line: u64,
    scheme: &Scheme,
) -> PyResult<Result<Record, traffic::Error>> {
    static AS_DICT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let dict = match request.is_instance_of::<PyDict>() {
        true => request.clone(),
        false => AS_DICT.import(request.py(), "tamis._values", "as_request")?.call1((request,))?,
    };
    Ok(Record::from_object(Object::new(dict), line, scheme))
}

/// An object with these members.
pub fn of_members<'py>(
    members: Vec<(&'static str, Bound<'py, PyAny>)>,
) -> impl Deserializer<'static, Error = Error> {
    MapDeserializer::new(members.into_iter().map(|(name, value)| (name, Object::new(value))))
}

struct Object<'py> {
    value: Bound<'py, PyAny>,
    /// It has been through `plain` already.
    is_plain: bool,
}

impl<'py> Object<'py> {
    fn new(value: Bound<'py, PyAny>) -> Self {
        Self { value, is_plain: false }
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
        let value = plain.map_err(|error| de::Error::custom(error.value(py)))?;
        Ok(Self { value, is_plain: true })
    }

    fn is_built_in(&self) -> bool {
        let value = &self.value;
        value.is_instance_of::<PyString>()
            || value.is_instance_of::<PyList>()
            || value.is_instance_of::<PyDict>()
            || value.is_instance_of::<PyInt>()
            || value.is_instance_of::<PyBytes>()
            || value.is_instance_of::<PyFloat>()
            || value.is_none()
    }
}

impl<'de> IntoDeserializer<'de> for Object<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Object<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let value = &self.value;
        if let Some(text) = value.cast::<PyString>().ok().and_then(|it| it.to_str().ok()) {
            visitor.visit_str(text)
        } else if let Ok(list) = value.cast::<PyList>() {
            visitor.visit_seq(SeqDeserializer::new(list.iter().map(Self::new)))
        } else if let Ok(tuple) = value.cast::<PyTuple>() {
            visitor.visit_seq(SeqDeserializer::new(tuple.iter().map(Self::new)))
        } else if let Ok(dict) = value.cast::<PyDict>() {
            let entries = dict.iter().map(|(key, value)| (Self::new(key), Self::new(value)));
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

    /// What is ignored may be anything, even a list that holds itself.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier
    }
}
