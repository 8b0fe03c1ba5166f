//! The indexes that rules look pictures up in.

use std::{io, path::Path, sync::Arc};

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
#[derive(Clone, derive_more::Debug)]
#[debug("ImageIndex of {} entries", index.len())]
pub struct ImageIndex {
    index: Arc<HashIndex>,
    threshold: Threshold,
}

impl ImageIndex {
    /// Fails unless the index holds PDQ hashes.
    pub fn new(index: HashIndex) -> Result<Self, Error> {
        index.kind().require(Kind::Pdq)?;
        Ok(Self { index: Arc::new(index), threshold: Threshold::DEFAULT })
    }

    /// Opens an index file, or reads a list of PDQ hashes in any format that
    /// [`hash::list`](crate::hash::list) knows.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let path = path.as_ref();
        let index = read_pdq_index(path).map_err(|error| LoadError::unreadable(path, error))?;
        Ok(Self { index: Arc::new(index), threshold: Threshold::DEFAULT })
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

/// The errors leave out the path, which `LoadError` adds.
fn read_pdq_index(path: &Path) -> io::Result<HashIndex> {
    let invalid = |cause: String| io::Error::new(io::ErrorKind::InvalidData, cause);
    path.metadata()?;
    let index = if HashIndex::is_index_file(path) {
        HashIndex::open(path)
    } else {
        let mut import = Import::new(ListOptions::new().expected_kind(Kind::Pdq));
        let list = import.options().open(path);
        list.and_then(|list| import.read(list)).map_err(|error| invalid(error.detail()))?;
        import.into_index()
    };
    match index {
        Ok(index) if index.kind() == Kind::Pdq => Ok(index),
        Ok(index) => {
            Err(invalid(format!("it holds {} hashes, and pictures need pdq", index.kind())))
        }
        Err(Error::Io { cause, .. }) => Err(cause),
        Err(Error::BadFile { cause, .. }) => Err(invalid(cause)),
        Err(other) => Err(invalid(other.to_string())),
    }
}
