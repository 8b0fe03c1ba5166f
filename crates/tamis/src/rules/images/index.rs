//! The indexes that rules look pictures up in.

use std::{fmt, io, path::Path, sync::Arc};

use crate::{
    ImageHit, LoadError,
    hash::{
        Error, HashIndex, Kind, Threshold,
        list::{Import, ListOptions},
        pdq::Pdq,
    },
};

/// PDQ hashes of known pictures, for `image_listed` to look in. Clones are cheap.
///
/// ```
/// use tamis::hash::{HashIndex, Kind};
/// use tamis::{Action, Compiler, ImageIndex, Request, RuleFile};
///
/// let banned = ImageIndex::new(HashIndex::from_hashes(Kind::Pdq, &[0x5a; 32])?)?;
/// let rule = r#"[{"action": "block", "expression": "image_listed(http.request.body.raw, \"banned\")"}]"#;
/// let rules = Compiler::new().image_index("banned", &banned).compile(&[RuleFile::new("rules", rule)])?;
///
/// assert_eq!(rules.evaluate(Request::new("PUT", "/a").set_body("text")).action(), Action::Allow);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct ImageIndex {
    index: Arc<HashIndex>,
    threshold: Threshold,
}

impl ImageIndex {
    /// Fails unless the index holds PDQ hashes.
    pub fn new(index: HashIndex) -> Result<Self, Error> {
        index.search(Threshold::DEFAULT)?.any(&[0; Kind::Pdq.width()])?;
        Ok(Self { index: Arc::new(index), threshold: Threshold::DEFAULT })
    }

    /// Opens an index file, or reads a list of PDQ hashes in any format that
    /// [`hash::list`](crate::hash::list) knows.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let path = path.as_ref();
        let load = || -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
            path.metadata()?;
            let index = if HashIndex::is_index_file(path) {
                HashIndex::open(path)?
            } else {
                let mut import = Import::new(ListOptions::new().expected_kind(Kind::Pdq));
                import.read(import.options().open(path)?)?;
                import.into_index()?
            };
            if index.kind() != Kind::Pdq {
                return Err(
                    format!("it holds {} hashes, and pictures need pdq", index.kind()).into()
                );
            }
            Ok(Self::new(index)?)
        };
        load().map_err(|error| {
            let error = error.downcast().map_or_else(
                |other| {
                    // The cause may start with the path, which the whole names already.
                    let (cause, name) = (other.to_string(), path.display().to_string());
                    let rest = cause.strip_prefix(&name).and_then(|it| it.strip_prefix([',', ':']));
                    io::Error::new(io::ErrorKind::InvalidData, rest.unwrap_or(&cause).trim_start())
                },
                |unreadable| *unreadable,
            );
            LoadError::unreadable(path, error)
        })
    }

    /// Whether it has no entry, so that nothing will match.
    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// Replaces the default threshold of 31 bits.
    pub fn with_threshold(self, threshold: Threshold) -> Result<Self, Error> {
        threshold.limit(Kind::Pdq)?;
        Ok(Self { threshold, ..self })
    }

    pub(super) fn nearest(&self, name: &str, pdq: &Pdq) -> Option<ImageHit> {
        let found = self.index.search(self.threshold).and_then(|it| it.nearest(&pdq.to_bytes()));
        let found = found.expect("the kind and the threshold were checked")?;
        let labels = found.entry().labels().map(String::from).collect();
        Some(ImageHit::new(name.into(), found.id().into(), found.measure(), labels))
    }
}

impl fmt::Debug for ImageIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ImageIndex").field("entries", &self.index.len()).finish_non_exhaustive()
    }
}
