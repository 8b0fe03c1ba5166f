//! The borrowed values that evaluation works with.

use std::{cmp::Ordering, net::IpAddr};

use tamis_http::Value;

use super::{Arena, ArenaVec};

/// A value that borrows from the request, the rules or the arena. A missing value is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueRef<'a> {
    Bytes(&'a [u8]),
    Int(i64),
    Bool(bool),
    Ip(IpAddr),
    Array(&'a [ValueRef<'a>]),
    /// Sorted by key, each key once.
    Map(&'a [(&'a [u8], ValueRef<'a>)]),
}

impl<'a> ValueRef<'a> {
    #[inline]
    pub fn of(value: &'a Value, arena: &'a Arena) -> Self {
        Self::of_scalar(value).unwrap_or_else(|| Self::of_container(value, arena))
    }

    /// Borrows a scalar. Returns `None` for an array or a map, which needs an arena.
    #[inline]
    pub fn of_scalar(value: &'a Value) -> Option<Self> {
        match value {
            Value::Bytes(bytes) => Some(Self::Bytes(bytes)),
            Value::Int(int) => Some(Self::Int(*int)),
            Value::Bool(bool) => Some(Self::Bool(*bool)),
            Value::Ip(ip) => Some(Self::Ip(*ip)),
            _ => None,
        }
    }

    fn of_container(container: &'a Value, arena: &'a Arena) -> Self {
        match container {
            Value::Array(items) => Self::array(arena, items.iter().map(|it| Self::of(it, arena))),
            Value::Map(entries) => {
                let entries = entries.iter().map(|(key, it)| (&key[..], Self::of(it, arena)));
                Self::Map(ArenaVec::from_iter_in(entries, arena).into_bump_slice())
            }
            scalar => Self::of(scalar, arena),
        }
    }

    /// Like [`Self::of`], for a value that does not live as long as the arena.
    pub fn copy_of(value: &Value, arena: &'a Arena) -> Self {
        let copy = |value| Self::copy_of(value, arena);
        match value {
            Value::Bytes(bytes) => Self::Bytes(arena.alloc_slice_copy(bytes)),
            Value::Int(int) => Self::Int(*int),
            Value::Bool(bool) => Self::Bool(*bool),
            Value::Ip(ip) => Self::Ip(*ip),
            Value::Array(items) => Self::array(arena, items.iter().map(copy)),
            Value::Map(entries) => Self::Map(arena.alloc_slice_fill_iter(
                entries.iter().map(|(key, value)| (&*arena.alloc_slice_copy(key), copy(value))),
            )),
            _ => unreachable!("`Value` has no other variant"),
        }
    }

    #[inline]
    pub fn array(arena: &'a Arena, items: impl IntoIterator<Item = Self>) -> Self {
        let items = items.into_iter();
        let (least, most) = items.size_hint();
        let mut array = ArenaVec::with_capacity_in(most.unwrap_or(least).min(1024), arena);
        array.extend(items);
        Self::Array(array.into_bump_slice())
    }

    /// Concatenates `parts` in the arena.
    pub fn joined<'p>(arena: &'a Arena, parts: impl Iterator<Item = &'p [u8]> + Clone) -> Self {
        let mut text = ArenaVec::with_capacity_in(parts.clone().map(<[u8]>::len).sum(), arena);
        parts.for_each(|part| text.extend_from_slice_copy(part));
        Self::Bytes(text.into_bump_slice())
    }

    pub fn to_value(self) -> Value {
        match self {
            Self::Bytes(bytes) => Value::Bytes(bytes.into()),
            Self::Int(int) => Value::Int(int),
            Self::Bool(bool) => Value::Bool(bool),
            Self::Ip(ip) => Value::Ip(ip),
            Self::Array(items) => Value::Array(items.iter().map(|it| it.to_value()).collect()),
            Self::Map(entries) => {
                Value::Map(entries.iter().map(|&(key, it)| (key.into(), it.to_value())).collect())
            }
        }
    }

    #[inline]
    pub fn bytes(self) -> Option<&'a [u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    #[inline]
    pub fn int(self) -> Option<i64> {
        if let Self::Int(int) = self { Some(int) } else { None }
    }

    #[inline]
    pub fn is_true(self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// The items of an array; none for anything else.
    #[inline]
    pub fn items(self) -> &'a [Self] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    /// The items of an array, or the values of a map in the order of their keys.
    pub fn elements(self) -> impl Iterator<Item = Self> + Clone {
        let entries = if let Self::Map(entries) = self { entries } else { &[] };
        self.items().iter().copied().chain(entries.iter().map(|&(_, value)| value))
    }

    #[inline]
    pub fn get(self, key: &[u8]) -> Option<Self> {
        let Self::Map(entries) = self else { return None };
        entries.binary_search_by_key(&key, |&(key, _)| key).ok().map(|at| entries[at].1)
    }

    /// The order of two scalars. `None` for addresses of different families.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Bytes(a), Self::Bytes(b)) => Some(a.cmp(b)),
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(&b)),
            (Self::Bool(a), Self::Bool(b)) => Some(a.cmp(&b)),
            (Self::Ip(a), Self::Ip(b)) => (a.is_ipv4() == b.is_ipv4()).then(|| a.cmp(&b)),
            _ => None,
        }
    }

    /// Its size as the limits count it: its bytes, plus one for each element.
    pub fn size(self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            _ => self.elements().fold(0, |total, it| total.saturating_add(1 + it.size())),
        }
    }
}
