//! Named lists.

use std::{collections::BTreeMap, path::Path};

use tamis_diagnostic::Source;
use tamis_filter::{Fault, NamedList, members_of, read_list, read_lists};
use tamis_http::Type;

use super::error::{LoadError, read_with};

/// What `in $name` looks in: addresses and ranges, integers, or texts.
///
/// Clones are one list, so a host can keep one to [`replace`](Self::replace) what running rules see.
///
/// ```
/// use tamis::{Compiler, List, Request};
///
/// let banned = List::new(["192.0.2.0/24"])?;
/// let filter = Compiler::new().list("banned", &banned).filter("ip.src in $banned")?;
/// let mut request = Request::new("GET", "/");
/// request.set_ip("198.51.100.7".parse()?);
/// assert!(!filter.matches(&request));
///
/// banned.replace(&List::new(["198.51.100.7"])?)?;
/// assert!(filter.matches(&request));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default, derive_more::Debug)]
#[debug("List")]
pub struct List(pub(super) NamedList);

/// A list that rules use was to be replaced by one of another type.
#[derive(Debug, thiserror::Error)]
#[error("a list of {old} cannot be replaced by a list of {new}")]
pub struct ListTypeError {
    old: Type,
    new: Type,
}

impl List {
    /// A list whose type is that of its entries. The line of an error is the position of its entry.
    pub fn new(entries: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, LoadError> {
        let entries: Vec<_> = entries.into_iter().collect();
        let members = members_of(&entries).map_err(|fault| {
            let (position, entry) = (fault.span.start, entries[fault.span.start].as_ref());
            let source = Source::new("list", "\n".repeat(position) + entry);
            LoadError::faulty([
                Fault { span: position..source.text().len(), ..fault }.error(&source)
            ])
        })?;
        Ok(Self(NamedList::new(members)))
    }

    /// A list of texts, even if they look like numbers or addresses.
    pub fn from_texts(texts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self(NamedList::new(tamis_filter::expr::Members::texts(
            texts.into_iter().map(|it| it.as_ref().into()),
        )))
    }

    /// Reads a text file with one entry a line, a `.csv` or `.tsv` file, or a JSON array.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        read_with(path.as_ref(), read_list).map(|members| Self(NamedList::new(members)))
    }

    /// Reads a JSON file of lists by name: `{"name": [entries]}`.
    pub fn load_named(path: impl AsRef<Path>) -> Result<BTreeMap<String, Self>, LoadError> {
        let lists = read_with(path.as_ref(), read_lists)?.into_iter();
        Ok(lists.map(|(name, members)| (name, Self(NamedList::new(members)))).collect())
    }

    /// Whether it has no entry.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes on the entries of `other`, at once and for every rule that uses this list.
    pub fn replace(&self, other: &Self) -> Result<(), ListTypeError> {
        self.0.replace(&other.0).map_err(|(old, new)| ListTypeError { old, new })
    }
}
