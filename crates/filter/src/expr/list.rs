//! Named lists, which can be replaced while rules use them.

use std::{
    collections::HashSet,
    hash::{Hash, Hasher},
    sync::Arc,
};

use arc_swap::ArcSwap;
use tamis_scan::{IpSet, RangeSet};

use super::ValueRef;

/// The longest name that DNS allows, and so the longest suffix that a `*.` entry can have.
const MAX_HOST_LEN: usize = 255;

#[derive(Debug, Default)]
pub enum Members {
    #[default]
    Empty,
    Texts {
        texts: HashSet<Box<[u8]>, foldhash::fast::RandomState>,
        /// For each entry that starts with `*.`, the text after the star.
        suffixes: HashSet<Box<[u8]>, foldhash::fast::RandomState>,
    },
    Ints(RangeSet<i64>),
    Ips(IpSet),
}

impl Members {
    /// An entry such as `*.example.com` also stands for every name under that one.
    pub fn texts(texts: impl IntoIterator<Item = Box<[u8]>>) -> Self {
        let texts: HashSet<_, _> = texts.into_iter().collect();
        let starred = texts.iter().filter(|text| text.starts_with(b"*."));
        Self::Texts { suffixes: starred.map(|text| text[1..].into()).collect(), texts }
    }

    fn contains(&self, value: ValueRef<'_>) -> bool {
        match (self, value) {
            (Self::Texts { texts, suffixes }, ValueRef::Bytes(text)) => {
                let tail = &text[text.len().saturating_sub(MAX_HOST_LEN)..];
                let mut endings = memchr::memchr_iter(b'.', tail).map(|dot| &tail[dot..]);
                texts.contains(text)
                    || (!suffixes.is_empty() && endings.any(|it| suffixes.contains(it)))
            }
            (Self::Ints(ints), ValueRef::Int(int)) => ints.contains(int),
            (Self::Ips(ips), ValueRef::Ip(ip)) => ips.contains(ip),
            _ => false,
        }
    }
}

/// A shared handle to a list. Replacing its members affects every clone.
#[derive(Clone, Debug, Default)]
pub struct List(Arc<ArcSwap<Members>>);

impl List {
    pub fn replace(&self, members: Arc<Members>) {
        self.0.store(members);
    }

    pub fn members(&self) -> Arc<Members> {
        self.0.load_full()
    }

    pub fn contains(&self, value: ValueRef<'_>) -> bool {
        self.0.load().contains(value)
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for List {}

impl Hash for List {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}
