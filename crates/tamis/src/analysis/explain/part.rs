//! The tree that a rule of either language is explained as.

use std::ops::Range;

use serde::{Serialize, Serializer, ser::SerializeMap};

/// The most values of one array or one link that are shown.
const MOST_VALUES: usize = 12;

/// A test with its result, or a value.
#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Part {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<bool>,
    #[serde(flatten)]
    pub value: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    /// With the bytes that made a test pass.
    Bytes(Vec<u8>, Option<Range<usize>>),
    /// An integer, a boolean, or an address as text.
    Scalar(serde_json::Value),
}

impl Part {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn noted(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }

    pub fn with_bytes(self, bytes: &[u8], matched: Option<Range<usize>>) -> Self {
        Self { value: Some(Value::Bytes(bytes.into(), matched)), ..self }
    }

    /// The first few of `items` as parts, and a count of the rest.
    pub fn first_few<T>(items: Vec<T>, part: impl FnMut(T) -> Self) -> Vec<Self> {
        let more = items.len().saturating_sub(MOST_VALUES);
        let rest = (more > 0).then(|| Self::new("...").noted(format!("{more} more")));
        items.into_iter().take(MOST_VALUES).map(part).chain(rest).collect()
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        match self {
            Self::Scalar(value) => map.serialize_entry("value", value)?,
            Self::Bytes(bytes, matched) => {
                map.serialize_entry("value", &String::from_utf8_lossy(bytes))?;
                if let Some(span) = matched {
                    map.serialize_entry("found", &String::from_utf8_lossy(&bytes[span.clone()]))?;
                    map.serialize_entry("span", &[span.start, span.end])?;
                }
            }
        }
        map.end()
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct ExplainedRule {
    pub id: String,
    #[serde(rename = "result")]
    pub matched: bool,
    /// Why it did not match, if its parts do not tell.
    pub reason: Option<String>,
    pub message: Option<String>,
    pub file: String,
    pub line: usize,
    pub parts: Vec<Part>,
}
