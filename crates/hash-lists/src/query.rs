//! A hash or a picture to look up, as a list of queries or a folder gives it.

use tamis_hash::{Error, Hash, Kind};
use tamis_picture::{ImageError, Orientation, Pdq};

/// A hash or a picture, with the name that results and logs know it by.
#[derive(Clone, Debug)]
pub struct Query {
    name: String,
    /// The hash, or why there is none.
    hash: Result<Hash, String>,
    quality: Option<u8>,
    picture: Option<Box<Pdq>>,
}

impl Query {
    /// A hash, whose length tells its kind.
    pub fn hash(name: impl Into<String>, hash: &[u8]) -> Result<Self, Error> {
        Ok(Self::from_record(name.into(), Some(Hash::new(hash)?), None))
    }

    /// A picture, or the failure to hash one.
    pub fn image(name: impl Into<String>, hashed: Result<Pdq, ImageError>) -> Self {
        let hash = hashed.as_ref().map_err(ToString::to_string);
        let hash = hash.and_then(|pdq| Hash::new(&pdq.to_bytes()).map_err(|it| it.to_string()));
        let quality = hashed.as_ref().ok().map(Pdq::quality);
        Self { name: name.into(), hash, quality, picture: hashed.ok().map(Box::new) }
    }

    pub(crate) fn from_record(name: String, hash: Option<Hash>, quality: Option<u8>) -> Self {
        let hash = hash.ok_or_else(|| "the record's hash is empty".into());
        Self { name, hash, quality, picture: None }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The kind of its hash, if it has one.
    pub fn kind(&self) -> Option<Kind> {
        self.hash.as_ref().ok().map(Hash::kind)
    }

    /// Its PDQ quality, if that is known.
    pub fn quality(&self) -> Option<u8> {
        self.quality
    }

    /// Why it has no hash: the picture could not be decoded, or its record left the hash empty.
    pub fn error(&self) -> Option<&str> {
        self.hash.as_ref().err().map(String::as_str)
    }

    /// Whether it is a hash of unknown quality whose bytes are all equal, as those of a blank
    /// picture are. It is searched like any other, but its answer says little.
    pub fn is_constant(&self) -> bool {
        self.quality.is_none() && self.hash.as_ref().is_ok_and(|hash| is_constant(hash.as_bytes()))
    }

    /// Calls `visit` with each hash to search for. With `rotations`, a picture has eight, and each
    /// comes with its orientation. An undecodable query has none.
    pub fn for_each_hash(
        &self,
        rotations: bool,
        mut visit: impl FnMut(&[u8], Option<Orientation>),
    ) {
        match (&self.picture, &self.hash) {
            (Some(pdq), _) if rotations => {
                for turn in Orientation::ALL {
                    visit(&pdq.oriented(turn).to_bytes(), Some(turn));
                }
            }
            (_, hash) => hash.iter().for_each(|hash| visit(hash.as_bytes(), None)),
        }
    }
}

/// Whether all bytes are equal, as in the hash of a blank picture.
pub(crate) fn is_constant(hash: &[u8]) -> bool {
    hash.windows(2).all(|pair| pair[0] == pair[1])
}
