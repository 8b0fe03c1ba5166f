//! An uploaded picture that matched an entry of a hash index.

/// The entry of an index that an uploaded picture matched. It is for the operator's log: a client
/// that learns of it can probe the list. It displays as one line, with control characters escaped.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, derive_more::Display)]
#[display("a picture is {distance} bits from entry {id:?} of index {index:?}")]
pub struct ImageHit {
    index: String,
    id: String,
    distance: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    labels: Vec<String>,
}

impl ImageHit {
    /// A hit at `distance` bits from the entry `id` of the index that rules call `index`.
    pub fn new(index: String, id: String, distance: u32, labels: Vec<String>) -> Self {
        Self { index, id, distance, labels }
    }

    /// The name that rules know the index by.
    pub fn index(&self) -> &str {
        &self.index
    }

    /// The entry's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The Hamming distance from the entry, in bits.
    pub fn distance(&self) -> u32 {
        self.distance
    }

    /// The entry's labels.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.labels.iter().map(String::as_str)
    }
}
