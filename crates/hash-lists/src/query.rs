//! A hash or a picture to look up, as a list of queries or a folder gives it.

use tamis_hash::{Entry, Error, Hash, Kind};
use tamis_picture::{ImageError, Orientation, Pdq};

/// A hash or a picture, with the name that results and logs know it by.
#[derive(Clone, Debug)]
pub struct Query {
    name: String,
    subject: Subject,
}

#[derive(Clone, Debug)]
enum Subject {
    /// With its quality, if a list gave one.
    Hash(Hash, Option<u8>),
    Image(Box<Pdq>),
    Undecodable(String),
}

impl Query {
    /// A hash, whose length tells its kind.
    pub fn hash(name: impl Into<String>, hash: &[u8]) -> Result<Self, Error> {
        Ok(Self { name: name.into(), subject: Subject::Hash(Hash::new(hash)?, None) })
    }

    /// A picture, or the failure to hash one.
    pub fn image(name: impl Into<String>, hashed: Result<Pdq, ImageError>) -> Self {
        let subject = match hashed {
            Ok(pdq) => Subject::Image(pdq.into()),
            Err(error) => Subject::Undecodable(error.to_string()),
        };
        Self { name: name.into(), subject }
    }

    pub(crate) fn from_record(name: String, entry: &Entry, quality: Option<u8>) -> Self {
        Self { name, subject: Subject::Hash(entry.into(), quality) }
    }

    pub(crate) fn empty(name: String) -> Self {
        Self { name, subject: Subject::Undecodable("the record's hash is empty".into()) }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The kind of its hash, if it has one.
    pub fn kind(&self) -> Option<Kind> {
        match &self.subject {
            Subject::Hash(hash, _) => Some(hash.kind()),
            Subject::Image(_) => Some(Kind::Pdq),
            Subject::Undecodable(_) => None,
        }
    }

    /// Its PDQ quality, if that is known.
    pub fn quality(&self) -> Option<u8> {
        match &self.subject {
            Subject::Hash(_, quality) => *quality,
            Subject::Image(pdq) => Some(pdq.quality()),
            Subject::Undecodable(_) => None,
        }
    }

    /// Why it has no hash: the picture could not be decoded, or its record left the hash empty.
    pub fn error(&self) -> Option<&str> {
        match &self.subject {
            Subject::Undecodable(error) => Some(error),
            _ => None,
        }
    }

    /// Whether it is a hash of unknown quality whose bytes are all equal, as those of a blank
    /// picture are. It is searched like any other, but its answer says little.
    pub fn is_constant(&self) -> bool {
        matches!(&self.subject, Subject::Hash(hash, None) if is_constant(hash.as_bytes()))
    }

    /// Calls `visit` with each hash to search for. With `rotations`, a picture has eight, and each
    /// comes with its orientation. An undecodable query has none.
    pub fn for_each_hash(
        &self,
        rotations: bool,
        mut visit: impl FnMut(&[u8], Option<Orientation>),
    ) {
        match &self.subject {
            Subject::Hash(hash, _) => visit(hash.as_bytes(), None),
            Subject::Image(pdq) if rotations => {
                for turn in Orientation::ALL {
                    visit(&pdq.oriented(turn).to_bytes(), Some(turn));
                }
            }
            Subject::Image(pdq) => visit(&pdq.to_bytes(), None),
            Subject::Undecodable(_) => {}
        }
    }
}

/// Whether all bytes are equal, as in the hash of a blank picture.
pub(crate) fn is_constant(hash: &[u8]) -> bool {
    hash.windows(2).all(|pair| pair[0] == pair[1])
}
